//! More replicas, many feeds, and large messages.

use std::fmt::Write;
use std::time::Instant;

use heptad_integration_tests::{Message, Receiver, Service};

use crate::load::PER_FILE;
use crate::report::Report;
use crate::rig::Rig;
use crate::workload::Workload;

const FEEDS: usize = 500;
const LARGE_MESSAGES: usize = 8;
const LARGE_BYTES: usize = 64 << 20;

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let one = on_eight_lanes(workload, count, 1).await;
    let two = on_eight_lanes(workload, count, 2).await;
    report.add("Eight lanes, one store, messages/s", one);
    report.add("Eight lanes, two stores to one", two / one);
    many_feeds(workload, count, report).await;
    large_messages(report).await;
}

/// Messages a second, from the start of ingest until all is stored and routed.
async fn on_eight_lanes(workload: &Workload, count: usize, stores: usize) -> f64 {
    let rig = Rig::new("sources: { feed: { folder: { path: in }, order_by: PID-3.1, lanes: 8 } }").await;
    rig.write_files("in", workload.messages("W", count), PER_FILE);
    for service in [Service::Router, Service::Scheduler].into_iter().chain(vec![Service::Store; stores]) {
        rig.site.start(service).logged("serves gRPC").await;
    }
    rig.settle().await;
    let began = Instant::now();
    rig.site.start(Service::Ingest);
    rig.site.drained().await;
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!(rig.count("HL7_HL7Data where Loaded = 1").await, count);
    count as f64 / seconds
}

/// Each folder feeds a link of its own.
async fn many_feeds(workload: &Workload, count: usize, report: &mut Report) {
    let receiver = Receiver::start().await;
    let [mut sources, mut links, mut destinations] =
        ["sources:\n", "links:\n", "destinations:\n"].map(str::to_owned);
    for feed in 0..FEEDS {
        writeln!(sources, "  s{feed}: {{ folder: {{ path: in/{feed} }} }}").unwrap();
        writeln!(links, "  l{feed}: {{ mllp: {{ address: '{}' }} }}", receiver.address()).unwrap();
        writeln!(destinations, "  d{feed}: {{ sources: [s{feed}], link: l{feed} }}").unwrap();
    }
    let rig = Rig::new(&(sources + &links + &destinations)).await;
    let each = count / FEEDS;
    for feed in 0..FEEDS {
        rig.write_files(&format!("in/{feed}"), workload.messages(&format!("F{feed}"), each), PER_FILE);
    }
    let run = rig.drain().await;
    assert_eq!(receiver.received().len(), each * FEEDS);
    report.add("500 sources and links, messages/s", (each * FEEDS) as f64 / run.seconds);
    report.add("500 sources and links, the largest service's peak MB", run.largest_peak());
}

async fn large_messages(report: &mut Report) {
    let rig = Rig::new(
        "sources: { feed: { folder: { path: in } } }\n\
         links: { archive: { folder: { path: out } } }\n\
         destinations: { all: { link: archive } }",
    )
    .await;
    let document = format!("OBX|9|ED|PDF||^AP^PDF^Base64^{}", "JVBERi0x".repeat(LARGE_BYTES / 8 - 128));
    let messages = (0..LARGE_MESSAGES).map(|n| Message::oru(&format!("L{n}"), "P1").with(&document));
    rig.write_files("in", messages, 1);
    let run = rig.drain().await;
    assert_eq!(rig.site.files("out").len(), LARGE_MESSAGES);
    report.add("Messages of 64 MiB, s each", run.seconds / LARGE_MESSAGES as f64);
    report.add("Messages of 64 MiB, the largest service's peak MB", run.largest_peak());
}
