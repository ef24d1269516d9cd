use heptad_integration_tests::{Engine, Message, Receiver, Service, free_address};

/// The messages are several times the broker's budget, so the dead link's backlog cannot be there.
#[tokio::test]
async fn a_dead_link_waits_in_the_tables_and_catches_up_in_order_through_crashes() {
    let (live, dead) = (Receiver::start().await, free_address());
    let yaml = |receiver: &str| {
        format!(
            "broker: {{ max_bytes: 1MiB }}
sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ live: {{ mllp: {{ address: {} }} }}, dead: {{ mllp: {{ address: {dead} }}, retry_max: 200ms }} }}
destinations:
  live: {{ link: live }}
  dead: {{ link: dead, transform: {{ set: {{ path: MSH-5, value: {receiver} }} }} }}",
            live.address()
        )
    };
    let engine = Engine::new(&yaml("OLD")).await;
    let holding = engine.start_until(Service::Router, "router.held");
    engine.start_all();
    let note = format!("NTE|1||{}", "x".repeat(8_000));
    let series = |tag, count| {
        Message::series(tag, count).iter().map(|message| message.with(&note)).collect::<Vec<_>>()
    };
    let (before, after) = (series("A", 400), series("B", 50));
    engine.drop_messages("in/a.hl7", &before);

    holding.crashed().await;
    let second = engine.start(Service::Router);
    assert_eq!(live.wait_for(400).await, before);
    let status = engine.status(Service::Router).await;
    let waits = |detail: &str| detail.contains("dead") && detail.ends_with("wait in the tables");
    assert!(status.parts.iter().any(|part| waits(&part.detail)), "{status:?}");
    assert_ne!(status.backlog, Some(0));

    engine.wait_for_count("heptad_deliveries where link = 'dead'", 400).await;
    engine.configure(&yaml("NEW"));
    second.stop().await;
    let catching_up = engine.start_until(Service::Router, "router.caught_up:2");
    let revived = Receiver::at(dead).await;
    catching_up.crashed().await;
    engine.start(Service::Router);
    engine.drop_messages("in/b.hl7", &after);

    let addressed =
        |messages: &[Message], to| messages.iter().map(|m| m.replacing("HEPTAD", to)).collect::<Vec<_>>();
    revived.wait_for(450).await;
    engine.drained().await;
    assert_eq!(revived.received(), [addressed(&before, "OLD"), addressed(&after, "NEW")].concat());
    assert_eq!(live.received(), [before, after].concat());
}
