//! A search, as its address has it.

use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use heptad_client::services;
use heptad_proto::v1::{Filter, SearchRequest, SearchResponse};
use jiff::tz::TimeZone;
use maud::{Markup, html};

use crate::web::{Context, Failure, link};

/// Those that the form keeps folded, each with its label and a hint.
pub(super) const FURTHER: [(&str, &str, &str); 6] = [
    ("accession", "Accession", ""),
    ("order", "Order", ""),
    ("account", "Account", ""),
    ("visit", "Visit", ""),
    ("born", "Birth date", "1980-01-31"),
    ("contains", "Any text", ""),
];
const USUAL: [&str; 9] = ["q", "state", "source", "destination", "type", "from", "until", "field", "reused"];

/// A test of a message's text looks at a slice of the messages for each call. A page makes this many calls at most.
const SLICES: usize = 20;

#[derive(Clone, Default)]
pub struct Search {
    /// Without those that are empty.
    values: BTreeMap<String, String>,
    page: String,
}

impl<S: Sync> FromRequestParts<S> for Search {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let query = parts.uri.query().unwrap_or_default();
        let mut values = BTreeMap::from_iter(url::form_urlencoded::parse(query.as_bytes()).into_owned());
        let page = values.remove("page").unwrap_or_default();
        values.retain(|name, value| {
            !value.is_empty() && (USUAL.contains(&&**name) || FURTHER.iter().any(|it| it.0 == name))
        });
        Ok(Self { values, page })
    }
}

/// A form's local time, or 0 for none.
pub fn moment(text: &str) -> Result<i64, Failure> {
    let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(TimeZone::system());
    let micros = if text.is_empty() { Ok(0) } else { local().map(|time| time.timestamp().as_microsecond()) };
    micros.map_err(|_| Failure::invalid(format!("`{text}` is not a time such as 2026-01-31T08:00")))
}

impl Search {
    pub fn get(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The search for names that start so, where this one may be meant as that.
    pub(super) fn as_prefix(&self) -> Option<Self> {
        let typed = self.get("q").trim();
        let is_name = !typed.contains(|c: char| c.is_numeric() || c == '*') && typed.chars().count() >= 3;
        let mut search = (is_name && self.page.is_empty()).then(|| self.clone())?;
        search.values.insert("q".to_owned(), format!("{typed}*"));
        Some(search)
    }

    pub fn filter(&self) -> Result<Filter, Failure> {
        let field = Some(self.get("field").trim()).filter(|field| !field.is_empty()).map(|field| {
            let (path, value) = field
                .split_once('=')
                .ok_or_else(|| Failure::invalid("a field is tested as in PV1-3.1=WARD4"))?;
            Ok::<_, Failure>((path.trim().to_owned(), value.trim().to_owned()))
        });
        let text = |name| self.get(name).to_owned();
        Ok(Filter {
            text: text("q"),
            state: text("state"),
            source: text("source"),
            destination: text("destination"),
            r#type: text("type"),
            since_at: moment(self.get("from"))?,
            until_at: moment(self.get("until"))?,
            paths: field.transpose()?.into_iter().collect(),
            other_patient: self.values.contains_key("reused"),
            accession: text("accession"),
            order: text("order"),
            account: text("account"),
            visit: text("visit"),
            birth_date: text("born"),
            contains: text("contains"),
            ..Filter::default()
        })
    }

    pub fn link(&self, path: &str) -> String {
        self.link_to_page(path, "")
    }

    pub(super) fn link_to_page(&self, path: &str, page: &str) -> String {
        let pairs = self.values.iter().map(|(name, value)| (&**name, &**value));
        link(path, &Vec::from_iter(pairs.chain([("page", page)])))
    }

    /// For a form that adds to it.
    pub fn hidden(&self) -> Markup {
        html! { @for (name, value) in &self.values { input type="hidden" name=(name) value=(value); } }
    }

    /// Newest first.
    pub(super) async fn run(&self, context: &Context, wanted: u32) -> Result<SearchResponse, Failure> {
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
