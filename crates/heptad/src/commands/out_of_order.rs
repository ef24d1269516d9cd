//! An operator's choice about messages that would arrive after later ones of their patients.

use anyhow::{Result, ensure};
use heptad_client::repair::{Consent, Retried};

use crate::output::{self, counted, safe};

#[derive(clap::Args)]
pub struct OutOfOrder {
    /// Also when later messages for the same patient have been delivered
    #[arg(long)]
    anyway: bool,
    /// The same for these patient ids alone; other such patients' messages stay parked
    #[arg(long, value_name = "PATIENT", num_args = 1.., conflicts_with = "anyway")]
    anyway_for: Vec<String>,
    /// Send the rest, and leave all such patients' messages parked
    #[arg(long, conflicts_with_all = ["anyway", "anyway_for"])]
    in_order: bool,
}

impl OutOfOrder {
    pub fn consent(self) -> Consent {
        match self {
            Self { anyway: true, .. } => Consent::All,
            Self { in_order: false, anyway_for, .. } if anyway_for.is_empty() => Consent::NotAsked,
            Self { anyway_for, .. } => Consent::For(anyway_for),
        }
    }

    /// Lists the patients concerned, and fails if they kept everything from being sent.
    pub fn report(retried: &Retried) -> Result<()> {
        for patient in &retried.patients {
            let later = counted(patient.later_delivered as usize, "later message");
            let (id, name, receipt) =
                (safe(&patient.patient_id), safe(&patient.patient_name), &patient.of_receipt);
            output::note(format_args!(
                "warning: {later} for the patient of {receipt} went out already: {id} {name}"
            ));
        }
        ensure!(
            retried.overtaken == 0,
            "nothing was resent, since old data could overwrite new; add --anyway to resend all the same, \
             --anyway-for PATIENT… to choose, or --in-order to resend only the rest"
        );
        Ok(())
    }
}
