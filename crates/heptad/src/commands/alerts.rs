//! `heptad alerts`

use anyhow::{Result, ensure};
use heptad_client as client;
use heptad_proto::time::timestamp;
use heptad_proto::v1::alert_service_client::AlertServiceClient;
use heptad_proto::v1::{Alert, ListAlertsRequest, TestAlertsRequest};
use heptad_runtime::Service;

use super::answered;
use crate::invocation::Invocation;
use crate::output::{Table, counted};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the alerts that are up, and fail if there is one (the default)
    List,
    /// Send a test notice by the webhook and by e-mail
    Test,
}

pub async fn run(Arguments { action }: Arguments, invocation: &Invocation) -> Result<()> {
    let mut console =
        AlertServiceClient::new(client::connect(&invocation.addresses()?, Service::Console).await?);
    match action.unwrap_or(Action::List) {
        Action::List => {
            let alerts = answered(console.list_alerts(ListAlertsRequest {}).await)?.alerts;
            invocation.answer(&alerts, |alerts| table(alerts))?;
            ensure!(alerts.is_empty(), "{} up", counted(alerts.len(), "alert"));
        }
        Action::Test => {
            let tested = answered(console.test_alerts(TestAlertsRequest {}).await)?;
            ensure!(!tested.failures.is_empty(), "there is no `alerts.webhook` or `alerts.email` to test");
            let line = |(channel, why): (&String, &String)| {
                format!("{channel}: {}\n", if why.is_empty() { "sent" } else { why })
            };
            invocation.answer(&tested, |tested| tested.failures.iter().map(line).collect())?;
            ensure!(tested.failures.values().all(String::is_empty), "a notice did not go out");
        }
    }
    Ok(())
}

fn table(alerts: &[Alert]) -> String {
    let mut table = Table::new(["LEVEL", "KIND", "SINCE", "WHAT"]);
    for alert in alerts {
        let since = timestamp(alert.started_at).map(|time| format!("{time:.0}")).unwrap_or_default();
        table.row([if alert.critical { "critical" } else { "warning" }, &alert.kind, &since, &alert.summary]);
    }
    if table.is_empty() { "No alerts.".to_owned() } else { table.to_string() }
}
