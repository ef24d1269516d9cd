//! `heptad send`

mod files;
mod grpc;
mod mllp;

use std::path::PathBuf;

use anyhow::{Result, bail};
use heptad_config::{Address, TimeSpan, Tls};
use heptad_hl7::{Charset, ReadOptions};
use serde::Serialize;

use self::files::Label;
use crate::invocation::Invocation;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of one message or many; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The source whose schema and settings apply; needed when there are several
    #[arg(long, conflicts_with = "mllp")]
    source: Option<String>,
    /// The files' character set, in place of the source's `charset` and MSH-18
    #[arg(long)]
    charset: Option<Charset>,
    /// Send to this MLLP listener, which need not be Heptad's, in place of the engine's gRPC
    #[arg(long, value_name = "HOST:PORT")]
    mllp: Option<Address>,
    /// How long to wait for each ACK
    #[arg(long, default_value = "30s", requires = "mllp")]
    ack_timeout: TimeSpan,
    /// Connect with TLS
    #[arg(long, requires = "mllp")]
    tls: bool,
    /// Trust these authorities in place of the system's
    #[arg(long, value_name = "PEM", requires = "tls")]
    ca: Option<PathBuf>,
    /// Show this client certificate
    #[arg(long, value_name = "PEM", requires_all = ["tls", "key"])]
    certificate: Option<PathBuf>,
    /// The private key of --certificate
    #[arg(long, value_name = "PEM", requires = "certificate")]
    key: Option<PathBuf>,
}

/// What became of one message.
#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    label: Label,
    accepted: bool,
    receipt_id: Option<String>,
    /// MSA-1, over MLLP.
    ack: Option<String>,
    reason: Option<String>,
}

impl Outcome {
    fn new(label: Label, reason: Option<String>) -> Self {
        Self { label, accepted: reason.is_none(), receipt_id: None, ack: None, reason }
    }
}

/// Prints outcomes as they come, or under `--json` keeps them for the end.
struct Tally {
    kept: Option<Vec<Outcome>>,
    total: usize,
    refused: usize,
}

impl Tally {
    fn add(&mut self, outcome: Outcome) -> Result<()> {
        self.total += 1;
        self.refused += usize::from(!outcome.accepted);
        if let Some(kept) = &mut self.kept {
            kept.push(outcome);
            return Ok(());
        }
        let verdict = if outcome.accepted { "accepted" } else { "rejected" };
        let proof = outcome.receipt_id.or(outcome.ack).map(|proof| format!(" ({proof})")).unwrap_or_default();
        let reason = outcome.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        // A closed pipe must not pass for success while messages are still unsent.
        output::print(output::safe(&format!("{}: {verdict}{proof}{reason}", outcome.label)))
            .or_else(|error| bail!("stopped after {}: {error}", output::counted(self.total, "message")))
    }
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let Arguments { files, source, charset, mllp, ack_timeout, tls, ca, certificate, key } = arguments;
    files::check(&files)?;
    let mut tally = Tally { kept: invocation.json.then(Vec::new), total: 0, refused: 0 };
    let sent = match mllp {
        Some(address) => {
            let [ca, certificate, key] = [ca, certificate, key].map(|path| path.map(Into::into));
            let tls = tls.then_some(Tls { certificate, key, ca });
            let messages = files::read(files, ReadOptions { charset, ..ReadOptions::default() });
            mllp::send(messages, &address, tls.as_ref(), ack_timeout, &mut tally).await
        }
        None => grpc::send(files, &invocation.addresses()?, source, charset, &mut tally).await,
    };
    tally.kept.as_ref().map_or(Ok(()), output::print_json)?;
    sent?;
    if tally.refused > 0 {
        bail!("rejected: {} of {}", tally.refused, output::counted(tally.total, "message"));
    }
    Ok(())
}
