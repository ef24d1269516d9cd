//! `heptad audit`

use anyhow::Result;
use heptad_client as client;
use heptad_config::TimeSpan;
use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::time::{ago, timestamp};
use heptad_proto::v1::audit_service_client::AuditServiceClient;
use heptad_proto::v1::{AuditEntry, ListAuditRequest};
use heptad_runtime::Service;

use crate::commands::answered;
use crate::invocation::Invocation;
use crate::output::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only entries that mention this, such as a patient id or a message's id
    text: Option<String>,
    /// A token's name, or an account that used the engine's secret
    #[arg(long)]
    actor: Option<String>,
    /// Such as searched, viewed, exported, edited, resent or changed
    #[arg(long)]
    action: Option<String>,
    /// Only the last stretch of time, such as 7d
    #[arg(long, value_name = "TIME")]
    last: Option<TimeSpan>,
    /// The most to show, newest first
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let connection = client::connect(&invocation.addresses()?, Service::Store).await?;
    let mut store = AuditServiceClient::new(connection).max_decoding_message_size(MAX_GRPC_BYTES);
    let mut request = ListAuditRequest {
        actor: arguments.actor.unwrap_or_default(),
        action: arguments.action.unwrap_or_default(),
        text: arguments.text.unwrap_or_default(),
        since_at: arguments.last.map_or(0, |last| ago(last.0)),
        limit: arguments.limit,
        page: String::new(),
    };
    let mut entries = Vec::new();
    loop {
        let page = answered(store.list_audit(request.clone()).await)?;
        request.limit -= page.entries.len() as u32;
        request.page = page.next_page;
        entries.extend(page.entries);
        if request.limit == 0 || request.page.is_empty() {
            return invocation.answer(&entries, |entries| table(entries));
        }
    }
}

fn table(entries: &[AuditEntry]) -> String {
    let mut table = Table::new(["WHEN", "WHO", "FROM", "ACTION", "OPERATION", "DETAIL"]);
    for entry in entries {
        let when = timestamp(entry.happened_at).map(|time| format!("{time:.0}")).unwrap_or_default();
        let action = format!("{}{}", entry.action, if entry.denied { " (denied)" } else { "" });
        let detail = format!("{:.200}", entry.detail);
        table.row([&when, &entry.actor, &entry.peer, &action, &entry.operation, &detail]);
    }
    if table.is_empty() { "No such entries.".to_owned() } else { table.to_string() }
}
