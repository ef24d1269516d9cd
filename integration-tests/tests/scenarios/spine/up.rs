use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use heptad_integration_tests::{
    Engine, Kind, Message, Output, Receiver, Replica, Service, Signal, Site, eventually, eventually_eq,
    free_address,
};

async fn site_delivering_to(address: std::net::SocketAddr) -> Site {
    let site = Site::new(&format!(
        "
        sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
        links: {{ emr: {{ mllp: {{ address: {address} }}, retry_max: 200ms }} }}
        destinations: {{ all: {{ link: emr }} }}"
    ));
    site.add_database().await;
    site
}

/// The ids of the living children of `up` whose command line holds `word`.
fn children(up: &Replica, word: &str) -> Vec<String> {
    let found = Command::new("pgrep").args(["-P", &up.pid().to_string(), "-f", word]).output().unwrap();
    String::from_utf8(found.stdout).unwrap().lines().map(str::to_owned).collect()
}

async fn all_ended(pids: &[String]) {
    let living = async || {
        let states = Command::new("ps").args(["-o", "stat=", "-p", &pids.join(",")]).output().unwrap().stdout;
        String::from_utf8(states).unwrap().lines().filter(|state| !state.starts_with('Z')).count()
    };
    eventually_eq("the processes left", 0, living).await;
}

#[tokio::test]
async fn up_restarts_what_dies_refuses_a_twin_and_leaves_nothing_running() {
    let emr = Receiver::start().await;
    let site = site_delivering_to(emr.address()).await;
    let up = site.spawn(&["up"], &[]);
    site.drained().await;
    assert_eq!(site.json(&["status"]).await["services"].as_array().unwrap().len(), 5);
    let refusal = site.refused(&["up"]).await;
    assert!(refusal.contains(&format!("in use by `heptad up` (process {})", up.pid())), "{refusal}");

    let victims = [" store --config", "nats-server", "postgres -D"].map(|word| children(&up, word)).concat();
    assert_eq!(victims.len(), 3);
    assert!(
        Command::new("sh").args(["-c", "kill -9 \"$@\"", "kill"]).args(&victims).status().unwrap().success()
    );
    let sent = Message::series("A", 20);
    site.drop_messages("in/a.hl7", &sent);
    assert_eq!(emr.wait_for(20).await, sent);

    let family = children(&up, ".");
    assert_eq!(family.len(), 7);
    up.signal(Signal::INT);
    assert!(up.exited().await.success());
    all_ended(&family).await;
    assert!(fs::read_to_string(site.path("data/postgres/log")).unwrap().contains("is shut down"));
}

#[tokio::test]
async fn up_recovers_from_kill_9_with_everything_that_it_had_accepted() {
    let address = free_address();
    let site = site_delivering_to(address).await;
    let up = site.spawn(&["up"], &[]);
    let sent = Message::series("A", 100);
    site.drop_messages("in/a.hl7", &sent);
    eventually_eq("the messages accepted", 100, async || site.status(Service::Ingest).await.handled).await;

    let family = children(&up, ".");
    up.kill().await;
    let emr = Receiver::at(address).await;
    site.run(&["up", "--drain"]).await;

    all_ended(&family).await;
    assert_eq!(emr.received(), sent);
    assert_eq!(site.run(&["sql", "--csv", "select sum(LoadCount) from HL7_HL7Data"]).await, "sum\n100\n");
}

#[tokio::test]
async fn up_stops_a_server_that_an_earlier_run_left_behind() {
    let site = site_delivering_to(free_address()).await;
    // To `up`, an old server is any process that holds the lock on its pid file.
    site.write("data/nats/pid", "");
    let pid_file = File::open(site.path("data/nats/pid")).unwrap();
    pid_file.lock().unwrap();
    // A script that starts a job in the background has it ignore SIGINT, and so would a child that sets no handler.
    let mut orphan = tokio::process::Command::new("env")
        .args(["--default-signal=INT,TERM", "sleep", "300"])
        .kill_on_drop(true)
        .stdin(pid_file)
        .spawn()
        .unwrap();
    fs::write(site.path("data/nats/pid"), orphan.id().unwrap().to_string()).unwrap();

    let output = site.try_run(&["up", "--drain"]).await;
    assert!(output.success && output.stderr.contains("left behind"), "{output:?}");
    assert!(orphan.try_wait().unwrap().is_some());
}

#[tokio::test]
async fn drain_names_the_link_that_holds_it_up_and_ends_when_that_is_back() {
    let address = free_address();
    let site = site_delivering_to(address).await;
    site.drop_messages("in/a.hl7", &Message::series("A", 5));
    let drain = site.spawn(&["up", "--drain"], &[]);

    eventually("a progress line with the link and the reason", async || {
        let log = drain.log();
        let tells = |line: &str| line.contains("0 delivered; link emr: ") && line.contains("refused");
        log.lines().any(tells).then_some(()).ok_or(log)
    })
    .await;

    let emr = Receiver::at(address).await;
    assert!(drain.exited().await.success());
    assert_eq!(emr.received().len(), 5);
}

#[tokio::test]
async fn up_starts_no_server_whose_url_is_set() {
    let servers = Engine::new("").await;
    let site = Site::new(
        "{ database_url: '${DB}', nats_url: '${NATS}', sources: { lab: { folder: { path: in } } } }",
    );
    site.drop_messages("in/a.hl7", &Message::series("A", 3));

    let mut drain = site.command(&["up", "--drain"]);
    let output =
        Output::of(drain.env("DB", servers.url(Kind::Postgres)).env("NATS", servers.url(Kind::Nats))).await;
    assert!(output.success, "{output:?}");
    assert_eq!(servers.sql("select count(*) from HL7_HL7Data").await, ["3"]);
    assert!(!site.path("data/postgres").exists() && !site.path("data/nats").exists());
}

#[tokio::test]
async fn up_says_how_to_get_a_server_that_is_missing_or_too_old() {
    let site = site_delivering_to(free_address()).await;
    site.write("old-nats", "#!/bin/sh\necho 'nats-server: v2.9.10'\n");
    fs::set_permissions(site.path("old-nats"), Permissions::from_mode(0o755)).unwrap();

    let old = Output::of(site.command(&["up"]).env("HEPTAD_NATS_SERVER", site.path("old-nats"))).await;
    assert!(!old.success && old.stderr.contains("is version 2.9. Install nats-server"), "{old:?}");
    let missing = Output::of(site.command(&["up"]).env("HEPTAD_POSTGRES", site.path("nothing"))).await;
    assert!(!missing.success && missing.stderr.contains("apt-get install postgresql"), "{missing:?}");
}
