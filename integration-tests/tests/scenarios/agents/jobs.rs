//! Schedules, replicas and crashes.

use heptad_integration_tests::{Service, eventually};

use super::*;

async fn ended_runs(clinic: &Clinic, agent: &str, at_least: usize) -> Vec<Value> {
    eventually(&format!("{at_least} runs of {agent}"), async || {
        let runs = clinic.json(&["jobs", "runs", agent]).await["runs"].as_array().unwrap().clone();
        let ended: Vec<Value> = runs.into_iter().rev().filter(|run| !run["ended_at"].is_null()).collect();
        if ended.len() >= at_least { Ok(ended) } else { Err(ended) }
    })
    .await
}

#[tokio::test]
async fn with_two_replicas_each_firing_runs_once_and_none_overlap() {
    let agents = "
  often: { schedule: { cron: '* * * * * ?' } }
  once: { schedule: { at: 2020-01-01 02:00, zone: Europe/London } }
  nightly: { schedule: { daily: '02:30', zone: UTC } }";
    let clinic = Clinic::new(agents).await;
    clinic.start(Service::Store);
    clinic.ready(Service::Store).await;
    clinic.start(Service::Scheduler);
    clinic.start(Service::Scheduler);
    clinic.ready(Service::Scheduler).await;

    let runs = ended_runs(&clinic, "often", 4).await;
    let time = |run: &Value, key: &str| run[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    for pair in runs.windows(2) {
        assert!(time(&pair[0], "ended_at") <= time(&pair[1], "started_at"), "{pair:?}");
        assert!(
            time(&pair[0], "started_at").as_second() < time(&pair[1], "started_at").as_second(),
            "{pair:?}"
        );
    }
    assert!(runs.iter().all(|run| run["error"] == "" && run["trigger"] == "schedule"), "{runs:?}");
    assert_eq!(ended_runs(&clinic, "once", 1).await.len(), 1);

    clinic.run(&["jobs", "pause", "often"]).await;
    let by_hand = clinic.json(&["jobs", "run", "often"]).await;
    let jobs = clinic.json(&["jobs"]).await["jobs"].clone();
    assert!(jobs[0]["next"][2]["due_at"].as_str().unwrap().ends_with("T02:30:00Z"), "{jobs}");
    assert_eq!((&jobs[1]["last"]["id"], &jobs[1]["next"][0]), (&by_hand["id"], &Value::Null));
    clinic.run(&["jobs", "resume", "often"]).await;
    eventually("a firing after the pause", async || {
        let last = ended_runs(&clinic, "often", 1).await.pop().unwrap();
        if last["trigger"] == "schedule" { Ok(()) } else { Err(last) }
    })
    .await;
    assert!(clinic.refused(&["jobs", "run", "oftne"]).await.contains("often"));
}

#[tokio::test]
async fn a_crashed_run_is_resumed_and_doubles_nothing() {
    let clinic = Clinic::new(FROM_TABLES).await;
    let scheduler = clinic.start_until(Service::Scheduler, "agents.record_written:10");
    clinic.start_all();
    clinic
        .feed(&Vec::from_iter((0..40).map(|n| result(&n.to_string(), &format!("P{n}"), "F1", "140", "F"))))
        .await;
    clinic.ready(Service::Scheduler).await;
    clinic.refused(&["jobs", "run", "sync"]).await;
    scheduler.crashed().await;

    clinic.start(Service::Scheduler);
    clinic.ready(Service::Scheduler).await;
    let runs = ended_runs(&clinic, "sync", 2).await;
    assert_eq!((&runs[0]["error"], &runs[1]["trigger"]), (&"its scheduler stopped".into(), &"resume".into()));
    assert!((20..=30).contains(&runs[1]["counts"]["added"].as_u64().unwrap()), "{runs:?}");
    assert_eq!(
        clinic.sql("select count(*), count(distinct written_for) from heptad_document_versions").await,
        ["40|40"]
    );
}
