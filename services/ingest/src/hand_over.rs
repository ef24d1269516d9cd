//! Reads what a `source` link hands over, or a link's answer, as its new source would.

use heptad_connectors::onward::derived_id;
use heptad_connectors::source::{Arrival, Source};
use heptad_formats::{Format, Options};
use heptad_hl7::ReadOptions;
use heptad_proto::ReceiptId;
use heptad_proto::v1::Handed;

/// The same item always gives the same receipts.
pub fn read(source: &Source, item: &Handed) -> Vec<Arrival> {
    let options = source.settings.split_options();
    let read = ReadOptions { charset: item.charset.parse().ok().or(options.read.charset), ..options.read };
    let options = match (options.format, Format::of_tag(&item.format)) {
        // A source that names no format takes each copy as what it is.
        (Format::Hl7, own @ (Format::Json | Format::Xml | Format::Csv | Format::Binary)) => {
            Options::of_one(own, read)
        }
        _ => Options { read, ..options },
    };
    let format = options.format;
    let arrival = |(ordinal, message): (u64, _)| {
        let own = ReceiptId::try_from(&item.receipt_id).ok().filter(|_| ordinal == 0);
        let mut arrival = source.arrival(
            own.unwrap_or_else(|| derived_id(&item.receipt_id, &ordinal.to_be_bytes())),
            &item.origin,
            message,
        );
        format.tag().clone_into(&mut arrival.receipt.format);
        arrival.receipt.context.clone_from(&item.context);
        // It has its parent's header, and must not replace that message.
        arrival.receipt.check_duplicates = false;
        arrival
    };
    (0..).zip(source.read(&item.body, options)).map(arrival).collect()
}
