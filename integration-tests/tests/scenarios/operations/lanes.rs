//! Replicas share the lanes, and a patient's messages keep their order through any change to them.

use std::net::SocketAddr;

use heptad_client as client;
use heptad_integration_tests::{Engine, Message, Receiver, Service, control_ids, eventually_eq};

const PATIENTS: usize = 20;

fn yaml(lanes: u32, emr: SocketAddr) -> String {
    format!(
        "
        sources: {{ adt: {{ folder: {{ path: in, poll: 50ms }}, order_by: PID-3.1, lanes: {lanes} }} }}
        links: {{ emr: {{ mllp: {{ address: {emr}, connections: 4 }} }} }}
        destinations: {{ all: {{ link: emr }} }}"
    )
}

fn round(tag: &str) -> Vec<Message> {
    (0..3 * PATIENTS).map(|n| Message::adt(&format!("{tag}{n}"), &format!("P{}", n % PATIENTS))).collect()
}

fn by_patient(mut messages: Vec<Message>) -> Vec<String> {
    messages.sort_by_key(|message| message.field("PID", 3));
    control_ids(&messages)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_change_of_lanes_waits_for_the_backlog() {
    let emr = Receiver::start().await;
    let engine = Engine::new(&yaml(4, emr.address())).await;
    let ingest = engine.start(Service::Ingest);
    let (before, after) = (round("A"), round("B"));
    engine.drop_messages("in/a.hl7", &before);
    eventually_eq("what is accepted", before.len() as u64, async || {
        engine.status(Service::Ingest).await.handled
    })
    .await;

    engine.configure(&yaml(3, emr.address()));
    ingest.logged("accepting nothing until all that came in 4 lanes by PID-3.1 is delivered").await;
    engine.drop_messages("in/b.hl7", &after);
    engine.start_all();

    let sent = [before, after].concat();
    assert_eq!(by_patient(emr.wait_for(sent.len()).await), by_patient(sent));
    ingest.logged("now has 3 lanes").await;
    let overtaken = "SELECT (SELECT max(changed_at) FROM heptad_deliveries JOIN heptad_receipts ON id = receipt_id
        WHERE origin LIKE '%a.hl7%') > (SELECT min(accepted_at) FROM heptad_receipts WHERE origin LIKE '%b.hl7%')";
    engine.drained().await;
    engine.wait_for_count(&format!("({overtaken}) AS answer (overtaken) WHERE NOT overtaken"), 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn lanes_spread_evenly_as_replicas_join_leave_and_die() {
    let emr = Receiver::start().await;
    let engine = Engine::new(&yaml(6, emr.address())).await;
    engine.start_all();
    let config = engine.config();
    let mut sent = Vec::new();
    let mut feed_and_expect = async |tag: &str, shares: &[usize]| {
        engine.drop_messages(&format!("in/{tag}.hl7"), &round(tag));
        sent.extend(round(tag));
        let lanes = async || -> Vec<usize> {
            let replicas = client::statuses(&config, Service::Router).await.into_iter().flatten();
            replicas.map(|status| status.parts.iter().filter(|part| part.kind == "lane").count()).collect()
        };
        eventually_eq("the routers' lanes", shares.to_vec(), lanes).await;
    };

    feed_and_expect("A", &[6]).await;
    let [second, third] = [(); 2].map(|()| engine.start(Service::Router));
    feed_and_expect("B", &[2, 2, 2]).await;
    second.stop().await;
    feed_and_expect("C", &[3, 3]).await;
    third.kill().await;
    feed_and_expect("D", &[6]).await;
    assert_eq!(by_patient(emr.wait_for(sent.len()).await), by_patient(sent));
}
