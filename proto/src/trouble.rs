//! The one place where a problem becomes a sentence.

use crate::v1::{Component, Trouble};

impl Component {
    /// As the status shows it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Unspecified => "part",
            Self::Postgres => "Postgres",
            Self::Nats => "NATS",
            Self::OwnBroker => "a broker of its own",
            Self::Broker => "broker",
            Self::Configuration => "configuration",
            Self::Rules => "rules",
            Self::Source => "source",
            Self::Lanes => "lanes",
            Self::Lane => "lane",
            Self::Link => "link",
            Self::Task => "task",
            Self::AfterLoad => "after_load",
            Self::Keep => "keep",
            Self::Messages => "messages",
            Self::Missing => "missing",
            Self::Stalled => "stalled",
            Self::Agent => "agent",
            Self::Console => "console",
            Self::Alert => "alert",
            Self::AlertChannel => "alert channel",
        }
    }
}

impl Trouble {
    /// Whether it keeps the whole replica from working.
    pub fn is_wait(&self) -> bool {
        matches!(self.component(), Component::Postgres | Component::Nats | Component::OwnBroker)
    }

    /// What a replica waits for, as it follows "waits for".
    pub fn awaited(&self) -> String {
        match (self.component().word(), &*self.cause) {
            (server, "") => format!("its first steps with {server}"),
            (server, cause) => format!("{server}: {cause}"),
        }
    }

    /// As `heptad status` lists it, for a replica of `service`.
    pub fn sentence(&self, service: &str) -> String {
        if self.is_wait() {
            format!("the {service} waits for {}", self.awaited())
        } else {
            format!("{} {}: {}", self.component().word(), self.name, self.cause)
        }
    }
}
