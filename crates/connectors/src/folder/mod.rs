//! Folders, on a local disk or a mounted share.

mod file_names;
pub(crate) mod link;
mod mount;
pub(crate) mod source;
