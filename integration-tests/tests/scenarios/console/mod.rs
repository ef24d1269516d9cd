//! The console, alerts and access.

mod alerts;
mod browser;
mod credentials;
mod editing;
mod feeds;
mod large_site;
mod pages;
mod privacy;
mod reports;
mod roles;
mod searches;
mod single_sign_on;
mod tls;
mod traffic;
mod workbench;

use heptad_integration_tests::{Browser, Engine, Message, Receiver, Reply, Service, Web};

const UNREADABLE: &[u8] = b"MSH|^~\\&|LAB||||20260105||ADT^A01|BROKEN|P|2.5\rNTE|1||\xff is not UTF-8\r";

/// A folder `in` feeds the EMR, which refuses results for ward `NOWHERE`, and an archive that takes all.
struct Clinic {
    engine: Engine,
    emr: Receiver,
    web: Web,
}

impl Clinic {
    /// `more` is further sections, in one line of YAML each.
    async fn open(more: &[&str]) -> Self {
        let emr = Receiver::start().await;
        emr.script(|message| Reply::Ack(if message.text().contains("NOWHERE") { "AR" } else { "AA" }));
        let sections = [
            "sources: { lab: { folder: { path: in, poll: 50ms } } }",
            &format!(
                "links: {{ emr: {{ mllp: {{ address: {} }}, on_ack: {{ AR: park }} }}, disk: {{ folder: {{ path: out }} }} }}",
                emr.address()
            ),
            "destinations: { chart: { link: emr, match: { MSH-11: P }, transform: [{ set: { path: MSH-5, value: EMR } }] }, archive: { link: disk, match: { MSH-11: P } } }",
        ];
        let engine = with_console(&[&sections[..], more].concat().join("\n")).await;
        Self { web: engine.web().await, engine, emr }
    }

    async fn admin(&self) -> Web {
        self.web.signed_in(&self.engine.secret()).await
    }

    /// Waits until the only receipt with this control id is in that state, and gives its id.
    async fn receipt(&self, control_id: &str, state: &str) -> String {
        let rows = format!("FROM heptad_journal WHERE control_id = '{control_id}' AND follows IS NULL");
        self.engine.wait_for_rows(&format!("SELECT state {rows}"), &[state]).await;
        self.engine.sql(&format!("SELECT id::text {rows}")).await.remove(0)
    }
}

fn refused(control_id: &str, patient: &str) -> Message {
    Message::adt(control_id, patient).replacing("WARD4", "NOWHERE")
}

/// Every service is ready.
async fn with_console(yaml: &str) -> Engine {
    let engine = Engine::new(yaml).await;
    engine.start_all();
    engine.start(Service::Console);
    for service in Service::ALL {
        engine.ready(service).await;
    }
    engine
}

/// A browser that has signed in, and shows `path`.
async fn visit(engine: &Engine, credential: &str, path: &str) -> Browser {
    let browser = Browser::start().await;
    browser.open(&format!("{}{path}", engine.web().await.url)).await;
    browser.fill("credential", credential).await;
    browser.click("Sign in").await;
    browser.sees("Sign out").await;
    browser
}

async fn delivered(engine: &Engine, count: usize) {
    engine.wait_for_count("heptad_deliveries WHERE state = 'delivered'", count).await;
}
