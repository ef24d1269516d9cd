//! A comparison, for people.

use std::fmt::Display;

use heptad_conformance::compare::{Cases, DestinationReport, Example, Report};

use crate::commands::workbench::{messages, shown};
use crate::output::{Table, safe};

pub fn report(report: &Report) -> String {
    let mut table = Table::new(["DESTINATION", "SAME", "GAINED", "LOST", "CHANGED"]);
    let mut details = String::new();
    for (name, it) in &report.destinations.0 {
        if it.differs() {
            table.row([name as &dyn Display, &it.same, &it.gained.messages, &it.lost.messages, &it.changed]);
        }
        if it.differs() || it.parked_by_both.messages > 0 {
            details += &format!("{}\n{}\n", safe(name), destination(it));
        }
    }
    let compared = messages(report.messages);
    match report.differing {
        0 => format!("{details}Compared {compared}. The two sets of rules send the same."),
        differing => format!("{table}\n{details}Compared {compared}. The rules differ on {differing}."),
    }
}

fn destination(report: &DestinationReport) -> String {
    let fates = [
        ("gained", &report.gained),
        ("lost", &report.lost),
        ("newly parked", &report.newly_parked),
        ("parked by both, so not compared", &report.parked_by_both),
    ];
    let fates = fates.into_iter().map(|(heading, found)| cases(heading, found, safe));
    let changes = report.paths.iter().map(|(path, found)| cases(&format!("{path} changed"), found, shown));
    fates.chain(changes).collect()
}

fn cases(heading: &str, cases: &Cases, show: fn(&str) -> String) -> String {
    if cases.messages == 0 {
        return String::new();
    }
    let line = |Example { message, before, after }: &Example| {
        format!("      {}: {} → {}\n", safe(message), show(before), show(after))
    };
    let examples = String::from_iter(cases.examples.iter().map(line));
    format!("  {}: {}\n{examples}", safe(heading), messages(cases.messages))
}
