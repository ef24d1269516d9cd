use anyhow::Result;
use heptad_proto::v1::{ReceiptSummary, SearchRequest, SearchResponse};

use super::filter::FilterArguments;
use super::{Store, answered, as_text, local_time};
use crate::invocation::Invocation;
use crate::output::Table;

#[derive(clap::Args)]
#[group(id = "search")]
pub struct Arguments {
    /// How many to list
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Go on from where an earlier list ended
    #[arg(long, value_name = "TOKEN")]
    page: Option<String>,
    /// List the oldest first
    #[arg(long)]
    oldest_first: bool,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Print the messages themselves, as they were received
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    raw: bool,
    #[command(flatten)]
    filter: FilterArguments,
}

pub async fn run(arguments: Arguments, store: &mut Store, invocation: &Invocation) -> Result<()> {
    let request = SearchRequest {
        filter: Some(arguments.filter.into_filter()),
        limit: arguments.limit,
        page: arguments.page.unwrap_or_default(),
        oldest_first: arguments.oldest_first,
        // The audit trail takes a search with bodies for an export.
        with_bodies: invocation.json || arguments.csv || arguments.raw,
    };
    let mut found = collect(store, request).await?;
    if arguments.raw {
        return found.receipts.iter().try_for_each(|receipt| crate::output::write(&receipt.body));
    }
    if arguments.csv {
        return crate::output::write(&heptad_client::export::csv_of(&found.receipts));
    }
    for receipt in &mut found.receipts {
        receipt.body = as_text(&receipt.body, &receipt.charset).into();
    }
    invocation.answer(&found, describe)
}

/// Follows pages until it has `request.limit` receipts, or there are no more.
pub async fn collect(store: &mut Store, mut request: SearchRequest) -> Result<SearchResponse> {
    let mut found = SearchResponse::default();
    loop {
        let page = answered(store.search(request.clone()).await)?;
        request.limit -= page.receipts.len() as u32;
        request.page.clone_from(&page.next_page);
        found.receipts.extend(page.receipts);
        found.next_page = page.next_page;
        if request.limit == 0 || found.next_page.is_empty() {
            return Ok(found);
        }
    }
}

fn describe(found: &SearchResponse) -> String {
    if found.receipts.is_empty() {
        return "No messages.".to_owned();
    }
    let own = ["STORED", "RECEIPT", "SOURCE", "TYPE", "CONTROL ID", "PATIENT"].map(str::to_owned);
    let of_site = found.receipts[0].columns.keys().map(|heading| heading.to_uppercase());
    let mut table = Table::new(own.into_iter().chain(of_site).chain(["STATE".to_owned()]));
    for receipt in &found.receipts {
        let patient = format!("{} {}", receipt.patient_id, receipt.patient_name);
        let (time, state) = (local_time(receipt.stored_at), state(receipt));
        let own =
            [&time, &receipt.receipt_id, &receipt.source, &receipt.r#type, &receipt.control_id, &patient];
        table.row(own.into_iter().chain(receipt.columns.values()).chain([&state]));
    }
    match &*found.next_page {
        "" => table.to_string(),
        page => format!("{table}\nThere may be more: --page '{page}'"),
    }
}

pub fn state(receipt: &ReceiptSummary) -> String {
    match &*receipt.reason {
        "" => receipt.state.clone(),
        reason => format!("{}: {reason}", receipt.state),
    }
}
