//! Queues and links.
