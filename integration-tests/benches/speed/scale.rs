//! Many folders, and large messages.

use std::fmt::Write;

use heptad_integration_tests::{Message, Receiver};

use crate::load::PER_FILE;
use crate::report::Report;
use crate::rig::Rig;
use crate::workload::Workload;

const FEEDS: usize = 500;
const LARGE_MESSAGES: usize = 8;
const LARGE_BYTES: usize = 64 << 20;

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    many_feeds(workload, count, report).await;
    large_messages(report).await;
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
