//! The handlers that read the engine's own messages.
//!
//! Messages arrive in any order, so a document is never worked out from its last version. A handler keeps an
//! `excerpt` of each message. When one comes, it goes through all excerpts on the same topic again, in the order of
//! their senders' times, and `documents` says what that changes.

mod allergies;
mod documents;
mod excerpt;
mod fields;
mod immunizations;
mod labs;
mod legacy;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use heptad_config::agents::{self, Kind};
use heptad_config::schemas::Prefix;
use heptad_proto::v1::{
    Excerpt, ReadExcerptsRequest, ReadMessagesRequest, SaveExcerptsRequest, SubscribedRecord,
};
use jiff::tz::TimeZone;

use self::documents::{News, Reader};
use crate::{Answer, Handler, SourceError, StoreError, Visit};

const SAVE_BYTES: usize = 8 << 20;

pub(crate) struct Tables {
    name: String,
    schema: String,
    reader: Reader,
    dry_run: bool,
}

impl Tables {
    pub fn new(settings: &agents::Handler, schema: &Prefix, zone: TimeZone, dry_run: bool) -> Self {
        let reader =
            Reader { kind: settings.kind(), zone, lists_are_whole: settings.source().archive_missing };
        Self { name: settings.name(), schema: schema.to_string(), reader, dry_run }
    }

    /// A position in another schema, from before the handler was pointed at this one, counts as none.
    fn place(&self, position: &str) -> u64 {
        let own = position.split_once(' ').filter(|(schema, _)| *schema == self.schema);
        own.and_then(|(_, place)| place.parse().ok()).unwrap_or(0)
    }

    /// With the position that follows them.
    async fn news(&self, visit: &Visit<'_>) -> Result<(News, u64), StoreError> {
        let (record_id, after) = (visit.record.id.clone(), self.place(visit.position));
        let mut news = News { is_everything: after == 0, ..News::default() };
        let mut request = ReadMessagesRequest { record_id, schema: self.schema.clone(), after };
        loop {
            let page = visit.session.read_messages(request.clone()).await?;
            page.messages
                .into_iter()
                .for_each(|message| self.reader.take(message, &visit.record.id, &mut news));
            news.passed_over.extend(page.other_receipt_ids);
            if !page.more {
                return Ok((news, page.position));
            }
            request.after = page.position;
        }
    }

    async fn kept(&self, visit: &Visit<'_>, news: &News) -> Result<Vec<Excerpt>, StoreError> {
        let topics = Vec::from_iter(news.topics().into_iter().flatten().map(str::to_owned));
        let (record_id, handler) = (visit.record.id.clone(), self.name.clone());
        let mut request = ReadExcerptsRequest { record_id, handler, topics, page: String::new() };
        let mut excerpts = Vec::new();
        loop {
            let page = visit.session.read_excerpts(request.clone()).await?;
            excerpts.extend(page.excerpts);
            if page.next_page.is_empty() {
                return Ok(excerpts);
            }
            request.page = page.next_page;
        }
    }

    async fn save(&self, visit: &Visit<'_>, news: News, kept: &[Excerpt]) -> Result<(), StoreError> {
        let receipts = kept.iter().filter_map(|excerpt| Some(&excerpt.message.as_ref()?.receipt_id));
        let mut dropped = Vec::from_iter(
            receipts.filter(|id| news.passed_over.contains(*id)).cloned().collect::<BTreeSet<_>>(),
        );
        let mut excerpts = news.excerpts.into_iter().peekable();
        while excerpts.peek().is_some() || !dropped.is_empty() {
            let mut bytes = 0;
            let step = std::iter::from_fn(|| {
                let next = excerpts.next_if(|_| bytes < SAVE_BYTES)?;
                bytes += next.message.as_ref().map_or(0, |message| message.text.len());
                Some(next)
            });
            let request = SaveExcerptsRequest {
                record_id: visit.record.id.clone(),
                handler: self.name.clone(),
                excerpts: step.collect(),
                dropped_receipt_ids: std::mem::take(&mut dropped),
            };
            visit.session.save_excerpts(request).await?;
        }
        Ok(())
    }
}

#[tonic::async_trait]
impl Handler for Tables {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_idle(&self, record: &SubscribedRecord, position: &str) -> bool {
        // A record that was rewound may have lost all its messages, and must then lose its documents.
        let handlers = record.subscription.iter().flat_map(|subscription| subscription.handlers.keys());
        let is_rewound = position.is_empty() && handlers.into_iter().any(|name| *name == self.name);
        !is_rewound
            && record.latest_messages.get(&self.schema).is_none_or(|latest| *latest <= self.place(position))
    }

    async fn fetch(&self, visit: &Visit<'_>) -> Result<Answer, SourceError> {
        let (mut news, position) = self.news(visit).await?;
        let refused = std::mem::take(&mut news.refused);
        let mut answer =
            Answer { position: Some(format!("{} {position}", self.schema)), refused, ..Answer::default() };
        if !news.excerpts.is_empty() || news.is_everything && !visit.known.is_empty() {
            let kept = self.kept(visit, &news).await?;
            answer.found = self.reader.changes(&visit.record.id, visit.known, &kept, &news);
            if !self.dry_run {
                self.save(visit, news, &kept).await?;
            }
        }
        Ok(answer)
    }
}

/// The segments that a kind of handler reads, beside MSH and NTE.
fn segments_of(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Labs => &["SPM", "SAC", "ORC", "OBR", "OBX"],
        Kind::Allergies => &["AL1", "IAM"],
        Kind::Immunizations => &["ORC", "RXA", "RXR"],
    }
}
