//! `heptad messages`: finds stored messages, shows their journeys, and fixes what went wrong.

mod edit;
mod erase;
pub mod filter;
mod repair;
mod search;
mod show;

use anyhow::Result;
use heptad_client::{self as client, Connection};
use heptad_hl7::Charset;
use heptad_proto::v1::store_service_client::StoreServiceClient;
use jiff::tz::TimeZone;

use super::answered;
use crate::invocation::Invocation;

type Store = StoreServiceClient<Connection>;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    search: search::Arguments,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List messages, newest first (the default)
    #[command(alias = "list")]
    Search(Box<search::Arguments>),
    /// Show one message and its journey
    Show(show::Arguments),
    /// Route messages again, or load ones that Postgres refused
    Resend(repair::ResendArguments),
    /// Send a corrected message as a new one, linked to the original
    Edit(edit::Arguments),
    /// Read rejected messages again, under today's settings of their source
    Resubmit(repair::ResubmitArguments),
    /// Give up on rejected or parked messages; they stay on record
    Discard(repair::DiscardArguments),
    /// Call a schema's after_load procedure again
    CallAgain(repair::CallAgainArguments),
    /// Remove a patient's messages from the database, for good
    Erase(erase::Arguments),
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let store = &mut client::store(&invocation.addresses()?).await?;
    match arguments.action {
        None => search::run(arguments.search, store, invocation).await,
        Some(Action::Search(arguments)) => search::run(*arguments, store, invocation).await,
        Some(Action::Show(arguments)) => show::run(arguments, store, invocation).await,
        Some(Action::Resend(arguments)) => repair::resend(arguments, store, invocation).await,
        Some(Action::Edit(arguments)) => edit::run(arguments, invocation).await,
        Some(Action::Resubmit(arguments)) => repair::resubmit(arguments, store, invocation).await,
        Some(Action::Discard(arguments)) => repair::discard(arguments, store, invocation).await,
        Some(Action::CallAgain(arguments)) => repair::call_again(arguments, store, invocation).await,
        Some(Action::Erase(arguments)) => erase::run(arguments, store, invocation).await,
    }
}

fn local_time(micros: i64) -> String {
    let time = heptad_proto::time::timestamp(micros).map(|time| TimeZone::system().to_datetime(time));
    time.map(|time| time.strftime("%Y-%m-%d %H:%M:%S").to_string()).unwrap_or_default()
}

/// A body as people and JSON need it. `show --raw` gives the exact bytes.
fn as_text(body: &[u8], charset: &str) -> String {
    charset.parse().unwrap_or(Charset::UTF_8).decode_lossy(body).into_owned()
}
