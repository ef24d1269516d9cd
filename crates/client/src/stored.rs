//! Reads the stored messages that a search finds, a page at a time.

use heptad_config::Config;
use heptad_formats::{Format, Options};
use heptad_hl7::{Piece, ReadError};
use heptad_proto::time;
use heptad_proto::v1::{Filter, ReceiptSummary, SearchRequest};
use heptad_rules::{Arrival, Body};
use tonic::Status;

use crate::services;

const PAGE: u32 = 500;

/// Oldest first, up to now, and without resends. Duplicates are left out too, unless they are asked for.
pub struct Pages<'a> {
    config: &'a Config,
    /// `None` after the last page.
    request: Option<SearchRequest>,
    takes_duplicates: bool,
}

impl<'a> Pages<'a> {
    pub fn new(config: &'a Config, filter: &Filter) -> Self {
        let until_at = Some(filter.until_at).filter(|at| *at != 0).unwrap_or_else(time::now);
        let request = SearchRequest {
            filter: Some(Filter { until_at, originals_only: true, ..filter.clone() }),
            limit: PAGE,
            oldest_first: true,
            with_bodies: true,
            ..SearchRequest::default()
        };
        Self { config, request: Some(request), takes_duplicates: !filter.state.is_empty() }
    }

    pub fn without_bodies(mut self) -> Self {
        self.request.iter_mut().for_each(|request| request.with_bodies = false);
        self
    }

    /// A page may be empty, though more follow.
    pub async fn next(&mut self) -> Result<Option<Vec<ReceiptSummary>>, Status> {
        let Some(request) = self.request.take() else { return Ok(None) };
        let mut found = services::store(self.config).await?.search(request.clone()).await?.into_inner();
        self.request =
            (!found.next_page.is_empty()).then_some(SearchRequest { page: found.next_page, ..request });
        found.receipts.retain(|receipt| self.takes_duplicates || receipt.state != "duplicate");
        Ok(Some(found.receipts))
    }
}

/// Gives `visit` the receipt's message, or why it is none. What was rejected may yet be one, which a rule refused.
pub fn with_body<T>(
    config: &Config,
    receipt: &ReceiptSummary,
    visit: impl FnOnce(Result<Body, String>) -> T,
) -> T {
    let stored = Body::stored(&receipt.format, &receipt.body, &receipt.charset);
    if receipt.state != "rejected" {
        return visit(Ok(stored));
    }
    let read = config.sources.get(&receipt.source).map(|source| source.read_options()).unwrap_or_default();
    let pieces = heptad_formats::split(&receipt.body, Options::of_one(stored.format, read));
    let body = pieces.iter().find_map(|piece| body_of(piece, stored.format)).and_then(Result::ok);
    visit(body.ok_or_else(|| receipt.reason.clone()))
}

/// `None` for a warning.
pub fn body_of(piece: &Piece, format: Format) -> Option<Result<Body<'_>, String>> {
    match piece {
        Piece::Message(raw) => Some(Ok(Body { format, bytes: &raw.bytes, charset: raw.charset })),
        Piece::Unreadable(unreadable) => Some(Err(match &unreadable.error {
            ReadError::Bytes(misfit) => format!("{misfit}; name the file's character set with --charset"),
            other => other.to_string(),
        })),
        Piece::Warning(_) => None,
    }
}

/// As the router saw it.
pub fn arrival(receipt: &ReceiptSummary) -> Arrival {
    Arrival {
        source: receipt.source.clone(),
        origin: receipt.origin.clone(),
        accepted_at: time::timestamp(receipt.accepted_at).unwrap_or_default(),
        receipt: receipt.receipt_id.parse().unwrap_or_default(),
    }
}
