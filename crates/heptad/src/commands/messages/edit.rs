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
    let format = heptad_formats::Format::of_tag(&original.format);
    let mut pieces = heptad_formats::split(&bytes, heptad_formats::Options::of_one(format, options));
    pieces.retain(|piece| !matches!(piece, Piece::Warning(_)));
    let message = match &pieces[..] {
        [Piece::Message(message)] => message,
        [Piece::Unreadable(unreadable)] => bail!("{} cannot be read: {}", file.display(), unreadable.error),
        _ => bail!("{} must hold one message, not {}", file.display(), pieces.len()),
    };
    let to = to.unwrap_or_default();
    let edited = match format {
        heptad_formats::Format::Hl7 => repair::edit(&config, &original, &message.text(), &to).await,
        _ => repair::replace(&config, &original, message.bytes.clone(), message.charset, &to).await,
    };
    let receipt_id = edited.map_err(refusal)?;
    invocation.answer(&Submitted { receipt_id, ..Submitted::default() }, |new| {
        format!("Accepted as {}.", new.receipt_id)
    })
}
