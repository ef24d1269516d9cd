use heptad_integration_tests::{Message, Receiver, Reply, control_ids};

use super::{ONE_FEED, feed, found, running};

#[tokio::test]
async fn a_message_is_found_by_each_kind_of_test_and_pages_miss_none() {
    let engine = running(&format!("{ONE_FEED}bins: {{ noise: {{ match: {{ MSH-11: D }} }} }}")).await;
    let series = Message::series("S", 1100);
    let wanted = Message::adt("Ctl%1", "MRN1^^^A~ALT9")
        .replacing("TEST^PATIENT", "Núñez-Test^Éva")
        .replacing("WARD4", "ICU");
    engine.drop_messages("in/first.hl7", &series);
    engine.drained().await;
    let between = engine.sql("select to_json(clock_timestamp()) #>> '{}'").await.remove(0);
    engine.drop_messages("in/Second.hl7", &[wanted.replacing("ADT^A01", "ADT^A08").replacing("|P|", "|D|")]);
    engine.drained().await;

    for tests in [
        &["mrn1"][..],
        &["ctl%1"],
        &["éva NÚÑEZ"],
        &["--patient", "ALT9"],
        &["--name", "test, éva"],
        &["--control-id", "Ctl%1", "--source", "LAB", "--schema", "abc"],
        &["--type", "adt^a08"],
        &["--origin", "second"],
        &["--state", "binned"],
        &["--since", &between],
        &["--path", "PV1-3.1=icu", "--path", "PID-3=ALT9"],
    ] {
        assert_eq!(found(&engine, tests, "control_id").await, ["Ctl%1"], "{tests:?}");
    }
    for tests in [
        &["%"][..],
        &["--patient", "MRN"],
        &["--type", "AD"],
        &["mrn1", "--until", &between],
        &["mrn1", "--destination", "all"],
    ] {
        assert!(found(&engine, tests, "control_id").await.is_empty(), "{tests:?}");
    }
    assert!(engine.refused(&["messages", "--state", "lost"]).await.contains("one of stored, queued"));

    let (mut page, mut paged) = (String::new(), Vec::new());
    for _ in 0..4 {
        let answer =
            engine.json(&["messages", "--state", "delivered", "--limit", "300", "--page", &page]).await;
        paged.extend(
            answer["receipts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|r| r["control_id"].as_str().unwrap().to_owned()),
        );
        page = answer["next_page"].as_str().unwrap().to_owned();
    }
    paged.reverse();
    assert_eq!((paged, &*page), (control_ids(&series), ""));
}

#[tokio::test]
async fn a_journey_shows_each_try_the_bytes_sent_and_the_ack() {
    let receiver = Receiver::start().await;
    let mut codes = ["AR", "AE"].into_iter();
    receiver.script(move |_| Reply::Ack(codes.next().unwrap_or("AA")));
    let engine = running(&format!(
        "
         sources:
           lab: {{ folder: {{ path: in, poll: 100ms }} }}
         links:
           emr: {{ mllp: {{ address: '{}' }}, retry_max: 100ms }}
         destinations:
           chart: {{ link: emr, transform: [set: {{ path: MSH-5, value: EMR }}] }}",
        receiver.address()
    ))
    .await;
    feed(&engine, &[Message::adt("C1", "P1"), Message::adt("C2", "P1")]).await;
    let id = found(&engine, &["--state", "parked"], "message_id").await.remove(0);
    assert!(engine.run(&["messages", "resend", &id, "--to", "chart"]).await.contains("1 later message"));
    engine.drained().await;

    let shown = engine.json(&["messages", "show", &id]).await;
    assert_eq!(shown["message"]["load_count"], 1);
    let [again, first] = [0, 1].map(|newest_first| &shown["journeys"][newest_first]["deliveries"][0]);
    let replies: Vec<_> =
        first["tries"].as_array().unwrap().iter().map(|tried| tried["reply"].as_str().unwrap()).collect();
    assert!(
        matches!(replies[..], [one, two] if one.contains("MSA|AR|C1") && two.contains("MSA|AE|C1")),
        "{replies:?}"
    );
    assert_eq!((&first["state"], &again["state"]), (&"resent".into(), &"delivered".into()));
    assert_eq!(again["body"], *receiver.received().last().unwrap().text());
    assert!(again["reply"].as_str().unwrap().contains("MSA|AA|C1"));
    let for_people = engine.run(&["messages", "show", &id]).await;
    assert!(
        ["received from lab", "To chart, by link emr", "< MSA|AE|C1", "|EMR|"]
            .iter()
            .all(|part| for_people.contains(part)),
        "{for_people}"
    );
}

#[tokio::test]
async fn a_rejected_message_is_found_by_patient_and_read_again() {
    let engine = running(ONE_FEED).await;
    let bytes = b"MSH|^~\\&|REG||||20260105||ADT^A01|C1|P|2.5\rPID|1||P1||L\xe9a\r";
    engine.write("in/latin.hl7", bytes);
    engine.drained().await;
    assert_eq!(found(&engine, &["P1"], "state").await, ["rejected"]);
    let id = found(&engine, &["--state", "rejected"], "receipt_id").await.remove(0);
    assert_eq!(engine.command(&["messages", "show", &id, "--raw"]).output().await.unwrap().stdout, bytes);

    engine.run(&["messages", "resubmit", "--all", "--charset", "windows-1252"]).await;
    engine.drained().await;
    assert_eq!(found(&engine, &["P1"], "state").await, ["resent", "delivered"]);
    assert_eq!(engine.sql("select PID_F5_C1 from ABC_Segment_PID_A").await, ["Léa"]);
}
