//! Public test files of other projects. They are not ours to ship, so `HL7_CORPUS` names their folder.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use heptad_integration_tests::Engine;
use serde_json::{Map, Value};

use super::{loading, stored};

/// By file, message and position: a segment's name and its cells that are not NULL.
type Rows = HashMap<(String, usize, usize), (String, Map<String, Value>)>;

#[tokio::test]
#[ignore = "it needs HL7_CORPUS; `make test` runs it when that is set"]
async fn every_cell_of_the_corpus_is_right_and_no_file_vanishes() {
    let corpus = PathBuf::from(std::env::var_os("HL7_CORPUS").expect("HL7_CORPUS names the corpus"));
    let engine =
        loading("sources: { corpus: { folder: { path: in, min_size: 0 }, check_duplicates: false } }").await;
    let files = files_of(&corpus);
    for (name, path) in &files {
        engine.write(&format!("in/{name}"), fs::read(path).unwrap());
    }
    stored(&engine).await;
    let origins = engine.sql("select distinct origin collate \"C\" from heptad_receipts order by 1").await;
    assert!(origins.iter().eq(files.keys()), "{} of {} files have receipts", origins.len(), files.len());

    let mut rows = loaded_rows(&engine).await;
    let unzipped = Command::new("gzip").arg("-dc").arg(corpus.join("expected.jsonl.gz")).output().unwrap();
    let mut cells_checked = 0;
    for line in serde_json::Deserializer::from_slice(&unzipped.stdout).into_iter::<Value>() {
        let line = line.unwrap();
        let file = line["file"].as_str().unwrap().replace('/', "--");
        for (number, message) in (1..).zip(line["messages"].as_array().unwrap()) {
            for (position, segment) in (1..).zip(message.as_array().unwrap()) {
                let place = (file.clone(), number, position);
                let (name, mut cells) = rows.remove(&place).unwrap_or_else(|| panic!("{place:?} is missing"));
                let mut expected = segment[1].as_object().unwrap().clone();
                cells.retain(|column, _| expected.get(column) != Some(&Value::Null));
                expected.retain(|_, value| !value.is_null());
                assert_eq!((name.as_str(), &cells), (segment[0].as_str().unwrap(), &expected), "{place:?}");
                cells_checked += cells.len();
            }
        }
        assert_eq!(rows.keys().find(|(other, ..)| *other == file), None, "a row too many");
    }
    assert!(cells_checked > 0);
    eprintln!("checked {cells_checked} cells of {} files", files.len());
}

/// By a name that is unique across projects.
fn files_of(corpus: &Path) -> BTreeMap<String, PathBuf> {
    let inside =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = inside(corpus)
        .flat_map(|project| inside(&project))
        .filter(|path| path.extension() == Some("hl7".as_ref()));
    files
        .map(|path| (path.strip_prefix(corpus).unwrap().to_string_lossy().replace('/', "--"), path))
        .collect()
}

async fn loaded_rows(engine: &Engine) -> Rows {
    let mut rows = Rows::new();
    for table in engine.sql(r"select tablename from pg_tables where tablename like 'hl7\_segment\_%'").await {
        let query = format!(
            "select json_build_array(origin, number, idx, json_strip_nulls(to_json(segment)))
             from {table} segment join (
                 select message_id, origin, row_number() over (partition by origin order by serial) as number
                 from heptad_receipts
             ) receipt on message_id = MessageID"
        );
        let name = table.split('_').nth(2).unwrap().to_uppercase();
        for row in engine.sql(&query).await {
            let (file, number, position, columns): (_, _, _, Map<String, Value>) =
                serde_json::from_str(&row).unwrap();
            let cells = columns.into_iter().filter_map(|(column, value)| {
                let cell = column.to_uppercase().strip_prefix(&format!("{name}_"))?.to_owned();
                let declares_delimiters =
                    name == "MSH" && (cell.starts_with("F1_") || cell.starts_with("F2_"));
                (cell.starts_with('F') && !declares_delimiters).then_some((cell, value))
            });
            rows.entry((file, number, position))
                .or_insert_with(|| (name.clone(), Map::new()))
                .1
                .extend(cells);
        }
    }
    rows
}
