//! A web service with JSON of its own, mapped to fields.

use std::collections::BTreeMap;

use heptad_config::agents::Web;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::RawValue;

use super::row::{Reader, Row, field_named};
use super::web::{Paging, Service, parse_url};
use super::{Lookup, check_count};
use crate::Answer;
use crate::SourceError::{self, Unusable};

pub(super) struct JsonService {
    service: Service,
    settings: Web,
    reader: Reader,
}

impl JsonService {
    pub fn new(settings: &Web, reader: Reader) -> Result<Self, SourceError> {
        Ok(Self { service: Service::new(settings, "application/json")?, settings: settings.clone(), reader })
    }

    fn row(&self, item: &RawValue) -> Row {
        let mut row = Row::default();
        for (name, value) in members(item) {
            field_named(&name).into_iter().for_each(|field| row.set(field, &text(value)));
        }
        for (field, path) in &self.settings.fields {
            row.set(*field, &at(item, path).map(text).unwrap_or_default());
        }
        row
    }
}

#[tonic::async_trait]
impl Lookup for JsonService {
    async fn find(&self, number: &str, answer: &mut Answer) -> Result<(), SourceError> {
        // However they are encoded, these would change the URL's path.
        if matches!(number, "." | "..") {
            return Ok(());
        }
        let encoded = utf8_percent_encode(number, NON_ALPHANUMERIC).to_string();
        let mut paging = Paging::from(parse_url(&self.settings.url.expose().replace("{patient}", &encoded))?);
        let (origin, mut is_first) = (self.service.origin(), true);
        let (mut count, mut total) = (0, 0);
        while let Some(url) = &paging.url {
            let page = match self.service.get::<Box<RawValue>>(url).await? {
                Some(page) => page,
                // The service does not know this patient.
                None if is_first => return Ok(()),
                None => return Err(Unusable(format!("{origin} answered 404 for a further page"))),
            };
            let list = at(&page.content, self.settings.items.as_deref().unwrap_or_default());
            let items: Option<Vec<&RawValue>> = list.and_then(|list| serde_json::from_str(list.get()).ok());
            for item in
                items.ok_or_else(|| Unusable("the answer has no list where `items` says".to_owned()))?
            {
                answer.add(self.reader.read(&self.row(item), number, &origin));
                count += 1;
            }
            check_count(answer.found.len() + answer.refused.len())?;
            let envelope =
                Envelope::around(&page.content, self.settings.items.as_deref().unwrap_or_default());
            total = total.max(envelope.total).max(page.total.unwrap_or(0));
            let has_more = envelope.has_more || page.next.is_some();
            paging.turn(
                self.settings.next.as_ref().map_or(page.next, |path| at(&page.content, path).map(text)),
            )?;
            answer.archive_missing &=
                !(page.is_partial || envelope.is_partial || has_more && paging.url.is_none());
            is_first = false;
        }
        answer.archive_missing &= count >= total;
        Ok(())
    }
}

/// What the members around a list say of it, under the names that services commonly use.
#[derive(Default)]
struct Envelope {
    total: u64,
    has_more: bool,
    is_partial: bool,
}

impl Envelope {
    fn around(answer: &RawValue, items: &str) -> Self {
        let mut envelope = Self::default();
        envelope.read(answer, &Vec::from_iter(items.split('.')), 3);
        envelope
    }

    fn read(&mut self, object: &RawValue, items: &[&str], depth: usize) {
        for (name, value) in members(object).into_iter().filter(|(name, _)| items != [name.as_str()]) {
            let is_set = !matches!(value.get(), "null" | "false" | "0" | "\"\"" | "[]" | "{}");
            match &*name.to_lowercase().replace(['_', '-', '@', '.'], "") {
                "total" | "totalcount" | "totalitems" | "totalresults" | "totalelements" | "count"
                | "odatacount" => {
                    self.total = self.total.max(text(value).parse().unwrap_or(0));
                }
                "next" | "nextpage" | "nextlink" | "nexturl" | "nextcursor" | "nextpagetoken"
                | "odatanextlink" | "hasmore" | "hasnext" | "hasnextpage" | "more" => self.has_more |= is_set,
                "partial" | "ispartial" | "truncated" | "istruncated" | "incomplete"
                | "incompleteresults" | "timedout" | "error" | "errors" | "warnings" => {
                    self.is_partial |= is_set
                }
                "complete" | "iscomplete" => self.is_partial |= value.get() == "false",
                _ if depth > 1 => {
                    self.read(value, items.strip_prefix(&[name.as_str()]).unwrap_or_default(), depth - 1)
                }
                _ => {}
            }
        }
    }
}

/// Follows a path such as `codes.0.value`. Values stay as they were written, so `4.50` keeps its last digit.
fn at<'a>(value: &'a RawValue, path: &str) -> Option<&'a RawValue> {
    path.split('.').filter(|step| !step.is_empty()).try_fold(
        value,
        |value, step| match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
            Ok(items) => items.get(step.parse::<usize>().ok()?).copied(),
            Err(_) => members(value).remove(step),
        },
    )
}

fn members(value: &RawValue) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

/// A list has a line for each item. An object has no text.
fn text(value: &RawValue) -> String {
    let scalar = |value: &RawValue| match value.get() {
        raw if raw == "null" || raw.starts_with(['{', '[']) => String::new(),
        raw => serde_json::from_str(raw).unwrap_or_else(|_| raw.to_owned()),
    };
    match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
        Ok(items) => Vec::from_iter(items.into_iter().map(scalar)).join("\n"),
        Err(_) => scalar(value),
    }
}
