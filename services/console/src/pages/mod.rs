//! A module for each page. Handlers call the services with the visitor's own credential.

pub mod agents;
pub mod audit;
pub mod doubts;
pub mod map;
pub mod message;
pub mod messages;
pub mod overview;
pub mod problems;
pub mod queues;
pub mod records;
pub mod reports;
pub mod rules;
pub mod sign_in;
pub mod single_sign_on;
pub mod tester;
pub mod workbench;
