//! Search results for a spreadsheet.

use heptad_proto::time::timestamp;
use heptad_proto::v1::ReceiptSummary;

/// With a byte order mark, by which spreadsheets know UTF-8.
pub fn csv_of(receipts: &[ReceiptSummary]) -> Vec<u8> {
    let mut csv = csv::Writer::from_writer(Vec::from("\u{feff}"));
    let mut row =
        |cells: [&str; 10]| csv.write_record(cells.map(inert)).expect("rows of one length go to memory");
    row([
        "received",
        "message_id",
        "receipt_id",
        "source",
        "type",
        "control_id",
        "patient_id",
        "patient_name",
        "state",
        "reason",
    ]);
    for receipt in receipts {
        let ReceiptSummary {
            message_id,
            receipt_id,
            source,
            r#type,
            control_id,
            patient_id,
            patient_name,
            state,
            reason,
            ..
        } = receipt;
        let received = timestamp(receipt.accepted_at).unwrap_or_default().to_string();
        row([
            &received,
            message_id,
            receipt_id,
            source,
            r#type,
            control_id,
            patient_id,
            patient_name,
            state,
            reason,
        ]);
    }
    csv.into_inner().expect("memory takes every byte")
}

/// A spreadsheet would run a cell that starts like a formula.
fn inert(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']);
    format!("{}{cell}", if is_formula { "'" } else { "" })
}
