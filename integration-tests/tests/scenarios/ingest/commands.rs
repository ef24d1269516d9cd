use heptad_client as client;
use heptad_integration_tests::{Message, Receiver, Reply, Sender, Service, Site, control_ids, free_address};
use heptad_proto::v1::SubmitRequest;
use heptad_proto::v1::ingest_service_client::IngestServiceClient;

use super::{expect_receipts, expect_status, loading};

#[tokio::test]
async fn send_gives_the_receipt_of_each_message_in_order() {
    let engine = loading("sources: { lab: { schema: LAB }, adt: {} }").await;
    engine.ready(Service::Ingest).await;
    let messages = Message::series("A", 500);
    engine.drop_messages("a.hl7", &messages);
    assert!(engine.refused(&["send", "a.hl7"]).await.contains("--source: adt, lab"));
    assert!(engine.refused(&["send", "a.hl7", "--source", "x"]).await.contains("there is no source `x`"));
    assert!(
        engine.refused(&["send", "a.hl7", "b.hl7", "--source", "lab"]).await.contains("cannot read b.hl7")
    );

    let sent = engine.json(&["send", "a.hl7", "--source", "lab"]).await;
    let ids: Vec<_> =
        sent.as_array().unwrap().iter().map(|sent| sent["receipt_id"].as_str().unwrap()).collect();
    engine.wait_for_rows("select id from heptad_receipts where origin = 'a.hl7' order by serial", &ids).await;
    expect_receipts(&engine, "lab", &control_ids(&messages)).await;
    engine.wait_for_count("LAB_HL7Data", 500).await;

    engine.write("b.hl7", [b"MSH|\r", &Message::adt("B", "P1").0[..]].concat());
    let output = engine.try_run(&["send", "b.hl7", "--source", "adt"]).await;
    assert!(!output.success && output.stderr.contains("rejected: 1 of 2 messages"), "{output:?}");
    assert!(output.stdout.contains("ends before MSH-3\nb.hl7 #2 B: accepted"), "{output:?}");
    expect_receipts(&engine, "adt", &["rejected", "B"]).await;
}

#[tokio::test]
async fn one_call_may_submit_several_messages_but_not_without_end() {
    let engine = loading("").await;
    engine.ready(Service::Ingest).await;
    let mut ingest =
        IngestServiceClient::new(client::connect(&engine.config(), Service::Ingest).await.unwrap());
    let mut submit = async |body: Vec<u8>| {
        ingest
            .submit(SubmitRequest { body: body.into(), ..Default::default() })
            .await
            .unwrap()
            .into_inner()
            .receipts
    };
    let receipts = submit([Message::adt("1", "P1").0, Message::adt("2", "P1").0].concat()).await;
    assert_eq!(
        receipts.iter().map(|receipt| receipt.rejection.is_some()).collect::<Vec<_>>(),
        [false, false]
    );
    let flood = submit(b"MSH|\r".repeat(20_000)).await;
    assert!(matches!(&flood[..], [only] if only.rejection().contains("more than 10000 messages")));
    expect_receipts(&engine, "send", &["1", "2", "rejected"]).await;
}

#[tokio::test]
async fn send_over_mllp_needs_no_engine_and_reports_each_ack() {
    let (site, emr) = (Site::empty(), Receiver::start().await);
    emr.script(|message| Reply::Ack(if message.control_id() == "A-2" { "AE" } else { "AA" }));
    let messages = Message::series("A", 3);
    site.drop_messages("a.hl7", &messages);
    let output = site.try_run(&["send", "a.hl7", "--mllp", &emr.address().to_string()]).await;
    assert_eq!(
        (output.success, output.stdout.as_str()),
        (
            false,
            "a.hl7 #1 A-1: accepted (AA)\na.hl7 #2 A-2: rejected (AE): no reason given\na.hl7 #3 A-3: accepted (AA)\n"
        )
    );
    assert_eq!(emr.received(), messages);
}

#[tokio::test]
async fn a_paused_source_takes_nothing_even_after_a_restart() {
    let address = free_address();
    let engine = loading(&format!(
        "sources: {{ adt: {{ mllp: {{ listen: {address}, hold: 2s }} }}, lab: {{ folder: {{ path: in }} }} }}"
    ))
    .await;
    engine.ready(Service::Ingest).await;
    for source in ["adt", "lab"] {
        engine.run(&["sources", "pause", source]).await;
    }
    engine.replica(Service::Ingest).stop().await;
    engine.drop_messages("in/x.hl7", &Message::series("F", 1));
    engine.start(Service::Ingest);
    assert_eq!(Sender::connect(address).await.try_send(&Message::adt("early", "P1")).await, None);
    expect_status(&engine, "lab", "paused").await;
    assert!(
        engine.refused(&["send", "in/x.hl7", "--source", "lab"]).await.contains("source `lab` is paused")
    );

    for source in ["adt", "lab"] {
        engine.run(&["sources", "resume", source]).await;
    }
    Sender::send_all(address, &Message::series("S", 1)).await;
    expect_receipts(&engine, "adt", &["S-1"]).await;
    expect_receipts(&engine, "lab", &["F-1"]).await;
    let _peer = Sender::connect(address).await;
    heptad_integration_tests::eventually("the listing", async || {
        let listing = engine.run(&["sources"]).await;
        if ["running", "x.hl7", "PEER"].iter().all(|part| listing.contains(part)) {
            Ok(())
        } else {
            Err(listing)
        }
    })
    .await;
}
