//! Batches, in order, on the subjects of the four streams.

pub(crate) mod backlog;
mod consumer;
mod entry;
mod gauges;
pub(crate) mod lane;
pub(crate) mod outcomes;
pub(crate) mod probe;
mod publish;
pub(crate) mod reader;
pub(crate) mod receipt;
pub(crate) mod subject;
pub(crate) mod trim;
pub(crate) mod underway;
