//! From a folder to the tables.

use crate::floors;
use crate::report::Report;
use crate::rig::Rig;
use crate::workload::Workload;

const FOLDER: &str = "sources: { feed: { folder: { path: in } } }";
pub const PER_FILE: usize = 1_000;

pub struct Loaded {
    pub rig: Rig,
    pub rate: f64,
    pub peak_megabytes: f64,
}

pub async fn load(workload: &Workload, count: usize, per_file: usize, report: Option<&mut Report>) -> Loaded {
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
    report.add_rate("Folder to tables", rate, count as f64 / floors::copy(&rig).await, 1.0);

    rig.write_files("in", workload.messages("W", count), PER_FILE);
    let seconds = rig.drain().await.seconds;
    assert_eq!(rig.count("HL7_HL7Data where LoadCount = 2").await, count);
    report.add_rate("The same again, as duplicates", count as f64 / seconds, rate, 1.0);
    let indexed = floors::copy_tables(&rig, "^heptad_receipts$").await;
    rig.servers.sql("drop index heptad_receipts_by_term").await;
    // There are two receipts for each message by now.
    let index_seconds = (indexed - floors::copy_tables(&rig, "^heptad_receipts$").await) / 2.0;
    report.add(
        "The index for searches, as a share of the load (target: 0.1 or less)",
        index_seconds * rate / count as f64,
    );
    drop(rig);

    report.add_rate("One message a file", load(workload, count, 1, None).await.rate, rate, 0.6);
}
