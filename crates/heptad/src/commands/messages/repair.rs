//! What an operator does about messages that went wrong.

use anyhow::{Result, ensure};
use heptad_client::repair;
use heptad_proto::v1::{
    CallAgainRequest, DiscardRequest, Filter, Only, ResendRequest, Resent, SearchRequest, ShowRequest,
    Submitted, Target,
};

use super::{Store, answered, search, show};
use crate::commands::refusal;
use crate::invocation::Invocation;
use crate::output::{counted, safe};

#[derive(clap::Args)]
pub struct Chosen {
    /// Receipt ids or MessageIDs; a MessageID stands for its newest receipt
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Only the copy for this destination
    #[arg(long, value_name = "DESTINATION")]
    to: Option<String>,
}

#[derive(clap::Args)]
pub struct ResendArguments {
    #[command(flatten)]
    chosen: Chosen,
    /// Give the warnings, and send nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct DiscardArguments {
    #[command(flatten)]
    chosen: Chosen,
    /// Kept with the record
    #[arg(long)]
    reason: Option<String>,
}

#[derive(clap::Args)]
pub struct ResubmitArguments {
    /// Receipt ids
    #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
    ids: Vec<String>,
    /// Every rejected message, oldest first
    #[arg(long)]
    all: bool,
    /// With --all: only those of this source
    #[arg(long, requires = "all")]
    source: Option<String>,
    /// Read them in this character set, whatever the source says
    #[arg(long)]
    charset: Option<String>,
}

#[derive(clap::Args)]
pub struct CallAgainArguments {
    /// The tables' prefix
    schema: String,
    /// MessageIDs; without any, every message whose call failed
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

impl Chosen {
    async fn targets(self, store: &mut Store) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for id in self.ids {
            let shown = answered(store.show(ShowRequest { id: id.clone() }).await)?;
            targets.push(Target {
                receipt_id: show::receipt_for(&shown, &id)?.receipt_id.clone(),
                only: self.to.clone().map(|destination| Only { destination, part: None }),
            });
        }
        Ok(targets)
    }
}

pub async fn resend(arguments: ResendArguments, store: &mut Store, invocation: &Invocation) -> Result<()> {
    if let Some(name) = &arguments.chosen.to {
        let config = invocation.config()?;
        let is_known = config.rules.destinations().iter().any(|destination| destination.name == *name);
        ensure!(is_known, "there is no destination `{name}`");
    }
    let request =
        ResendRequest { targets: arguments.chosen.targets(store).await?, dry_run: arguments.dry_run };
    let describe = |resent: &Resent| {
        let done = match &*resent.receipt_id {
            "" => format!("Would resend {}.", resent.of_receipt),
            id => format!("Resent {} as {id}.", resent.of_receipt),
        };
        match resent.later_delivered as usize {
            0 => done,
            later => format!(
                "{done} Warning: {} for this patient went out before it.",
                counted(later, "later message")
            ),
        }
    };
    let answer = answered(store.resend(request).await)?;
    invocation.answer(&answer, |answer| answer.resent.iter().map(describe).collect::<Vec<_>>().join("\n"))
}

pub async fn discard(arguments: DiscardArguments, store: &mut Store, invocation: &Invocation) -> Result<()> {
    let targets = arguments.chosen.targets(store).await?;
    let answer = answered(
        store.discard(DiscardRequest { targets, reason: arguments.reason.unwrap_or_default() }).await,
    )?;
    ensure!(answer.discarded > 0, "nothing there is rejected or parked");
    invocation.answer(&answer, |answer| format!("Discarded {}.", answer.discarded))
}

pub async fn resubmit(
    arguments: ResubmitArguments,
    store: &mut Store,
    invocation: &Invocation,
) -> Result<()> {
    let mut ids = arguments.ids;
    if arguments.all {
        let filter = Filter {
            state: "rejected".to_owned(),
            source: arguments.source.unwrap_or_default(),
            ..Filter::default()
        };
        let request = SearchRequest {
            filter: Some(filter),
            limit: u32::MAX,
            oldest_first: true,
            ..SearchRequest::default()
        };
        ids = search::collect(store, request)
            .await?
            .receipts
            .into_iter()
            .map(|receipt| receipt.receipt_id)
            .collect();
    }
    let (config, charset) = (invocation.addresses()?, arguments.charset.unwrap_or_default());
    let mut submitted: Vec<Submitted> = Vec::new();
    for id in ids {
        let shown = answered(store.show(ShowRequest { id: id.clone() }).await)?;
        let receipt = show::receipt_for(&shown, &id)?.clone();
        ensure!(
            receipt.state == "rejected",
            "{id} is {}, not rejected; to route it again, use `resend`",
            receipt.state
        );
        submitted.extend(repair::resubmit(&config, receipt, &charset).await.map_err(refusal)?);
    }

    let describe = |receipt: &Submitted| match &receipt.rejection {
        None => format!("Accepted as {}.", receipt.receipt_id),
        Some(reason) => format!("Rejected again, as {}: {}", receipt.receipt_id, safe(reason)),
    };
    invocation.answer(&submitted, |submitted| match &submitted[..] {
        [] => "No rejected messages.".to_owned(),
        some => some.iter().map(describe).collect::<Vec<_>>().join("\n"),
    })?;
    let rejected = submitted.iter().filter(|receipt| receipt.rejection.is_some()).count();
    ensure!(rejected == 0, "{} still cannot be read", counted(rejected, "message"));
    Ok(())
}

pub async fn call_again(
    arguments: CallAgainArguments,
    store: &mut Store,
    invocation: &Invocation,
) -> Result<()> {
    let answer = answered(
        store.call_again(CallAgainRequest { schema: arguments.schema, message_ids: arguments.ids }).await,
    )?;
    invocation.answer(&answer, |answer| format!("Queued {}.", counted(answer.calls as usize, "call")))
}
