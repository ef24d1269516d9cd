//! `heptad replay`

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use heptad_client as client;
use heptad_config::Config;
use heptad_proto::v1::Component;
use heptad_proto::v1::{Filter, Only, ReceiptSummary, ResendRequest, SearchRequest, Target};
use heptad_rules::{Arrival, Body, Offline, unknown_name};
use heptad_runtime::Service;
use serde::Serialize;
use std::rc::Rc;

use super::trial::Trial;
use crate::commands::messages::filter::FilterArguments;
use crate::invocation::Invocation;
use crate::output::{self, counted, safe};

const PAGE: u32 = 500;
/// Long enough for a router to take up a file that was just saved.
const RELOAD_WITHIN: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// Send to this destination alone; its `match` and the bins still apply
    #[arg(long, value_name = "DESTINATION")]
    to: Option<String>,
    /// List where each message would go, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Replay every stored message
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filter: FilterArguments,
}

#[derive(Default, Serialize)]
struct Report {
    dry_run: bool,
    found: usize,
    replayed: usize,
    /// Of those replayed, how many would reach a receiver after later messages of their patient.
    out_of_order: usize,
    /// Filled in a dry run.
    messages: Vec<Plan>,
}

#[derive(Serialize)]
struct Plan {
    receipt_id: String,
    #[serde(rename = "type")]
    kind: String,
    control_id: String,
    /// Empty when it is left out.
    destinations: Vec<String>,
    summary: String,
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.config()?;
    let Arguments { to, dry_run, all, filter } = arguments;
    let names: Vec<&str> = config.rules.destinations().iter().map(|destination| &*destination.name).collect();
    if let Some(name) = to.as_deref().filter(|name| !names.contains(name)) {
        bail!(unknown_name("destination", name, &names));
    }
    let filter = filter.into_filter();
    ensure!(all || !is_blank(&filter), "choose messages, as with --since or --patient, or give --all");
    if !dry_run {
        await_same_rules(&config).await?;
    }

    let mut report = Report { dry_run, ..Report::default() };
    let replayed = replay(&config, filter, to, &mut report, invocation.json).await;
    if !dry_run && report.replayed > 0 {
        replayed
            .with_context(|| format!("stopped after replaying {}", counted(report.replayed, "message")))?;
    } else {
        replayed?;
    }
    invocation.answer(&report, Report::describe)
}

/// The store ignores a test of only spaces, as from a script's unset variable.
fn is_blank(filter: &Filter) -> bool {
    let values = serde_json::to_value(filter).unwrap_or_default();
    let is_unset = |value: &serde_json::Value| match value {
        serde_json::Value::String(text) => text.trim().is_empty(),
        serde_json::Value::Object(paths) => paths.is_empty(),
        other => other.is_null() || *other == false,
    };
    values.as_object().is_some_and(|tests| tests.values().all(is_unset))
}

/// Messages are chosen by the local rules and routed by the routers', so the two must agree.
async fn await_same_rules(config: &Config) -> Result<()> {
    let deadline = Instant::now() + RELOAD_WITHIN;
    loop {
        let parts = client::statuses(config, Service::Router)
            .await
            .into_iter()
            .flatten()
            .flat_map(|status| status.parts);
        let Some(other) = parts
            .filter(|part| part.kind == Component::Rules.word())
            .find(|part| part.detail != config.rules_version)
        else {
            return Ok(());
        };
        ensure!(
            Instant::now() < deadline,
            "the router runs rules {}, but {} has {}; `heptad status` says if it refused a change",
            other.detail,
            config.path.display(),
            config.rules_version
        );
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn replay(
    config: &Config,
    mut filter: Filter,
    to: Option<String>,
    report: &mut Report,
    json: bool,
) -> Result<()> {
    let refusal = |status: tonic::Status| anyhow!("the store answered: {}", status.message());
    let mut store = client::store(config).await?;
    // What arrives from now on is routed anyway.
    let now = heptad_proto::time::now();
    filter.until_at = if filter.until_at == 0 { now } else { filter.until_at.min(now) };
    filter.originals_only = true;
    let mut search = SearchRequest {
        filter: Some(filter),
        limit: PAGE,
        page: String::new(),
        oldest_first: true,
        with_bodies: true,
    };
    let only = to.clone().map(|destination| Only { destination, part: None });
    let mut seen = HashSet::new();
    loop {
        let page = store.search(search.clone()).await.map_err(refusal)?.into_inner();
        let mut targets = Vec::new();
        // A message that its sender repeated goes once.
        let is_first = |receipt: &&ReceiptSummary| {
            receipt.message_id.is_empty() || seen.insert((receipt.message_id.clone(), receipt.revision))
        };
        for receipt in page.receipts.iter().filter(is_first) {
            let plan = Plan::new(config, receipt, to.as_deref());
            report.found += 1;
            if !plan.destinations.is_empty() {
                targets.push(Target { receipt_id: plan.receipt_id.clone(), only: only.clone() });
            }
            match (report.dry_run, json) {
                (true, true) => report.messages.push(plan),
                (true, false) => output::print(plan.line())?,
                (false, _) => {}
            }
        }
        if !targets.is_empty() {
            let request = ResendRequest { targets, dry_run: report.dry_run };
            let resent = store.resend(request).await.map_err(refusal)?.into_inner().resent;
            report.replayed += resent.len();
            report.out_of_order += resent.iter().filter(|resent| resent.later_delivered > 0).count();
        }
        if page.next_page.is_empty() {
            return Ok(());
        }
        search.page = page.next_page;
    }
}

impl Plan {
    fn new(config: &Config, receipt: &ReceiptSummary, to: Option<&str>) -> Self {
        let trial = || {
            ensure!(receipt.state != "rejected", "it was rejected");
            let body = Body::stored(&receipt.format, &receipt.body, &receipt.charset);
            let accepted_at = heptad_proto::time::timestamp(receipt.accepted_at).unwrap_or_default();
            let arrival = Arrival { accepted_at, ..Arrival::now(&receipt.source, &receipt.origin) };
            let trial = Trial::new(&config.rules, arrival, body, &(Rc::new(Offline::default()) as _));
            trial.map_err(|rejection| anyhow!("{}", rejection.reason))
        };
        let (destinations, summary) = match trial() {
            // Only the router has the real `state` and connections.
            _ if config.routes_by_world && receipt.state != "rejected" => {
                let takers = config
                    .rules
                    .destinations()
                    .iter()
                    .filter(|it| it.takes_from(&receipt.source) && to.is_none_or(|to| it.name == to));
                let takers = Vec::from_iter(takers.map(|it| it.name.clone()));
                let summary = format!("is left to the router, and may go to {}", takers.join(", "));
                (takers, summary)
            }
            Ok(mut trial) => {
                trial.destinations.retain(|tried| to.is_none_or(|to| tried.judged.name == to));
                let reached: Vec<_> = trial.reached().map(|tried| tried.judged.name.clone()).collect();
                let misses = to.filter(|_| reached.is_empty() && trial.bin.is_none());
                (reached, misses.map_or_else(|| trial.summary(), |to| format!("does not match {to}")))
            }
            Err(error) => (Vec::new(), format!("is left out: {error}")),
        };
        let ReceiptSummary { receipt_id, r#type: kind, control_id, .. } = receipt;
        Self {
            receipt_id: receipt_id.clone(),
            kind: kind.clone(),
            control_id: control_id.clone(),
            destinations,
            summary,
        }
    }

    fn line(&self) -> String {
        safe(&format!("{}  {} {} {}", self.receipt_id, self.kind, self.control_id, self.summary))
    }
}

impl Report {
    fn describe(&self) -> String {
        let verb = if self.dry_run { "would replay" } else { "replayed" };
        let mut text = format!("{verb} {} of {} found", self.replayed, counted(self.found, "message"));
        if self.out_of_order > 0 {
            text += &format!(
                "\nwarning: for {} of them, later messages of the patient have gone already",
                self.out_of_order
            );
        }
        text
    }
}
