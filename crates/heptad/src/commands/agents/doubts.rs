//! `heptad records doubts` and `heptad records settle`

use heptad_hl7::identity::Person;
use heptad_proto::v1::{Doubt, ListDoubtsResponse, SettleDoubtRequest, SettleDoubtResponse};

use crate::output::{counted, safe};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("answer").required(true)))]
pub struct Settle {
    /// The doubt's id, from `heptad records doubts`
    doubt: String,
    /// They are about this record's patient
    #[arg(long, value_name = "RECORD", group = "answer")]
    same_as: Option<String>,
    /// They are about another patient, who gets a record
    #[arg(long, group = "answer")]
    apart: bool,
    /// File nothing, and close the doubt
    #[arg(long, group = "answer")]
    dismiss: bool,
}

impl Settle {
    pub fn into_request(self) -> SettleDoubtRequest {
        let Self { doubt: id, same_as, apart, dismiss } = self;
        SettleDoubtRequest { id, same_as: same_as.unwrap_or_default(), apart, dismiss }
    }
}

pub fn listing(answer: &ListDoubtsResponse) -> String {
    if answer.doubts.is_empty() {
        return "There are no doubts.".to_owned();
    }
    let doubts: String = answer.doubts.iter().map(described).collect();
    let (shown, total) = (answer.doubts.len(), counted(answer.total as usize, "doubt"));
    format!(
        "{doubts}{shown} of {total}. Answer with `heptad records settle DOUBT` and --same-as RECORD, --apart or --dismiss."
    )
}

fn described(doubt: &Doubt) -> String {
    let mut lines = vec![format!("Doubt {}: {}", doubt.id, doubt.reason)];
    let (messages, first) = (counted(doubt.messages as usize, "message"), &doubt.first_receipt_id);
    lines.extend(
        doubt.patient.iter().map(|patient| format!("  {messages}, from {first}: {}", Person::from(patient))),
    );
    lines.extend(
        doubt.records.iter().map(|record| format!("  record {}: {}", record.id, Person::from(record))),
    );
    lines.iter().map(|line| safe(line) + "\n").collect::<String>() + "\n"
}

pub fn settled(answer: &SettleDoubtResponse) -> String {
    match &*answer.record_id {
        "" => "The doubt is dismissed.".to_owned(),
        id => format!("The messages go to record {id} with each agent's next run."),
    }
}
