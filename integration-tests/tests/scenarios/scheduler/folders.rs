//! Folder links.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use heptad_integration_tests::{Service, binary};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::*;

fn contents(engine: &Engine, folder: &str) -> Vec<Message> {
    engine.files(folder).iter().map(|file| Message(fs::read(file).unwrap())).collect()
}

async fn without_scheduler(yaml: &str) -> Engine {
    let engine = Engine::new(yaml).await;
    for service in [Service::Ingest, Service::Store, Service::Router] {
        engine.start(service);
    }
    engine
}

#[tokio::test]
async fn files_sort_in_order_and_a_repeat_after_a_crash_has_the_same_name() {
    let engine =
        without_scheduler(&site(&[("out", "folder: { path: out, extension: TX1 }".to_owned())])).await;
    let sent = feed(&engine, "out", 100);
    engine.start_until(Service::Scheduler, "scheduler.sent:2").crashed().await;

    // The receiver takes away what is there, so each repeat shows.
    let first: Vec<_> = engine.files("out").into_iter().zip(contents(&engine, "out")).collect();
    first.iter().for_each(|(file, _)| fs::remove_file(file).unwrap());
    engine.start_until(Service::Scheduler, "scheduler.files_named").crashed().await;
    assert!(engine.files("out").is_empty());
    engine.start_all();
    engine.drained().await;

    let second: Vec<_> = engine.files("out").into_iter().zip(contents(&engine, "out")).collect();
    let mut all = [first, second].concat();
    assert!((101..=116).contains(&all.len()), "{} files", all.len());
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all.dedup();
    assert_eq!(all.iter().map(|(_, message)| message.clone()).collect::<Vec<_>>(), sent);

    let last = &all[99].0;
    assert_eq!(last.extension().unwrap(), "TX1");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode();
    assert_eq!(mode(last), mode(&engine.path("heptad.yaml")));
    assert_eq!(
        fs::read_dir(engine.path("out")).unwrap().count(),
        engine.files("out").len(),
        "drafts are left"
    );
}

#[tokio::test]
async fn many_messages_go_into_a_file_with_the_line_ends_asked_for() {
    let link = "folder: { path: out, messages_per_file: 40, gather: 2s, line_end: crlf }";
    let engine = without_scheduler(&site(&[("out", link.to_owned())])).await;
    let sent = feed(&engine, "out", 100);
    eventually_eq("messages routed", 100, async || engine.status(Service::Router).await.handled).await;
    engine.start_until(Service::Scheduler, "scheduler.sent:2").crashed().await;
    engine.start_all();
    engine.drained().await;

    let file = |messages: &[Message]| {
        Message(messages.iter().flat_map(|one| one.replacing("\r", "\r\n").0).collect())
    };
    assert_eq!(contents(&engine, "out"), sent.chunks(40).map(file).collect::<Vec<_>>());
}

/// A limit on the size of files fails a write halfway, as a full disk does, and needs no privileges.
#[tokio::test]
async fn a_full_disk_leaves_no_partial_file_and_loses_nothing() {
    let engine = without_scheduler(&site(&[("out", "folder: { path: out }".to_owned())])).await;
    let scheduler = tokio::process::Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -S -f 4; exec "$0" scheduler --listen 127.0.0.1:0"#])
        .arg(binary())
        .env("HEPTAD_CONFIG", engine.path("heptad.yaml"))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut sent = messages_for("out", 5);
    sent[0] = sent[0].with(&format!("NTE|1||{}", "long ".repeat(4000)));
    engine.drop_messages("in/a.hl7", &sent);

    assert!(link_is(&engine, "out", "down 5 0").await.contains("cannot write to"));
    assert!(engine.files("out").is_empty());
    let pid = Pid::from_raw(scheduler.id().unwrap() as i32);
    prlimit(pid, Resource::Fsize, Rlimit { current: None, maximum: None }).unwrap();
    link_is(&engine, "out", "idle 0 0").await;
    assert_eq!(contents(&engine, "out"), sent);
    assert_eq!(fs::read_dir(engine.path("out")).unwrap().count(), 5);
}
