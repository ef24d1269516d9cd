use heptad_integration_tests::{Kind, Message, Sender, Service, Site, eventually};

use super::hospital::{Hospital, REPEATS_PER_CRASH};

#[tokio::test]
async fn services_wait_for_their_servers_and_say_so() {
    let mut hospital = Hospital::new().await;
    hospital.engine.stop_server(Kind::Nats).await;
    hospital.engine.stop_server(Kind::Postgres).await;
    hospital.engine.start_all();
    hospital.drop_file(10);

    for service in Service::ALL {
        hospital.engine.replica(service).logged("waiting for NATS").await;
    }
    assert_eq!(hospital.engine.files("in").len(), 1, "the file left before the broker had it");
    hospital.engine.restart_server(Kind::Nats).await;
    hospital.engine.replica(Service::Store).logged("waiting for Postgres").await;
    let status = hospital.engine.try_run(&["status"]).await;
    assert!(!status.success && status.stdout.contains("the store waits for Postgres"), "{status:?}");

    hospital.engine.restart_server(Kind::Postgres).await;
    hospital.assert_promises(0).await;
}

#[tokio::test]
async fn a_service_is_not_ready_before_its_servers_have_answered() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let site =
        Site::new(&format!("nats_url: nats://{address}\ndatabase_url: postgres://heptad@{address}/heptad"));
    site.start(Service::Store);

    let mut waits = site.status(Service::Store).await.waiting_for;
    waits.sort();
    assert!(
        matches!(&waits[..], [one, other] if one.contains("NATS") && other.contains("Postgres")),
        "{waits:?}"
    );
}

#[tokio::test]
async fn while_postgres_is_down_intake_goes_on_and_nothing_is_lost() {
    let mut hospital = Hospital::new().await;
    hospital.engine.start_all();
    (0..10).for_each(|_| hospital.drop_file(50));
    hospital.emr.wait_for(1).await;

    hospital.engine.crash_server(Kind::Postgres).await;
    hospital.drop_file(50);
    hospital.send(20).await.unwrap();
    let is_empty =
        async || Some(hospital.engine.files("in")).filter(|left| !left.is_empty()).map_or(Ok(()), Err);
    eventually("the folder to empty", is_empty).await;
    let early = hospital.emr.received().into_iter().find(|message| hospital.by_socket.contains(message));
    assert_eq!(early, None, "a message was delivered before it was stored");

    hospital.engine.restart_server(Kind::Postgres).await;
    hospital.assert_promises(0).await;
}

#[tokio::test]
async fn a_crash_of_the_broker_under_load_loses_doubles_and_reorders_nothing() {
    let mut hospital = Hospital::new().await;
    hospital.engine.start_all();
    for _ in 0..2 {
        let delivered = hospital.emr.received().len();
        let sending = hospital.send(40);
        (0..8).for_each(|_| hospital.drop_file(50));
        hospital.emr.wait_for(delivered + 30).await;

        hospital.engine.crash_server(Kind::Nats).await;
        hospital.drop_file(50);
        hospital.engine.restart_server(Kind::Nats).await;
        sending.await.unwrap();
    }
    // The scheduler cannot record what it had just sent, as if it had crashed itself.
    hospital.assert_promises_despite_resends(2 * REPEATS_PER_CRASH, 2).await;
}

#[tokio::test]
async fn a_full_broker_leaves_files_in_place_and_holds_senders() {
    let mut hospital = Hospital::with("broker: { max_bytes: 1MiB }").await;
    let ingest = hospital.engine.start(Service::Ingest);
    let padding = format!("ZPD|{}", "x".repeat(20_000));
    // More than ingest moves into its work folder at once.
    (0..30).for_each(|_| hospital.drop_altered_file(10, |message| message.with(&padding)));
    ingest.logged("full").await;

    // Together, more than any room that is left.
    let enlarge = |message: &Message| message.with(&padding.repeat(10));
    let large: Vec<_> = Message::series("S", 6).iter().map(enlarge).collect();
    hospital.by_socket.extend(large.clone());
    let adt = hospital.adt;
    let sending = tokio::spawn(async move { Sender::send_all(adt, &large).await });
    eventually("the socket to be held up too", async || {
        let parts = hospital.engine.status(Service::Ingest).await.parts;
        parts
            .iter()
            .any(|part| part.name.starts_with("adt") && part.problem.is_some())
            .then_some(())
            .ok_or(parts)
    })
    .await;
    assert!(!sending.is_finished(), "the sender was answered");
    assert!(hospital.engine.files("in").len() >= 5, "files left that the broker had no room for");

    hospital.engine.start_all();
    sending.await.unwrap();
    hospital.assert_promises(0).await;
}
