//! Watching and scaling an engine.

mod backup;
mod lanes;
mod monitoring;
mod otlp;
