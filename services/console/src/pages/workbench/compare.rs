//! What other rules would have done with the messages that were stored.

use heptad_client::compare::Comparer;
use heptad_client::stored::arrival;
use heptad_client::words::{counted, number};
use heptad_config::Config;
use heptad_conformance::compare::{Cases, DestinationReport, Example};
use heptad_proto::time;
use heptad_proto::v1::Filter;
use maud::{Markup, html};

use super::{each_body, example};
use crate::web::widgets::value;
use crate::web::{Context, Failure};

const WEEK: std::time::Duration = std::time::Duration::from_secs(7 * 86_400);

pub async fn on_last_week(context: &Context, other: &Config) -> Result<Markup, Failure> {
    let (extent, report) = tokio::task::block_in_place(|| {
        let mut comparer = Comparer::new(&context.config.rules, &other.rules);
        let extent = each_body(
            context,
            &Filter { since_at: time::ago(WEEK), ..Filter::default() },
            |receipt, body| {
                body.into_iter().for_each(|body| comparer.add(&receipt.receipt_id, body, [arrival(receipt)]));
            },
        );
        extent.map(|extent| (extent, comparer.report()))
    })?;
    Ok(html! {
        @match report.differing {
            0 => p.banner.good { "The two sets of rules send the same." },
            count => p.banner.warn { "The rules differ on " (counted(count, "message")) "." },
        }
        (extent.markup("compare"))
        @for (name, it) in report.destinations.0.iter().filter(|(_, it)| it.differs() || it.parked_by_both.messages > 0) { (destination(name, it)) }
    })
}

fn destination(name: &str, report: &DestinationReport) -> Markup {
    let fates = [
        ("Gained", &report.gained),
        ("Lost", &report.lost),
        ("Newly parked", &report.newly_parked),
        ("Parked by both, so not compared", &report.parked_by_both),
    ];
    html! { article.card.copy {
        header { h3 { (name) } span.muted { (number(report.same)) " the same · " (number(report.changed)) " changed" } }
        @for (heading, found) in fates { (cases(heading, found)) }
        @for (path, found) in &report.paths { (cases(&format!("{path} changed"), found)) }
    } }
}

fn cases(heading: &str, cases: &Cases) -> Markup {
    html! { @if cases.messages > 0 {
        p { strong { (heading) } ": " (counted(cases.messages, "message")) }
        table.changes { tbody { @for Example { message, before, after } in &cases.examples {
            tr { td { del { (value(before)) } } td { ins { (value(after)) } } td.number { (example(message)) } }
        } } }
    } }
}
