//! Pauses, hours, and links that leave the configuration.

use heptad_integration_tests::{Kind, Receiver, Service, free_address};
use jiff::{SignedDuration, Timestamp};

use super::*;

#[tokio::test]
async fn an_incoming_queue_shows_its_rate_and_what_holds_it_up() {
    let engine = running(&site(&[])).await;
    let condition = async || row(&engine, "queues", "lab").await["condition"].take();
    eventually("a rate", async || {
        feed(&engine, "x", 5);
        Some(condition().await).filter(|seen| seen["rate"].as_f64() > Some(0.0)).ok_or("none")
    })
    .await;

    let is_down = async |cause: &str| match condition().await {
        seen if seen["state"] == "down" && seen["reason"].to_string().contains(cause) => Ok(()),
        seen => Err(seen),
    };
    engine.replica(Service::Router).stop().await;
    eventually("the router to be missed", async || is_down("the router is not running").await).await;
    engine.stop_server(Kind::Postgres).await;
    eventually("Postgres to be missed", async || is_down("the store waits for Postgres").await).await;
}

#[tokio::test]
async fn a_paused_or_closed_link_keeps_its_messages_and_shows_them() {
    let (emr, night) = (Receiver::start().await, Receiver::start().await);
    let in_hours =
        |hours| (Timestamp::now() + SignedDuration::from_hours(hours)).strftime("%H:%M").to_string();
    let yaml = |from| {
        let hours = format!("hours: {{ open: '{}-{}', zone: UTC }}", in_hours(from), in_hours(3));
        site(&[
            ("emr", mllp(&emr, "")),
            ("night", format!("{}, rate_limit: 100/s, {hours}", mllp(&night, ""))),
        ])
    };
    let engine = running(&yaml(2)).await;
    link_is(&engine, "emr", "idle 0 0").await;
    assert_eq!(engine.json(&["links", "pause", "emr"]).await["followed"], true);
    let (for_emr, for_night) = (feed(&engine, "emr", 30), feed(&engine, "night", 10));

    link_is(&engine, "night", "closed 10 0").await;
    engine.replica(Service::Scheduler).kill().await;
    engine.start_all();
    link_is(&engine, "emr", "paused 30 0").await;
    assert!(row(&engine, "links", "emr").await["waiting"]["oldest_at"].is_string());
    assert!(engine.refused(&["queues", "resume", "DEFAULT"]).await.contains("whole link `emr` is paused"));
    assert_eq!((emr.connections(), night.connections()), (0, 0));

    // Without the database, the broker's count stands in, and delivery goes on.
    engine.stop_server(Kind::Postgres).await;
    link_is(&engine, "emr", "paused 30 null").await;
    engine.run(&["links", "resume", "emr"]).await;
    engine.configure(&yaml(-1));
    assert_eq!((emr.wait_for(30).await, night.wait_for(10).await), (for_emr, for_night));
}

#[tokio::test]
async fn messages_for_a_link_that_has_left_the_configuration_stay_visible_and_can_be_moved() {
    let new = Receiver::start().await;
    let (old_link, new_link) =
        (("old", format!("mllp: {{ address: {} }}", free_address())), ("new", mllp(&new, "")));
    let engine = running(&site(&[old_link, new_link.clone()])).await;
    let stranded = feed(&engine, "old", 40);
    link_is(&engine, "old", "down 40 0").await;
    // The new link is then further on in the same lane.
    feed(&engine, "new", 1);
    new.wait_for(1).await;
    let order = ["links", "move", "old", "--to", "new"];
    assert!(engine.refused(&order).await.contains("still in the configuration"));

    engine.configure(&site(&[new_link]));
    assert!(link_is(&engine, "old", "removed 40 0").await.contains("heptad links move"));
    assert!(engine.refused(&["links", "move", "old", "--to", "neww"]).await.contains("`new`"));
    engine.run(&order).await;
    engine.drained().await;
    assert_eq!(new.received()[1..], stranded);
    assert_eq!(engine.json(&["links"]).await.as_array().unwrap().len(), 1);
    link_is(&engine, "new", "idle 0 0").await;
}
