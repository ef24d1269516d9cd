//! `heptad verify`

use anyhow::{Result, bail, ensure};
use heptad_client::services;
use heptad_config::Config;
use heptad_proto::v1::{
    Discrepancy, DiscrepancyKind, RepairRequest, RepairResponse, VerifyRequest, VerifyResponse,
};

use super::{answered, refusal};
use crate::invocation::Invocation;
use crate::output::{Table, counted};

#[derive(clap::Args)]
pub struct Arguments {
    /// Queue the missing messages again from the tables, and mark what cannot be repaired as seen
    #[arg(long)]
    repair: bool,
    /// Discard the missing messages, and mark what cannot be repaired as seen
    #[arg(long, conflicts_with = "repair")]
    dismiss: bool,
}

pub async fn run(Arguments { repair, dismiss }: Arguments, invocation: &Invocation) -> Result<()> {
    let mut store = services::verify(&invocation.addresses()?).await.map_err(refusal)?;
    if repair || dismiss {
        return invocation.answer(&answered(store.repair(RepairRequest { dismiss }).await)?, describe_repair);
    }
    let found = answered(store.verify(VerifyRequest { deep: true }).await)?;
    invocation.answer(&found, describe)?;
    ensure!(disagreements(&found).next().is_none(), "messages are missing");
    Ok(())
}

/// For an engine whose broker is empty.
pub async fn require_agreement(config: &Config) -> Result<()> {
    let found = answered(
        services::verify(config).await.map_err(refusal)?.verify(VerifyRequest { deep: false }).await,
    )?;
    match Vec::from_iter(disagreements(&found).map(line)) {
        lines if lines.is_empty() => Ok(()),
        lines => bail!("nothing is under way, but messages are missing:\n  {}", lines.join("\n  ")),
    }
}

fn disagreements(found: &VerifyResponse) -> impl Iterator<Item = &Discrepancy> {
    found.discrepancies.iter().filter(|found| found.kind() != DiscrepancyKind::Notice)
}

fn line(found: &Discrepancy) -> String {
    format!("{}: {}", found.subject, found.summary)
}

fn describe(found: &VerifyResponse) -> String {
    let mut table = Table::new(["SOURCE", "STATE", "MESSAGES"]);
    for count in &found.counts {
        table.row([&count.source, &count.state, &count.receipts.to_string()]);
    }
    let mut lines = Vec::from_iter((!table.is_empty()).then(|| table.to_string()));
    lines.extend(
        found.under_way.iter().map(|subject| format!("Still under way, and so not checked: {subject}")),
    );
    lines.extend(found.discrepancies.iter().map(line));
    if disagreements(found).next().is_none() {
        let rest = if found.discrepancies.is_empty() { "" } else { " of what the tables have" };
        lines.push(format!("Nothing is missing{rest}."));
    }
    lines.join("\n")
}

fn describe_repair(done: &RepairResponse) -> String {
    let is_beyond_repair =
        |found: &&Discrepancy| matches!(found.kind(), DiscrepancyKind::Lost | DiscrepancyKind::Notice);
    let seen = done.discrepancies.iter().filter(is_beyond_repair);
    let what_happened =
        |found: &Discrepancy| found.summary.split("; `heptad").next().unwrap_or_default().to_owned();
    let mut lines =
        Vec::from_iter(seen.map(|found| format!("Seen: {}: {}.", found.subject, what_happened(found))));
    let actions = [
        ("Resent", done.resent, "."),
        ("Discarded", done.discarded, "."),
        ("Parked", done.parked, ", since later ones of the same patients have gone; see `heptad problems`."),
    ];
    for (verb, count, rest) in actions.into_iter().filter(|(_, count, _)| *count > 0) {
        lines.push(format!("{verb} {}{rest}", counted(count as usize, "message")));
    }
    if lines.is_empty() { "Nothing is missing.".to_owned() } else { lines.join("\n") }
}
