//! Search results and reports, for a spreadsheet.

use heptad_proto::time::timestamp;
use heptad_proto::v1::{ReceiptSummary, ReportTrafficResponse};

/// The columns of `search.fields` come last.
pub fn csv_of(receipts: &[ReceiptSummary]) -> Vec<u8> {
    let own = "received message_id receipt_id source type control_id patient_id patient_name state reason"
        .split(' ');
    let of_site = Vec::from_iter(receipts.iter().take(1).flat_map(|receipt| receipt.columns.keys()));
    let row = |it: &ReceiptSummary| {
        let received = timestamp(it.accepted_at).unwrap_or_default().to_string();
        let cells = [
            &received,
            &it.message_id,
            &it.receipt_id,
            &it.source,
            &it.r#type,
            &it.control_id,
            &it.patient_id,
            &it.patient_name,
            &it.state,
            &it.reason,
        ];
        let columns = of_site.iter().map(|heading| it.columns.get(*heading).cloned().unwrap_or_default());
        cells.into_iter().cloned().chain(columns).collect()
    };
    sheet(own.chain(of_site.iter().map(|heading| heading.as_str())), receipts.iter().map(row))
}

/// Sources and destinations share one sheet, each with its own columns.
pub fn traffic_csv(report: &ReportTrafficResponse) -> Vec<u8> {
    let headings = "kind name period received duplicates rejected resent delivered parked mean_delay_seconds longest_delay_seconds";
    let blank = String::new;
    let sources = report.sources.iter().map(|it| {
        let counts = [it.received, it.duplicates, it.rejected, it.resent].map(|count| count.to_string());
        [
            &["source".to_owned(), it.source.clone(), it.period.clone()][..],
            &counts,
            &[blank(), blank(), blank(), blank()],
        ]
        .concat()
    });
    let destinations = report.destinations.iter().map(|it| {
        let figures = [
            it.delivered.to_string(),
            it.parked.to_string(),
            it.mean_delay_seconds.to_string(),
            it.longest_delay_seconds.to_string(),
        ];
        [
            &["destination".to_owned(), it.destination.clone(), it.period.clone()][..],
            &[blank(), blank(), blank(), blank()],
            &figures,
        ]
        .concat()
    });
    sheet(headings.split(' '), sources.chain(destinations))
}

/// With a byte order mark, by which spreadsheets know UTF-8.
fn sheet<'a>(headings: impl Iterator<Item = &'a str>, rows: impl Iterator<Item = Vec<String>>) -> Vec<u8> {
    let mut csv = csv::Writer::from_writer(Vec::from("\u{feff}"));
    for row in [headings.map(str::to_owned).collect()].into_iter().chain(rows) {
        csv.write_record(row.iter().map(|cell| inert(cell))).expect("rows of one length go to memory");
    }
    csv.into_inner().expect("memory takes every byte")
}

/// A spreadsheet would run a cell that starts like a formula.
fn inert(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']);
    format!("{}{cell}", if is_formula { "'" } else { "" })
}
