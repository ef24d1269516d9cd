//! Finding messages, and exporting the list.

use axum::extract::{Query, RawQuery};
use heptad_client::export::csv_of;
use heptad_client::services;
use heptad_proto::v1::{Filter, SearchRequest, SearchResponse};
use heptad_proto::{MessageId, time};
use jiff::tz::TimeZone;
use maud::{Markup, html};
use serde::Deserialize;

use crate::web::widgets::{self, empty, input, missing, pill, select, table, value};
use crate::web::{Context, Failure, Reply, Section, link};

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

/// A test of a field looks at a slice of the messages for each call. A page makes this many calls at most.
const SLICES: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    q: String,
    state: String,
    source: String,
    destination: String,
    r#type: String,
    from: String,
    until: String,
    /// `PATH=VALUE`.
    field: String,
    reused: String,
    page: String,
}

impl Search {
    fn filter(&self) -> Result<Filter, Failure> {
        let moment = |text: &str| {
            let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
            let micros =
                if text.is_empty() { Ok(0) } else { local().map(|time| time.timestamp().as_microsecond()) };
            micros.map_err(|_| Failure::invalid(format!("`{text}` is not a time such as 2026-01-31T08:00")))
        };
        let field = Some(self.field.trim()).filter(|field| !field.is_empty()).map(|field| {
            let (path, value) = field
                .split_once('=')
                .ok_or_else(|| Failure::invalid("a field is tested as in PV1-3.1=WARD4"))?;
            Ok::<_, Failure>((path.trim().to_owned(), value.trim().to_owned()))
        });
        Ok(Filter {
            text: self.q.clone(),
            state: self.state.clone(),
            source: self.source.clone(),
            destination: self.destination.clone(),
            r#type: self.r#type.clone(),
            since_at: moment(&self.from)?,
            until_at: moment(&self.until)?,
            paths: field.transpose()?.into_iter().collect(),
            other_patient: !self.reused.is_empty(),
            ..Filter::default()
        })
    }

    fn link(&self, path: &str, page: &str) -> String {
        let Self { q, state, source, destination, r#type, from, until, field, reused, .. } = self;
        let names =
            ["q", "state", "source", "destination", "type", "from", "until", "field", "reused", "page"];
        let values: [&str; 10] = [q, state, source, destination, r#type, from, until, field, reused, page];
        link(path, &names.into_iter().zip(values).collect::<Vec<_>>())
    }

    async fn run(&self, context: &Context, wanted: u32) -> Result<SearchResponse, Failure> {
        let (filter, mut store) = (self.filter()?, services::store(&context.config).await?);
        let mut found = SearchResponse { receipts: Vec::new(), next_page: self.page.clone() };
        for _ in 0..SLICES {
            let limit = wanted - found.receipts.len() as u32;
            let request = SearchRequest {
                filter: Some(filter.clone()),
                limit,
                page: found.next_page,
                ..Default::default()
            };
            let slice = store.search(request).await?.into_inner();
            found.receipts.extend(slice.receipts);
            found.next_page = slice.next_page;
            if found.next_page.is_empty() || found.receipts.len() as u32 >= wanted {
                break;
            }
        }
        Ok(found)
    }
}

pub async fn page(context: Context, Query(search): Query<Search>) -> Reply {
    let results = match search.run(&context, PAGE).await {
        Ok(found) => results(&search, &found),
        Err(failure) if failure.status.is_server_error() => missing(&failure.reason),
        Err(failure) => html! { p.banner.bad role="alert" { (failure.reason) } },
    };
    Ok(context.page(Section::Messages, "Messages", html! { (form(&context, &search)) (results) }))
}

fn form(context: &Context, search: &Search) -> Markup {
    let destinations = context.config.rules.destinations().iter().map(|destination| &*destination.name);
    html! {
        form.card.search action="/messages" role="search" {
            .row {
                input type="search" name="q" value=(search.q) autofocus[search.q.is_empty()] autocomplete="off"
                    placeholder="Patient id, name or control id" aria-label="Patient id, name or control id";
                button.primary { "Search" }
            }
            .filters {
                (select("state", "State", "Any", STATES, &search.state))
                (select("source", "Source", "Any", context.config.sources.keys().map(String::as_str), &search.source))
                (select("destination", "Destination", "Any", destinations, &search.destination))
                (input("text", "type", "Type", "ADT^A01", &search.r#type))
                (input("text", "field", "Field", "PV1-2=I", &search.field))
                (input("datetime-local", "from", "From", "", &search.from))
                (input("datetime-local", "until", "Until", "", &search.until))
            }
            @if !search.reused.is_empty() {
                label.check { input type="checkbox" name="reused" checked; "Only reused control ids" }
            }
        }
    }
}

fn results(search: &Search, found: &SearchResponse) -> Markup {
    let rows = html! { @for receipt in &found.receipts {
        tr.openable {
            td.nowrap { a href={ "/messages/" (receipt.receipt_id) } { (widgets::time(receipt.accepted_at)) } }
            td { (value(&receipt.patient_name)) }
            td { code { (value(&receipt.patient_id)) } }
            td { (value(&receipt.r#type)) }
            td { code { (value(&receipt.control_id)) } }
            td { (receipt.source) }
            td.nowrap { (pill(&receipt.state)) @if !receipt.follows.is_empty() { span.muted { " sent again" } } }
        }
    } };
    html! {
        @if !found.receipts.is_empty() {
            (table(&["Received", "Patient", "Patient id", "Type", "Control id", "Source", "State"], rows))
        } @else if let Ok(id) = search.q.parse::<MessageId>() {
            (empty("That is an id", html! { a href={ "/messages/" (id) } { "Open the message with this id" } }))
        } @else if !found.next_page.is_empty() {
            (empty("None so far", "No message in this stretch of time has that field. Go on to older ones."))
        } @else if search.link("", "").is_empty() {
            (empty("No messages yet", html! { "Drop a file into a source's folder, or try " code { "heptad send FILE" } "." }))
        } @else {
            (empty("Nothing found", "Ids and the words of a name must be typed whole. If it should be here, see on the overview whether its source is silent or has messages waiting."))
        }
        .row.spread {
            span { @if !found.receipts.is_empty() { a.button href=(search.link("/messages.csv", "")) { "Export as CSV" } } }
            @if !found.next_page.is_empty() { a.button rel="next" href=(search.link("/messages", &found.next_page)) { "Older →" } }
        }
    }
}

pub async fn export(context: Context, Query(search): Query<Search>, RawQuery(query): RawQuery) -> Reply {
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
