//! Watching and scaling an engine.

mod lanes;
mod otlp;
