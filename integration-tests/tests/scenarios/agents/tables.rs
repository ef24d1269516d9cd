//! Agents on the engine's own messages.

use heptad_integration_tests::Service;

use super::*;

#[tokio::test]
async fn a_record_follows_corrections_and_deletions_and_keeps_every_version() {
    let clinic = Clinic::start(FROM_TABLES).await;
    let original = result("1", "P1", "F1", "139.50", "F");
    clinic.feed(&[original.clone(), result("2", "P1", "F2", "141", "F")]).await;
    let dry_run = clinic.json(&["jobs", "run", "sync", "--dry-run"]).await;
    assert_eq!(dry_run["enrolled"], 1);
    assert_eq!(clinic.sql("select count(*) from heptad_records").await, ["0"]);
    assert_eq!(clinic.sync().await, "2 added");
    assert!(clinic.run(&["records", "export", "P1"]).await.contains("139.50"));

    let everything =
        "select xmin::text from heptad_subscriptions union all select xmin::text from heptad_documents";
    let before = clinic.sql(everything).await;
    assert_eq!(clinic.sync().await, "");
    clinic.feed(&[result("3", "P1", "F1", "129", "C"), result("4", "P1", "F2", "", "D")]).await;
    assert_eq!(counts(&clinic.json(&["jobs", "run", "sync", "--dry-run"]).await), "1 updated, 1 archived");
    assert_eq!(clinic.sql(everything).await, before);
    assert_eq!(clinic.sync().await, "1 updated, 1 archived");

    // A repeat of the original undoes no correction, while a resend that differs is news.
    clinic.feed(&[original]).await;
    assert_eq!(clinic.sync().await, "");
    clinic.feed(&[result("3", "P1", "F1", "128", "C")]).await;
    assert_eq!(clinic.sync().await, "1 updated");
    assert_eq!(clinic.chart("P1", VALUE).await, ["128"]);
    let history = clinic.run(&["records", "show", "P1", "--versions"]).await;
    for text in ["139.50 mmol/L", "129 mmol/L", "141 mmol/L", "archived", "message 3 from LAB EXAMPLE"] {
        assert!(history.contains(text), "{text} in\n{history}");
    }
    assert!(!clinic.logs().contains("PATIENT"));
}

#[tokio::test]
async fn enrolment_tells_authorities_apart_and_leaves_out_the_binned_and_the_unsubscribed() {
    let clinic = Clinic::start(FROM_TABLES).await;
    let two_patients = result("3", "P2", "F3", "133", "F")
        .with("PID|2||P3^^^EXAMPLE")
        .with("OBR|1||F4")
        .with("OBX|1|NM|K||4||||||F");
    clinic
        .feed(&[
            result("1", "P1", "F1", "131", "F"),
            result("2", "P1", "F1", "132", "F").replacing("^^^EXAMPLE", "^^^OTHER"),
            two_patients,
            result("4", "P1", "F5", "999", "F").replacing("|P|2.5", "|D|2.5"),
            result("5", "P9", "F6", "999", "F").replacing("|P|2.5", "|D|2.5"),
        ])
        .await;
    assert_eq!(clinic.sync().await, "4 added");
    for (record, value) in [("P1^^^EXAMPLE", "131"), ("P1^^^OTHER", "132"), ("P2", "133"), ("P3", "4")] {
        assert_eq!(clinic.chart(record, VALUE).await, [value]);
    }
    assert!(clinic.refused(&["records", "show", "P1"]).await.contains("several authorities"));
    assert!(clinic.refused(&["records", "show", "P9"]).await.contains("no such record"));
    assert!(clinic.refused(&["records", "create", "P2^^^EXAMPLE"]).await.contains("already"));
    let first = clinic.json(&["records", "list", "--limit", "3"]).await;
    let rest = clinic.json(&["records", "list", "--page", first["next_page"].as_str().unwrap()]).await;
    assert_eq!(rest["records"].as_array().unwrap().len(), 1);
    assert_eq!(clinic.json(&["records", "list", "tes"]).await["records"].as_array().unwrap().len(), 3);

    clinic.run(&["records", "unsubscribe", "P2", "sync"]).await;
    clinic.feed(&[result("6", "P2", "F7", "137", "F")]).await;
    assert_eq!(clinic.sync().await, "");
    clinic.run(&["records", "subscribe", "P2", "sync"]).await;
    assert_eq!(clinic.sync().await, "1 added");

    clinic.run(&["messages", "erase", "P3", "--yes"]).await;
    assert!(clinic.refused(&["records", "show", "P3"]).await.contains("no such record"));
    assert_eq!(clinic.sql("select count(*) from heptad_document_versions").await, ["4"]);
}

#[tokio::test]
async fn a_message_that_is_routed_or_committed_late_is_not_missed() {
    let clinic = Clinic::start(FROM_TABLES).await;
    clinic.feed(&[result("1", "P1", "F1", "131", "F")]).await;
    assert_eq!(clinic.sync().await, "1 added");
    // As a transaction that began before the last run, and committed after it, leaves it.
    clinic.feed_into("late", &[result("2", "P1", "F2", "132", "F")]).await;
    clinic
        .sql("update heptad_receipts set stored_at = stored_at - interval '1 hour' where source = 'late'")
        .await;
    assert_eq!(clinic.sync().await, "1 added");

    clinic.replica(Service::Router).stop().await;
    let binned = result("3", "P1", "F3", "999", "F").replacing("|P|2.5", "|D|2.5");
    clinic.drop_messages("in/unrouted.hl7", &[binned, result("4", "P1", "F4", "134", "F")]);
    clinic.wait_for_count("heptad_receipts", 4).await;
    assert_eq!(clinic.sync().await, "");
    clinic.start(Service::Router);
    clinic.wait_for_count("heptad_routings", 4).await;
    assert_eq!(clinic.sync().await, "1 added");
    assert_eq!(clinic.chart("P1", VALUE).await, ["131", "132", "134"]);
}

#[tokio::test]
async fn even_untidy_messages_give_valid_fhir() {
    let clinic = Clinic::start(FROM_TABLES).await;
    let labs = result("1", "P1", "F1", "<.5", "F")
        .with("NTE|1||Haemolysed")
        .with("OBX|2|CE|ORG^Organism^99 LAB||3092008^S. aureus^SCT|||A~odd|||P|||20260230")
        .with("OBX|3|TX|||Line one~Line \\X07\\two")
        .with("OBX|4|NM|A  B||1,5|10^9/L|<5||||Q|||202601")
        .with("OBX|5|DT|DUE||20260301||||||F")
        .with("OBX|6|SN|TITRE||^1^:^128||||||F");
    let allergies = Message::adt("2", "P1")
        .with("AL1|1|DA|7980^Penicillin^RXNORM|SV|Hives~Wheeze|20200101")
        .with("AL1|2|XX|^Latex|MI")
        .with("IAM|1|FA|^Peanut|odd||A|77||||20190101120000||||||C");
    let shots = Message::adt("3", "P1")
        .replacing("ADT^A01", "VXU^V04")
        .with("ORC|RE||V1")
        .with("RXA|0|1|20250101||08^Hep B^CVX|0.5|mL^^UCUM||||||||L1||MSD^Example maker^MVX|||CP|A")
        .with("RXR|IM^Intramuscular^HL70162|LA^Left arm^HL70163")
        .with("ORC|RE||9999")
        .with("RXA|0|1|||03^MMR^CVX|999||||||||||||00^Parent refused||RE");
    clinic.feed(&[labs, allergies, shots]).await;
    assert_eq!(clinic.sync().await, "11 added");
    clinic.validate(&["P1"]).await;
    assert_eq!(clinic.chart("P1", "/valueString").await, ["1,5 10^9/L", "1:128", "Line one\\nLine two"]);
    assert_eq!(clinic.chart("P1", "/reaction/0/severity").await, ["mild", "severe"]);
    assert_eq!(clinic.chart("P1", "/statusReason/text").await, ["Parent refused"]);
}

#[tokio::test]
#[ignore = "it needs HL7_CORPUS; `make test` runs it when that is set"]
async fn the_simulated_hospital_gives_a_document_for_each_result() {
    let corpus = PathBuf::from(std::env::var_os("HL7_CORPUS").expect("HL7_CORPUS names the corpus"));
    let clinic = Clinic::new("\n  sync: { enrol: {}, handlers: [labs: {}] }").await;
    clinic.write("in/all.hl7", std::fs::read(corpus.join("google+simhospital/messages.hl7")).unwrap());
    clinic.start_all();
    clinic.wait_for_count("heptad_routings", 1013).await;
    // 3,259 results have a value, and 39 only a note.
    assert_eq!(clinic.sync().await, "3298 added");
    assert_eq!(clinic.sync().await, "");
    let largest =
        clinic.sql("select record_id from heptad_documents group by 1 order by count(*) desc limit 3").await;
    clinic.validate(&Vec::from_iter(largest.iter().map(String::as_str))).await;
}
