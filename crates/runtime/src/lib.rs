//! A service's process: its configuration, its status, its gRPC server and a clean stop.
//!
//! A service's `run` opens the bus, then hands its gRPC routes and its work to [`Process::serve`].

pub mod addresses;
mod causes;
mod failpoint;
mod process;
mod reload;
mod report;
mod retry;
pub mod secret;
mod server;
mod service;
mod tick;

pub use causes::Causes;
pub use failpoint::failpoint;
pub use process::{Process, Servers};
pub use report::{Part, Report};
pub use retry::{Backoff, retry_after};
pub use server::ServeError;
pub use service::Service;
pub use tick::next_tick;
