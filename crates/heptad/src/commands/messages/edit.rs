//! `heptad messages edit`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use heptad_client::repair;
use heptad_hl7::Piece;
use heptad_proto::v1::Submitted;

use crate::commands::refusal;
use crate::invocation::Invocation;

#[derive(clap::Args)]
pub struct Arguments {
    /// A receipt id, or a MessageID for its newest receipt
    id: String,
    /// The corrected message; `heptad messages show ID --raw` gives the original
    file: PathBuf,
    /// Only to this destination, in place of all that match
    #[arg(long, value_name = "DESTINATION")]
    to: Option<String>,
}

pub async fn run(Arguments { id, file, to }: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.addresses()?;
    let bytes = std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let (original, _) = repair::journey(&config, &id).await.map_err(refusal)?;
    let options =
        config.sources.get(&original.source).map(|source| source.read_options()).unwrap_or_default();
    let mut pieces = heptad_hl7::split(&bytes, options);
    pieces.retain(|piece| !matches!(piece, Piece::Warning(_)));
    let text = match &pieces[..] {
        [Piece::Message(message)] => message.text(),
        [Piece::Unreadable(unreadable)] => bail!("{} cannot be read: {}", file.display(), unreadable.error),
        _ => bail!("{} must hold one message, not {}", file.display(), pieces.len()),
    };
    let receipt_id =
        repair::edit(&config, &original, &text, &to.unwrap_or_default()).await.map_err(refusal)?;
    invocation.answer(&Submitted { receipt_id, ..Submitted::default() }, |new| {
        format!("Accepted as {}.", new.receipt_id)
    })
}
