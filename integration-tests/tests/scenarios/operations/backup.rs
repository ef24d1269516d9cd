//! Both ways of docs/backup.md, while messages wait for a link that is down.

use std::net::SocketAddr;

use heptad_integration_tests::{
    Engine, Kind, Message, Output, Receiver, Service, Site, control_ids, free_address,
};
use tokio::process::Command;

fn configuration(emr: SocketAddr) -> String {
    format!(
        "
        sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
        links: {{ emr: {{ mllp: {{ address: {emr} }}, retry_max: 200ms }} }}
        destinations: {{ all: {{ link: emr }} }}"
    )
}

/// Has delivered the first ten messages, and holds the rest.
async fn engine_with_a_backlog(address: SocketAddr, messages: &[Message]) -> Engine {
    let (engine, emr) = (Engine::new(&configuration(address)).await, Receiver::at(address).await);
    engine.start_all();
    engine.drop_messages("in/a.hl7", &messages[..10]);
    engine.wait_for_count("heptad_journal where state = 'delivered'", 10).await;
    drop(emr);
    engine.drop_messages("in/b.hl7", &messages[10..]);
    engine.wait_for_count("heptad_journal where state = 'queued'", messages.len() - 10).await;
    engine
}

async fn shell(site: &Site, script: &str) {
    let output = Output::of(Command::new("sh").args(["-ec", script]).current_dir(site.path(""))).await;
    assert!(output.success, "{}", output.stderr);
}

#[tokio::test]
async fn a_copy_of_the_stopped_data_dir_goes_on_from_where_it_stood() {
    let (address, messages) = (free_address(), Message::series("A", 30));
    let old = engine_with_a_backlog(address, &messages).await;
    for service in Service::ALL {
        old.replica(service).stop().await;
    }
    old.stop_server(Kind::Postgres).await;
    old.stop_server(Kind::Nats).await;
    let new = Site::empty();
    let place = new.path("");
    shell(&old, &format!("tar -cf backup.tar data heptad.yaml; tar -xf backup.tar -C {}", place.display()))
        .await;

    let emr = Receiver::at(address).await;
    new.run(&["up", "--drain"]).await;
    assert_eq!(emr.received(), messages[10..]);
}

#[tokio::test]
async fn a_dump_of_the_tables_restores_beside_an_empty_broker() {
    let (address, messages) = (free_address(), Message::series("A", 30));
    let old = engine_with_a_backlog(address, &messages[..20]).await;
    let new = Engine::new(&configuration(address)).await;
    let (from, to) = (old.url(Kind::Postgres), new.url(Kind::Postgres));
    shell(&old, &format!("pg_dump -Fc -f dump '{from}'; pg_restore --no-owner --dbname '{to}' dump")).await;
    drop(old);

    let emr = Receiver::at(address).await;
    new.start_all();
    new.drained().await;
    new.run(&["replay", "--state", "queued"]).await;
    emr.wait_for(10).await;
    new.drop_messages("in/c.hl7", &messages[20..]);
    assert_eq!(control_ids(&emr.wait_for(20).await), control_ids(&messages[10..]));
    new.wait_for_count("HL7_HL7Data where LoadCount = 1", 30).await;
}
