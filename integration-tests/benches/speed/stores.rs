//! How loading grows with the number of stores, when the store is what limits it.

use std::time::{Duration, Instant};

use heptad_integration_tests::{Replica, Service, Signal};

use crate::load::PER_FILE;
use crate::report::Report;
use crate::rig::{Rig, Usage};
use crate::workload::Workload;

/// Small enough that four stores leave Postgres the cores that it needs.
const SHARE_OF_A_CORE: f64 = 0.05;

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let one = on_many_lanes(workload, count, 1).await;
    report.add("One store with a twentieth of a core, messages/s", one);
    for stores in [2, 4] {
        report.add(
            format!("{stores} such stores to one"),
            on_many_lanes(workload, count * stores, stores).await / one,
        );
    }
}

/// Messages a second, from the start of ingest until all is stored.
async fn on_many_lanes(workload: &Workload, count: usize, stores: usize) -> f64 {
    let rig = Rig::new("sources: { feed: { folder: { path: in }, order_by: PID-3.1, lanes: 16 } }").await;
    rig.write_files("in", workload.messages("W", count), PER_FILE);
    rig.site.start(Service::Router);
    let stores = Vec::from_iter((0..stores).map(|_| rig.site.start(Service::Store)));
    tokio::time::sleep(Duration::from_secs(5)).await;
    rig.settle().await;
    let began = Instant::now();
    rig.site.start(Service::Ingest);
    let stored = async {
        while rig.count("heptad_receipts").await < count {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::select! {
        () = stored => count as f64 / began.elapsed().as_secs_f64(),
        _ = futures::future::join_all(stores.iter().map(cap)) => unreachable!("a cap has no end"),
    }
}

/// Stops the process whenever it is ahead of its share. That needs no privilege, as a control group would.
async fn cap(store: &Replica) {
    let cpu = || Usage::of(store.pid()).unwrap().cpu;
    let (began, before) = (Instant::now(), cpu());
    loop {
        let is_ahead = cpu() - before > began.elapsed().mul_f64(SHARE_OF_A_CORE);
        store.signal(if is_ahead { Signal::STOP } else { Signal::CONT });
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
