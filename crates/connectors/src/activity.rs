//! What this replica has seen of each source, for `heptad sources`.

use std::collections::{BTreeMap, HashMap};

use std::sync::Arc;

use heptad_proto::time;
use heptad_proto::v1::{Peer, Receipt, SourceActivity};
use heptad_rules::Refusal;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Activities(Mutex<HashMap<String, Arc<Activity>>>);

impl Activities {
    pub fn of(&self, source: &str) -> Arc<Activity> {
        self.0.lock().entry(source.to_owned()).or_default().clone()
    }
}

#[derive(Default)]
pub struct Activity {
    totals: Mutex<SourceActivity>,
    peers: Mutex<BTreeMap<String, Peer>>,
    /// Items that the source's owner has listed, and has yet to claim. `None` until this replica has looked.
    pub listed: Mutex<Option<u64>>,
}

impl Activity {
    /// Counts receipts that the broker has.
    pub fn record(&self, receipts: &[Receipt]) {
        let Some(last) = receipts.last() else { return };
        let mut rejections =
            receipts.iter().filter_map(|receipt| Some((&receipt.id, receipt.rejection.as_ref()?)));
        let rejected = rejections.clone().count() as u64;
        if let Some((id, reason)) = rejections.next() {
            let id = uuid::Uuid::from_slice(id).unwrap_or_default();
            let reason = if reason.starts_with(Refusal::LEAD) { Refusal::LEAD } else { reason };
            let others = if rejected > 1 { format!(" (and {} more)", rejected - 1) } else { String::new() };
            tracing::warn!("source {}: rejected receipt {id}{others}: {reason}", last.source);
        }
        let mut totals = self.totals.lock();
        totals.accepted += receipts.len() as u64 - rejected;
        totals.rejected += rejected;
        totals.last_message_at = last.accepted_at;
        totals.last_origin.clone_from(&last.origin);
    }

    /// Lists a peer until the visit is dropped.
    pub fn visit(self: &Arc<Self>, address: &str) -> OpenConnection {
        let peer = Peer { address: address.to_owned(), connected_at: time::now(), ..Peer::default() };
        self.peers.lock().insert(address.to_owned(), peer);
        OpenConnection { activity: self.clone(), address: address.to_owned() }
    }

    pub fn snapshot(&self) -> SourceActivity {
        let peers = self.peers.lock().values().cloned().collect();
        SourceActivity { peers, ..self.totals.lock().clone() }
    }
}

pub struct OpenConnection {
    activity: Arc<Activity>,
    address: String,
}

impl OpenConnection {
    pub fn record(&self, messages: usize) {
        if let Some(peer) = self.activity.peers.lock().get_mut(&self.address) {
            peer.messages += messages as u64;
            peer.last_message_at = time::now();
        }
    }
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.activity.peers.lock().remove(&self.address);
    }
}
