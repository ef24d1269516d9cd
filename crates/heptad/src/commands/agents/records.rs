//! `heptad records`

use anyhow::Result;
use heptad_hl7::identity::Identifier;
use heptad_proto::v1::*;

use super::{answered, chart, doubts, store};
use crate::invocation::Invocation;
use crate::output::{self, Table};

#[derive(clap::Args)]
#[command(
    after_help = "A RECORD is a record's id, NUMBER^^^AUTHORITY, or a number that only one record has."
)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List records (the default)
    List(List),
    /// Make a record for one patient
    Create(Create),
    /// Show a record with its documents
    Show {
        /// A patient's number, NUMBER^^^AUTHORITY, or the record's id
        record: String,
        /// Show earlier versions and archived documents too
        #[arg(long)]
        versions: bool,
    },
    /// Print a record as a FHIR R4 Bundle
    Export {
        /// A patient's number, NUMBER^^^AUTHORITY, or the record's id
        record: String,
    },
    /// Let an agent read and write a record
    Subscribe {
        /// A patient's number, NUMBER^^^AUTHORITY, or the record's id
        record: String,
        /// The agent's name
        agent: String,
    },
    /// Keep an agent from a record; enrolment never subscribes it again
    Unsubscribe {
        /// A patient's number, NUMBER^^^AUTHORITY, or the record's id
        record: String,
        /// The agent's name
        agent: String,
    },
    /// Bring two records of one patient together
    Merge {
        /// A patient's number, NUMBER^^^AUTHORITY, or the record's id
        record: String,
        /// The record that survives
        #[arg(long, value_name = "RECORD")]
        into: String,
    },
    /// Undo a merge, given the record that was merged away
    Unmerge {
        /// A patient's number, NUMBER^^^AUTHORITY, or the record's id
        record: String,
    },
    /// Give a number that is in the wrong record a record of its own
    Detach {
        /// The number that does not belong in its record
        #[arg(value_name = "NUMBER^^^AUTHORITY")]
        identifier: String,
    },
    /// List the messages that were not filed or followed, since they may be another patient's
    Doubts {
        /// At most 1,000
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// Say whose the messages of a doubt are
    Settle(doubts::Settle),
}

#[derive(Default, clap::Args)]
struct List {
    /// A patient's number, or the start of a family name
    query: Option<String>,
    /// Only the records subscribed to this agent
    #[arg(long)]
    agent: Option<String>,
    /// At most 1,000 [default: 50]
    #[arg(long)]
    limit: Option<u32>,
    /// Go on where an earlier list ended
    #[arg(long)]
    page: Option<String>,
}

#[derive(clap::Args)]
struct Create {
    /// The patient's numbers
    #[arg(required = true, value_name = "NUMBER^^^AUTHORITY", value_parser = identifier)]
    identifiers: Vec<PatientIdentifier>,
    /// The patient's name
    #[arg(long, value_name = "FAMILY^GIVEN")]
    name: Option<String>,
    /// The date of birth
    #[arg(long, value_name = "YYYY-MM-DD")]
    born: Option<jiff::civil::Date>,
    /// The administrative sex
    #[arg(long, value_parser = ["male", "female", "other", "unknown"], ignore_case = true)]
    sex: Option<String>,
}

fn identifier(typed: &str) -> Result<PatientIdentifier, &'static str> {
    let identifier = Some(Identifier::typed(typed)).filter(|typed| !typed.authority.label().is_empty());
    identifier
        .as_ref()
        .map(PatientIdentifier::from)
        .ok_or("write it as PID-3 does, with its assigning authority: 12345^^^HOSPITAL")
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    let mut store = store(invocation).await?;
    let mut subscribe = async |record, agent: String, active| {
        let request = SetSubscriptionRequest { record, agent: agent.clone(), active };
        let answer = answered(store.set_subscription(request).await)?;
        let state = if active { "subscribed to" } else { "unsubscribed from" };
        invocation.answer(&answer, |answer| format!("Record {} is {state} {agent}.", answer.record_id))
    };
    match arguments.action.unwrap_or(Action::List(List::default())) {
        Action::Subscribe { record, agent } => subscribe(record, agent, true).await,
        Action::Unsubscribe { record, agent } => subscribe(record, agent, false).await,
        Action::List(list) => {
            invocation.answer(&answered(store.list_records(list.into_request()).await)?, listing)
        }
        Action::Create(create) => {
            let answer = answered(store.create_record(create.into_request()).await)?;
            invocation
                .answer(&answer.record.unwrap_or_default(), |record| format!("Made record {}.", record.id))
        }
        Action::Show { record, versions } => {
            let view = answered(store.get_record(GetRecordRequest { record, versions }).await)?;
            if invocation.json {
                output::print_json(&chart::as_json(&view)?)
            } else {
                output::print(chart::as_text(&view, versions))
            }
        }
        Action::Export { record } => {
            let bundle = answered(store.export_record(ExportRecordRequest { record }).await)?.bundle;
            output::write((bundle + "\n").as_bytes())
        }
        Action::Merge { record, into } => {
            let answer = answered(store.merge_records(MergeRecordsRequest { record, into }).await)?;
            invocation
                .answer(&answer, |done| format!("Merged record {} into {}.", done.record_id, done.into_id))
        }
        Action::Detach { identifier } => {
            let answer = answered(store.detach_identifier(DetachIdentifierRequest { identifier }).await)?;
            invocation.answer(&answer, |done| {
                format!(
                    "The number has left record {} for record {}. Each agent's next run moves its documents.",
                    done.from_id, done.record_id
                )
            })
        }
        Action::Doubts { limit } => invocation
            .answer(&answered(store.list_doubts(ListDoubtsRequest { limit }).await)?, doubts::listing),
        Action::Settle(settle) => {
            invocation.answer(&answered(store.settle_doubt(settle.into_request()).await)?, doubts::settled)
        }
        Action::Unmerge { record } => {
            let answer = answered(store.unmerge_record(UnmergeRecordRequest { record }).await)?;
            invocation.answer(&answer, |done| {
                format!("Record {} is apart from {} again.", done.record_id, done.from_id)
            })
        }
    }
}

impl List {
    fn into_request(self) -> ListRecordsRequest {
        ListRecordsRequest {
            query: self.query.unwrap_or_default(),
            agent: self.agent.unwrap_or_default(),
            limit: self.limit.unwrap_or_default(),
            page: self.page.unwrap_or_default(),
        }
    }
}

impl Create {
    fn into_request(self) -> CreateRecordRequest {
        let name = self.name.unwrap_or_default();
        let mut names = name.split(['^', ',']).map(|part| part.trim().to_owned());
        let record = Record {
            identifiers: self.identifiers,
            family_name: names.next().unwrap_or_default(),
            given_name: names.next().unwrap_or_default(),
            birth_date: self.born.map(|date| date.to_string()).unwrap_or_default(),
            sex: self.sex.unwrap_or_default().to_lowercase(),
            ..Record::default()
        };
        CreateRecordRequest { record: Some(record) }
    }
}

fn listing(answer: &ListRecordsResponse) -> String {
    let mut table = Table::new(["RECORD", "NAME", "BORN", "IDENTIFIERS", "DOCUMENTS", "AGENTS"]);
    for (summary, record) in
        answer.records.iter().filter_map(|summary| Some((summary, summary.record.as_ref()?)))
    {
        let documents =
            if record.merged_into.is_empty() { summary.documents.to_string() } else { "merged".to_owned() };
        let (name, identifiers) = (chart::name(record), chart::identifiers(record));
        table.row([
            &record.id,
            &name,
            &record.birth_date,
            &identifiers,
            &documents,
            &summary.agents.join(", "),
        ]);
    }
    match &*answer.next_page {
        _ if table.is_empty() => "No record was found.".to_owned(),
        "" => table.to_string(),
        page => format!("{table}For more, add --page {page}"),
    }
}
