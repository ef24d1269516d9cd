//! From a folder to the tables.

use std::time::Instant;

use heptad_integration_tests::Service;

use crate::floors;
use crate::report::Report;
use crate::rig::Rig;
use crate::workload::Workload;

const FOLDER: &str = "sources: { feed: { folder: { path: in } } }";
pub const PER_FILE: usize = 1_000;

struct Loaded {
    rig: Rig,
    rate: f64,
    peak_megabytes: f64,
}

async fn load(workload: &Workload, count: usize, per_file: usize, report: Option<&mut Report>) -> Loaded {
    let rig = Rig::new(FOLDER).await;
    rig.write_files("in", workload.messages("W", count), per_file);
    let run = rig.drain().await;
    assert_eq!(rig.count("HL7_HL7Data where Loaded = 1").await, count);
    if let Some(report) = report {
        run.report_usage("Loading", count, report);
    }
    Loaded { rig, rate: count as f64 / run.seconds, peak_megabytes: run.total_peak() }
}

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let Loaded { rig, rate, .. } = load(workload, count, PER_FILE, Some(report)).await;
    let bytes = "select sum(pg_total_relation_size(relid)) from pg_stat_user_tables";
    report.add(
        "Database bytes a message",
        rig.servers.sql(bytes).await[0].parse::<f64>().unwrap() / count as f64,
    );
    report.add_rate("Folder to tables", rate, count as f64 / floors::copy(&rig).await, 0.8);

    rig.write_files("in", workload.messages("W", count), PER_FILE);
    let seconds = rig.drain().await.seconds;
    assert_eq!(rig.count("HL7_HL7Data where LoadCount = 2").await, count);
    report.add_rate("The same again, as duplicates", count as f64 / seconds, rate, 1.0);
    drop(rig);

    report.add_rate("One message a file", load(workload, count, 1, None).await.rate, rate, 0.5);
}

/// Ten times the messages beside the usual number, and then searches among them.
pub async fn measure_tenfold(workload: &Workload, count: usize, report: &mut Report) {
    let Loaded { rate, peak_megabytes, .. } = load(workload, count, PER_FILE, None).await;
    let tenfold = load(workload, 10 * count, PER_FILE, None).await;
    report.add_rate("Ten times the messages", tenfold.rate, rate, 0.8);
    report.add(
        "Ten times the messages, peak memory to the usual (target: 1.2 or less)",
        tenfold.peak_megabytes / peak_megabytes,
    );

    let rig = tenfold.rig;
    rig.write_files("in", workload.messages("MORE", count), PER_FILE);
    let seconds = rig.drain().await.seconds;
    assert_eq!(rig.count("HL7_HL7Data").await, 11 * count);
    report.add_rate("Loading on top of those", count as f64 / seconds, rate, 0.8);

    rig.site.start(Service::Store);
    rig.site.ready(Service::Store).await;
    let patient = rig.servers.sql("select PatientID from HL7_HL7Data limit 1").await.remove(0);
    for (flag, value) in [("--patient", &*patient), ("--control-id", "W-4242")] {
        let began = Instant::now();
        let found = rig.site.json(&["messages", flag, value]).await;
        report.add(format!("heptad messages {flag} among those, ms"), began.elapsed().as_secs_f64() * 1e3);
        assert!(found["receipts"][0].is_object());
    }
}
