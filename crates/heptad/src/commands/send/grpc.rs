//! Submits messages to the engine, many at a time.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use heptad_client as client;
use heptad_config::Config;
use heptad_hl7::{Charset, ReadError, ReadOptions, Unreadable};
use heptad_proto::v1::SubmitRequest;
use heptad_proto::v1::ingest_service_client::IngestServiceClient;
use heptad_runtime::Service;
use tokio::sync::mpsc;

use super::files::{self, Found, Label};
use super::{Outcome, Tally};

/// What has been read, in order.
enum Step {
    Submitted(Label),
    Withheld(Outcome),
}

pub async fn send(
    files: Vec<PathBuf>,
    config: &Config,
    source: Option<String>,
    charset: Option<Charset>,
    tally: &mut Tally,
) -> Result<()> {
    let settings = match &source {
        Some(name) => config.sources.get(name),
        None if config.sources.len() > 1 => {
            bail!(
                "choose a source with --source: {}",
                config.sources.keys().cloned().collect::<Vec<_>>().join(", ")
            )
        }
        None => config.sources.values().next(),
    };
    let options = settings.map(|settings| settings.read_options()).unwrap_or_default();
    let is_hl7 = settings.is_none_or(|settings| settings.format == heptad_formats::Format::Hl7);
    let mut ingest = IngestServiceClient::new(client::connect(config, Service::Ingest).await?);

    let messages = if is_hl7 {
        files::read(files, ReadOptions { charset: charset.or(options.charset), ..options })
    } else {
        files::read_whole(files)
    };
    let (step, mut steps) = mpsc::unbounded_channel();
    let state = (messages, step, source.unwrap_or_default());
    let requests = futures::stream::unfold(state, move |(mut messages, step, source)| async move {
        loop {
            match messages.recv().await?.map(|found| request(found, &source, charset)) {
                Ok((next, request)) => {
                    step.send(Ok(next)).ok()?;
                    if let Some(request) = request {
                        return Some((request, (messages, step, source)));
                    }
                }
                Err(error) => step.send(Err(error)).ok()?,
            }
        }
    });

    let refusal = |status: tonic::Status| anyhow!("{}", status.message());
    let mut answers = ingest.submit_stream(requests).await.map_err(refusal)?.into_inner();
    while let Some(step) = steps.recv().await {
        let label = match step? {
            Step::Submitted(label) => label,
            Step::Withheld(outcome) => {
                tally.add(outcome)?;
                continue;
            }
        };
        let answer = answers.message().await.map_err(refusal);
        let answer = answer.and_then(|answer| answer.ok_or_else(|| anyhow!("ingest gave no answer")));
        for (number, receipt) in (label.number..)
            .zip(answer.map_err(|error| error.context(format!("stopped at {label}")))?.receipts)
        {
            let outcome = Outcome::new(Label { number, ..label.clone() }, receipt.rejection);
            tally.add(Outcome { receipt_id: Some(receipt.receipt_id), ..outcome })?;
        }
    }
    Ok(())
}

/// An unreadable message goes too, so that the engine keeps it with its reason.
fn request(
    Found { label, reading }: Found,
    source: &str,
    charset: Option<Charset>,
) -> (Step, Option<SubmitRequest>) {
    let (body, charset) = match reading {
        Ok(message) => (message.bytes, Some(message.charset)),
        Err(Unreadable { error: error @ ReadError::TooLarge(_), .. }) => {
            return (Step::Withheld(Outcome::new(label, Some(error.to_string()))), None);
        }
        Err(unreadable) => (unreadable.bytes, charset),
    };
    let request = SubmitRequest {
        source: source.to_owned(),
        body: body.into(),
        origin: Path::new(&label.file).file_name().unwrap_or_default().to_string_lossy().into_owned(),
        charset: charset.map(|charset| charset.to_string()).unwrap_or_default(),
        replaces: String::new(),
    };
    (Step::Submitted(label), Some(request))
}
