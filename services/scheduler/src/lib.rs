//! Delivers queues to their links.
