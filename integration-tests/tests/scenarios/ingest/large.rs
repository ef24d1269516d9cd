use std::fs;

use heptad_integration_tests::{Engine, Message, Receiver, Sender, free_address};

use super::{expect_receipts, loading};

/// A result with a document, `size` bytes in all.
fn with_document(control_id: &str, size: usize) -> Message {
    let start = Message::oru(control_id, "P1").with("OBX|3|ED|PDF||^application^pdf^Base64^@");
    start.replacing("@", &"J".repeat(size + 1 - start.0.len()))
}

#[tokio::test]
async fn a_message_far_past_the_brokers_payload_limit_is_stored_and_delivered() {
    let (emr, address) = (Receiver::start().await, free_address());
    let engine = Engine::new(&format!(
        "sources: {{ lab: {{ mllp: {{ listen: {address} }} }} }}\n\
         links: {{ emr: {{ mllp: {{ address: {} }} }} }}\n\
         destinations: {{ all: {{ link: emr }} }}",
        emr.address()
    ))
    .await;
    engine.start_all();
    let messages = [Message::adt("1", "P1"), with_document("2", 5 << 20), Message::adt("3", "P1")];
    Sender::send_all(address, &messages).await;
    assert_eq!(emr.wait_for(3).await, messages);
    engine.wait_for_count("HL7_Segment_OBX_A where length(OBX_F5_C5) > 5000000", 1).await;
}

#[tokio::test]
async fn a_message_past_the_limit_is_refused_and_its_file_is_kept() {
    let address = free_address();
    let engine = loading(&format!(
        "sources:
           files: {{ folder: {{ path: in }}, max_message_size: 10kB }}
           socket: {{ mllp: {{ listen: {address} }}, max_message_size: 10kB }}"
    ))
    .await;
    let messages = [with_document("1", 10_000), with_document("2", 10_001), Message::adt("3", "P1")];
    engine.drop_messages("in/x.hl7", &messages);
    expect_receipts(&engine, "files", &["1", "rejected", "3"]).await;
    super::stored(&engine).await;
    assert_eq!(
        fs::read(engine.path("in/rejected/x.hl7")).unwrap(),
        messages.map(|message| message.0).concat()
    );

    let mut sender = Sender::connect(address).await;
    sender.write_raw(&[b"\x0B", &with_document("endless", 50_000).0[..]].concat()).await.unwrap();
    let refusal = sender.reply().await.unwrap();
    assert_eq!([refusal.field("MSA", 1), refusal.field("MSA", 2)], ["AE", "endless"]);
    assert!(refusal.field("ERR", 8).contains("max_message_size"));
    assert_eq!(sender.reply().await, None);
    expect_receipts(&engine, "socket", &["rejected"]).await;
}
