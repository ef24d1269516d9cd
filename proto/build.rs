//! Compiles every file in `heptad/v1`, with no need for `protoc`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use prost::Message;
use protox::prost_reflect::{Cardinality, FieldDescriptor, Kind};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=heptad");
    let mut files: Vec<PathBuf> =
        fs::read_dir("heptad/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    files.sort();

    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true).open_files(files)?;
    let descriptors = compiler.file_descriptor_set();
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;

    let mut builder = tonic_prost_build::configure()
        .bytes(".")
        .btree_map(".")
        .type_attribute(".", "#[derive(serde::Serialize)] #[serde(rename_all = \"snake_case\")]")
        .type_attribute(".heptad.v1.Place", "#[derive(PartialOrd, Ord)]")
        .type_attribute(".heptad.v1.CopyPosition", "#[derive(PartialOrd, Ord)]");
    for message in compiler.descriptor_pool().all_messages().filter(|message| !message.is_map_entry()) {
        for field in message.fields() {
            if let Some(writer) = json_writer(&field) {
                let attribute = format!("#[serde(serialize_with = \"crate::json::{writer}\")]");
                builder = builder.field_attribute(format!(".{}", field.full_name()), attribute);
            }
        }
    }
    Ok(builder.compile_fds(descriptors)?)
}

/// The function in `json.rs` that makes this field readable, if its Rust type is not.
fn json_writer(field: &FieldDescriptor) -> Option<String> {
    let single = field.cardinality() != Cardinality::Repeated && !field.supports_presence();
    match field.kind() {
        Kind::Bytes if single => Some("text".to_owned()),
        Kind::Bytes => Some("optional_text".to_owned()),
        Kind::Int64 if single && field.name().ends_with("_at") => Some("time".to_owned()),
        Kind::Enum(values) if single => Some(format!("name::<crate::v1::{}, _>", values.name())),
        _ => None,
    }
}
