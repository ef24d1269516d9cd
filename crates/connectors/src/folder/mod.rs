//! Folders, on a local disk or a mounted share.

mod listing;
mod mount;
pub(crate) mod source;
pub(crate) mod store;
