//! Subscription agents: they keep each patient's record in step with outside sources.
//!
//! A [`Handler`] says what one source holds for one record. A [`Run`] takes its handlers through every record
//! that a [`Session`] may reach, and writes what has changed. It needs nothing but the store's public gRPC
//! API, so it works the same inside the scheduler, through [`run_configured`], and in a program of your own.
//!
//! ```
//! use heptad_agents::{Answer, Handler, Run, SourceError, Visit};
//!
//! struct Clinic;
//!
//! #[heptad_agents::async_trait]
//! impl Handler for Clinic {
//!     fn name(&self) -> &str {
//!         "shots"
//!     }
//!
//!     async fn fetch(&self, _: &Visit<'_>) -> Result<Answer, SourceError> {
//!         Ok(Answer::default())
//!     }
//! }
//!
//! let run = Run::new(vec![Box::new(Clinic)]);
//! assert_eq!(run.handlers[0].name(), "shots");
//! ```

#![warn(missing_docs)]

mod configured;
pub mod fhir;
mod handler;
mod hl7;
mod outside;
mod run;
mod session;

pub use tonic::async_trait;

pub use configured::{RunError, run_configured};
pub use handler::{Answer, Content, Found, Handler, Refusal, SourceError, Visit};
pub use run::{Run, Tally};
pub use session::{Session, StoreError};
