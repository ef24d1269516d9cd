//! Remembers on the broker which files were read and left in place.
//!
//! It only saves work: a file that is read again gives the same receipts, which the store loads once.

use std::collections::{BTreeSet, HashSet};

use futures::future::try_join_all;
use heptad_bus::{Bus, Error};
use heptad_proto::v1::ReadFiles;
use xxhash_rust::xxh3::xxh3_64;

use super::selection::Entry;

/// Each is one value of at most 1 MiB, so together they hold two million files.
const SHARDS: u64 = 16;

pub struct Memory {
    key: String,
    read: HashSet<u64>,
    unsaved: BTreeSet<u64>,
}

fn digest(entry: &Entry) -> u64 {
    let (size, version) = entry.stamp.identity();
    xxh3_64(&[entry.name.as_encoded_bytes(), &size.to_be_bytes(), &version.to_be_bytes()].concat())
}

impl Memory {
    pub async fn load(bus: &Bus, key: String) -> Result<Self, Error> {
        let read = bus
            .state()
            .list::<ReadFiles>(&key)
            .await?
            .into_values()
            .flat_map(|shard| shard.digests)
            .collect();
        Ok(Self { key, read, unsaved: BTreeSet::new() })
    }

    /// Takes the files that were read out of a listing, and forgets those that have gone. A listing without any is more
    /// likely a share that is away, so it makes nothing forgotten.
    pub fn sift(&mut self, listed: &mut Vec<Entry>) {
        let still_there: HashSet<u64> = listed
            .extract_if(.., |entry| self.read.contains(&digest(entry)))
            .map(|entry| digest(&entry))
            .collect();
        if !still_there.is_empty() || !listed.is_empty() {
            self.read = still_there;
        }
    }

    pub fn len(&self) -> usize {
        self.read.len()
    }

    pub fn add(&mut self, entry: &Entry) {
        self.read.insert(digest(entry));
        self.unsaved.insert(digest(entry) % SHARDS);
    }

    pub async fn save(&mut self, bus: &Bus) -> Result<(), Error> {
        let save = async |shard: &u64| {
            let digests = self.read.iter().copied().filter(|digest| digest % SHARDS == *shard).collect();
            bus.state().put(&format!("{}.{shard}", self.key), &ReadFiles { digests }).await
        };
        try_join_all(Vec::from_iter(self.unsaved.iter().map(save))).await?;
        self.unsaved.clear();
        Ok(())
    }
}
