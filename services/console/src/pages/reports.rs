//! Traffic by hour, day or month.

use axum::extract::Query;
use heptad_client::export::traffic_csv;
use heptad_client::services;
use heptad_client::words::{delay, local, number};
use heptad_proto::time;
use heptad_proto::v1::{Period, ReportTrafficRequest, ReportTrafficResponse};
use maud::{Markup, html};
use serde::Deserialize;

use super::messages::moment;
use crate::web::widgets::{self, empty, input, select, table};
use crate::web::{Context, Failure, Reply, Section, link};

const USUAL_TIME: std::time::Duration = std::time::Duration::from_secs(7 * 86_400);
const MOST_ROWS: usize = 1_000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Asked {
    name: String,
    from: String,
    until: String,
    by: String,
}

impl Asked {
    async fn report(&mut self, context: &Context) -> Result<ReportTrafficResponse, Failure> {
        if self.from.is_empty() {
            self.from = local(time::ago(USUAL_TIME), "%FT%H:00");
        }
        let request = ReportTrafficRequest {
            since_at: moment(&self.from)?,
            until_at: moment(&self.until)?,
            by: Period::from_word(&self.by).unwrap_or_default().into(),
            names: Vec::from_iter(Some(self.name.trim().to_owned()).filter(|name| !name.is_empty())),
        };
        Ok(services::reports(&context.config).await?.report_traffic(request).await?.into_inner())
    }

    fn link(&self, path: &str, name: &str, by: &str) -> String {
        link(path, &[("name", name), ("from", &self.from), ("until", &self.until), ("by", by)])
    }
}

pub async fn page(context: Context, Query(mut asked): Query<Asked>) -> Reply {
    let report = asked.report(&context).await?;
    let content = html! {
        form.card.search action="/reports" { .filters {
            (input("text", "name", "Source, group or destination", "All", &asked.name))
            (input("datetime-local", "from", "From", "", &asked.from))
            (input("datetime-local", "until", "Until", "", &asked.until))
            (select("by", "A row for each", "name", ["hour", "day", "month"], &asked.by))
        } .row { button.primary { "Show" } a.button href=(asked.link("/reports.csv", &asked.name, &asked.by)) { "Export as CSV" } } }
        @if report.sources.is_empty() && report.destinations.is_empty() { (empty("No traffic", "Nothing was received or delivered in this time.")) }
        (tables(&asked, report))
    };
    Ok(context.page(Section::Reports, "Reports", content))
}

fn tables(asked: &Asked, mut report: ReportTrafficResponse) -> Markup {
    if asked.by.is_empty() {
        report.sources.sort_by_key(|it| it.rejected == 0);
        report.destinations.sort_by_key(|it| it.parked == 0);
    }
    let (most_in, most_out) = (
        report.sources.iter().map(|it| it.received).max(),
        report.destinations.iter().map(|it| it.delivered).max(),
    );
    let start = |name: &str, period: &str, count: u64, most: Option<u64>| {
        html! {
            td { a href=(asked.link("/reports", name, if asked.by.is_empty() { "day" } else { &asked.by })) { (name) } }
            td.nowrap { (period) }
            td.number { (number(count)) }
            td { meter value=(count) max=[most] {} }
        }
    };
    let (period, failures) = (
        if asked.by.is_empty() { "" } else { "Period" },
        |count: u64| html! { td.number.alarming[count > 0] { (number(count)) } },
    );
    html! {
        @if !report.sources.is_empty() {
            (table(&["Source", period, "#Received", "", "#Duplicates", "#Rejected", "#Resent"], html! { @for it in report.sources.iter().take(MOST_ROWS) { tr {
                (start(&it.source, &it.period, it.received, most_in))
                td.number { (number(it.duplicates)) } (failures(it.rejected)) td.number { (number(it.resent)) }
            } } }))
        }
        @if !report.destinations.is_empty() {
            (table(&["Destination", period, "#Delivered", "", "#Parked", "#Mean delay", "#Longest"], html! { @for it in report.destinations.iter().take(MOST_ROWS) { tr {
                (start(&it.destination, &it.period, it.delivered, most_out))
                (failures(it.parked)) td.number { (delay(it.mean_delay_seconds)) } td.number { (delay(it.longest_delay_seconds)) }
            } } }))
        }
        @if report.sources.len().max(report.destinations.len()) > MOST_ROWS { p.banner.warn { "A table shows " (MOST_ROWS) " rows. The export has them all." } }
    }
}

pub async fn export(context: Context, Query(mut asked): Query<Asked>) -> Reply {
    Ok(widgets::download(
        "traffic.csv",
        "text/csv; charset=utf-8",
        traffic_csv(&asked.report(&context).await?),
    ))
}
