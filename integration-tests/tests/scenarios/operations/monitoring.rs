//! The dashboards and alert rules of `deploy/monitoring`, against a real Prometheus.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use heptad_config::Tls;
use heptad_integration_tests::{
    Engine, Message, Output, Receiver, Reply, Sender, Service, eventually, free_address, http_client,
};
use heptad_servers::{Child, Signal};
use serde_json::{Value, json};
use tokio::process::Command;

fn monitoring(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy/monitoring").join(name)
}

/// A program on PATH, or where `deploy/install.sh --monitoring` unpacks it.
fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env("PATH", std::env::var("PATH").unwrap() + ":/usr/local/lib/heptad");
    command
}

struct Prometheus {
    address: SocketAddr,
    client: reqwest::Client,
    _process: Child,
}

impl Prometheus {
    fn scraping(engine: &Engine, targets: &[SocketAddr]) -> Self {
        let job = json!({ "job_name": "heptad", "static_configs": [{ "targets": targets }] });
        let settings = json!({ "global": { "scrape_interval": "1s" }, "scrape_configs": [job] });
        engine.write("prometheus.yaml", settings.to_string());
        let address = free_address();
        let mut command = program("prometheus");
        command.args(["--config.file=prometheus.yaml", "--storage.tsdb.path=series"]);
        command.arg(format!("--web.listen-address={address}"));
        command.current_dir(engine.path("")).stderr(Stdio::null());
        let process = Child::spawn(&mut command, Signal::KILL).expect("`make test` installs Prometheus");
        Self { address, client: http_client(&Tls::default()), _process: process }
    }

    /// Fills in Grafana's variables as its "All" would. A quantile of nothing is NaN, which is no data.
    async fn has_data(&self, query: &str) -> bool {
        let query =
            ["$job", "$link", "$instance"].iter().fold(query.to_owned(), |q, all| q.replace(all, ".*"));
        let parameters = [("query", query.replace("$__rate_interval", "1m"))];
        let url = url::Url::parse_with_params(&format!("http://{}/api/v1/query", self.address), parameters);
        let Ok(answer) = self.client.get(url.unwrap()).send().await else { return false };
        let answer: Value = serde_json::from_slice(&answer.bytes().await.unwrap()).unwrap_or_default();
        answer["data"]["result"].as_array().into_iter().flatten().any(|series| series["value"][1] != "NaN")
    }
}

fn panel_queries() -> Vec<String> {
    let mut queries = Vec::new();
    for file in monitoring("dashboards").read_dir().unwrap() {
        let dashboard: Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        let panels = dashboard["panels"].as_array().unwrap().iter();
        let targets = panels.flat_map(|panel| panel["targets"].as_array().unwrap());
        queries.extend(targets.map(|target| target["expr"].as_str().unwrap().to_owned()));
    }
    queries
}

/// Each series that a rule reads, without its labels.
fn series_in_rules() -> Vec<String> {
    let rules = std::fs::read_to_string(monitoring("alerts.yaml")).unwrap();
    let words = rules.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("heptad_")).map(str::to_owned).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_panel_and_rule_finds_data_from_a_working_engine() {
    let (emr, listen) = (Receiver::start().await, free_address());
    emr.script(|message| Reply::Ack(if message.control_id().ends_with('7') { "AE" } else { "AA" }));
    let engine = Engine::new(&format!(
        "
        sources: {{ lab: {{ mllp: {{ listen: {listen} }} }} }}
        links: {{ emr: {{ mllp: {{ address: {} }} }} }}
        destinations: {{ all: {{ link: emr }} }}
        agents: {{ sync: {{ schedule: {{ cron: '0/2 * * * * ?' }}, enrol: {{ schema: HL7 }}, handlers: [labs: {{}}] }} }}",
        emr.address()
    ))
    .await;
    let targets = Service::ALL.map(|service| {
        let target = free_address();
        let (host, port) = (target.ip().to_string(), target.port().to_string());
        let environment = [
            ("OTEL_METRICS_EXPORTER", "prometheus"),
            ("OTEL_EXPORTER_PROMETHEUS_HOST", &*host),
            ("OTEL_EXPORTER_PROMETHEUS_PORT", &*port),
        ];
        engine.start_with(service, &environment);
        target
    });
    let prometheus = Prometheus::scraping(&engine, &targets);

    let load = async {
        let mut pace = tokio::time::interval(Duration::from_millis(100));
        for number in 0.. {
            pace.tick().await;
            Sender::send_all(listen, &[Message::oru(&format!("M{number}"), "P1")]).await;
        }
    };
    let mut empty = [panel_queries(), series_in_rules()].concat();
    assert!(empty.len() > 40);
    let all_have_data = eventually("data for every query", async || {
        for query in empty.clone() {
            if prometheus.has_data(&query).await {
                empty.retain(|other| *other != query);
            }
        }
        if empty.is_empty() { Ok(()) } else { Err(empty.clone()) }
    });
    tokio::select! {
        () = all_have_data => {}
        () = load => unreachable!("the load has no end"),
    }
}

#[tokio::test]
async fn the_rules_pass_their_tests() {
    let tested =
        Output::of(program("promtool").args(["test", "rules"]).arg(monitoring("alerts.test.yaml"))).await;
    assert!(tested.success, "{}{}", tested.stdout, tested.stderr);
}
