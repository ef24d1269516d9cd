//! What a person does about messages that went wrong. The console and the command line share it.

use std::collections::BTreeMap;

use heptad_config::Config;
use heptad_hl7::Charset;
use heptad_proto::v1::*;
use serde::Serialize;
use tonic::Status;

use crate::services;
use crate::words::counted;

/// The most messages of a group that one action takes, oldest first.
pub const GROUP_LIMIT: u32 = 1000;

#[derive(Debug, Default, Serialize)]
pub struct Retried {
    /// The new receipts.
    pub receipts: Vec<String>,
    /// Calls of `after_load` that were queued.
    pub calls: u64,
    /// Messages that still cannot be read.
    pub rejected_again: u64,
    /// When this is not 0, nothing was done: so many would arrive after later messages of their patients.
    pub overtaken: u64,
    /// One such message for each patient concerned.
    pub patients: Vec<Resent>,
    /// Messages of those patients that were left parked.
    pub left: u64,
    #[serde(skip)]
    pub resent: Vec<Resent>,
}

/// Which patients' messages may arrive after later ones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Consent {
    /// If any would, nothing is sent.
    NotAsked,
    /// By patient id. The messages of others who are concerned stay where they are.
    For(Vec<String>),
    All,
}

impl Retried {
    pub fn summary(&self) -> String {
        match *self {
            Self { overtaken: count @ 1.., .. } => format!(
                "{} would arrive after later messages for the same patient, and could undo them.",
                counted(count, "message")
            ),
            Self { calls: count @ 1.., .. } => format!("Queued {} of after_load.", counted(count, "call")),
            Self { rejected_again: count @ 1.., .. } => {
                format!("{} still cannot be read.", counted(count, "message"))
            }
            Self { left: left @ 1.., .. } => {
                format!("Resent {}, and left {left} parked.", counted(self.receipts.len() as u64, "message"))
            }
            _ => format!("Resent {}.", counted(self.receipts.len() as u64, "message")),
        }
    }
}

/// What happened, and what to do about it.
pub fn explain(kind: ProblemKind) -> (&'static str, &'static str) {
    match kind {
        ProblemKind::Rejected | ProblemKind::Unspecified => (
            "Could not be read",
            "If a setting of the source is wrong, change it and retry. If the message is broken, edit it, or ask the sender to send it again.",
        ),
        ProblemKind::Unstored => (
            "Refused by Postgres",
            "A trigger or constraint on the tables refused it, so it was not routed. Fix that and retry, or edit the message.",
        ),
        ProblemKind::Untransformed => (
            "Transform failed",
            "Fix the destination's steps or its lookup and retry, which applies today's rules. Or edit the message.",
        ),
        ProblemKind::Undelivered => (
            "Not delivered",
            "The receiver refused it, or someone skipped it. Retry once the receiver is ready for it, or edit the message.",
        ),
        ProblemKind::Unprocessed => (
            "after_load failed",
            "The message is stored and routed, but your procedure failed on it. Fix the procedure and retry.",
        ),
    }
}

/// Sends them in their order.
pub async fn resend(config: &Config, targets: Vec<Target>, consent: &Consent) -> Result<Retried, Status> {
    let mut store = services::store(config).await?;
    let mut call = async |targets: &[Target], dry_run| {
        let mut resent = Vec::new();
        for targets in targets.chunks(GROUP_LIMIT as usize) {
            resent.extend(
                store.resend(ResendRequest { targets: targets.to_vec(), dry_run }).await?.into_inner().resent,
            );
        }
        Ok::<_, Status>(resent)
    };
    let preview = call(&targets, true).await?;
    let overtaken = Vec::from_iter(preview.iter().filter(|message| message.later_delivered > 0));
    let concerned =
        BTreeMap::from_iter(overtaken.iter().rev().map(|&message| (&message.patient_id, message)));
    let mut retried =
        Retried { patients: concerned.values().copied().cloned().collect(), ..Retried::default() };
    if *consent == Consent::NotAsked && !overtaken.is_empty() {
        return Ok(Retried { overtaken: overtaken.len() as u64, ..retried });
    }
    let may_go = |message: &Resent| match consent {
        Consent::For(patients) if concerned.contains_key(&message.patient_id) => {
            patients.contains(&message.patient_id)
        }
        _ => true,
    };
    let chosen = targets.into_iter().zip(&preview).filter(|(_, message)| may_go(message));
    retried.resent = call(&Vec::from_iter(chosen.map(|(target, _)| target)), false).await?;
    retried.receipts = retried.resent.iter().map(|resent| resent.receipt_id.clone()).collect();
    Ok(Retried { left: (preview.len() - retried.resent.len()) as u64, ..retried })
}

/// Has a rejected message read again, under its source's present settings. An empty `charset` means the source's.
pub async fn resubmit(
    config: &Config,
    rejected: ReceiptSummary,
    charset: &str,
) -> Result<Vec<Submitted>, Status> {
    let ReceiptSummary { source, body, origin, receipt_id: replaces, .. } = rejected;
    let request = SubmitRequest { source, body, origin, charset: charset.to_owned(), replaces };
    Ok(services::ingest(config).await?.submit(request).await?.into_inner().receipts)
}

/// Resubmits those that are still rejected.
pub async fn reread(config: &Config, targets: Vec<Target>) -> Result<Retried, Status> {
    let mut retried = Retried::default();
    for Target { receipt_id, .. } in targets {
        let receipt = journey(config, &receipt_id).await?.0;
        if receipt.state == "rejected" {
            for submitted in resubmit(config, receipt, "").await? {
                retried.rejected_again += u64::from(submitted.rejection.is_some());
                retried.receipts.push(submitted.receipt_id);
            }
        }
    }
    Ok(retried)
}

/// `until_at` leaves out what joined the group after the person looked at it.
pub async fn retry_group(
    config: &Config,
    key: &str,
    until_at: i64,
    consent: &Consent,
) -> Result<Retried, Status> {
    let (group, targets) = members(config, key, until_at).await?;
    match group.kind() {
        ProblemKind::Rejected => reread(config, targets).await,
        ProblemKind::Unprocessed => {
            let message_ids = targets.into_iter().map(|target| target.receipt_id).collect();
            let request = CallAgainRequest { schema: group.place, message_ids };
            let calls = services::store(config).await?.call_again(request).await?.into_inner().calls;
            Ok(Retried { calls, ..Retried::default() })
        }
        _ => resend(config, targets, consent).await,
    }
}

pub async fn discard_group(config: &Config, key: &str, until_at: i64, reason: String) -> Result<u64, Status> {
    let (group, targets) = members(config, key, until_at).await?;
    if group.kind() == ProblemKind::Unprocessed {
        return Err(Status::invalid_argument(
            "a failed call is not discarded; set the row's `Processed` by SQL",
        ));
    }
    discard(config, targets, reason).await
}

pub async fn discard(config: &Config, targets: Vec<Target>, reason: String) -> Result<u64, Status> {
    Ok(services::store(config)
        .await?
        .discard(DiscardRequest { targets, reason })
        .await?
        .into_inner()
        .discarded)
}

async fn members(config: &Config, key: &str, until_at: i64) -> Result<(ProblemGroup, Vec<Target>), Status> {
    let request = ListProblemsRequest { key: key.to_owned(), limit: GROUP_LIMIT };
    let groups = services::problems(config).await?.list_problems(request).await?.into_inner().groups;
    let mut group = groups.into_iter().find(|group| group.key == key).unwrap_or_default();
    let seen = group.messages.drain(..).filter(|message| message.happened_at <= until_at);
    let targets: Vec<Target> = seen.filter_map(|message| message.target).collect();
    if targets.is_empty() {
        return Err(Status::not_found("there is no such group of problems; it may have been dealt with"));
    }
    Ok((group, targets))
}

/// The receipt with that id, or a message's newest, with its body and its copies.
pub async fn journey(config: &Config, id: &str) -> Result<(ReceiptSummary, Vec<Delivery>), Status> {
    let shown = services::store(config).await?.show(ShowRequest { id: id.to_owned() }).await?.into_inner();
    let (receipt, journey) = chosen(&shown, id)?;
    Ok((receipt.clone(), journey.deliveries.clone()))
}

pub fn chosen<'a>(shown: &'a ShowResponse, id: &str) -> Result<(&'a ReceiptSummary, &'a Journey), Status> {
    let mut journeys = shown.journeys.iter().filter_map(|journey| Some((journey.receipt.as_ref()?, journey)));
    let named = journeys.clone().find(|(receipt, _)| receipt.receipt_id.eq_ignore_ascii_case(id.trim()));
    named.or_else(|| journeys.next()).ok_or_else(|| Status::not_found("there is no such message"))
}

/// The text of an edit as bytes, in the character set that its receivers expect.
pub fn encode(config: &Config, original: &ReceiptSummary, text: &str) -> Result<(Vec<u8>, Charset), Status> {
    let received: Charset = original.charset.parse().unwrap_or_default();
    if original.format == "binary" {
        return Err(Status::invalid_argument(
            "a binary message is not text; use `heptad messages edit` with a file",
        ));
    }
    if text.contains(char::REPLACEMENT_CHARACTER) && received.decode(&original.body).is_err() {
        return Err(Status::invalid_argument(
            "each \u{fffd} stands for a byte that could not be read; replace it",
        ));
    }
    let declared =
        Charset::declared_by(text.trim_start().as_bytes()).ok().filter(|_| original.format.is_empty());
    let is_redeclared = original.state == "rejected" || declared != Charset::declared_by(&original.body).ok();
    let forced = config.sources.get(&original.source).and_then(|source| source.charset);
    let charset = forced.or(declared.filter(|_| is_redeclared)).unwrap_or(received);
    let bytes = charset.encode(text).map_err(|error| Status::invalid_argument(error.to_string()))?;
    Ok((bytes.into_owned(), charset))
}

/// Sends `text` as a new message in place of the original's parked copies, and gives its receipt id.
pub async fn edit(
    config: &Config,
    original: &ReceiptSummary,
    text: &str,
    to: &str,
) -> Result<String, Status> {
    let (body, charset) = encode(config, original, text)?;
    replace(config, original, body, charset, to).await
}

/// As [`edit`], with bytes.
pub async fn replace(
    config: &Config,
    original: &ReceiptSummary,
    body: Vec<u8>,
    charset: Charset,
    to: &str,
) -> Result<String, Status> {
    if !to.is_empty() && !config.rules.destinations().iter().any(|destination| destination.name == to) {
        return Err(Status::invalid_argument(format!("there is no destination `{to}`")));
    }
    let request = EditRequest {
        replaces: original.receipt_id.clone(),
        source: original.source.clone(),
        body: body.into(),
        charset: charset.name().to_owned(),
        destination: to.to_owned(),
        format: original.format.clone(),
    };
    let receipt_id = services::ingest(config).await?.edit(request).await?.into_inner().receipt_id;
    // The store itself closes a receipt that never reached its tables.
    if original.state == "parked" && !(original.message_id.is_empty() && original.format.is_empty()) {
        let reason = format!("replaced by the edited message {receipt_id}");
        discard(config, vec![target(&original.receipt_id, to, None)], reason).await.map_err(|status| {
            let why = status.message();
            Status::data_loss(format!("the edit went out as {receipt_id}, so do not send it again; the original is still parked: {why}"))
        })?;
    }
    Ok(receipt_id)
}

/// An empty destination means the whole receipt.
pub fn target(receipt_id: &str, destination: &str, part: Option<u32>) -> Target {
    let only = (!destination.is_empty()).then(|| Only { destination: destination.to_owned(), part });
    Target { receipt_id: receipt_id.to_owned(), only }
}
