//! Kinds of value that several sections use.

mod address;
mod auth;
mod database;
mod files;
mod framing;
mod quantities;
mod secret;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub use self::address::{Address, Network};
pub use self::auth::Auth;
pub(crate) use self::auth::is_web_url;
pub use self::database::{DatabaseUrl, Dialect};
pub use self::files::{LocalPath, Tls};
pub use self::framing::HexBytes;
pub(crate) use self::framing::check_framing;
pub use self::quantities::{ByteSize, Priority, TimeSpan};
pub use self::secret::Secret;

/// These two give serde a default.
pub(crate) fn seconds<const N: u64>() -> TimeSpan {
    TimeSpan::from_secs(N)
}

pub(crate) fn one() -> u32 {
    1
}

/// For an optional block whose mere presence means something: `mllp:` with nothing after it is an empty
/// block, not an absent one.
pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    block: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(block).map(Some)
}

/// For a map whose keys have several spellings, of which a second would silently replace the first.
pub(crate) fn distinct<'de, D, K, V>(map: D) -> Result<BTreeMap<K, V>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de> + Ord + Display,
    V: Deserialize<'de>,
{
    struct Distinct<K, V>(BTreeMap<K, V>);

    impl<'de, K: Deserialize<'de> + Ord + Display, V: Deserialize<'de>> Visitor<'de> for Distinct<K, V> {
        type Value = BTreeMap<K, V>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("names with their settings")
        }

        fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
            while let Some(key) = map.next_key()? {
                if self.0.contains_key(&key) {
                    return Err(A::Error::custom(format!("`{key}` is given twice")));
                }
                self.0.insert(key, map.next_value()?);
            }
            Ok(self.0)
        }
    }

    map.deserialize_map(Distinct(BTreeMap::new()))
}
