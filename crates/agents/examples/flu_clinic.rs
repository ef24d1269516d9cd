//! An agent that runs outside the engine: it files the vaccinations in a clinic's CSV file.
//!
//! `HEPTAD_AGENT_SECRET=… cargo run --example flu_clinic -- http://STORE_ADDRESS shots.csv`

use anyhow::{Context, Result, bail};
use heptad_agents::fhir::{Concept, Immunization, Time};
use heptad_agents::{Answer, Content, Found, Handler, Refusal, Run, Session, SourceError, Tally, Visit};
use jiff::tz::TimeZone;
use tonic::transport::Endpoint;

const AGENT: &str = "flu clinic";

/// Who gave out the patient numbers in the file.
const AUTHORITY: &str = "EXAMPLE";

#[derive(serde::Deserialize)]
struct Shot {
    id: String,
    patient: String,
    date: String,
    lot: String,
}

struct Clinic(Vec<Shot>);

#[heptad_agents::async_trait]
impl Handler for Clinic {
    fn name(&self) -> &str {
        "shots"
    }

    async fn fetch(&self, visit: &Visit<'_>) -> Result<Answer, SourceError> {
        let numbers = visit.numbers(AUTHORITY);
        let mut answer = Answer::default();
        for shot in self.0.iter().filter(|shot| numbers.contains(&shot.patient.as_str())) {
            answer.add(document(shot));
        }
        Ok(answer)
    }
}

fn document(shot: &Shot) -> Result<Found, Refusal> {
    let time = Time::parse(&shot.date, &TimeZone::system());
    let immunization = Immunization {
        vaccine: Concept::coded("88", "Influenza", "CVX"),
        time: Some(time.ok_or_else(|| Refusal::new("a date is written YYYY-MM-DD", &shot.id))?),
        lot: shot.lot.clone(),
        ..Immunization::default()
    };
    Ok(Found::new(&shot.id, Content::Current(immunization.into_resource()), "the clinic's list"))
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, store, file] = &Vec::from_iter(std::env::args())[..] else {
        bail!("give the store's URL and a CSV file")
    };
    let secret = std::env::var("HEPTAD_AGENT_SECRET").context("HEPTAD_AGENT_SECRET is needed")?;
    let mut file = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(file)?;
    let clinic = Clinic(file.deserialize().collect::<Result<_, _>>()?);

    let session =
        Session::open(Endpoint::from_shared(store.clone())?.connect().await?, AGENT, &secret).await?;
    let tally = Tally::default();
    Run::new(vec![Box::new(clinic)]).execute(&session, &tally).await?;

    println!("{}", serde_json::to_string(&tally.counts())?);
    tally.failures().iter().for_each(|failure| eprintln!("{}: {}", failure.item, failure.reason));
    Ok(())
}
