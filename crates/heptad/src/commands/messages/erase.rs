use anyhow::Result;
use heptad_proto::v1::EraseRequest;

use super::{Store, answered};
use crate::invocation::Invocation;
use crate::output::counted;

#[derive(clap::Args)]
pub struct Arguments {
    /// The patient's id, exactly as in PID-2, PID-3, PID-4 or MRG-1
    patient: String,
    /// Who gave out the id (PID-3.4); needed when several did
    #[arg(long)]
    authority: Option<String>,
    /// Erase them; without this, only count them
    #[arg(long)]
    yes: bool,
}

pub async fn run(arguments: Arguments, store: &mut Store, invocation: &Invocation) -> Result<()> {
    let request =
        EraseRequest { patient: arguments.patient, authority: arguments.authority, dry_run: !arguments.yes };
    let erased = answered(store.erase(request).await)?;
    invocation.answer(&erased, |erased| {
        let what = format!(
            "{} ({})",
            counted(erased.messages as usize, "message"),
            counted(erased.receipts as usize, "receipt")
        );
        let headline = if erased.dry_run {
            format!("With --yes, this would erase {what}.")
        } else {
            format!("Erased {what}.")
        };
        let places: String = erased.out_of_reach.iter().map(|place| format!("\n  - {place}")).collect();
        format!("{headline}\nOut of reach:{places}")
    })
}
