use std::fs;

use heptad_integration_tests::{Output, Site, free_address};
use serde_json::json;

#[tokio::test]
async fn a_newcomer_gets_from_init_to_rows_and_delivered_files() {
    let site = Site::empty();
    assert!(site.refused(&["up"]).await.contains("heptad init"));
    site.run(&["init"]).await;
    let starter = fs::read_to_string(site.path("heptad.yaml")).unwrap();
    site.configure(&starter.replace("127.0.0.1:2575", &free_address().to_string()));
    assert!(site.refused(&["init"]).await.contains("exists already"));
    assert!(site.run(&["check"]).await.contains("is valid"));
    Output::of(site.command(&["init", "second"]).env("HEPTAD_CONFIG", site.path("heptad.yaml"))).await;
    assert_eq!(fs::read_to_string(site.path("second/heptad.yaml")).unwrap(), starter);

    fs::copy(site.path("samples/adt.hl7"), site.path("in/lab/adt.hl7")).unwrap();
    let totals = site.json(&["up", "--drain"]).await;
    assert_eq!(totals, json!({ "accepted": 5, "stored": 5, "routed": 5, "delivered": 5 }));

    let high = "select OBX_F3_C2 as test, OBX_F5_C1 as value from HL7_Segment_OBX_A where OBX_F8_C1 = 'H'";
    assert_eq!(site.json(&["sql", high]).await, json!([{ "test": "Potassium", "value": "5.6" }]));
    let contents = |folder| site.files(folder).iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let (chart, billing): (String, String) = (contents("out/chart"), contents("out/billing"));
    assert_eq!(chart, fs::read_to_string(site.path("samples/oru.hl7")).unwrap());
    assert_eq!(
        billing,
        fs::read_to_string(site.path("samples/adt.hl7")).unwrap().replace("HEPTAD", "BILLING")
    );

    assert_eq!(site.json(&["up", "--drain"]).await["accepted"], 0);
}

#[tokio::test]
async fn a_fault_in_the_configuration_gives_file_line_and_cause() {
    let site = Site::empty();
    site.write("site/other.yaml", "sources:\n  lab:\n    foldr: { path: in }\n");

    for command in ["check", "up", "store", "status"] {
        let said = site.refused(&[command, "--config", "site/other.yaml"]).await;
        assert!(said.contains("site/other.yaml:3:") && said.contains("foldr"), "{said}");
    }
    let output = Output::of(site.command(&["check", "--json"]).env("HEPTAD_CONFIG", "site/other.yaml")).await;
    let answer: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        (output.success, &answer["valid"], &answer["faults"][0]["line"]),
        (false, &json!(false), &json!(3))
    );
    assert!(!site.path("site/data").exists());
}

#[tokio::test]
async fn status_says_when_nothing_is_running() {
    let status = Site::new("").try_run(&["status"]).await;
    assert!(!status.success && status.stdout.contains("heptad up"), "{status:?}");
}
