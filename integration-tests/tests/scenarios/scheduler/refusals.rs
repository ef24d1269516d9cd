//! Negative ACKs, parking and holding.

use heptad_integration_tests::{Receiver, Reply, Service};

use super::*;

#[tokio::test]
async fn refused_messages_are_parked_with_the_receivers_words_until_they_are_resent_or_discarded() {
    let emr = Receiver::start().await;
    emr.script(|message| {
        let refuse = |code| {
            let ack = message
                .ack(code)
                .replacing(&message.control_id(), &format!("{}|No bed", message.control_id()));
            Reply::Message(ack.with("ERR||PV1^1^3|204^TEST PATIENT unknown"))
        };
        ["AE", "CR", "AR", "CE"].get(number(message) - 1).map_or(Reply::Ack("AA"), |code| refuse(code))
    });
    let engine = running(&site(&[("emr", mllp(&emr, "") + ", max_tries: 3")])).await;
    // Message 18 is for the patient of message 1.
    feed(&engine, "emr", 18);

    link_is(&engine, "emr", "idle 0 4").await;
    assert_eq!(
        numbers(&emr.received()),
        [1, 2, 3, 3, 3, 4, 4, 4].into_iter().chain(5..=18).collect::<Vec<_>>()
    );
    assert_eq!(parked(&engine, "emr", "control_id").await, ["emr-1", "emr-2", "emr-3", "emr-4"]);
    let detail = "the receiver answered AE: No bed ERR||PV1^1^3|204^TEST PATIENT unknown";
    assert_eq!(parked(&engine, "emr", "detail").await[0], detail);
    assert!(!(engine.logs() + &engine.run(&["links"]).await).contains("PATIENT"));

    emr.script(|_| Reply::Ack("AA"));
    let resend = ["queues", "resend", "DEFAULT", "--id", "emr-1"];
    assert!(engine.refused(&resend).await.contains("1 later message for the patient"));
    assert!(engine.refused(&["links", "resend", "emr", "--id", "emr-2", "emr-9"]).await.contains("`emr-9`"));
    engine.run(&[&resend[..], &["--anyway"]].concat()).await;
    let discarded = parked(&engine, "emr", "receipt_id").await.into_iter().next().unwrap();
    engine.run(&["links", "discard", "emr", "--id", &discarded, "--reason", "entered by hand"]).await;
    engine.run(&["queues", "resend", "--all"]).await;

    assert_eq!(numbers(&emr.wait_for(25).await[22..]), [1, 3, 4]);
    link_is(&engine, "emr", "idle 0 0").await;
    assert!(engine.run(&["messages", "show", &discarded]).await.contains("entered by hand"));
}

#[tokio::test]
async fn a_held_queue_stays_stopped_through_a_restart_until_someone_acts() {
    let (sour, strict) = (Receiver::start().await, Receiver::start().await);
    sour.script(|_| Reply::Ack("AE"));
    strict.script(|message| Reply::Ack(if number(message) == 2 { "AE" } else { "AA" }));
    let links = [("sour", mllp(&sour, "")), ("strict", mllp(&strict, "") + ", on_ack: { AE: hold }")];
    let engine = running(&site(&links)).await;
    feed(&engine, "sour", 8);
    feed(&engine, "strict", 3);

    assert!(link_is(&engine, "sour", "held 3 5").await.contains("5 messages in a row"));
    link_is(&engine, "strict", "held 2 0").await;
    engine.replica(Service::Scheduler).stop().await;
    engine.start_all();
    link_is(&engine, "sour", "held 3 5").await;
    link_is(&engine, "strict", "held 2 0").await;
    assert_eq!((sour.received().len(), strict.received().len()), (5, 2));

    sour.script(|_| Reply::Ack("AA"));
    engine.run(&["queues", "resume", "DEFAULT", "--link", "sour"]).await;
    engine.run(&["links", "retry", "strict"]).await;
    strict.wait_for(3).await;
    link_is(&engine, "strict", "held 2 0").await;
    engine.run(&["queues", "skip", "DEFAULT", "--link", "strict"]).await;

    link_is(&engine, "sour", "idle 0 5").await;
    link_is(&engine, "strict", "idle 0 1").await;
    assert_eq!(numbers(&sour.received()), [1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(numbers(&strict.received()), [1, 2, 2, 3]);
}
