//! `heptad tokens`

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use heptad_client as client;
use heptad_config::TimeSpan;
use heptad_proto::time::{now, timestamp};
use heptad_proto::v1::token_service_client::TokenServiceClient;
use heptad_proto::v1::{CreateTokenRequest, ListTokensRequest, RevokeTokenRequest, Role, Token};

use crate::commands::answered;
use crate::invocation::Invocation;
use crate::output::{self, Table};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the tokens (the default)
    List,
    /// Make a token, and print it this once
    Create {
        /// Whose it is; the audit trail shows this
        name: String,
        /// From viewer on, each role may do all that the one before it may
        #[arg(long, ignore_case = true, value_parser = roles())]
        role: Role,
        /// How long it lasts, such as 90d; by default, until it is revoked
        #[arg(long, value_name = "TIME")]
        expires: Option<TimeSpan>,
        /// Limit it to these sources, or groups of sources
        #[arg(long, value_name = "NAMES", value_delimiter = ',')]
        feeds: Vec<String>,
        /// Let it change rules in the console
        #[arg(long)]
        edit_rules: bool,
    },
    /// End a token and its console sessions, at once
    Revoke {
        /// The token's name
        name: String,
    },
}

fn roles() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(["submit", "viewer", "reader", "analyst", "operator", "admin"])
        .map(|word| Role::from_word(&word).unwrap_or_default())
}

pub async fn run(Arguments { action }: Arguments, invocation: &Invocation) -> Result<()> {
    let mut tokens = TokenServiceClient::new(client::any(&invocation.addresses()?).await?);
    match action.unwrap_or(Action::List) {
        Action::List => {
            let listed = answered(tokens.list_tokens(ListTokensRequest {}).await)?;
            invocation.answer(&listed.tokens, |tokens| table(tokens))
        }
        Action::Create { name, role, expires, feeds, edit_rules } => {
            let end = |lasting: TimeSpan| now().checked_add(lasting.0.as_micros().try_into().ok()?);
            let expires_at = expires.map_or(Some(0), end).context("--expires is too far away")?;
            let request = CreateTokenRequest { name, role: role.into(), expires_at, feeds, edit_rules };
            let created = answered(tokens.create_token(request).await)?;
            invocation.answer(&created, |created| {
                output::note("Sign in to the console with this, or set HEPTAD_TOKEN. It is not shown again.");
                created.credential.clone()
            })
        }
        Action::Revoke { name } => {
            let revoked = answered(tokens.revoke_token(RevokeTokenRequest { name: name.clone() }).await)?;
            invocation.answer(&revoked, |_| format!("Revoked {name}."))
        }
    }
}

fn table(tokens: &[Token]) -> String {
    if tokens.is_empty() {
        return "No tokens. Make one with `heptad tokens create NAME --role analyst`.".to_owned();
    }
    let time = |micros| timestamp(micros).map_or("never".to_owned(), |time| format!("{time:.0}"));
    let mut table = Table::new(["NAME", "ROLE", "CREATED", "BY", "EXPIRES", "FEEDS", "EDITS RULES"]);
    for token in tokens {
        let Token { name, created_at, created_by, expires_at, .. } = token;
        let feeds = if token.feeds.is_empty() { "all".to_owned() } else { token.feeds.join(", ") };
        let edits = if token.edit_rules { "yes" } else { "no" };
        table.row([
            name,
            &token.role().word(),
            &time(*created_at),
            created_by,
            &time(*expires_at),
            &feeds,
            edits,
        ]);
    }
    table.to_string()
}
