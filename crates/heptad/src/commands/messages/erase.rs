use anyhow::Result;
use heptad_proto::v1::EraseRequest;

use super::{Store, answered};
use crate::invocation::Invocation;
use crate::output::counted;

#[derive(clap::Args)]
pub struct Arguments {
    /// The patient's id, exactly as in a PID or an MRG: a number, or NUMBER^^^AUTHORITY^TYPE
    patient: String,
    /// Who gave out the id (PID-3.4, or else MSH-4); needed when several did
    #[arg(long)]
    authority: Option<String>,
    /// Only the patient with this birth date, of several who have the id
    #[arg(long, value_name = "YYYY-MM-DD")]
    born: Option<jiff::civil::Date>,
    /// Only the patient with this name
    #[arg(long, value_name = "FAMILY^GIVEN")]
    name: Option<String>,
    /// Erase them; without this, only count them
    #[arg(long)]
    yes: bool,
}

pub async fn run(arguments: Arguments, store: &mut Store, invocation: &Invocation) -> Result<()> {
    let request = EraseRequest {
        patient: arguments.patient,
        authority: arguments.authority,
        dry_run: !arguments.yes,
        birth_date: arguments.born.map(|date| date.to_string()).unwrap_or_default(),
        name: arguments.name.unwrap_or_default(),
    };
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
