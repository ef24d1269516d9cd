//! Where every receipt begins, whether a source, a user's SQL or a resend makes it.

use bytes::Bytes;
use heptad_config::sources::Source;
use heptad_proto::v1::Receipt;
use heptad_proto::{ReceiptId, time};

/// A receipt of this moment, which carries its source's settings as they are now.
pub fn new_receipt(
    id: ReceiptId,
    (name, source): (&str, &Source),
    origin: String,
    body: Bytes,
    charset: &str,
) -> Receipt {
    let drop_repeats = source.drop_repeats.map_or(0, |window| window.0.as_millis());
    Receipt {
        id: id.into(),
        accepted_at: time::now(),
        source: name.to_owned(),
        origin,
        schema: source.schema.to_string(),
        check_duplicates: source.check_duplicates,
        drop_repeats_ms: drop_repeats.try_into().unwrap_or(u64::MAX),
        body,
        charset: charset.to_owned(),
        labels: source.labels.paths(),
        ..Receipt::default()
    }
}
