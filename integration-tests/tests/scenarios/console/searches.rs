//! Finding messages by what people have in hand, and acting on all that are found.

use heptad_integration_tests::{Browser, Engine, Message};
use serde_json::json;

use super::{Clinic, delivered, visit};

async fn found(engine: &Engine, arguments: &[&str]) -> Vec<String> {
    let listed = engine.run(&[&["messages"], arguments].concat()).await;
    Vec::from_iter(["FIRST", "SECOND"].into_iter().filter(|id| listed.contains(id)).map(String::from))
}

#[tokio::test]
async fn numbers_and_names_are_found_however_they_are_typed_and_resent_together() {
    let clinic = Clinic::open(&["search: { fields: { Ward: PV1-3.1 } }"]).await;
    let engine = &clinic.engine;
    let first = Message::new(
        "MSH|^~\\&|LAB|EXAMPLE|HEPTAD|EXAMPLE|20260105101000||ORU^R01|FIRST|P|2.5||||||UNICODE UTF-8
         PID|1||000123^^^EXAMPLE^MR||O'TÉSTER^ZOË||19800131|F||||||||||00456
         PV1|1|I|EAST||||||||||||||||V789
         OBR|1|0011|A-22|NOTE
         OBX|1|TX|NOTE||Échantillon hémolysé",
    );
    engine.drop_messages("in/a.hl7", &[first.clone(), Message::adt("SECOND", "P2")]);
    delivered(engine, 4).await;

    let searches: [&[&str]; 10] = [
        &["123"],
        &["otester zoe"],
        &["east"],
        &["--account", "456"],
        &["--visit", "v789"],
        &["--order", "11"],
        &["--accession", "a-22"],
        &["--birth-date", "1980-01-31"],
        &["--name-prefix", "o’te"],
        &["--contains", "hemolyse"],
    ];
    for search in searches {
        assert_eq!(found(engine, search).await, ["FIRST"], "{search:?}");
    }
    assert!(found(engine, &["--visit", "456"]).await.is_empty());

    let browser = visit(engine, &engine.token("analyst").await, "/messages").await;
    browser.fill("q", &format!("otes{}", Browser::ENTER)).await;
    browser.sees("EAST").await;
    browser.click("Resend all").await;
    browser.click("Resend 1 message").await;
    browser.sees("Resent 1 message").await;
    assert_eq!(clinic.emr.wait_for(3).await[2].control_id(), "FIRST");
    assert_eq!(browser.errors().await, json!([]));
    browser.quit().await;
    assert_eq!(clinic.admin().await.get("/messages.hl7?account=456").await.text, first.text());

    // A field that is named later is found in the messages that are already there.
    let yaml = std::fs::read_to_string(engine.path("heptad.yaml")).unwrap();
    engine.configure(&yaml.replace("Ward: PV1-3.1", "Room: PV1-3.2"));
    heptad_integration_tests::eventually_eq("room 401", ["SECOND"], async || found(engine, &["401"]).await)
        .await;
}
