//! MLLP receivers that misbehave.

use std::collections::HashSet;

use heptad_integration_tests::{Message, Receiver, Reply, Service, frame, free_address};

use super::*;

/// Misbehaves the first time that it sees message 2.
async fn once_at_2(misbehave: fn(&Message) -> Reply) -> Receiver {
    let (receiver, mut seen) = (Receiver::start().await, HashSet::new());
    receiver.script(move |message| match number(message) {
        2 if seen.insert(2) => misbehave(message),
        _ => Reply::Ack("AA"),
    });
    receiver
}

async fn always(behave: impl FnMut(&Message) -> Reply + Send + 'static) -> Receiver {
    let receiver = Receiver::start().await;
    receiver.script(behave);
    receiver
}

fn without_msa2(message: &Message) -> Reply {
    Reply::Message(message.ack("AA").replacing(&message.control_id(), ""))
}

#[tokio::test]
async fn anything_but_its_own_positive_ack_is_a_failed_try_on_a_connection_that_is_then_dropped() {
    let receivers = [
        ("silent", once_at_2(|_| Reply::Silence).await),
        ("wrong", once_at_2(|_| Reply::Message(Message::adt("wrong-3", "P").ack("AA"))).await),
        ("unnamed", once_at_2(without_msa2).await),
        ("junk", once_at_2(|_| Reply::Raw(b"\x0bOK\x1c\r".to_vec())).await),
        ("unframed", once_at_2(|message| Reply::Raw(message.ack("AA").0)).await),
        ("echo", once_at_2(|message| Reply::Message(message.clone())).await),
        ("cut", once_at_2(|message| Reply::Last([b"\x0b", &message.ack("AA").0[..]].concat())).await),
        ("gone", once_at_2(|_| Reply::HangUp).await),
    ];
    let links = receivers.each_ref().map(|(name, receiver)| (*name, mllp(receiver, "ack_timeout: 3s")));
    let engine = running(&site(&links)).await;
    let sent = receivers.each_ref().map(|(name, _)| feed(&engine, name, 4));

    for ((name, receiver), sent) in receivers.iter().zip(sent) {
        link_is(&engine, name, "idle 0 0").await;
        assert_eq!(receiver.wait_for(5).await, [0, 1, 1, 2, 3].map(|index| sent[index].clone()), "{name}");
        assert_eq!(receiver.connections(), 2, "{name}");
    }
}

#[tokio::test]
async fn odd_but_honest_receivers_get_each_message_once() {
    let in_pieces =
        |message: &Message| Reply::Pieces(frame(&message.ack("AA")).chunks(23).map(Vec::from).collect());
    let in_two_steps = |message: &Message| {
        let verdict = if number(message) == 20 { "AE" } else { "AA" };
        Reply::Pieces(vec![frame(&message.ack("CA")), frame(&message.ack(verdict))])
    };
    let receivers = [
        ("split", always(in_pieces).await, "", 1),
        ("closing", always(|message| Reply::Last(frame(&message.ack("AA")))).await, "", 20),
        ("enhanced", always(in_two_steps).await, "", 1),
        ("awaited", always(in_two_steps).await, "ack: application", 1),
        ("unnamed", always(without_msa2).await, "allow_empty_msa2: true", 1),
        ("mute", always(|_| Reply::Silence).await, "ack: none", 1),
        ("curt", always(|_| Reply::HangUp).await, "ack: none", 20),
        ("fresh", Receiver::start().await, "close_after_each: true", 20),
    ];
    let links = receivers.each_ref().map(|(name, receiver, settings, _)| (*name, mllp(receiver, settings)));
    let engine = running(&site(&links)).await;
    let sent = receivers.each_ref().map(|(name, ..)| feed(&engine, name, 20));

    for ((name, receiver, _, connections), sent) in receivers.iter().zip(sent) {
        receiver.wait_for(20).await;
        link_is(&engine, name, if *name == "awaited" { "idle 0 1" } else { "idle 0 0" }).await;
        assert_eq!((receiver.received(), receiver.connections()), (sent, *connections), "{name}");
    }
    engine.replica(Service::Scheduler).logged("answered CA, and later AE").await;
}

#[tokio::test]
async fn a_late_ack_is_not_credited_to_the_next_message_even_with_the_same_control_id() {
    let mut seen = 0;
    let emr = always(move |message| {
        seen += 1;
        match seen {
            1 => Reply::Pieces(["CA", "AA"].map(|code| frame(&message.ack(code))).into()),
            _ => Reply::Ack("AE"),
        }
    })
    .await;
    let engine = running(&site(&[("emr", mllp(&emr, ""))])).await;
    let twins = messages_for("emr", 2).into_iter().map(|twin| twin.replacing(&twin.control_id(), "same"));
    engine.drop_messages("in/twins.hl7", &twins.collect::<Vec<_>>());

    link_is(&engine, "emr", "idle 0 1").await;
    assert_eq!(emr.received().len(), 2);
}

#[tokio::test]
async fn a_stuck_message_or_a_dead_peer_holds_up_no_other_lane_or_link_and_says_why() {
    let emr =
        always(|message| if message.field("MSH", 15) == "NE" { Reply::Silence } else { Reply::Ack("AA") })
            .await;
    let (address, nowhere) = (emr.address(), free_address());
    let engine = running(&format!(
        "sources:
  lab: {{ folder: {{ path: in, poll: 50ms }} }}
  adt: {{ folder: {{ path: adt, poll: 50ms }} }}
links:
  emr: {{ mllp: {{ address: {address}, ack_timeout: 2s, connections: 2 }} }}
  dead: {{ mllp: {{ address: {nowhere} }}, retry_max: 200ms }}
destinations: {{ emr: {{ link: emr }}, dead: {{ link: dead }} }}"
    ))
    .await;
    let stuck = [Message::adt("adt-1", "P1").replacing("|P|2.5", "|P|2.5|||NE"), Message::adt("adt-2", "P1")];
    engine.drop_messages("adt/a.hl7", &stuck);
    emr.wait_for(1).await;
    let others = feed(&engine, "lab", 100);

    assert!(link_is(&engine, "emr", "retrying 2 0").await.contains("MSH-15 is NE"));
    let flowed: Vec<Message> = emr.received().into_iter().filter(|message| *message != stuck[0]).collect();
    assert_eq!(flowed, others);
    assert!(link_is(&engine, "dead", "down 102 0").await.contains(&format!("cannot connect to {nowhere}")));
    assert!(engine.try_run(&["status"]).await.stdout.contains("MSH-15"));

    engine.run(&["links", "skip", "emr"]).await;
    link_is(&engine, "emr", "idle 0 1").await;
    assert_eq!(emr.received().last(), Some(&stuck[1]));
    assert_eq!(Receiver::at(nowhere).await.wait_for(102).await, [&stuck[..], &others].concat());
}

#[tokio::test]
async fn connections_carry_lanes_side_by_side_and_each_lane_in_order() {
    let emr = Receiver::start().await;
    emr.answer_only(0);
    let yaml = site(&[("emr", mllp(&emr, "connections: 4"))]).replace("lab: {", "lab: { order_by: PID-3.1,");
    let engine = running(&yaml).await;
    let sent = feed(&engine, "emr", 400);

    let at_once: HashSet<String> =
        emr.wait_for(4).await.iter().map(|message| message.field("PID", 3)).collect();
    assert_eq!((at_once.len(), emr.connections()), (4, 4));
    emr.answer_all();
    let by_patient = |mut messages: Vec<Message>| {
        messages.sort_by_key(|message| message.field("PID", 3));
        messages
    };
    assert_eq!(by_patient(emr.wait_for(400).await), by_patient(sent));
}
