//! `heptad problems`

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use heptad_client as client;
use heptad_client::repair;
use heptad_proto::v1::problem_service_client::ProblemServiceClient;
use heptad_proto::v1::{DiscardResponse, ListProblemsRequest, ProblemGroup};
use heptad_runtime::Service;

use super::out_of_order::OutOfOrder;
use super::{answered, refusal};
use crate::invocation::Invocation;
use crate::output::{counted, safe};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the groups, or the messages of one (the default)
    List {
        /// The group's id, as `heptad problems` lists it
        group: Option<String>,
    },
    /// Try a group's oldest 1,000 messages again, under today's settings and rules
    Retry {
        /// The group's id, as `heptad problems` lists it
        group: String,
        #[command(flatten)]
        out_of_order: OutOfOrder,
    },
    /// Give up on a group's oldest 1,000 messages; they stay on record
    Discard {
        /// The group's id, as `heptad problems` lists it
        group: String,
        /// Why; it is kept with each message
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        reason: String,
    },
}

pub async fn run(Arguments { action }: Arguments, invocation: &Invocation) -> Result<()> {
    let config = invocation.addresses()?;
    match action.unwrap_or(Action::List { group: None }) {
        Action::List { group } => {
            let limit = if group.is_some() { repair::GROUP_LIMIT } else { 0 };
            let mut store = ProblemServiceClient::new(client::connect(&config, Service::Store).await?);
            let listed = answered(
                store.list_problems(ListProblemsRequest { key: group.unwrap_or_default(), limit }).await,
            )?;
            invocation.answer(&listed, |listed| match &listed.groups[..] {
                [] => "No message is rejected, parked or failed. `heptad status` shows other problems."
                    .to_owned(),
                groups => groups.iter().map(describe).collect::<Vec<_>>().join("\n"),
            })
        }
        Action::Retry { group, out_of_order } => {
            let retried = repair::retry_group(&config, &group, i64::MAX, &out_of_order.consent())
                .await
                .map_err(refusal)?;
            OutOfOrder::report(&retried)?;
            invocation.answer(&retried, repair::Retried::summary)?;
            ensure!(retried.rejected_again == 0, "see `heptad problems` for why");
            Ok(())
        }
        Action::Discard { group, reason } => {
            let discarded =
                repair::discard_group(&config, &group, i64::MAX, reason).await.map_err(refusal)?;
            invocation.answer(&DiscardResponse { discarded }, |_| {
                format!("Discarded {}.", counted(discarded as usize, "message"))
            })
        }
    }
}

fn describe(group: &ProblemGroup) -> String {
    let (what, advice) = repair::explain(group.kind());
    let count = counted(group.count as usize, "message");
    let mut text = format!(
        "{}  {what}: {count} of {}\n  {}\n  {advice}\n",
        group.key,
        safe(&group.place),
        safe(&group.cause)
    );
    for message in &group.messages {
        let id = message.target.as_ref().map_or("", |target| &target.receipt_id);
        text += &format!("    {id}  {}  {}\n", safe(&message.control_id), safe(&message.patient));
    }
    text
}
