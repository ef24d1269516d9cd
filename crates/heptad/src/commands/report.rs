//! `heptad report`

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use heptad_client::words::{delay, number};
use heptad_client::{export, services};
use heptad_proto::v1::{Period, ReportTrafficRequest, ReportTrafficResponse};
use jiff::Timestamp;

use super::messages::filter::parse_time;
use super::{answered, refusal};
use crate::invocation::Invocation;
use crate::output::{self, Table};

#[derive(clap::Args)]
pub struct Arguments {
    /// Sources, groups of sources, or destinations. Default: all
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// From the hour of this time: 30d (ago), 2026-01-05 or "2026-01-05 08:00"
    #[arg(long, value_name = "TIME", value_parser = parse_time, default_value = "7d")]
    since: Timestamp,
    /// Up to this time. Default: now
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Give a row for each hour, day or month
    #[arg(long, ignore_case = true, value_parser = periods())]
    by: Option<Period>,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

fn periods() -> impl TypedValueParser<Value = Period> {
    PossibleValuesParser::new(["hour", "day", "month"])
        .map(|word| Period::from_word(&word).unwrap_or_default())
}

pub async fn run(
    Arguments { names, since, until, by, csv }: Arguments,
    invocation: &Invocation,
) -> Result<()> {
    let request = ReportTrafficRequest {
        since_at: since.as_microsecond(),
        until_at: until.map_or(0, Timestamp::as_microsecond),
        by: by.unwrap_or_default().into(),
        names: names.clone(),
    };
    let config = invocation.addresses()?;
    let mut reports = services::reports(&config).await.map_err(refusal)?;
    let report = answered(reports.report_traffic(request).await)?;
    if !names.is_empty() && report.sources.is_empty() && report.destinations.is_empty() {
        output::note(format_args!(
            "note: nothing was counted for `{}`; `heptad report` lists the names that had traffic",
            names.join("`, `")
        ));
    }
    if csv {
        output::write(&export::traffic_csv(&report))
    } else {
        invocation.answer(&report, |report| describe(report, by.is_some()))
    }
}

fn describe(report: &ReportTrafficResponse, has_periods: bool) -> String {
    let cells = |name: &str, period: &str, figures: [String; 4]| {
        [name.to_owned()].into_iter().chain(has_periods.then(|| period.to_owned())).chain(figures)
    };
    let mut sources = Table::new(cells(
        "SOURCE",
        "PERIOD",
        ["RECEIVED", "DUPLICATES", "REJECTED", "RESENT"].map(String::from),
    ));
    for it in &report.sources {
        sources.row(cells(
            &it.source,
            &it.period,
            [it.received, it.duplicates, it.rejected, it.resent].map(number),
        ));
    }
    let headings = ["DELIVERED", "PARKED", "MEAN DELAY", "LONGEST"].map(String::from);
    let mut destinations = Table::new(cells("DESTINATION", "PERIOD", headings));
    for it in &report.destinations {
        let figures = [
            number(it.delivered),
            number(it.parked),
            delay(it.mean_delay_seconds),
            delay(it.longest_delay_seconds),
        ];
        destinations.row(cells(&it.destination, &it.period, figures));
    }
    let tables = Vec::from_iter(
        [sources, destinations].iter().filter(|table| !table.is_empty()).map(Table::to_string),
    );
    if tables.is_empty() { "No traffic in that time.".to_owned() } else { tables.join("\n") }
}
