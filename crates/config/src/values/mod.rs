//! Kinds of value that several sections use.

mod address;
mod files;
mod quantities;
mod secret;

use serde::{Deserialize, Deserializer};

pub use self::address::Address;
pub use self::files::{LocalPath, Tls};
pub use self::quantities::{ByteSize, Priority, TimeSpan};
pub use self::secret::Secret;

/// For an optional block whose mere presence means something: `mllp:` with nothing after it is an empty
/// block, not an absent one.
pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    block: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(block).map(Some)
}
