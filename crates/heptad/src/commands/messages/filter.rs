//! The flags that choose stored messages.

use anyhow::{Context, Result, anyhow};
use heptad_config::TimeSpan;
use heptad_proto::v1::Filter;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Which messages (all conditions must hold)")]
pub struct FilterArguments {
    /// A patient id, a name, a control id, a birth date, or any number below. End a name with * for those that start so
    text: Option<String>,
    /// Any identifier in a PID or an MRG: a number, or NUMBER^^^AUTHORITY
    #[arg(long, value_name = "ID")]
    patient: Option<String>,
    /// Whole words of the patient's name, in any order
    #[arg(long)]
    name: Option<String>,
    /// The start of the patient's name, of three letters or more
    #[arg(long, value_name = "START")]
    name_prefix: Option<String>,
    /// PID-7, as in 1980-01-31
    #[arg(long, value_name = "DATE")]
    birth_date: Option<String>,
    /// In ORC-3, OBR-3, OBR-18, SPM-2, SPM-30, SAC-1, SAC-2 or IPC-1
    #[arg(long, value_name = "NUMBER")]
    accession: Option<String>,
    /// In ORC-2, ORC-3, ORC-4, OBR-2 or OBR-3
    #[arg(long, value_name = "NUMBER")]
    order: Option<String>,
    /// PID-18
    #[arg(long, value_name = "NUMBER")]
    account: Option<String>,
    /// PV1-19 or PV1-50
    #[arg(long, value_name = "NUMBER")]
    visit: Option<String>,
    /// Has this anywhere in its text. It reads every message that the other tests leave
    #[arg(long, value_name = "TEXT")]
    contains: Option<String>,
    /// MSH-10
    #[arg(long, value_name = "ID")]
    control_id: Option<String>,
    /// Such as ADT or ADT^A01
    #[arg(long = "type", value_name = "TYPE")]
    message_type: Option<String>,
    /// The source's name
    #[arg(long)]
    source: Option<String>,
    /// Part of a file name or a peer's address
    #[arg(long)]
    origin: Option<String>,
    /// The tables' prefix
    #[arg(long)]
    schema: Option<String>,
    /// stored, queued, delivered, parked, discarded, resent, binned, unmatched, duplicate or rejected
    #[arg(long)]
    state: Option<String>,
    /// Has a copy for this destination
    #[arg(long, value_name = "NAME")]
    destination: Option<String>,
    /// Stored at or after: 2h (ago), 2026-01-05, "2026-01-05 08:15", or an HL7 time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Stored before
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Has this value in any occurrence, such as PV1-3.1=WARD4; may be repeated
    #[arg(long = "path", value_name = "PATH=VALUE", value_parser = parse_test)]
    paths: Vec<(String, String)>,
    /// Replaced another patient's message that had the same control id
    #[arg(long)]
    other_patient: bool,
}

impl FilterArguments {
    pub fn into_filter(self) -> Filter {
        let micros = |time: Option<Timestamp>| time.map_or(0, Timestamp::as_microsecond);
        Filter {
            text: self.text.unwrap_or_default(),
            patient: self.patient.unwrap_or_default(),
            name: self.name.unwrap_or_default(),
            control_id: self.control_id.unwrap_or_default(),
            r#type: self.message_type.unwrap_or_default(),
            source: self.source.unwrap_or_default(),
            origin: self.origin.unwrap_or_default(),
            schema: self.schema.unwrap_or_default(),
            state: self.state.unwrap_or_default(),
            destination: self.destination.unwrap_or_default(),
            since_at: micros(self.since),
            until_at: micros(self.until),
            paths: self.paths.into_iter().collect(),
            other_patient: self.other_patient,
            originals_only: false,
            accession: self.accession.unwrap_or_default(),
            order: self.order.unwrap_or_default(),
            account: self.account.unwrap_or_default(),
            visit: self.visit.unwrap_or_default(),
            birth_date: self.birth_date.unwrap_or_default(),
            name_prefix: self.name_prefix.unwrap_or_default(),
            contains: self.contains.unwrap_or_default(),
        }
    }
}

/// A time without an offset is local.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let zone = TimeZone::system();
    if let Ok(time) = text.parse::<Timestamp>() {
        Ok(time)
    } else if let Ok(time) = text.parse::<heptad_hl7::Timestamp>() {
        Ok(time.to_instant(&zone)?)
    } else if let Ok(time) = text.parse::<civil::DateTime>() {
        Ok(zone.to_timestamp(time)?)
    } else {
        let TimeSpan(ago) =
            text.parse().map_err(|_| anyhow!("write a time as 2h, 2026-01-05 or \"2026-01-05 08:15\""))?;
        Ok(Timestamp::now().checked_sub(ago)?)
    }
}

fn parse_test(text: &str) -> Result<(String, String)> {
    let (path, value) = text.split_once('=').context("write it as PATH=VALUE, such as PV1-3.1=WARD4")?;
    Ok((path.trim().to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_may_be_spelled_in_several_ways() {
        let local =
            ["2026-01-05 08:15", "2026-01-05T08:15:00", "202601050815"].map(|text| parse_time(text).unwrap());
        assert_eq!(local, [local[0]; 3]);
        assert_eq!(parse_time("2026-01-05").unwrap(), parse_time("20260105").unwrap());
        assert_eq!(parse_time("2026-01-05T08:15Z").unwrap(), parse_time("202601050915+0100").unwrap());
        assert!(parse_time("2h").unwrap() < parse_time("1h").unwrap());
        assert!(parse_time("05/01/2026").is_err());
    }
}
