//! An agent's first run, and one that finds nothing new.

use std::time::Instant;

use heptad_integration_tests::Message;

use crate::load::PER_FILE;
use crate::report::Report;
use crate::rig::Rig;

pub async fn measure(records: usize, report: &mut Report) {
    let rig = Rig::new(
        "sources: { feed: { folder: { path: in } } }\n\
         agents: { sync: { enrol: { schema: HL7 }, handlers: [labs: {}] } }",
    )
    .await;
    rig.write_files("in", (0..records).map(|n| Message::oru(&format!("R{n}"), &format!("P{n}"))), PER_FILE);
    rig.site.start_all();
    rig.site.drained().await;

    let run = async || {
        let began = Instant::now();
        let counts = rig.site.json(&["jobs", "run", "sync"]).await;
        assert_eq!(counts["failed"], 0);
        (began.elapsed().as_secs_f64(), counts["added"].as_u64().unwrap())
    };
    let ((first, added), (idle, added_again)) = (run().await, run().await);
    assert!(added >= records as u64 && added_again == 0);
    report.add(format!("An agent's first run over {records} records, s"), first);
    report.add("Its idle run, s", idle);
}
