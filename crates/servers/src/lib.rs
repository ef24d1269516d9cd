//! A private Postgres and NATS under one folder, for an engine that is given no URLs.
//!
//! ```text
//! data_dir/
//!   owner            locked by the one process that may start servers here
//!   postgres/        cluster/, and password, port, pid, log
//!   nats/            jetstream/, nats.conf, and password, port, pid, log
//! ```
//!
//! Both servers listen on loopback only, ask for a generated password, and fsync before they acknowledge.

mod account;
mod child;
mod data_dir;
mod error;
mod home;
mod nats;
mod postgres;
mod program;
mod server;

pub use child::{Child, Signal};
pub use data_dir::{DataDir, Owner, Purpose};
pub use error::Error;
pub use home::write_private;
pub use postgres::psql;
pub use server::{Kind, Server};
