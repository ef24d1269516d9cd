//! In by MLLP: rates, waits, start-up, and what an idle engine uses.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use heptad_integration_tests::{Message, Sender, Service, free_address};

use crate::deliver::timing_receiver;
use crate::floors;
use crate::report::{Report, percentile};
use crate::rig::{Rig, Usage};
use crate::workload::Workload;

const PACED_MESSAGES: usize = 500;
const IDLE_FOR: Duration = Duration::from_secs(5);

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let (listen, (receiver, mut arrivals)) = (free_address(), timing_receiver().await);
    let rig = Rig::new(&format!(
        "sources: {{ feed: {{ mllp: {{ listen: '{listen}' }} }} }}\n\
         links: {{ emr: {{ mllp: {{ address: '{}' }} }} }}\n\
         destinations: {{ paced: {{ link: emr, match: {{ MSH-10: {{ prefix: PACED }} }} }} }}",
        receiver.address()
    ))
    .await;
    let batch = |tag: &str, count| workload.messages(tag, count).collect::<Vec<Message>>();
    let publishes = floors::publishes(&rig, &batch("FLOOR", count)).await;
    let commits = floors::commits(&rig, &batch("FLOOR", PACED_MESSAGES)).await;

    let began = Instant::now();
    rig.site.start_all();
    send(listen, batch("FIRST", 1)).await;
    report.add("From start to the first ACK, s (target: under 2)", began.elapsed().as_secs_f64());
    rig.site.drained().await;
    report_idle(&rig, report).await;

    let mut sender = Sender::connect(listen).await;
    let mut pace = tokio::time::interval(Duration::from_millis(10));
    let mut sent = Vec::new();
    for message in batch("PACED", PACED_MESSAGES) {
        pace.tick().await;
        sent.push(Instant::now());
        sender.send(&message).await;
    }
    let mut journeys = Vec::new();
    for sent in sent {
        journeys.push((arrivals.recv().await.unwrap() - sent).as_secs_f64());
    }
    // On the way lie RECEIVED, the commit, STORED and QUEUED.
    let writes = 3.0 * percentile(&publishes, 50) + percentile(&commits, 50);
    report.add("Socket to socket at 100 a second, p50 ms", percentile(&journeys, 50) * 1e3);
    report.add(
        "Socket to socket, p50 to its synced writes (target: 2 or less)",
        percentile(&journeys, 50) / writes,
    );

    let waits = send(listen, batch("ONE", count)).await;
    let one = count as f64 / waits.iter().sum::<f64>();
    report.add_rate("MLLP in, one connection", one, count as f64 / publishes.iter().sum::<f64>(), 0.8);
    report.add(
        "MLLP in, p99 ACK time to the floor's (target: 3 or less)",
        percentile(&waits, 99) / percentile(&publishes, 99),
    );
    rig.site.drained().await;

    let shares: Vec<Vec<Message>> =
        (0..16).map(|connection| batch(&format!("C{connection}"), count / 4)).collect();
    let (total, began) = (16 * (count / 4), Instant::now());
    futures::future::join_all(shares.into_iter().map(|share| send(listen, share))).await;
    report.add_rate("MLLP in, 16 connections", total as f64 / began.elapsed().as_secs_f64(), one, 3.0);
    rig.site.drained().await;
    assert_eq!(rig.count("HL7_HL7Data").await, 1 + PACED_MESSAGES + count + total);
}

/// The seconds until each ACK.
pub async fn send(address: SocketAddr, messages: Vec<Message>) -> Vec<f64> {
    let mut sender = Sender::connect(address).await;
    let mut waits = Vec::new();
    for message in &messages {
        let began = Instant::now();
        let reply = sender.send(message).await;
        waits.push(began.elapsed().as_secs_f64());
        assert!(matches!(&*reply.field("MSA", 1), "AA" | "CA"));
    }
    waits
}

async fn report_idle(rig: &Rig, report: &mut Report) {
    let usage = || Service::ALL.map(|service| Usage::of(rig.site.replica(service).pid()).unwrap());
    let before = usage();
    tokio::time::sleep(IDLE_FOR).await;
    let after = usage();
    let cpu: Duration = after.iter().zip(before).map(|(after, before)| after.cpu - before.cpu).sum();
    report.add("Idle: the four services, % of a core", 100.0 * cpu.div_duration_f64(IDLE_FOR));
    let largest = |megabytes: fn(&Usage) -> f64| after.iter().map(megabytes).fold(0.0, f64::max);
    report.add("Idle: the largest service, MB", largest(|usage| usage.megabytes));
    report.add("Idle: the same without the program's shared pages, MB", largest(|usage| usage.own_megabytes));
}
