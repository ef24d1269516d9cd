//! A large database beside a small one: loading, searching, checking, erasing and pruning.

use std::time::{Duration, Instant};

use heptad_integration_tests::{Message, Service};

use crate::load::{Loaded, PER_FILE, load};
use crate::report::{Report, percentile};
use crate::rig::Rig;
use crate::workload::Workload;

const SEARCHES: [&[&str]; 9] = [
    &["--patient", "RARE1"],
    &["--control-id", "SOUGHT"],
    &["--accession", "ACC77"],
    &["--order", "ORD77"],
    &["--account", "ACCT77"],
    &["--visit", "VIS77"],
    &["--birth-date", "1901-02-03"],
    &["--name-prefix", "zzsou"],
    &["zzsought"],
];

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let few = search(&load(workload, count / 10, PER_FILE, None).await.rig).await;
    let Loaded { rig, rate, peak_megabytes } = load(workload, count, PER_FILE, None).await;
    search(&rig).await;
    upkeep(&rig, count, report).await;
    drop(rig);

    let tenfold = load(workload, 10 * count, PER_FILE, None).await;
    report.add_rate("Ten times the messages", tenfold.rate, rate, 0.8);
    report.add(
        "Ten times the messages, peak memory to the usual (target: 1.2 or less)",
        tenfold.peak_megabytes / peak_megabytes,
    );
    let rig = tenfold.rig;
    let many = search(&rig).await;
    let slowdowns = many.iter().zip(few).map(|(many, few)| many / few);
    report.add("The slowest indexed search among those, ms", percentile(&many, 100) * 1e3);
    report.add(
        "The worst search, to the same among a hundredth (target: 3 or less)",
        slowdowns.fold(0.0, f64::max),
    );
    upkeep(&rig, 10 * count, report).await;
}

/// Adds the message that is sought, and starts the engine. Gives the median seconds of each whole command.
async fn search(rig: &Rig) -> Vec<f64> {
    let sought = Message::new(
        "MSH|^~\\&|LAB|EXAMPLE|HEPTAD|EXAMPLE|20260105101000||ORU^R01|SOUGHT|P|2.5
         PID|1||RARE1^^^EXAMPLE^MR||ZZSOUGHT^PATIENT||19010203|F||||||||||ACCT77
         PV1|1|I|||||||||||||||||VIS77
         OBR|1|ORD77|ACC77|NOTE",
    );
    rig.write_files("in", [sought].into_iter(), 1);
    rig.start().await;
    let mut medians = Vec::new();
    for search in SEARCHES {
        let mut times = Vec::new();
        for _ in 0..7 {
            let began = Instant::now();
            let found = rig.site.json(&[&["messages"], search].concat()).await;
            times.push(began.elapsed().as_secs_f64());
            assert!(found["receipts"][0].is_object(), "{search:?} found nothing");
        }
        medians.push(percentile(&times, 50));
    }
    medians
}

async fn upkeep(rig: &Rig, count: usize, report: &mut Report) {
    let commands: [(&str, &[&str]); 2] =
        [("Verifying", &["verify"]), ("Erasing a patient", &["messages", "erase", "RARE1", "--yes"])];
    for (work, command) in commands {
        let began = Instant::now();
        rig.site.run(command).await;
        report.add(format!("{work} among {count}, s"), began.elapsed().as_secs_f64());
    }

    // A tenth is pruned, so that most of the tables stay, as at a site.
    let oldest = format!(
        "select stored_at::text from heptad_receipts order by stored_at offset {} limit 1",
        count / 10
    );
    let limit = rig.servers.sql(&oldest).await.remove(0);
    let yaml = std::fs::read_to_string(rig.site.path("heptad.yaml")).unwrap();
    rig.site.replica(Service::Store).stop().await;
    rig.site.configure(&format!("{yaml}\nschemas: {{ HL7: {{ keep: 1s }} }}"));
    rig.site.start(Service::Store);
    let began = Instant::now();
    while rig.count(&format!("(select from heptad_receipts where stored_at < '{limit}' limit 1) old")).await
        > 0
    {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    report.add(
        format!("Pruning among {count}, messages/s"),
        (count / 10) as f64 / began.elapsed().as_secs_f64(),
    );
}
