//! Copies of the messages, with invented people.

use axum::Form;
use heptad_conformance::deidentify::{Deidentifier, LIMITS, encoded};
use maud::html;
use serde::Deserialize;

use super::each_message;
use crate::pages::messages::{Search, together::MAX_EXPORT_BYTES};
use crate::web::{Context, Failure, Reply, Section, widgets};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Secret {
    key: String,
}

pub async fn page(context: Context, search: Search) -> Reply {
    let content = context.form(&search.link("/messages/deidentify"), &[], html! { .card.stack {
        p { "Download the HL7 messages of this search, with invented people in place of the real ones. Unreadable ones are left out." }
        p.banner.warn.lines { (LIMITS) }
        label { "A key, if the same people are to be invented the next time" input type="password" name="key" autocomplete="off"; }
        .row { button.primary data-download { "Download" } a href=(search.link("/messages")) { "Back to the messages" } }
    } });
    Ok(context.page(Section::Messages, "De-identify", content))
}

pub async fn download(context: Context, search: Search, Form(Secret { key }): Form<Secret>) -> Reply {
    let deidentifier = match key.trim() {
        "" => Deidentifier::random().map_err(Failure::invalid)?,
        _ => Deidentifier::new(key.as_bytes()),
    };
    let (mut file, mut failure) = (Vec::new(), None);
    let extent = each_message(&context, &search.filter()?, |id, message| {
        let Some(message) = message.ok().filter(|_| file.len() <= MAX_EXPORT_BYTES) else { return };
        match encoded(&deidentifier.copy(message).text, message) {
            Ok(bytes) => file.extend_from_slice(&bytes),
            Err(error) => failure = Some(Failure::invalid(format!("Receipt {id} cannot be copied: {error}"))),
        }
    })?;
    if !extent.is_whole || file.len() > MAX_EXPORT_BYTES {
        return Err(Failure::invalid(
            "That is more than a page takes. Narrow the search, or use `heptad deidentify`.",
        ));
    }
    failure.map_or_else(|| Ok(widgets::download("deidentified.hl7", "application/octet-stream", file)), Err)
}
