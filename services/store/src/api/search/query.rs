//! The part of a search that SQL can answer.

use heptad_config::Feeds;
use heptad_proto::v1::Filter;
use sqlx::{Postgres, QueryBuilder};
use uuid::Uuid;

use super::super::summary::COLUMNS;
use crate::copy::without_nul;
use crate::terms::{self, Kind};

const COPY_STATES: [&str; 5] = ["queued", "parked", "discarded", "resent", "delivered"];

type Query = QueryBuilder<Postgres>;

pub(super) struct Wanted<'a> {
    pub filter: &'a Filter,
    pub feeds: &'a Feeds,
    /// More that a receipt must have.
    pub terms: Vec<i64>,
}

pub(super) fn build(
    Wanted { filter, feeds, terms }: Wanted,
    after: Option<(i64, Uuid)>,
    oldest_first: bool,
    limit: usize,
) -> Query {
    let mut query = Query::new(format!(
        "SELECT {COLUMNS} FROM (SELECT id AS found_id, stored_at AS found_at FROM heptad_receipts WHERE true"
    ));
    let is_narrow = add_indexed_tests(&mut query, filter, terms);
    if let Some(sources) = feeds.sources() {
        query.push(" AND source = ANY (").push_bind(sources).push(")");
    }
    let (order, beyond) = if oldest_first { ("ASC", ">") } else { ("DESC", "<") };
    if let Some((stored_at, id)) = after {
        query.push(format!(" AND stored_at {beyond}= heptad_time(")).push_bind(stored_at);
        query.push(format!(") AND (stored_at, id) {beyond} (heptad_time(")).push_bind(stored_at);
        query.push("), ").push_bind(id).push(")");
    }
    add_plain_tests(&mut query, filter);
    // Without the fence, the planner may walk a million rows by time in the hope of an early match.
    query.push(if is_narrow { " OFFSET 0" } else { "" }).push(") found JOIN heptad_journal ON id = found_id");
    if let Some(destination) = given(&filter.destination).filter(|_| COPY_STATES.contains(&&*filter.state)) {
        // The state is then that of this destination's copy, whatever became of the others.
        query.push(
            " WHERE EXISTS (SELECT FROM heptad_deliveries copy WHERE receipt_id = id AND copy.state::text = ",
        );
        query.push_bind(&filter.state).push(" AND lower(destination COLLATE \"default\") = lower(");
        query.push_bind(destination).push("))");
    } else if !filter.state.is_empty() {
        query.push(" WHERE state = ").push_bind(&filter.state);
    }
    query.push(format!(" ORDER BY found_at {order}, found_id {order} LIMIT {limit}"));
    query
}

/// Says whether there was one.
fn add_indexed_tests(query: &mut Query, filter: &Filter, mut required: Vec<i64>) -> bool {
    let before = query.sql().as_str().len();
    let or_has_name = |query: &mut Query, name: &str| {
        for terms in terms::spellings_of(name) {
            query.push(" OR terms @> ").push_bind(terms);
        }
    };
    let has_control_id = |query: &mut Query, id: String| {
        query.push("lower(control_id) = ").push_bind(id.to_ascii_lowercase());
    };
    if let Some(text) = given(&filter.text) {
        query.push(" AND (terms && ").push_bind(any_number(&text));
        or_has_name(query, &text);
        has_control_id(query.push(" OR "), text);
        query.push(")");
    }
    if let Some(name) = given(&filter.name) {
        or_has_name(query.push(" AND (false"), &name);
        query.push(")");
    }
    let numbers = [
        (Kind::Accession, &filter.accession),
        (Kind::Order, &filter.order),
        (Kind::Account, &filter.account),
        (Kind::Visit, &filter.visit),
    ];
    required.extend(numbers.into_iter().filter_map(|(kind, number)| Some(kind.term(&given(number)?))));
    required.extend(given(&filter.patient).map(|id| terms::of_patient_id(&id)));
    required.extend(birth_date(&filter.birth_date));
    if !required.is_empty() {
        query.push(" AND terms @> ").push_bind(required);
    }
    if let Some(id) = given(&filter.control_id) {
        has_control_id(query.push(" AND "), id);
    }
    query.push(if filter.other_patient { " AND verdict = 'other_patient'" } else { "" });
    query.push(match &*filter.state {
        "rejected" => " AND verdict = 'rejected'",
        "parked" => {
            " AND id IN (SELECT receipt_id FROM heptad_deliveries WHERE state = 'parked'
                 UNION SELECT id FROM heptad_receipts WHERE verdict = 'parked')"
        }
        "queued" => " AND id IN (SELECT receipt_id FROM heptad_deliveries WHERE state = 'queued')",
        _ => "",
    });
    query.sql().as_str().len() > before
}

/// The terms of whatever number or date `text` may be.
fn any_number(text: &str) -> Vec<i64> {
    use Kind::{Accession, Account, LoosePatientId, Order, PatientId, SiteField, Visit};
    let loose =
        [PatientId, LoosePatientId, Accession, Order, Account, Visit, SiteField].map(|kind| kind.term(text));
    loose.into_iter().chain([terms::of_patient_id(text)]).chain(birth_date(text)).collect()
}

/// `None` unless it is a date in a spelling that can mean only one.
pub(super) fn birth_date(text: &str) -> Option<i64> {
    let formats = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y"].into_iter();
    let date = formats
        .filter_map(|format| jiff::civil::Date::strptime(format, text.trim()).ok())
        .find(|date| date.year() > 1800)?;
    Some(Kind::BirthDate.term(&date.strftime("%Y%m%d").to_string()))
}

fn add_plain_tests(query: &mut Query, filter: &Filter) {
    let tests = [
        (
            &filter.r#type,
            " AND starts_with(lower(message_type) || '^', translate(lower(",
            "), '_', '^') || '^')",
        ),
        (&filter.source, " AND lower(source) = lower(", ")"),
        (&filter.origin, " AND strpos(lower(origin), lower(", ")) > 0"),
        (&filter.schema, " AND schema = upper(", ")"),
        (
            &filter.destination,
            " AND EXISTS (SELECT FROM heptad_deliveries WHERE receipt_id = id
                 AND lower(destination COLLATE \"default\") = lower(",
            "))",
        ),
    ];
    for (value, before, after) in tests {
        if let Some(value) = given(value) {
            query.push(before).push_bind(value).push(after);
        }
    }
    for (time, test) in [(filter.since_at, ">="), (filter.until_at, "<")] {
        if time != 0 {
            query.push(format!(" AND stored_at {test} heptad_time(")).push_bind(time).push(")");
        }
    }
    query.push(if filter.originals_only { " AND verdict <> 'resend'" } else { "" });
}

fn given(text: &str) -> Option<String> {
    Some(without_nul(text.trim()).into_owned()).filter(|text| !text.is_empty())
}
