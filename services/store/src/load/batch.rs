use std::sync::Arc;

use foldhash::HashSet;
use heptad_config::schemas::Prefix;
use heptad_proto::v1::Receipt;

use super::Incoming;
use crate::Store;
use crate::tables::{Needs, Schema};

/// Consecutive receipts for one schema, which are loaded in one transaction if all goes well.
pub(crate) struct Batch {
    pub schema: Arc<Schema>,
    pub messages: Vec<Incoming>,
    pub needs: Needs,
    /// Receipt ids, and the first halves of duplicate keys.
    claims: HashSet<u128>,
}

impl Batch {
    /// Parses the receipts, which takes a while. There is one batch unless the source's schema changed.
    pub fn read(store: &Store, receipts: Vec<Receipt>) -> Vec<Self> {
        let site_fields = store.process.config().search.paths();
        let mut batches: Vec<Self> = Vec::new();
        for mut receipt in receipts {
            let last = batches.last().filter(|batch| batch.schema.prefix.as_str() == receipt.schema);
            if last.is_none() {
                let prefix = Prefix::try_from(receipt.schema.clone()).unwrap_or_else(|fault| {
                    receipt.rejection.get_or_insert(fault);
                    Prefix::default()
                });
                let schema = store.schemas.get(&prefix);
                batches.push(Self {
                    schema,
                    messages: Vec::new(),
                    needs: Needs::default(),
                    claims: HashSet::default(),
                });
            }
            batches.last_mut().expect("one was just made").push(Incoming::read(receipt, &site_fields));
        }
        batches
    }

    /// Batches that share a receipt or a duplicate key must not be in open transactions together.
    pub fn overlaps(&self, other: &Self) -> bool {
        !self.claims.is_disjoint(&other.claims)
    }

    /// Adds its receipts and duplicate keys to `taken`, unless one of them is there.
    pub fn claim(&self, taken: &mut HashSet<u128>) -> bool {
        let is_free = self.claims.is_disjoint(taken);
        taken.extend(self.claims.iter().filter(|_| is_free));
        is_free
    }

    /// Whether it has only first-hand HL7 messages that are readable, and differ from each other.
    pub fn is_ordinary(&self) -> bool {
        let claims = self.messages.iter().map(|incoming| {
            let is_first_hand = incoming.receipt.replaces.is_empty();
            Some(1 + usize::from(incoming.loadable().filter(|_| is_first_hand)?.key.is_some()))
        });
        claims.sum::<Option<usize>>() == Some(self.claims.len())
    }

    fn push(&mut self, incoming: Incoming) {
        self.claims.insert(incoming.id.as_u128());
        if let Some(content) = incoming.loadable() {
            content.cells.add_needs_to(&mut self.needs);
            self.claims.extend(
                content.key.iter().flat_map(|key| key.first_chunk()).map(|half| u128::from_le_bytes(*half)),
            );
        }
        self.messages.push(incoming);
    }
}
