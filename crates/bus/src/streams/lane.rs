use std::collections::BTreeSet;
use std::fmt;

use heptad_proto::v1::Component;

use crate::{Bus, Error, Stream, Unit, name};

/// Messages that keep their order: those of one source, or of one of its shards.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane {
    source: String,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Kind {
    Whole,
    Shard { index: u32, count: u32 },
    Resends,
    Retries,
}

impl Lane {
    /// The group of shared state in which the router keeps each lane's held links.
    pub const HOLDS: &str = "holds";

    /// The group in which ingest keeps each source's [`heptad_proto::v1::Division`].
    pub const DIVISIONS: &str = "division";

    pub fn division_key(source: &str) -> String {
        format!("{}.{}", Self::DIVISIONS, name::encode(source))
    }

    /// Shard `index`, from 0, of a source that has `count` lanes.
    pub fn new(source: &str, index: u32, count: u32) -> Self {
        let kind = if count > 1 { Kind::Shard { index, count } } else { Kind::Whole };
        Self { source: source.to_owned(), kind }
    }

    /// Where a source's resent and replayed messages get a numbering of their own.
    pub fn resends(source: &str) -> Self {
        Self { source: source.to_owned(), kind: Kind::Resends }
    }

    /// The same for copies that were parked. They are older than all that still waits, and go ahead of it.
    pub fn retries(source: &str) -> Self {
        Self { source: source.to_owned(), kind: Kind::Retries }
    }

    pub fn goes_ahead(&self) -> bool {
        self.kind == Kind::Retries
    }

    /// Whether its messages come from the source itself, and not from an operator.
    pub fn is_first_hand(&self) -> bool {
        !matches!(self.kind, Kind::Resends | Kind::Retries)
    }

    /// The key of its [`heptad_proto::v1::Holds`].
    pub fn holds_key(&self) -> String {
        format!("{}.{}", Self::HOLDS, self.key())
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The lane that a copy came in. Its key may go on with words that set the copy apart, as a moved one's does.
    pub fn of_copy(copy: &heptad_proto::v1::Queued) -> Option<Self> {
        Self::from_key(copy.lane.split(' ').next()?)
    }

    /// The inverse of [`Unit::key`].
    pub fn from_key(key: &str) -> Option<Self> {
        let (source, kind) = match key.split('/').collect::<Vec<_>>()[..] {
            [source] => (source, Kind::Whole),
            [source, "resends"] => (source, Kind::Resends),
            [source, "retries"] => (source, Kind::Retries),
            [source, index, count] => {
                (source, Kind::Shard { index: index.parse().ok()?, count: count.parse().ok()? })
            }
            _ => return None,
        };
        Some(Self { source: name::decode(source), kind })
    }
}

impl Unit for Lane {
    fn kind(&self) -> Component {
        Component::Lane
    }

    fn key(&self) -> String {
        let source = name::encode(&self.source);
        match self.kind {
            Kind::Whole => source,
            Kind::Shard { index, count } => format!("{source}/{index}/{count}"),
            Kind::Resends => format!("{source}/resends"),
            Kind::Retries => format!("{source}/retries"),
        }
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Whole => write!(formatter, "{}", self.source),
            Kind::Shard { index, count } => write!(formatter, "{} ({} of {count})", self.source, index + 1),
            Kind::Resends => write!(formatter, "{} (resends)", self.source),
            Kind::Retries => write!(formatter, "{} (retries)", self.source),
        }
    }
}

impl Bus {
    /// The lanes that have entries in `stream`, which is RECEIVED or STORED.
    pub async fn busy_lanes(&self, stream: Stream) -> Result<Vec<Lane>, Error> {
        Ok(self.occupied(stream).await?.iter().filter_map(|key| Lane::from_key(key)).collect())
    }

    /// The configured lanes, and any other that is busy.
    pub async fn lanes(&self, stream: Stream) -> Result<BTreeSet<Lane>, Error> {
        let (busy, config) = (self.busy_lanes(stream).await?, self.process().config());
        let configured = config.sources.iter().flat_map(|(name, source)| {
            let count = source.lane_count();
            (0..count).map(move |index| Lane::new(name, index, count))
        });
        Ok(busy.into_iter().chain(configured).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_is_known_by_its_key() {
        for lane in [Lane::new("a/resends", 0, 1), Lane::new("a", 7, 8), Lane::resends("a")] {
            assert_eq!(Lane::from_key(&lane.key()), Some(lane));
        }
    }
}
