//! What scenarios are written with: real processes, real Postgres and NATS, and partners on loopback.
//!
//! ```text
//! let emr = Receiver::start().await;
//! let engine = Engine::new(&format!("
//!     sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }} }}
//!     links: {{ emr: {{ mllp: {{ address: {} }} }} }}
//!     destinations: {{ all: {{ link: emr }} }}", emr.address())).await;
//! engine.start_all();
//!
//! let sent = Message::series("A", 100);
//! engine.drop_messages("in/a.hl7", &sent);
//! assert_eq!(emr.wait_for(100).await, sent);
//! ```
//!
//! Anything that goes wrong panics, and the engine's logs are then printed.

#![allow(clippy::unwrap_used, reason = "all of this is test code")]

mod browser;
mod certificates;
mod database;
mod engine;
mod http;
mod identity_provider;
mod inbox;
mod message;
mod mllp;
mod partners;
mod ports;
mod replica;
mod site;
mod template;
mod wait;
mod web;

pub use browser::Browser;
pub use engine::Engine;
pub use heptad_runtime::Service;
pub use heptad_servers::{Kind, Signal};
pub use http::{HttpRequest, HttpServer};
pub use identity_provider::IdentityProvider;
pub use inbox::Inbox;
pub use message::{Message, control_ids};
pub use mllp::{Receiver, Reply, Sender, frame};
pub use partners::{MariaDb, Minio, Partner, Smtp, Sshd};
pub use ports::free_address;
pub use replica::Replica;
pub use site::{Output, Site, binary};
pub use wait::{eventually, eventually_eq};
pub use web::{Page, Web, http_client};
