use heptad_integration_tests::{Message, eventually_eq};
use serde_json::{Value, json};

use super::{Clinic, UNREADABLE, delivered, refused, visit};

#[tokio::test]
async fn a_report_counts_a_resend_once_and_outlasts_the_messages() {
    let Clinic { engine, .. } = &Clinic::open(&[]).await;
    engine.drop_messages("in/a.hl7", &[Message::adt("A", "P1"), Message::adt("B", "P2"), refused("C", "P3")]);
    engine.write("in/b.hl7", UNREADABLE);
    delivered(engine, 5).await;
    let id = engine.sql("SELECT id::text FROM heptad_journal WHERE control_id = 'A'").await.remove(0);
    engine.run(&["messages", "resend", &id]).await;
    delivered(engine, 7).await;

    let figures = async || {
        let report = engine.json(&["report"]).await;
        let of = |row: &Value, names: &[&str]| Vec::from_iter(names.iter().map(|name| row[name].clone()));
        let (source, copies) = (&report["sources"][0], &report["destinations"]);
        json!([
            of(source, &["source", "received", "rejected", "resent"]),
            of(&copies[0], &["destination", "delivered", "parked"]),
            of(&copies[1], &["destination", "delivered", "parked"]),
        ])
    };
    let expected = json!([["lab", 4, 1, 1], ["archive", 3, 0], ["chart", 2, 1]]);
    eventually_eq("the report", expected.clone(), figures).await;

    let yaml = std::fs::read_to_string(engine.path("heptad.yaml")).unwrap();
    engine.configure(&format!("{yaml}\nschemas: {{ HL7: {{ keep: 1s }} }}"));
    engine.wait_for_count("heptad_journal WHERE control_id IN ('A', 'B')", 0).await;
    assert_eq!(figures().await, expected);
    assert!(engine.run(&["report", "--csv", "--by", "month"]).await.contains("archive"));

    let browser = visit(engine, &engine.token("viewer").await, "/reports").await;
    browser.click("chart").await;
    browser.sees("Period").await;
    let row = "[...document.querySelectorAll('tbody td.number')].slice(0, 2).map((it) => it.innerText)";
    assert_eq!(browser.evaluate(row).await.unwrap(), json!(["2", "1"]));
    browser.quit().await;
}
