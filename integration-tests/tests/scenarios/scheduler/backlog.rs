//! A link that is down for longer than the broker has room.

use heptad_integration_tests::{Service, free_address};

use super::*;

#[tokio::test]
async fn a_dead_links_backlog_waits_in_the_tables_beside_a_live_link_and_then_comes_in_order() {
    let (live, dead) = (Receiver::start().await, free_address());
    let engine = running(&format!(
        "broker: {{ max_bytes: 1MiB }}
sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
links: {{ live: {{ {} }}, dead: {{ mllp: {{ address: {dead} }}, retry_max: 200ms }} }}
destinations: {{ live: {{ link: live }}, dead: {{ link: dead }} }}",
        mllp(&live, "")
    ))
    .await;
    // Three times what the whole stream holds.
    let note = format!("NTE|1||{}", "x".repeat(4000));
    let sent: Vec<Message> = messages_for("lab", 900).iter().map(|message| message.with(&note)).collect();
    engine.drop_messages("in/a.hl7", &sent[..750]);
    assert_eq!(live.wait_for(750).await, sent[..750]);
    link_is(&engine, "dead", "down 750 0").await;

    // More arrives, and the router crashes, while it catches up.
    let revived = Receiver::at(dead).await;
    revived.answer_only(300);
    revived.wait_for(300).await;
    engine.replica(Service::Router).kill().await;
    engine.drop_messages("in/b.hl7", &sent[750..]);
    engine.start_all();
    revived.answer_all();
    engine.drained().await;
    assert_eq!(numbers(&revived.received()), numbers(&sent));
    assert_eq!((revived.received(), live.received()), (sent.clone(), sent));
    link_is(&engine, "dead", "idle 0 0").await;
}
