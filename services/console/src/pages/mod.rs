//! A module for each page. Handlers call the services with the visitor's own credential.

pub mod agents;
pub mod audit;
pub mod doubts;
pub mod message;
pub mod messages;
pub mod overview;
pub mod problems;
pub mod queues;
pub mod records;
pub mod sign_in;
pub mod tester;
