//! What an operator does while messages wait: edits, typos and retries.

use heptad_integration_tests::{
    Engine, Message, Receiver, Reply, Service, control_ids, eventually, free_address,
};

use super::reconciler::{configuration, with_queued};

async fn edit(engine: &Engine, yaml: &str) {
    engine.configure(yaml);
    let version = engine.config().rules_version;
    eventually("the router to take up the edit", async || match engine.status(Service::Router).await.parts {
        parts if parts.iter().any(|part| part.detail == version) => Ok(()),
        parts => Err(parts),
    })
    .await;
}

#[tokio::test]
async fn a_source_that_is_renamed_keeps_its_messages_and_their_order() {
    let (emr, messages) = (Receiver::start().await, Message::series("A", 20));
    let yaml = configuration(emr.address()).replace("{ link: emr }", "{ link: emr, sources: lab }");
    let engine = Engine::new(&yaml).await;
    engine.start(Service::Ingest);
    engine.start(Service::Store);
    engine.drop_messages("in/a.hl7", &messages[..10]);
    engine.wait_for_count("heptad_journal", 10).await;

    engine.configure(&yaml.replace("lab", "laboratory"));
    engine.wait_for_problem("until all that came in source lab is delivered").await;
    engine.drop_messages("in/b.hl7", &messages[10..]);
    engine.start_all();
    assert_eq!(control_ids(&emr.wait_for(20).await), control_ids(&messages));
}

#[tokio::test]
async fn a_source_that_is_removed_has_its_backlog_parked_and_not_unmatched() {
    let yaml = configuration(free_address()).replace("{ link: emr }", "{ link: emr, sources: lab }");
    let engine = Engine::new(&yaml).await;
    engine.start(Service::Ingest);
    engine.start(Service::Store);
    engine.drop_messages("in/a.hl7", &Message::series("A", 3));
    engine.wait_for_count("heptad_journal", 3).await;
    engine.configure(&yaml.replace("lab", "other").replace("path: in", "path: elsewhere"));
    engine.start(Service::Router);
    engine
        .wait_for_count(
            "heptad_deliveries where state = 'parked' and detail like '%left the configuration%'",
            3,
        )
        .await;
}

#[tokio::test]
async fn a_new_name_for_a_queue_or_a_link_keeps_the_order() {
    for (old, new) in [("{ link: emr }", "{ link: emr, queue: FAST }"), ("emr", "chart")] {
        let (address, messages) = (free_address(), Message::series("A", 20));
        let engine = with_queued(&configuration(address), &messages[..10]).await;
        edit(&engine, &configuration(address).replace(old, new)).await;
        engine.drop_messages("in/b.hl7", &messages[10..]);
        engine.wait_for_count("heptad_journal where state = 'queued'", 20).await;
        let emr = Receiver::at(address).await;
        assert_eq!(control_ids(&emr.wait_for(20).await), control_ids(&messages));
        engine
            .wait_for_count("heptad_audit where operation = 'rules' and detail like '%heptad.yaml%'", 1)
            .await;
    }
}

#[tokio::test]
async fn a_retry_goes_ahead_of_what_still_waits() {
    let emr = Receiver::start().await;
    emr.script(|_| Reply::Ack("AE"));
    let engine = Engine::new(&configuration(emr.address())).await;
    let patients = ["P1", "P2", "P3", "P4", "P5", "P1"];
    let messages =
        Vec::from_iter((1..).zip(patients).map(|(n, patient)| Message::oru(&format!("{n}"), patient)));
    engine.drop_messages("in/a.hl7", &messages);
    engine.start_all();
    engine.wait_for_count("heptad_journal where state = 'parked'", 5).await;

    emr.script(|_| Reply::Ack("AA"));
    engine.run(&["queues", "resend", "--all"]).await;
    engine.run(&["queues", "resume", "DEFAULT"]).await;
    assert_eq!(control_ids(&emr.wait_for(11).await[5..]), control_ids(&messages));
}

#[tokio::test]
async fn an_operator_chooses_for_each_patient_whose_later_messages_have_gone() {
    let emr = Receiver::start().await;
    emr.script(|message| Reply::Ack(if message.control_id().starts_with("OLD") { "AE" } else { "AA" }));
    let engine = Engine::new(&configuration(emr.address())).await;
    let ids = [("OLD1", "P1"), ("OLD2", "P2"), ("OLD3", "P3"), ("NEW1", "P1"), ("NEW2", "P2")];
    engine.drop_messages("in/a.hl7", &ids.map(|(id, patient)| Message::oru(id, patient)));
    engine.start_all();
    engine.wait_for_count("heptad_journal where state = 'delivered'", 2).await;
    emr.script(|_| Reply::Ack("AA"));

    let refusal = engine.refused(&["queues", "resend", "--all"]).await;
    assert!(refusal.contains(": P1") && refusal.contains(": P2") && !refusal.contains(": P3"), "{refusal}");
    assert!(engine.run(&["queues", "resend", "--all", "--anyway-for", "P2"]).await.contains("left 1 parked"));
    assert_eq!(control_ids(&emr.wait_for(7).await[5..]), ["OLD2", "OLD3"]);
}

#[tokio::test]
async fn a_message_that_is_never_answered_holds_up_only_its_own_lane() {
    let emr = Receiver::start().await;
    emr.script(|message| if message.control_id() == "A-1" { Reply::HangUp } else { Reply::Ack("AA") });
    let yaml = configuration(emr.address())
        .replace("sources: {", "sources: { adt: { folder: { path: adt, poll: 50ms } },");
    let padding = format!("NTE|1||{}", "x".repeat(500 << 10));
    let stuck = Vec::from_iter(Message::series("A", 80).iter().map(|message| message.with(&padding)));
    let engine = with_queued(&yaml, &stuck).await;
    engine.drop_messages("adt/b.hl7", &Message::series("B", 3));
    engine.wait_for_count("heptad_journal where state = 'delivered'", 3).await;

    emr.script(|_| Reply::Ack("AA"));
    engine.wait_for_count("heptad_journal where state = 'delivered'", 83).await;
    let mut arrived = control_ids(&emr.received());
    arrived.retain(|id| id.starts_with('A') && id != "A-1");
    assert_eq!(arrived, control_ids(&stuck[1..]));
}

#[tokio::test]
async fn commands_work_while_the_file_has_a_typo() {
    let yaml = configuration(free_address());
    let engine = with_queued(&yaml, &Message::series("A", 1)).await;
    for typo in [yaml.replace("link: emr", "link: erm"), yaml.replace("{ link: emr }", "{ link: emr")] {
        engine.configure(&typo);
        engine.wait_for_problem("heptad.yaml:").await;
        for command in [&["queues"][..], &["messages"], &["links", "pause", "emr"], &["sources"]] {
            let output = engine.try_run(command).await;
            assert!(
                output.success && output.stderr.contains("heptad.yaml:"),
                "{command:?}: {}",
                output.stderr
            );
        }
    }
}

#[tokio::test]
async fn the_state_and_the_destination_of_a_search_are_of_one_copy() {
    let yaml = configuration(free_address())
        .replace("links: {", "links: { disk: { folder: { path: out } },")
        .replace("destinations: {", "destinations: { copy: { link: disk },");
    let engine = with_queued(&yaml, &Message::series("A", 1)).await;
    engine.wait_for_count("heptad_deliveries where state = 'delivered'", 1).await;
    for (state, destination, count) in [("delivered", "copy", 1), ("queued", "copy", 0), ("queued", "all", 1)]
    {
        let found = engine.json(&["messages", "--state", state, "--destination", destination]).await;
        assert_eq!(found["receipts"].as_array().unwrap().len(), count, "{state} {destination}");
    }
}
