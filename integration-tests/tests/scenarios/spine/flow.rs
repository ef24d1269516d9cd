use heptad_integration_tests::{Message, Sender, Service};

use super::hospital::Hospital;

#[tokio::test]
async fn every_message_reaches_the_tables_and_the_receiver_unchanged_and_in_order() {
    let mut hospital = Hospital::new().await;
    for service in Service::ALL.into_iter().rev() {
        hospital.engine.start(service);
        hospital.engine.ready(service).await;
    }

    for _ in 0..4 {
        hospital.drop_file(500);
    }
    hospital.send(300).await.unwrap();

    hospital.assert_promises(0).await;
    assert!(!hospital.engine.logs().contains("PATIENT"), "a patient's name is in a log");
}

#[tokio::test]
async fn an_unreadable_message_is_kept_with_its_reason_and_its_neighbours_go_on() {
    let hospital = Hospital::new().await;
    let engine = &hospital.engine;
    engine.start_all();
    let [before, after, by_socket] = ["before", "after", "socket"].map(|id| Message::adt(id, "P2"));

    engine.drop_messages("in/a.hl7", std::slice::from_ref(&before));
    engine.write("in/b.hl7", b"\x00\xff not HL7".repeat(10));
    engine.drop_messages("in/c.hl7", std::slice::from_ref(&after));
    hospital.emr.wait_for(2).await;
    let mut sender = Sender::connect(hospital.adt).await;
    assert_eq!(sender.send(&Message::new("nor is this")).await.field("MSA", 1), "AE");
    assert_eq!(sender.send(&by_socket).await.field("MSA", 1), "AA");

    assert_eq!(hospital.emr.wait_for(3).await, [before, after, by_socket]);
    let kept =
        "select source, position('not HL7' in body) + position('nor is this' in body) > 0, reason <> ''
                from heptad_journal where state = 'rejected' order by source";
    engine.wait_for_rows(kept, &["adt|t|t", "lab|t|t"]).await;
}
