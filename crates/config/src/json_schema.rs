//! The JSON Schema that lets an editor complete and check the file.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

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
    // A list of one needs no brackets.
    let item = schema.get("items").filter(|item| item.is_object()).cloned();
    let is_list = item.is_some();
    if let Some(item) = item {
        schema.insert("if".to_owned(), json!({ "type": "array" }));
        schema.insert("else".to_owned(), item);
    }
    let Some(declared) = schema.get_mut("type") else { return };
    let mut types = declared.as_array().cloned().unwrap_or_else(|| vec![declared.clone()]);
    for own in types.clone() {
        let also: &[&str] = match own.as_str() {
            Some("array") if is_list => &["null", "object", "string", "number", "boolean"],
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
