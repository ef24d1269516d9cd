//! The JSON Schema that lets an editor complete and check the file.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use crate::Config;

impl Config {
    pub fn json_schema() -> Schema {
        let settings =
            SchemaSettings::draft07().with_transform(RecursiveTransform(allow_what_the_reader_allows));
        settings.into_generator().into_root_schema_for::<Self>()
    }
}

/// An editor's YAML gives values types, which the reader does not.
fn allow_what_the_reader_allows(schema: &mut Schema) {
    // A default is described in words, since serde's own would be spelled in Rust's terms.
    schema.remove("default");
    let Some(declared) = schema.get_mut("type") else { return };
    let mut types = declared.as_array().cloned().unwrap_or_else(|| vec![declared.clone()]);
    for own in types.clone() {
        let also: &[&str] = match own.as_str() {
            Some("object" | "array") => &["null"],
            Some("integer" | "number" | "boolean") => &["string"],
            Some("string") => &["number"],
            _ => &[],
        };
        for name in also.iter().copied().map(Value::from) {
            if !types.contains(&name) {
                types.push(name);
            }
        }
    }
    *declared = types.into();
}
