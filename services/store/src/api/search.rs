use heptad_formats::{Document, Format, ValuePath};
use heptad_hl7::identity::Identifier;
use heptad_hl7::{Message, Path};
use heptad_proto::v1::{Filter, ReceiptSummary, SearchRequest, SearchResponse};
use sqlx::{Postgres, QueryBuilder};
use uuid::Uuid;

use super::summary::{COLUMNS, Found, add_bodies};
use super::{MAX_ITEMS, Refusal, page};
use crate::copy::without_nul;
use crate::{Store, bodies, terms};

const COPY_STATES: [&str; 5] = ["queued", "parked", "discarded", "resent", "delivered"];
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

type Query = QueryBuilder<Postgres>;

pub(super) async fn search(store: &Store, request: SearchRequest) -> Result<SearchResponse, Refusal> {
    let mut filter = request.filter.unwrap_or_default();
    filter.state = filter.state.trim().to_ascii_lowercase();
    if !filter.state.is_empty() && !STATES.contains(&&*filter.state) {
        return Err(Refusal::Invalid(format!("a state is one of {}", STATES.join(", "))));
    }
    let paths = BodyTests::new(&mut filter)?;
    let limit = page::limit(request.limit);
    // No index knows paths or authorities, so a page of those is what one slice of the messages yields.
    let examined = if paths.is_empty() { limit } else { MAX_ITEMS };

    let mut connection = store.database.readers().acquire().await?;
    let mut query = build(&filter, page::key(&request.page)?, request.oldest_first, examined + 1);
    let mut found: Vec<Found> = query.build_query_as().persistent(false).fetch_all(&mut *connection).await?;
    let fetched = found.len();
    found.truncate(examined);
    if request.with_bodies || !paths.is_empty() {
        let count = add_bodies(store, &mut connection, &mut found).await?;
        found.truncate(count);
    }

    let mut response = SearchResponse::default();
    for (seen, Found { id, mut summary, .. }) in (1..).zip(found) {
        response.next_page =
            if seen < fetched { page::token(&(summary.stored_at, id)) } else { String::new() };
        if paths.hold_for(&summary) {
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

fn build(filter: &Filter, after: Option<(i64, Uuid)>, oldest_first: bool, limit: usize) -> Query {
    let mut query = Query::new(format!(
        "SELECT {COLUMNS} FROM (SELECT id AS found_id, stored_at AS found_at FROM heptad_receipts WHERE true"
    ));
    let is_narrow = add_indexed_tests(&mut query, filter);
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
fn add_indexed_tests(query: &mut Query, filter: &Filter) -> bool {
    let before = query.sql().as_str().len();
    let has_terms = |query: &mut Query, terms: Vec<i64>| {
        // No words would match everything.
        if terms.is_empty() {
            query.push("false")
        } else {
            query.push("terms @> ").push_bind(terms)
        };
    };
    let has_control_id = |query: &mut Query, id: String| {
        query.push("lower(control_id) = ").push_bind(id.to_ascii_lowercase());
    };
    if let Some(text) = given(&filter.text) {
        has_terms(query.push(" AND ("), vec![terms::of_patient_id(&text)]);
        has_terms(query.push(" OR "), terms::of_name(&text).collect());
        has_control_id(query.push(" OR "), text);
        query.push(")");
    }
    if let Some(id) = given(&filter.patient) {
        has_terms(query.push(" AND "), vec![terms::of_patient_id(&id)]);
    }
    if let Some(name) = given(&filter.name) {
        has_terms(query.push(" AND "), terms::of_name(&name).collect());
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

/// What only a message's text can answer.
struct BodyTests {
    /// Each with the value in lower case that some occurrence must have.
    paths: Vec<(Path, String)>,
    /// The same for the other formats.
    values: Vec<(ValuePath, String)>,
    /// Numbers that were given with their authority or type.
    numbers: Vec<Identifier>,
}

impl BodyTests {
    /// Leaves the bare number in the filter, for the index.
    fn new(filter: &mut Filter) -> Result<Self, Refusal> {
        let test = |(path, value): (&String, &String)| match path.parse::<Path>() {
            Ok(path) => Ok((path, value.to_lowercase())),
            Err(error) => Err(Refusal::Invalid(format!("{path}: {error}"))),
        };
        let (values, paths): (Vec<_>, Vec<_>) =
            filter.paths.iter().partition(|(path, _)| path.starts_with('$'));
        let paths = paths.into_iter().map(test).collect::<Result<_, _>>()?;
        let values = values.into_iter().map(|(path, value)| Ok((path.parse()?, value.to_lowercase())));
        let values =
            values.collect::<Result<_, &str>>().map_err(|error| Refusal::Invalid(error.to_owned()))?;
        let mut numbers = Vec::new();
        for typed in [&mut filter.patient, &mut filter.text].into_iter().filter(|typed| typed.contains("^^^"))
        {
            let number = Identifier::typed(typed);
            typed.clone_from(&number.value);
            numbers.push(Identifier { value: number.value.to_lowercase(), ..number });
        }
        Ok(Self { paths, values, numbers })
    }

    fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.numbers.is_empty() && self.values.is_empty()
    }

    fn hold_for(&self, receipt: &ReceiptSummary) -> bool {
        if !self.values.is_empty() {
            let document = Document::decode(
                Format::of_tag(&receipt.format),
                &receipt.body,
                receipt.charset.parse().unwrap_or_default(),
            );
            let has = |document: &Document, (path, wanted): &(ValuePath, String)| {
                document.values(path).iter().any(|value| value.to_lowercase() == *wanted)
            };
            return self.paths.is_empty()
                && self.numbers.is_empty()
                && document.is_ok_and(|document| self.values.iter().all(|test| has(&document, test)));
        }
        self.is_empty()
            || Message::parse(&bodies::joined(&receipt.body, &receipt.charset)).is_ok_and(|message| {
                let mut held = message.patient_numbers();
                held.iter_mut().for_each(|number| number.value = number.value.to_lowercase());
                self.numbers.iter().all(|wanted| held.iter().any(|number| number.is_meant_by(wanted)))
                    && self.paths.iter().all(|(path, wanted)| {
                        message.get_all(path).any(|value| value.to_lowercase() == *wanted)
                    })
            })
    }
}
