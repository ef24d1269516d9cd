use std::net::SocketAddr;

use heptad_integration_tests::{Engine, Kind, Message, Sender, Service, control_ids, frame, free_address};
use tokio::task::JoinSet;

use super::{expect_receipts, expect_status, loading};

/// One source for each set of `mllp` settings, named `s0`, `s1`…
async fn listening<const N: usize>(settings: [&str; N]) -> (Engine, [SocketAddr; N]) {
    let addresses = settings.map(|_| free_address());
    let source = |n: usize| format!("  s{n}: {{ mllp: {{ listen: {}, {} }} }}\n", addresses[n], settings[n]);
    (loading(&format!("sources:\n{}", (0..N).map(source).collect::<String>())).await, addresses)
}

fn verdict(ack: &Message) -> String {
    format!("{} {}", ack.field("MSA", 1), ack.field("MSA", 2))
}

async fn verdicts(sender: &mut Sender, count: usize) -> Vec<String> {
    let mut verdicts = Vec::new();
    for _ in 0..count {
        verdicts.push(verdict(&sender.reply().await.unwrap()));
    }
    verdicts
}

fn asking(control_id: &str, modes: &str) -> Message {
    Message::adt(control_id, "P1").replacing("|P|2.5", &format!("|P|2.5|||{modes}"))
}

#[tokio::test]
async fn frames_may_be_split_padded_and_pipelined() {
    let (engine, [address]) = listening([""]).await;
    let messages = Message::series("A", 300);
    let mut sender = Sender::connect(address).await;
    for byte in frame(&messages[0]) {
        sender.write_raw(&[byte]).await.unwrap();
    }
    let rest: Vec<_> = messages[1..].iter().map(frame).collect();
    sender.write_raw(&rest.join(&b"\r\n\0junk"[..])).await.unwrap();

    let expected: Vec<_> = control_ids(&messages).iter().map(|id| format!("AA {id}")).collect();
    assert_eq!(verdicts(&mut sender, 300).await, expected);
    expect_receipts(&engine, "s0", &control_ids(&messages)).await;
    assert_eq!(engine.sql("select distinct origin like '127.%:%' from heptad_receipts").await, ["t"]);
}

#[tokio::test]
async fn acks_follow_the_message_unless_the_source_overrules_it() {
    let (engine, [auto, original, none]) = listening(["", "ack: original", "ack: none"]).await;
    let messages = [asking("1", "AL|AL"), asking("2", "NE|NE"), asking("3", "AL|"), asking("4", "|")];
    let frames = messages.iter().flat_map(frame).collect::<Vec<_>>();
    let mut senders = Vec::new();
    for (address, expected) in [
        (auto, &["CA 1", "AA 1", "CA 3", "AA 4"][..]),
        (original, &["AA 1", "AA 2", "AA 3", "AA 4"]),
        (none, &[]),
    ] {
        let mut sender = Sender::connect(address).await;
        sender.write_raw(&frames).await.unwrap();
        assert_eq!(verdicts(&mut sender, expected.len()).await, expected);
        senders.push(sender);
    }
    for source in ["s0", "s1", "s2"] {
        expect_receipts(&engine, source, &["1", "2", "3", "4"]).await;
    }
    engine.replica(Service::Ingest).stop().await;
    for mut sender in senders {
        assert_eq!(sender.reply().await, None);
    }
}

#[tokio::test]
async fn what_cannot_be_read_is_kept_and_refused_and_the_connection_goes_on() {
    let (engine, [address]) = listening([""]).await;
    let mut sender = Sender::connect(address).await;
    let misfit = Message([&Message::adt("1", "P1").0[..], b"NTE|1||O\x92Hara\r"].concat());
    let ack = sender.send(&misfit).await;
    assert_eq!([verdict(&ack), ack.field("MSH", 5), ack.field("ERR", 2)], ["AE 1", "REG", "MSH^1^18"]);
    assert_eq!(verdict(&sender.send(&Message(b"hello".to_vec())).await), "AE ");
    assert_eq!(verdict(&sender.send(&Message(Vec::new())).await), "AE ");

    sender.write_raw(&frame(&Message::adt("half", "P1"))[..120]).await.unwrap();
    assert_eq!(verdict(&sender.send(&Message::adt("2", "P1")).await), "AA 2");
    let batch = sender.send(&Message([Message::adt("3", "P1").0, Message::adt("4", "P1").0].concat())).await;
    assert!(["MSA|AA|3", "MSA|AA|4", "BTS|2"].iter().all(|part| batch.text().contains(part)), "{batch:?}");
    expect_receipts(&engine, "s0", &["rejected", "rejected", "rejected", "2", "3", "4"]).await;
    assert!(!engine.logs().contains("Hara"));
}

#[tokio::test]
async fn without_the_broker_a_sender_is_held_and_then_closed_with_nothing_accepted() {
    let (engine, addresses) =
        listening(["hold: 300ms", "hold: 300ms, when_unavailable: reject", "hold: 2m"]).await;
    engine.ready(Service::Ingest).await;
    engine.stop_server(Kind::Nats).await;
    engine.replica(Service::Ingest).logged("the connection broke").await;
    let mut senders = Vec::new();
    for address in addresses {
        let mut sender = Sender::connect(address).await;
        sender.write_raw(&Message::series("A", 2).iter().flat_map(frame).collect::<Vec<_>>()).await.unwrap();
        senders.push(sender);
    }
    assert_eq!(senders[0].reply().await, None);
    assert_eq!(verdicts(&mut senders[1], 1).await, ["AR A-1"]);
    assert_eq!(senders[1].reply().await, None);

    engine.restart_server(Kind::Nats).await;
    assert_eq!(verdicts(&mut senders[2], 2).await, ["AA A-1", "AA A-2"]);
    for (n, address) in addresses[..2].iter().enumerate() {
        Sender::send_all(*address, &[Message::adt("later", "P1")]).await;
        engine
            .wait_for_rows(
                &format!("select distinct control_id from heptad_receipts where source = 's{n}'"),
                &["later"],
            )
            .await;
    }
}

#[tokio::test]
async fn connections_are_closed_for_the_reasons_that_the_settings_give() {
    let settings = [
        "idle_timeout: 200ms",
        "read_timeout: 200ms",
        "allow: [192.0.2.0/24]",
        "max_connections: 1, allow: 127.0.0.0/8",
    ];
    let (engine, [idle, stalling, closed, single]) = listening(settings).await;
    let message = Message::adt("1", "P1");
    assert_eq!(Sender::connect(idle).await.reply().await, None);

    let mut sender = Sender::connect(stalling).await;
    sender.write_raw(&frame(&message)[..100]).await.unwrap();
    assert_eq!(sender.reply().await, None);
    expect_status(&engine, "s1", "`read_timeout`").await;

    assert_eq!(Sender::connect(closed).await.try_send(&message).await, None);
    expect_status(&engine, "s2", "not in `allow`").await;

    let mut first = Sender::connect(single).await;
    assert_eq!(verdict(&first.send(&message).await), "AA 1");
    assert_eq!(Sender::connect(single).await.try_send(&message).await, None);
    expect_status(&engine, "s3", "`max_connections`").await;
    engine.wait_for_rows("select source from heptad_receipts", &["s3"]).await;
}

#[tokio::test]
async fn a_thousand_open_connections_are_all_served() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();

    let (engine, [address]) = listening([""]).await;
    let mut sending = JoinSet::new();
    for message in Message::series("A", 1000) {
        let mut sender = Sender::connect(address).await;
        sending.spawn(async move {
            assert_eq!(verdict(&sender.send(&message).await), format!("AA {}", message.control_id()));
            sender
        });
    }
    let _open = sending.join_all().await;
    assert_eq!(engine.json(&["sources"]).await[0]["peers"].as_array().unwrap().len(), 1000);
    engine.wait_for_count("HL7_HL7Data", 1000).await;
}

#[tokio::test]
async fn a_taken_address_is_tried_again_until_it_is_free() {
    let address = free_address();
    let squatter = std::net::TcpListener::bind(address).unwrap();
    let engine = loading(&format!("sources: {{ adt: {{ mllp: {{ listen: {address} }} }} }}")).await;
    expect_status(&engine, "adt", "cannot listen on").await;
    drop(squatter);
    Sender::send_all(address, &Message::series("A", 1)).await;
}

#[tokio::test]
async fn tls_lets_in_only_clients_that_the_authority_vouches_for() {
    let (engine, [address]) =
        listening(["tls: { certificate: tls/server.pem, key: tls/server.key, ca: tls/ca.pem }"]).await;
    expect_status(&engine, "s0", "server.").await;
    engine.write_certificates();
    expect_status(&engine, "s0", "listening on").await;
    engine.drop_messages("a.hl7", &Message::series("A", 1));

    let address = format!("localhost:{}", address.port());
    let send = ["send", "a.hl7", "--mllp", &address, "--tls", "--ca", "tls/ca.pem"];
    engine.refused(&send[..4]).await;
    engine.refused(&send).await;
    engine
        .refused(&[&send[..], &["--certificate", "tls/stranger.pem", "--key", "tls/stranger.key"]].concat())
        .await;
    let sent = engine
        .run(&[&send[..], &["--certificate", "tls/client.pem", "--key", "tls/client.key"]].concat())
        .await;
    assert_eq!(sent, "a.hl7 #1 A-1: accepted (AA)\n");
    expect_receipts(&engine, "s0", &["A-1"]).await;
}
