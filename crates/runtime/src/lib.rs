//! What every service needs around its own job: configuration, status, gRPC, logs and a clean stop.
//!
//! A service's `run` opens the bus, then hands its gRPC routes and its work to [`Process::serve`].

pub mod access;
mod addresses;
mod causes;
pub mod client;
mod failpoint;
pub mod fair;
pub mod folders;
pub mod metrics;
mod process;
mod reload;
mod report;
mod retry;
mod server;
mod service;
pub mod telemetry;
pub mod tls;
pub mod trace;

pub use causes::Causes;
pub use failpoint::failpoint;
pub use process::{Process, Servers};
pub use report::{Part, Report};
pub use retry::{Backoff, retry_after};
pub use server::{MAX_GRPC_BYTES, ServeError};
pub use service::Service;
