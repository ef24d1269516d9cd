//! Watching and scaling an engine.

mod backup;
mod edits;
mod lanes;
mod monitoring;
mod otlp;
mod postgres;
mod reconciler;
mod servers;
mod upgrade;
