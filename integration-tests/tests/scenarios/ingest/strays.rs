//! What comes in a form that Heptad does not read is kept whole, and named.

use heptad_integration_tests::{Message, Receiver, Reply, Sender, frame, free_address};

use super::*;

#[tokio::test]
async fn a_sender_without_framing_is_named_while_it_waits() {
    let address = free_address();
    let engine = loading(&format!("sources: {{ adt: {{ mllp: {{ listen: {address} }} }} }}")).await;
    let body = Message::adt("1", "P1").0;
    let mut senders = Vec::new();
    for bytes in [body.clone(), [b"\x02", &body[..], b"\x03"].concat()] {
        let mut sender = Sender::connect(address).await;
        sender.write_raw(&bytes).await.unwrap();
        senders.push(sender);
    }
    engine.wait_for_count("heptad_journal where reason like '%outside any MLLP frame%'", 2).await;
    assert_eq!(
        engine.sql("select distinct length(body) from heptad_receipts").await,
        [body.len().to_string()]
    );
}

#[tokio::test]
async fn a_gap_in_sequence_numbers_is_a_warning() {
    let address = free_address();
    let engine = loading(&format!("sources: {{ adt: {{ mllp: {{ listen: {address} }} }} }}")).await;
    let mut sender = Sender::connect(address).await;
    for number in ["1", "2", "4"] {
        let ack = sender.send(&Message::adt(number, "P1").replacing("|2.5", &format!("|2.5|{number}"))).await;
        assert_eq!(ack.field("MSA", 1), "AA");
    }
    engine
        .wait_for_rows("select MsgControl from HL7_HL7Data where StatusMessage like '%sequence%'", &["4"])
        .await;
}

#[tokio::test]
async fn an_archive_is_kept_whole_with_the_reason() {
    let engine = loading("sources: { lab: { folder: { path: in, poll: 50ms } } }").await;
    let zip = [&b"PK\x03\x04\x0a\0\0\0\0\0\r"[..], &Message::adt("1", "P1").0, b"PK\x01\x02"].concat();
    engine.write("in/a.hl7", &zip);
    expect_receipts(&engine, "lab", &["rejected"]).await;
    stored(&engine).await;
    assert_eq!(std::fs::read(engine.path("in/rejected/a.hl7")).unwrap(), zip);
    assert!(std::fs::read_to_string(engine.path("in/rejected/a.hl7.reason")).unwrap().contains("unpack it"));
}

#[tokio::test]
async fn a_receiver_of_mllp_release_2_gets_each_message_once() {
    let emr = Receiver::start().await;
    emr.script(|message| match &message.0[..] {
        b"\x06" => Reply::Silence,
        _ => Reply::Raw([frame(&Message(vec![6])), frame(&message.ack("AA"))].concat()),
    });
    let engine = Engine::new(&format!(
        "
        sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
        links: {{ emr: {{ mllp: {{ address: {} }} }} }}
        destinations: {{ all: {{ link: emr }} }}",
        emr.address()
    ))
    .await;
    let [first, second] = [Message::adt("1", "P1"), Message::adt("2", "P1")];
    engine.drop_messages("in/a.hl7", &[first.clone(), second.clone()]);
    engine.start_all();
    assert_eq!(emr.wait_for(4).await, [first, Message(vec![6]), second, Message(vec![6])]);
}
