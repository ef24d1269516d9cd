//! Subscription agents: they keep each patient's record in step with outside sources.
//!
//! A [`Handler`] says what one source holds for one record. A [`Run`] takes its handlers through every record
//! that a [`Session`] may reach, and writes what has changed. It needs nothing but the store's public gRPC
//! API, so it works the same inside the scheduler, through [`run_configured`], and in a program of your own.

mod configured;
pub mod fhir;
mod handler;
mod hl7;
mod outside;
mod run;
mod session;

pub use configured::{RunError, run_configured};
pub use handler::{Answer, Content, Found, Handler, Refusal, SourceError, Visit};
pub use run::{Run, Tally};
pub use session::{Session, StoreError};
pub use tonic::async_trait;
