//! Applies the rules and queues a copy for each destination.
