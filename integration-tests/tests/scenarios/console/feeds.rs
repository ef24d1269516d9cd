//! Rights that are limited to some feeds.

use heptad_integration_tests::{Message, Output, Page};

use super::{UNREADABLE, delivered, with_console};

#[tokio::test]
async fn a_token_for_one_group_sees_and_changes_nothing_of_another_feed() {
    let engine = with_console(
        "
sources:
  chemistry: { group: labs, folder: { path: chemistry, poll: 50ms } }
  psychiatry: { folder: { path: psychiatry, poll: 50ms } }
links: { ours: { folder: { path: ours } }, hidden-link: { folder: { path: theirs } } }
destinations:
  results: { sources: [chemistry], link: ours }
  hidden-copies: { sources: [psychiatry], link: hidden-link }",
    )
    .await;
    engine.drop_messages("chemistry/a.hl7", &[Message::oru("SEEN", "P1")]);
    engine.drop_messages("psychiatry/a.hl7", &[Message::adt("HIDDEN", "P1").replacing("TEST^", "HIDDEN^")]);
    engine.write("psychiatry/b.hl7", UNREADABLE);
    delivered(&engine, 2).await;
    engine.wait_for_count("heptad_journal", 3).await;
    engine.run(&["links", "pause", "hidden-link"]).await;
    let hidden =
        engine.sql("SELECT id::text FROM heptad_journal WHERE control_id = 'HIDDEN'").await.remove(0);
    let token = engine.run(&["tokens", "create", "labs", "--role", "operator", "--feeds", "labs"]).await;
    let web = engine.web().await.signed_in(token.trim()).await;

    web.get("/messages?q=P1").await.shows(&["SEEN"]);
    web.get("/").await.shows(&["chemistry", "results", "ours"]);
    for route in heptad_console::routes().iter().filter(|route| route.method == "GET") {
        let path = route.path.replace("{id}", &hidden).replace("{name}", "logo.svg");
        let Page { status, text, .. } = web.get(&path).await;
        assert!(status < 500, "{path} gave {status}");
        for word in ["psychiatry", "hidden-link", "hidden-copies", "HIDDEN", "BROKEN"] {
            assert!(!text.contains(word), "{path} shows {word}");
        }
    }

    let run = async |arguments: &[&str]| {
        Output::of(engine.command(arguments).env("HEPTAD_TOKEN", token.trim())).await
    };
    assert!(run(&["messages"]).await.stdout.contains("SEEN"));
    assert!(run(&["links", "pause", "ours"]).await.success);
    for listing in
        [&["messages"][..], &["messages", "--source", "psychiatry"], &["problems"], &["report"], &["links"]]
    {
        let listed = run(listing).await.stdout.to_lowercase();
        assert!(!["hidden", "broken", "psychiatry"].iter().any(|word| listed.contains(word)), "{listed}");
    }
    let refused: [&[&str]; 5] = [
        &["messages", "show", &hidden],
        &["messages", "resend", &hidden],
        &["links", "resume", "hidden-link"],
        &["send", "--source", "psychiatry", "sample.hl7"],
        &["sources", "pause", "psychiatry"],
    ];
    engine.drop_messages("sample.hl7", &[Message::adt("SAMPLE", "P2")]);
    for arguments in refused {
        assert!(!run(arguments).await.success, "{arguments:?} was allowed");
        engine.run(arguments).await;
    }
}
