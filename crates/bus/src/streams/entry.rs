//! The form of a stream's entries.

/// How many items the entry holds.
pub(crate) const COUNT_HEADER: &str = "Heptad-Count";
/// The batch's size, wherever it lies.
pub(crate) const SIZE_HEADER: &str = "Heptad-Size";
/// Names the object that holds the batch, when the entry does not.
pub(crate) const OBJECT_HEADER: &str = "Heptad-Object";

/// With its headers, an entry stays under the default `max_payload` of NATS.
pub(crate) const MAX_ENTRY_BYTES: usize = 1 << 20;
pub(crate) const HEADER_ROOM: usize = 4 << 10;
