//! Finds receipts: `query` narrows them by the indexes, and `in_body` reads those that are left.

mod in_body;
mod query;

use heptad_config::Feeds;
use heptad_config::search::Search;
use heptad_hl7::Message;
use heptad_proto::v1::{ReceiptSummary, SearchRequest, SearchResponse};

use self::in_body::BodyTests;
use self::query::{Wanted, build};
use super::summary::{Found, add_bodies};
use super::{MAX_ITEMS, Refusal, page};
use crate::{Store, bodies, upkeep};

const COLUMN_BYTES: usize = 200;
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

pub(super) async fn search(
    store: &Store,
    feeds: &Feeds,
    request: SearchRequest,
) -> Result<SearchResponse, Refusal> {
    let mut filter = request.filter.unwrap_or_default();
    filter.state = filter.state.trim().to_ascii_lowercase();
    if !filter.state.is_empty() && !STATES.contains(&&*filter.state) {
        return Err(Refusal::Invalid(format!("a state is one of {}", STATES.join(", "))));
    }
    if !filter.birth_date.trim().is_empty() && query::birth_date(&filter.birth_date).is_none() {
        return Err(Refusal::Invalid("write a birth date as 1980-01-31".to_owned()));
    }
    let paths = BodyTests::new(&mut filter)?;
    let limit = page::limit(request.limit);
    // A page of what no index can answer is what one slice of the messages yields.
    let examined = if paths.is_empty() { limit } else { MAX_ITEMS };

    let mut connection = store.database.readers().acquire().await?;
    let config = store.process.config();
    let has_columns = !config.search.paths().is_empty();
    let indexed = if has_columns { upkeep::indexed_fields(&mut connection).await? } else { Vec::new() };
    let wanted = Wanted { filter: &filter, feeds, terms: paths.terms(&indexed) };
    let mut query = build(wanted, page::key(&request.page)?, request.oldest_first, examined + 1);
    let mut found: Vec<Found> = query.build_query_as().persistent(false).fetch_all(&mut *connection).await?;
    let fetched = found.len();
    found.truncate(examined);
    if request.with_bodies || has_columns || !paths.is_empty() {
        let count = add_bodies(store, &mut connection, &mut found).await?;
        found.truncate(count);
    }

    let mut response = SearchResponse::default();
    for (seen, Found { id, mut summary, .. }) in (1..).zip(found) {
        response.next_page =
            if seen < fetched { page::token(&(summary.stored_at, id)) } else { String::new() };
        if paths.hold_for(&summary) {
            if has_columns {
                add_columns(&mut summary, &config.search);
            }
            if !request.with_bodies {
                summary.body.clear();
            }
            response.receipts.push(summary);
        }
        if response.receipts.len() == limit {
            break;
        }
    }
    Ok(response)
}

fn add_columns(receipt: &mut ReceiptSummary, search: &Search) {
    let text = bodies::joined(&receipt.body, &receipt.charset);
    let message = Message::parse(&text).ok().filter(|_| receipt.format.is_empty());
    let columns = search.fields.iter().map(|(heading, path)| {
        let value = message.as_ref().map(|message| message.get(path)).unwrap_or_default();
        (heading.to_owned(), value[..value.floor_char_boundary(COLUMN_BYTES)].to_owned())
    });
    receipt.columns = columns.collect();
}
