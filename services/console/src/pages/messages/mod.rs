//! Finding messages, and exporting the list.

mod search;
pub mod together;

use axum::extract::RawQuery;
use heptad_client::export::csv_of;
use heptad_proto::v1::{Role, SearchResponse};
use heptad_proto::{MessageId, time};
use maud::{Markup, html};

use self::search::FURTHER;
pub use self::search::{Search, moment};
use crate::web::widgets::{self, empty, input, missing, pill, select, table, value};
use crate::web::{Context, Failure, Reply, Section};

const STATES: [&str; 10] = [
    "stored",
    "queued",
    "delivered",
    "parked",
    "discarded",
    "resent",
    "binned",
    "unmatched",
    "duplicate",
    "rejected",
];

const PAGE: u32 = 50;
const EXPORTED: u32 = 10_000;

/// Where no whole name fits, it looks for those that start so.
async fn find(context: &Context, search: &mut Search) -> Result<SearchResponse, Failure> {
    let found = search.run(context, PAGE).await?;
    if let Some(wider) =
        search.as_prefix().filter(|_| found.receipts.is_empty() && found.next_page.is_empty())
        && let Ok(found) = wider.run(context, PAGE).await
        && !found.receipts.is_empty()
    {
        *search = wider;
        return Ok(found);
    }
    Ok(found)
}

pub async fn page(context: Context, mut search: Search) -> Reply {
    let results = match find(&context, &mut search).await {
        Ok(found) => results(&context, &search, &found),
        Err(failure) if failure.status.is_server_error() => missing(&failure.reason),
        Err(failure) => html! { p.banner.bad role="alert" { (failure.reason) } },
    };
    Ok(context.page(Section::Messages, "Messages", html! { (form(&context, &search)) (results) }))
}

fn form(context: &Context, search: &Search) -> Markup {
    let destinations = context.destinations().map(|destination| &*destination.name);
    html! {
        form.card.search action="/messages" role="search" {
            .row {
                input type="search" name="q" value=(search.get("q")) autofocus[search.get("q").is_empty()] autocomplete="off"
                    placeholder="A name, a birth date, or any id or number" aria-label="A name, a birth date, or any id or number";
                button.primary { "Search" }
            }
            .filters {
                (select("state", "State", "Any", STATES, search.get("state")))
                (select("source", "Source", "Any", context.sources(), search.get("source")))
                (select("destination", "Destination", "Any", destinations, search.get("destination")))
                (input("text", "type", "Type", "ADT^A01", search.get("type")))
                (input("text", "field", "Field", "PV1-2=I", search.get("field")))
                (input("datetime-local", "from", "From", "", search.get("from")))
                (input("datetime-local", "until", "Until", "", search.get("until")))
            }
            details open[FURTHER.iter().any(|(name, ..)| !search.get(name).is_empty())] {
                summary { "More ways to search" }
                .filters { @for (name, label, hint) in FURTHER { (input("text", name, label, hint, search.get(name))) } }
            }
            @if !search.get("reused").is_empty() {
                label.check { input type="checkbox" name="reused" checked; "Only reused control ids" }
            }
        }
    }
}

fn results(context: &Context, search: &Search, found: &SearchResponse) -> Markup {
    let of_site = context.config.search.fields.names();
    let headings =
        [&["Received", "Patient", "Patient id", "Type", "Control id", "Source"][..], &of_site, &["State"]]
            .concat();
    let rows = html! { @for receipt in &found.receipts {
        tr.openable {
            td.nowrap { a href={ "/messages/" (receipt.receipt_id) } { (widgets::time(receipt.accepted_at)) } }
            td { (value(&receipt.patient_name)) }
            td { code { (value(&receipt.patient_id)) } }
            td { (value(&receipt.r#type)) }
            td { code { (value(&receipt.control_id)) } }
            td { (receipt.source) }
            @for heading in &of_site { td { (value(receipt.columns.get(*heading).map_or("", String::as_str))) } }
            td.nowrap { (pill(&receipt.state)) @if !receipt.follows.is_empty() { span.muted { " sent again" } } }
        }
    } };
    html! {
        @if !found.receipts.is_empty() {
            .row.lead {
                @for (path, label) in [("/profile", "Profile"), ("/validate", "Validate"), ("/deidentify", "De-identify"), (".hl7", "Export as HL7"), (".csv", "Export as CSV")] {
                    a.button.small href=(search.link(&format!("/messages{path}"))) { (label) }
                }
                @if context.is_at_least(Role::Analyst) { a.button.small href=(search.link("/messages/resend")) { "Resend all…" } }
            }
            (table(&headings, rows))
        } @else if let Ok(id) = search.get("q").parse::<MessageId>() {
            (empty("That is an id", html! { a href={ "/messages/" (id) } { "Open the message with this id" } }))
        } @else if !found.next_page.is_empty() {
            (empty("None so far", "No message in this stretch of time fits. Go on to older ones."))
        } @else if search.is_empty() {
            (empty("No messages yet", html! { "Drop a file into a source's folder, or try " code { "heptad send FILE" } "." }))
        } @else {
            (empty("Nothing found", "An id or a number must be typed whole. If it should be here, see on the overview whether its source is silent or has messages waiting."))
        }
        @if !found.next_page.is_empty() { a.button rel="next" href=(search.link_to_page("/messages", &found.next_page)) { "Older →" } }
    }
}

pub async fn export(context: Context, search: Search, RawQuery(query): RawQuery) -> Reply {
    context.audit("exported", "/messages.csv", query.unwrap_or_default()).await?;
    let found = search.run(&context, EXPORTED).await?;
    if !found.next_page.is_empty() {
        return Err(Failure::invalid(format!(
            "An export holds {EXPORTED} messages at most. Narrow it by time."
        )));
    }
    let name = format!("messages-{}.csv", heptad_client::words::local(time::now(), "%Y%m%d-%H%M%S"));
    Ok(widgets::download(&name, "text/csv; charset=utf-8", csv_of(&found.receipts)))
}
