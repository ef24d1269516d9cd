//! Streams, checkpoints and ownership on NATS JetStream.
