//! The files of `cases/`, which are modelled on faults that other engines have had.

use std::fs;
use std::path::Path;

use heptad_integration_tests::Engine;
use serde_json::Value;

use super::{loading, stored};

#[tokio::test]
async fn every_case_loads_as_it_should() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let cases: Vec<Value> = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    let file = |case: &Value| case["file"].as_str().unwrap().to_owned();
    let sources = cases.iter().map(|case| {
        let charset = case["charset"].as_str().map(|name| format!(", charset: {name}")).unwrap_or_default();
        format!("  {0}: {{ folder: {{ path: in/{0} }}{charset} }}\n", file(case))
    });
    let engine = loading(&format!("sources:\n{}", sources.collect::<String>())).await;
    for case in &cases {
        engine.write(&format!("in/{0}/{0}", file(case)), fs::read(folder.join(file(case))).unwrap());
    }
    stored(&engine).await;

    for case in &cases {
        check(&engine, &file(case), case).await;
    }
    let rejected = "select origin, reason from heptad_receipts where verdict = 'rejected' order by 1";
    assert_eq!(
        engine.sql(rejected).await,
        [
            "bad-among-good.hl7|the MSH segment ends before MSH-3",
            "charset-undeclared.hl7|byte 0x92 at offset 89 is not valid UTF-8; set `charset` on the source to the \
             character set that the sender uses",
        ]
    );
}

async fn check(engine: &Engine, file: &str, case: &Value) {
    let own = format!("MessageID in (select message_id from heptad_receipts where source = '{file}')");
    for (key, table) in [("loaded", "HL7_HL7Data"), ("segments", "HL7_MessageManifest")] {
        if let Some(count) = case[key].as_u64() {
            let found = engine.sql(&format!("select count(*) from {table} where {own}")).await;
            assert_eq!(found, [count.to_string()], "{file}: {key}");
        }
    }
    for cell in case["cells"].as_array().unwrap() {
        let (control_id, column) = (cell[0].as_str().unwrap().replace('\'', "''"), cell[2].as_str().unwrap());
        let query = format!(
            "select {column} from HL7_Segment_{}_A join HL7_HL7Data using (MessageID)
             where {own} and MsgControl = '{control_id}' and IDX = {}",
            &column[..3],
            cell[1]
        );
        assert_eq!(engine.sql(&query).await, [cell[3].as_str().unwrap_or("NULL")], "{file}: {column}");
    }
}
