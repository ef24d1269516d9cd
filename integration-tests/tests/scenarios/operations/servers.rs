//! Brokers and shares as sites really set them up.

use heptad_integration_tests::{Engine, Kind, Message, Service, Site, eventually_eq, free_address};
use tokio::process::{Child, Command};

const FOLDERS: &str = "sources: { lab: { folder: { path: in, poll: 50ms } } }\n\
    links: { out: { folder: { path: share/out }, retry_max: 200ms } }\ndestinations: { all: { link: out } }\n";

async fn deliver(site: &Site, count: usize) {
    site.drop_messages(&format!("in/{count}.hl7"), &[Message::adt(&count.to_string(), "P1")]);
    wait_for_files(site, count).await;
}

async fn wait_for_files(site: &Site, count: usize) {
    eventually_eq("the delivered files", count, async || site.files("share/out").len()).await;
}

fn own_nats(site: &Site, settings: &str) -> (Child, String) {
    let address = free_address();
    site.write("nats.conf", format!("listen: \"{address}\"\n{settings}"));
    let mut server = Command::new("nats-server");
    server.env("PATH", format!("/usr/local/lib/heptad:{}:/usr/sbin", std::env::var("PATH").unwrap()));
    server.args(["--config", "nats.conf", "--log", "nats.log"]).current_dir(site.path(""));
    (server.kill_on_drop(true).spawn().unwrap(), format!("nats_url: nats://{address}\n"))
}

#[tokio::test]
async fn it_runs_in_a_strict_account_without_memory_and_signs_in_by_an_nkey() {
    let (engine, key) = (Engine::new(FOLDERS).await, nkeys::KeyPair::new_user());
    let (_nats, url) = own_nats(
        &engine,
        &format!(
            "jetstream {{ store_dir: own, max_memory_store: 0, limits {{ max_request_batch: 10 }} }}
             accounts {{ H {{ jetstream {{ max_mem: 0, max_file: 4G, max_bytes_required: true }}, users: [{{ nkey: {} }}] }} }}",
            key.public_key()
        ),
    );
    engine.write("user.nk", key.seed().unwrap());
    engine.configure(&format!("{url}broker: {{ credentials: user.nk, max_bytes: 16MiB }}\n{FOLDERS}"));
    engine.start_all();
    deliver(&engine, 1).await;
}

#[tokio::test]
async fn a_second_engine_is_kept_off_the_broker_until_it_adopts_it() {
    let live = Engine::new(FOLDERS).await;
    live.start_all();
    deliver(&live, 1).await;

    let copy = format!("nats_url: {}\n{FOLDERS}", live.url(Kind::Nats));
    let test = Engine::new(&copy).await;
    test.start_all();
    test.wait_for_problem("the store waits for a broker of its own").await;
    test.wait_for_problem("the ingest waits for NATS").await;
    deliver(&live, 2).await;

    for service in Service::ALL {
        live.replica(service).stop().await;
    }
    test.wait_for_problem("the store waits for a broker of its own").await;
    test.configure(&format!("broker: {{ adopt: true }}\n{copy}"));
    deliver(&test, 1).await;
}

#[tokio::test]
async fn a_link_whose_share_is_unmounted_is_down() {
    let engine = Engine::new(FOLDERS).await;
    engine.start_all();
    deliver(&engine, 1).await;
    std::fs::rename(engine.path("share"), engine.path("away")).unwrap();
    std::fs::create_dir(engine.path("share")).unwrap();
    engine.drop_messages("in/2.hl7", &[Message::adt("2", "P1")]);
    engine.wait_for_problem("unmounted").await;
    std::fs::rename(engine.path("away"), engine.path("share")).unwrap();
    wait_for_files(&engine, 2).await;
}

#[tokio::test]
async fn a_viewer_and_the_log_get_no_file_name() {
    let engine = Engine::new(FOLDERS).await;
    engine.start_all();
    deliver(&engine, 1).await;
    std::os::unix::fs::symlink("nowhere", engine.path("in/QUILL_ADA.hl7")).unwrap();
    engine.wait_for_problem("QUILL_ADA").await;
    let token = engine.run(&["tokens", "create", "wall", "--role", "viewer"]).await;
    for command in ["status", "sources"] {
        let seen = heptad_integration_tests::Output::of(
            engine.command(&[command]).env("HEPTAD_TOKEN", token.trim()),
        )
        .await;
        assert!(
            seen.stdout.contains("cannot open a file") && !seen.stdout.contains("QUILL"),
            "{}",
            seen.stdout
        );
    }
    assert!(!engine.logs().contains("QUILL"));
}
