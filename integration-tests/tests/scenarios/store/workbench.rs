use heptad_integration_tests::{Message, Site};
use serde_json::{Value, json};

use super::{ONE_FEED, feed, running};

const OLD_RULES: &str = "
sources:
  lab: { folder: { path: in } }
links:
  out: { folder: { path: out } }
destinations:
  all: { link: out, transform: { set: { path: MSH-8, template: '{uuid} {now}' } } }
  women: { link: out, match: { PID-8: F } }
";

/// The JSON of a command that must exit with a failure.
async fn failing(site: &Site, arguments: &[&str]) -> Value {
    let output = site.try_run(&[arguments, &["--json"]].concat()).await;
    assert!(!output.success, "{}", output.stdout);
    serde_json::from_str(&output.stdout).expect(&output.stderr)
}

fn paths_of(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["path"].as_str().unwrap()).collect()
}

fn man() -> Message {
    Message::adt("M-1", "P90017").replacing("|F", "|M")
}

#[tokio::test]
async fn files_are_profiled_and_validated_without_a_configuration() {
    let site = Site::empty();
    site.drop_messages("good.hl7", &[Message::adt("F-1", "P1"), man()]);
    site.drop_messages("bad.hl7", &[man().replacing("19700101", "1970-01-01"), Message::new("MSH||broken")]);

    let profile = site.json(&["profile", "good.hl7"]).await;
    let sex = &profile["paths"]["PID-8"];
    assert_eq!(
        [&profile["messages"], &sex["present"], &sex["values"]],
        [&json!(2), &json!(2), &json!({ "F": 1, "M": 1 })]
    );
    assert!(site.run(&["profile", "bad.hl7", "--against", "good.hl7"]).await.contains("not all DTM"));

    assert!(site.run(&["validate", "good.hl7"]).await.contains("found nothing"));
    let report = failing(&site, &["validate", "good.hl7", "bad.hl7"]).await;
    assert_eq!(
        (&report["with_errors"], paths_of(&report["findings"])),
        (&json!(2), vec!["message", "PID-7"])
    );
    assert!(site.refused(&["validate", "good.hl7", "--since", "1h"]).await.contains("search options"));
}

#[tokio::test]
async fn a_saved_profile_passes_its_own_messages_and_refuses_a_changed_feed() {
    let site = Site::empty();
    site.drop_messages("usual.hl7", &Message::series("S", 6));
    site.drop_messages("changed.hl7", &[man().replacing("TEST^PATIENT", "TEST")]);
    let save = ["profile", "usual.hl7", "--save-spec", "specs/lab.yaml"];
    site.run(&save).await;
    assert!(site.refused(&save).await.contains("there already"));
    assert!(site.run(&["validate", "usual.hl7", "--spec", "specs/lab.yaml"]).await.contains("found nothing"));

    site.configure("specs: { lab results: { file: specs/lab.yaml } }");
    let report = failing(&site, &["validate", "changed.hl7", "--spec", "lab results"]).await;
    assert_eq!(paths_of(&report["findings"]), ["PID-5.2", "PID-8"]);
    assert!(site.refused(&["validate", "usual.hl7", "--spec", "lab result"]).await.contains("lab results"));
}

#[tokio::test]
async fn copies_keep_their_file_names_repeat_under_a_key_and_never_replace_an_original() {
    let site = Site::empty();
    site.drop_messages("real/a.hl7", &[man().with("NTE|1||Chart P90017")]);
    let mut copies = Vec::new();
    for key in [&["--key", "secret"][..], &["--key", "secret"], &[], &[]] {
        let printed = site.run(&[&["deidentify", "real/a.hl7", "--into", "copies"], key].concat()).await;
        assert!(printed.contains("not guaranteed"), "{printed}");
        copies.push(Message(std::fs::read(site.path("copies/a.hl7")).unwrap()));
    }
    assert!(copies[0] == copies[1] && copies[1] != copies[2] && copies[2] != copies[3]);
    assert!(copies.iter().all(|copy| !copy.text().contains("P90017") && copy.field("PID", 8) == "M"));
    assert!(site.refused(&["deidentify", "real/a.hl7", "--into", "real"]).await.contains("the original"));
    let clash = ["deidentify", "real/a.hl7", "copies/a.hl7", "--into", "both"];
    assert!(site.refused(&clash).await.contains("two files"));
}

#[tokio::test]
async fn two_sets_of_rules_are_compared_by_destination_and_path() {
    let site = Site::new(OLD_RULES);
    site.write("old.yaml", OLD_RULES);
    site.drop_messages("a.hl7", &[Message::adt("F-1", "P1"), Message::adt("F-2", "P2"), man()]);
    let compare = ["compare", "--against", "old.yaml", "a.hl7"];
    assert!(site.run(&compare).await.contains("send the same"));

    let counting = "[{ script: { code: \"msg.set('PV1-3.2', String(state.increment('n')))\" } }, { set: $ }]";
    let set = "{ path: MSH-8, template: '{uuid} {now}' }";
    site.configure(
        &OLD_RULES
            .replace(&format!("{{ set: {set} }}"), &counting.replace('$', set))
            .replace("PID-8: F", "PID-8: M"),
    );
    let destinations = &failing(&site, &compare).await["destinations"];
    let counts = ["gained", "lost"].map(|fate| destinations["women"][fate]["messages"].as_u64());
    assert_eq!(counts, [Some(1), Some(2)]);
    let paths = destinations["all"]["paths"].as_object().unwrap();
    assert_eq!(Vec::from_iter(paths.keys()), ["PV1-3.2"]);
    assert_eq!(
        paths["PV1-3.2"]["examples"][2],
        json!({ "message": "a.hl7, message 3", "before": "401", "after": "3" })
    );
}

#[tokio::test]
async fn stored_messages_are_chosen_by_the_search_options() {
    let engine = running(ONE_FEED).await;
    feed(&engine, &Message::series("S", 600)).await;
    let between = engine.sql("select to_json(clock_timestamp()) #>> '{}'").await.remove(0);
    feed(&engine, &[man().with("ZPV|1").replacing("19700101", "unknown"), Message::new("MSH||broken")]).await;

    let profile = engine.json(&["profile", "--all"]).await;
    assert_eq!([&profile["messages"], &profile["unreadable"]], [601, 1]);
    assert_eq!(engine.json(&["profile", "--type", "ORU"]).await["messages"], 300);
    let drift =
        engine.json(&["profile", "--type", "ADT", "--since", &between, "--against-since", "1h"]).await;
    assert_eq!([&drift["messages_before"], &drift["messages_after"]], [300, 1]);
    assert!(paths_of(&drift["changes"]).contains(&"ZPV"));

    assert_eq!(
        paths_of(&failing(&engine, &["validate", "--patient", "P90017"]).await["findings"]),
        ["PID-7"]
    );
    assert_eq!(engine.json(&["deidentify", "--text", "P90017", "--into", "copies"]).await["messages"], 1);

    engine
        .write("old.yaml", ONE_FEED.replace("all: { link: out }", "all: { link: out, match: { PID-8: F } }"));
    let report = failing(&engine, &["compare", "--against", "old.yaml", "--source", "lab"]).await;
    let all = &report["destinations"]["all"];
    assert_eq!([&all["same"], &all["gained"]["messages"]], [600, 1]);
}
