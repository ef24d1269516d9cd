//! Changing the rules in the console.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use heptad_integration_tests::{Engine, Message, Output, Receiver};
use serde_json::json;

use super::{delivered, visit, with_console};

const DESTINATIONS: &str = "destinations:
  chart:
    link: emr
    transform:
      - set: { path: MSH-5, value: EMR }
      - map: { path: PV1-3.1, lookup: wards, missing: fail }
";

/// Has delivered one message. Gives a token that may edit.
async fn open(emr: &Receiver) -> (Engine, String) {
    let engine = with_console(&format!(
        "# Our own notes stay.
console: {{ editing: true }}
sources: {{ adt: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ emr: {{ mllp: {{ address: {} }} }} }}
lookups:
  wards:
    values:
      WARD4: FOUR
{DESTINATIONS}",
        emr.address()
    ))
    .await;
    engine.drop_messages("in/1.hl7", &[Message::adt("1", "P1")]);
    delivered(&engine, 1).await;
    let token = engine.run(&["tokens", "create", "editor", "--role", "analyst", "--edit-rules"]).await;
    (engine, token.trim().to_owned())
}

#[tokio::test]
async fn a_draft_is_tried_compared_applied_and_taken_back() {
    let emr = Receiver::start().await;
    let (engine, token) = open(&emr).await;
    let (original, first) =
        (fs::read_to_string(engine.path("heptad.yaml")).unwrap(), engine.config().rules_version);

    let browser = visit(&engine, &token, "/rules").await;
    browser.click("destinations").await;
    browser.fill("text", &DESTINATIONS.replace("MSH-5", "MSH5-")).await;
    browser.sees("Line 5").await;
    browser.fill("text", &DESTINATIONS.replace("value: EMR", "value: NEWCHART")).await;
    browser.sees("NEWCHART").await;
    browser.click("Compare on last week").await;
    browser.sees("MSH-5 changed").await;
    browser.click("Apply").await;
    browser.sees("run now").await;
    let changed = fs::read_to_string(engine.path("heptad.yaml")).unwrap();
    assert_eq!(changed, original.replace("value: EMR", "value: NEWCHART"));
    engine.drop_messages("in/2.hl7", &[Message::adt("2", "P1")]);
    assert_eq!(emr.wait_for(2).await[1].field("MSH", 5), "NEWCHART");
    assert_eq!(engine.json(&["rules"]).await[0]["author"], "editor");

    // The way back starts at a message that the old rules routed.
    let id = engine.sql("SELECT id::text FROM heptad_journal WHERE control_id = '1'").await.remove(0);
    browser.open(&format!("{}/messages/{id}", engine.web().await.url)).await;
    browser.click(&first).await;
    browser.click("Go back to this version").await;
    browser.sees(&format!("The rules {first} run now")).await;
    assert_eq!(fs::read_to_string(engine.path("heptad.yaml")).unwrap(), original);
    assert_eq!(browser.errors().await, json!([]));
    browser.quit().await;
}

#[tokio::test]
async fn a_missing_value_is_added_from_its_problem_and_the_message_goes_on() {
    let emr = Receiver::start().await;
    let (engine, token) = open(&emr).await;
    engine.drop_messages("in/2.hl7", &[Message::adt("2", "P2").replacing("WARD4", "007")]);
    engine.wait_for_count("heptad_deliveries WHERE state = 'parked'", 1).await;

    let browser = visit(&engine, &token, "/problems").await;
    browser.fill("value", "no: #7").await;
    browser.click("Add it, and retry").await;
    assert_eq!(emr.wait_for(2).await[1].field("PV1", 3), "no: #7^401^A");
    browser.quit().await;
}

#[tokio::test]
async fn editing_needs_its_right_shows_only_rules_and_gives_a_patch_for_read_only_files() {
    let emr = Receiver::start().await;
    let (engine, token) = open(&emr).await;
    let web = engine.web().await;
    let (editor, analyst) =
        (web.signed_in(&token).await, web.signed_in(&engine.token("analyst").await).await);
    let name = engine.config().rule_texts().into_keys().find(|name| name.ends_with("destinations")).unwrap();
    let page = editor.get(&format!("/rules/text?name={name}")).await;
    assert!(!page.text.contains(&emr.address().to_string()));
    assert_eq!(editor.get("/rules/text?name=data/secret").await.status, 404);

    let base = page.field("base");
    let apply = |text| [("name", &*name), ("base", &base), ("action", "apply"), ("text", text)];
    let (before, draft) =
        (fs::read(engine.path("heptad.yaml")).unwrap(), DESTINATIONS.replace("value: EMR", "value: NEW"));
    let widening = [
        format!("{DESTINATIONS}access: {{ open: true }}\n"),
        DESTINATIONS.replace("value: EMR", "value: '${PATH}'"),
    ];
    assert_eq!(analyst.post("/rules/text", &apply(&draft)).await.status, 403);
    for text in &widening {
        editor.post("/rules/text", &apply(text)).await.shows(&["banner bad"]);
    }
    fs::set_permissions(engine.path("heptad.yaml"), Permissions::from_mode(0o444)).unwrap();
    editor
        .post("/rules/text", &apply(&draft))
        .await
        .shows(&["read-only", "+      - set: { path: MSH-5, value: NEW }"]);
    assert_eq!(fs::read(engine.path("heptad.yaml")).unwrap(), before);

    engine.write("change.patch", engine.run(&["rules", "add", "wards", "WARD5", "FIVE", "--patch"]).await);
    let mut git = tokio::process::Command::new("git");
    let applied =
        Output::of(git.args(["apply", "--unidiff-zero", "change.patch"]).current_dir(engine.path(""))).await;
    assert!(applied.success, "{applied:?}");
    engine.drop_messages("sample.hl7", &[Message::adt("3", "P3").replacing("WARD4", "WARD5")]);
    assert!(engine.run(&["route", "sample.hl7"]).await.contains("FIVE"));
}
