//! Out to one MLLP link.

use std::time::{Duration, Instant};

use heptad_integration_tests::{Message, Receiver, Reply, Service, control_ids};
use tokio::sync::mpsc;

use crate::floors;
use crate::load::PER_FILE;
use crate::report::Report;
use crate::rig::Rig;
use crate::workload::Workload;

/// A receiver that tells when each message came.
pub async fn timing_receiver() -> (Receiver, mpsc::UnboundedReceiver<Instant>) {
    let (receiver, (tell, arrivals)) = (Receiver::start().await, mpsc::unbounded_channel());
    receiver.script(move |_| {
        let _ = tell.send(Instant::now());
        Reply::Ack("AA")
    });
    (receiver, arrivals)
}

fn configuration(receiver: &Receiver) -> String {
    format!(
        "sources: {{ feed: {{ folder: {{ path: in }} }} }}\n\
         links: {{ emr: {{ mllp: {{ address: '{}' }} }} }}\n\
         destinations: {{ all: {{ link: emr, transform: [set: {{ path: MSH-5, value: EMR }}] }} }}",
        receiver.address()
    )
}

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let messages: Vec<Message> = workload.messages("W", count).collect();
    let ping_pong = floors::ping_pong(&messages).await;
    report.add_rate(
        "A filled queue to one link",
        filled_queue(&messages).await,
        count as f64 / ping_pong,
        0.6,
    );

    let receiver = Receiver::start().await;
    let rig = Rig::new(&configuration(&receiver)).await;
    rig.write_files("in", messages.iter().cloned(), PER_FILE);
    let run = rig.drain().await;
    assert_eq!(control_ids(&receiver.received()), control_ids(&messages));
    run.report_usage("Delivering too", count, report);
    let floor = count as f64 / (floors::copy(&rig).await + ping_pong);
    report.add_rate("Folder, tables, a transform, one link", count as f64 / run.seconds, floor, 0.7);
}

/// Messages a second, from the first to arrive to the last, while the store records the outcomes.
async fn filled_queue(messages: &[Message]) -> f64 {
    let (receiver, mut arrivals) = timing_receiver().await;
    let rig = Rig::new(&configuration(&receiver)).await;
    rig.write_files("in", messages.iter().cloned(), PER_FILE);
    for service in [Service::Ingest, Service::Store, Service::Router] {
        rig.site.start(service);
    }
    while rig.count("heptad_routings").await < messages.len() {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    rig.settle().await;
    rig.site.start(Service::Scheduler);
    let first = arrivals.recv().await.unwrap();
    let mut last = first;
    for _ in 1..messages.len() {
        last = arrivals.recv().await.unwrap();
    }
    assert_eq!(control_ids(&receiver.received()), control_ids(messages));
    messages.len() as f64 / (last - first).as_secs_f64()
}
