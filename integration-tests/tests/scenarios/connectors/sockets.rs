use heptad_integration_tests::{Message, Receiver, Reply, Sender, Service, frame, free_address};
use tokio::net::TcpListener;

use super::{assert_has, from_source, running, states_are, tested, to_link};

const COMMIT_ACK: u8 = 0x06;

#[tokio::test]
async fn one_replica_dials_a_sender_greets_it_and_dials_again() {
    let (emr, address, sent) = (Receiver::start().await, free_address(), Message::series("A", 2));
    let source =
        format!("mllp: {{ connect: {address}, greeting: \"HELLO\\n\", start_bytes: 02, end_bytes: 0x03 }}");
    let engine = running(&from_source(&source, &emr)).await;
    engine.start(Service::Ingest).logged("serves gRPC").await;
    engine.wait_for_problem("cannot connect").await;
    let analyser = TcpListener::bind(address).await.unwrap();
    for message in &sent {
        // A connection may end at once, while the replicas divide their work.
        let ack = loop {
            let mut line = Sender::accept(&analyser).await;
            assert_eq!(line.read_until(b'\n').await, b"HELLO\n");
            line.write_raw(&[&[2], &message.0[..], &[3]].concat()).await.unwrap();
            match line.read_until(3).await {
                nothing if nothing.is_empty() => {}
                ack => break ack,
            }
        };
        assert_eq!((ack[0], Message(ack).field("MSA", 1)), (2, "AA".to_owned()));
    }
    assert_eq!(emr.wait_for(2).await, sent);
}

#[tokio::test]
async fn a_link_listens_and_sends_to_whoever_has_dialled() {
    let (address, sent) = (free_address(), Message::series("A", 3));
    let engine = running(
        &to_link(&format!("mllp: {{ listen: {address}, release: 2, ack: none }}, retry_max: 1h"))
            .replace("retry_max: 200ms, ", ""),
    )
    .await;
    drop(Sender::connect(address).await);
    engine.drop_messages("in/a.hl7", &sent);
    engine.wait_for_problem("no receiver is connected").await;
    assert_eq!(tested(&engine, "links", "out").await, "ok");
    for messages in sent.chunks(2) {
        let mut clinic = Sender::connect(address).await;
        for message in messages {
            assert_eq!(clinic.reply().await.as_ref(), Some(message));
            clinic.write(&Message(vec![COMMIT_ACK])).await.unwrap();
        }
    }
    states_are(&engine, &["delivered"; 3]).await;
}

#[tokio::test]
async fn release_2_and_no_framing_at_all_work_on_a_source() {
    let (second, bare, sent) = (free_address(), free_address(), Message::series("A", 3));
    let engine = running(&format!(
        "sources:
  second: {{ mllp: {{ listen: {second}, release: 2 }} }}
  bare: {{ mllp: {{ listen: {bare}, start_bytes: none, end_bytes: none }} }}"
    ))
    .await;
    let mut sender = Sender::connect(second).await;
    assert_eq!(sender.send(&sent[0]).await.0, [COMMIT_ACK]);
    assert_eq!(sender.reply().await.unwrap().field("MSA", 1), "AA");
    sender.write_raw(&frame(&Message(vec![COMMIT_ACK]))).await.unwrap();

    let mut sender = Sender::connect(bare).await;
    sender.write_raw(&sent[1].0).await.unwrap();
    assert!(sender.read_until(b'\r').await.starts_with(b"MSH|"));
    assert_eq!(sender.read_until(b'\r').await, b"MSA|AA|A-2\r");
    sender.write_raw(&sent[2].0).await.unwrap();
    drop(sender);
    engine.wait_for_rows("select control_id from heptad_journal order by 1", &["A-1", "A-2", "A-3"]).await;
}

#[tokio::test]
async fn a_message_that_is_never_answered_is_parked_at_the_cap() {
    let emr = Receiver::start().await;
    emr.script(|message| if message.control_id() == "A-1" { Reply::HangUp } else { Reply::Ack("AA") });
    let engine =
        running(&to_link(&format!("mllp: {{ address: {} }}, max_unanswered: 3", emr.address()))).await;
    engine.drop_messages("in/a.hl7", &Message::series("A", 2));
    states_are(&engine, &["parked", "delivered"]).await;
    assert_eq!(emr.received().len(), 4);
    assert_has(&engine.run(&["links", "parked", "out"]).await, &["no answer in 3 tries"]);
}

#[tokio::test]
async fn rules_and_scripts_refuse_in_their_own_words_and_shape_the_ack() {
    let (emr, address) = (Receiver::start().await, free_address());
    let engine = running(&from_source(
        &format!(
            "mllp: {{ listen: {address} }},
  refuse: [
    {{ match: {{ PV1-3.1: NOWHERE }}, text: 'No ward for {{PID-3.1}}' }},
    {{ script: \"if (msg.get('PID-3.1') === 'BOOM') throw new Error('broken'); if (!msg.get('PID-3.1')) return 'No|MRN'\", code: AR }} ],
  acknowledge: {{ script: \"msg.set('MSH-3', 'HUB').set('MSH-4', hl7(vars.message).get('PV1-2'))\" }}"
        ),
        &emr,
    ))
    .await;
    let sent = [
        Message::adt("A", "SECRET").replacing("WARD4", "NOWHERE"),
        Message::adt("B", ""),
        Message::adt("C", "BOOM"),
    ];
    let (mut sender, mut acks) = (Sender::connect(address).await, Vec::new());
    for message in &sent {
        let ack = sender.send(message).await;
        acks.push(
            [("MSH", 3), ("MSH", 4), ("MSA", 1), ("MSA", 3)]
                .map(|(segment, field)| ack.field(segment, field))
                .join("|"),
        );
    }
    assert_eq!(acks, ["HUB|I|AE|No ward for SECRET", "HUB|I|AR|No\\F\\MRN", "HUB|I|AA|"]);
    states_are(&engine, &["rejected", "rejected", "delivered"]).await;
    assert_eq!(emr.received(), sent[2..]);
    let kept = engine
        .sql("select reason, convert_from(body, 'UTF8') from heptad_journal where control_id = 'A'")
        .await;
    assert_eq!(kept, [format!("refused by its source: No ward for SECRET|{}", sent[0].text())]);
    assert!(!engine.logs().contains("SECRET"));
    engine.drop_messages("a.hl7", &sent[..1]);
    assert_has(&engine.try_run(&["route", "a.hl7"]).await.stdout, &["No ward for SECRET"]);
}
