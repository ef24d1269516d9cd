//! Understanding a feed in the console.

use heptad_integration_tests::Message;
use serde_json::json;

use super::{Clinic, delivered, visit};

#[tokio::test]
async fn a_search_is_profiled_compared_with_an_earlier_period_validated_and_deidentified() {
    let clinic = Clinic::open(&[]).await;
    let engine = &clinic.engine;
    let admission = |id| Message::adt(id, "4815162").replacing("TEST^PATIENT", "SAMPLENAME^ONE");
    engine.drop_messages("in/a.hl7", &[admission("A1"), admission("A2")]);
    delivered(engine, 4).await;
    engine
        .sql("UPDATE heptad_receipts SET accepted_at = '2020-06-01', stored_at = '2020-06-01' RETURNING ''")
        .await;
    engine.drop_messages("in/b.hl7", &[admission("B1").replacing("19700101", "yesterday").with("ZPV|1|NEW")]);
    delivered(engine, 6).await;

    let browser = visit(engine, &engine.token("reader").await, "/messages?from=2021-01-01T00:00").await;
    browser.click("Profile").await;
    browser.sees("Read 1 message.").await;
    browser.sees("WARD4").await;
    browser
        .evaluate("document.querySelector('[name=against_from]').value = '2020-01-01T00:00'")
        .await
        .unwrap();
    browser.click("Show what has changed").await;
    browser.sees("From 2 earlier messages to these 1").await;
    browser.sees("ZPV").await;

    browser.click("Back to the messages").await;
    browser.click("Validate").await;
    browser.sees("PID-7").await;
    browser.click("Open").await;
    browser.sees("B1").await;
    browser.click("Messages").await;
    browser.click("De-identify").await;
    browser.sees("invented people").await;
    assert_eq!(browser.errors().await, json!([]));
    browser.quit().await;

    let web = clinic.admin().await;
    let copies = web.post("/messages/deidentify", &[("key", "the vendor's")]).await.text;
    assert_eq!(copies.matches("|WARD4^").count(), 3);
    assert!(!copies.contains("SAMPLENAME") && !copies.contains("4815162"), "{copies}");
    engine.write("spec.yaml", web.get("/messages/spec?until=2021-01-01T00:00").await.text);
    engine.drop_messages("old.hl7", &[admission("C1")]);
    engine.run(&["validate", "--spec", "spec.yaml", "old.hl7"]).await;
}
