//! Messages that are not HL7. Their bytes stay on their receipts, and `heptad_bodies` has them for queries.

use heptad_formats::{Document, Format, Value, ValuePath};
use heptad_proto::v1::Receipt;
use sqlx::PgConnection;

use super::LoadOutcome;
use super::incoming::{MAX_SUMMARY_BYTES, Summary, cut};
use super::journal::Entry;
use crate::copy::{Micros, Rows, without_nul};
use crate::terms;

/// Where a patient's id is looked for when the source does not say.
const USUAL_IDS: [&str; 2] = ["$..mrn", "$..patient_id"];
/// Starts jsonb's binary form.
const JSONB_VERSION: &str = "\x01";

pub(crate) struct Readable {
    text: Option<String>,
    jsonb: Option<String>,
}

pub(super) fn read(receipt: &Receipt) -> Result<(Summary, Readable), String> {
    let format = Format::of_tag(&receipt.format);
    let document = Document::decode(format, &receipt.body, receipt.charset.parse().unwrap_or_default());
    let document = document.map_err(|fault| fault.0)?;
    let value = document.value().map_err(|fault| fault.0)?;
    // jsonb holds no NUL. Backslashes pair up from the left, so the split leaves only real escapes.
    let json = |value: &Value| {
        Vec::from_iter(value.to_string().split(r"\\").map(|run| run.replace(r"\u0000", ""))).join(r"\\")
    };
    let readable = Readable {
        text: (format != Format::Binary).then(|| without_nul(&document.text()).into_owned()),
        jsonb: matches!(format, Format::Json | Format::Xml | Format::Csv)
            .then(|| format!("{JSONB_VERSION}{}", json(value))),
    };
    Ok((summarise(receipt, &document, value), readable))
}

fn summarise(receipt: &Receipt, document: &Document, value: &Value) -> Summary {
    let at = |path: &str| {
        Vec::from_iter(
            path.parse::<ValuePath>()
                .iter()
                .flat_map(|path| document.values(path))
                .filter(|text| terms::has_value(text)),
        )
    };
    let first =
        |label: &str| receipt.labels.get(label).and_then(|path| cut(at(path).first()?, MAX_SUMMARY_BYTES));
    let ids = receipt
        .labels
        .get("patient_id")
        .map_or_else(|| USUAL_IDS.into_iter().flat_map(at).collect(), |path| at(path));
    let names = [first("family_name"), first("given_name")].map(Option::unwrap_or_default).join(", ");
    Summary {
        message_type: first("type").or_else(|| Some(receipt.format.clone())),
        control_id: first("control_id"),
        patient_id: ids.first().and_then(|id| cut(id, MAX_SUMMARY_BYTES)),
        patient_name: cut(names.trim_end_matches(", "), MAX_SUMMARY_BYTES),
        terms: terms::of_document(&ids, value),
    }
}

pub(super) async fn write(connection: &mut PgConnection, entries: &[Entry<'_>]) -> Result<(), sqlx::Error> {
    let mut rows =
        Rows::new("heptad_bodies", "receipt_id, source, format, accepted_at, text, json, warnings");
    for Entry { incoming, .. } in entries.iter().filter(|entry| entry.judgement.verdict == LoadOutcome::New) {
        let (Some(Readable { text, jsonb }), receipt) = (&incoming.document, &incoming.receipt) else {
            continue;
        };
        rows.row()
            .add(incoming.id)
            .add(&*receipt.source)
            .add(&*receipt.format)
            .add(Micros(receipt.accepted_at));
        rows.add(text.as_deref())
            .add(jsonb.as_deref().map(str::as_bytes))
            .add(cut(&receipt.warnings.join("; "), usize::MAX).as_deref());
    }
    rows.send(connection).await
}
