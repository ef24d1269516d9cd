//! Whoever has shown a valid credential.

use heptad_proto::v1::{AuditEntry, Role, Token};

use crate::{Need, Session, entry};

/// Handlers find it among their request's extensions.
#[derive(Debug, Clone)]
pub struct Principal {
    pub identity: Identity,
    /// Set when the credential was a sign-in to the console.
    pub session: Option<Session>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Identity {
    /// One service calling another for the engine's own work, which is not audited.
    Service,
    /// A person or script with the engine's secret. The account is what it says that it runs as.
    SecretHolder { account: Option<String> },
    /// A token, or a person whom the identity provider has vouched for.
    Named(Token),
}

impl Principal {
    /// As the audit trail has it. No token's name starts with a bracket.
    pub fn name(&self) -> String {
        match &self.identity {
            Identity::Service | Identity::SecretHolder { account: None } => "(secret)".to_owned(),
            Identity::SecretHolder { account: Some(account) } => format!("(secret) {account:.64}"),
            Identity::Named(token) => token.name.clone(),
        }
    }

    pub fn role(&self) -> Role {
        self.token().map_or(Role::Admin, Token::role)
    }

    /// The sources and groups that its rights are limited to. Empty means all.
    pub fn feeds(&self) -> &[String] {
        self.token().map_or(&[], |token| &token.feeds)
    }

    fn token(&self) -> Option<&Token> {
        match &self.identity {
            Identity::Service | Identity::SecretHolder { .. } => None,
            Identity::Named(token) => Some(token),
        }
    }

    pub fn is_service(&self) -> bool {
        self.identity == Identity::Service
    }

    pub fn may(&self, need: Need) -> bool {
        match need {
            Need::Nothing | Need::Ticket => true,
            Need::Submit => self.role() == Role::Submit || self.may(Need::OnFeeds(Role::Analyst)),
            Need::OnFeeds(role) => self.role().rank() >= role.rank(),
            Need::Role(role) => self.may(Need::OnFeeds(role)) && self.feeds().is_empty(),
            Need::EditRules => {
                self.may(Need::Role(Role::Analyst)) && self.token().is_none_or(|token| token.edit_rules)
            }
            Need::Service => self.is_service(),
        }
    }

    /// Why a need that it may not is not met.
    pub fn lacks(&self, need: Need) -> String {
        let needed = match need {
            Need::Role(role) if self.may(Need::OnFeeds(role)) => {
                return format!(
                    "this reaches all feeds, and {} has only {}",
                    self.name(),
                    self.feeds().join(", ")
                );
            }
            Need::EditRules => return format!("{} lacks the right to edit rules", self.name()),
            Need::Role(role) | Need::OnFeeds(role) => format!("the role {}", role.word()),
            Need::Submit => "the role submit or analyst".to_owned(),
            _ => return "only the engine's own services may call this".to_owned(),
        };
        format!("this needs {needed}, and {} has the role {}", self.name(), self.role().word())
    }

    pub fn did(&self, action: &str, operation: &str, detail: String) -> AuditEntry {
        AuditEntry { actor: self.name(), role: self.role().into(), detail, ..entry(action, operation) }
    }
}
