//! Profiling, validating, de-identifying and comparing the messages that a search finds.

pub mod compare;
pub mod deidentify;
pub mod profile;
pub mod validate;

use heptad_client::stored::{self, Pages};
use heptad_client::words::{counted, number};
use heptad_formats::Format;
use heptad_hl7::Message;
use heptad_proto::v1::{Filter, ReceiptSummary};
use heptad_rules::Body;
use maud::{Markup, html};
use tokio::runtime::Handle;
use tokio::time::{Duration, Instant};

use crate::web::{Context, Failure};

/// A page reads no more than this, and for no longer. The commands have no limit.
const MOST_MESSAGES: u64 = 50_000;
const LONGEST_READING: Duration = Duration::from_secs(30);

/// How far a page has read.
#[derive(Clone, Copy)]
struct Extent {
    messages: u64,
    is_whole: bool,
}

impl Extent {
    fn markup(self, command: &str) -> Markup {
        html! { @if self.is_whole { p.muted.lead { "Read " (counted(self.messages, "message")) "." } } @else {
            p.banner.warn { "Only the oldest " (number(self.messages)) " messages were read. Narrow the search, or use " code { "heptad " (command) } "." }
        } }
    }
}

/// Blocks, so call it within `block_in_place`. That lets `visit` hold what cannot move between threads.
fn each_body(
    context: &Context,
    filter: &Filter,
    mut visit: impl FnMut(&ReceiptSummary, Result<Body, String>),
) -> Result<Extent, Failure> {
    let (mut pages, mut messages, began) = (Pages::new(&context.config, filter), 0, Instant::now());
    while let Some(receipts) = Handle::current().block_on(pages.next())? {
        if messages >= MOST_MESSAGES || began.elapsed() > LONGEST_READING {
            return Ok(Extent { messages, is_whole: false });
        }
        messages += receipts.len() as u64;
        receipts
            .iter()
            .for_each(|receipt| stored::with_body(&context.config, receipt, |body| visit(receipt, body)));
    }
    Ok(Extent { messages, is_whole: true })
}

/// Each HL7 message by its receipt's id, or why it is unreadable.
fn each_message(
    context: &Context,
    filter: &Filter,
    mut visit: impl FnMut(&str, Result<&Message, &str>),
) -> Result<Extent, Failure> {
    let parse = |receipt: &ReceiptSummary, body: Result<Body, String>| match body {
        Ok(Body { format: Format::Hl7, bytes, charset }) => {
            match Message::parse_in(&charset.decode_lossy(bytes), charset) {
                Ok(message) => visit(&receipt.receipt_id, Ok(&message)),
                Err(error) => visit(&receipt.receipt_id, Err(&error.to_string())),
            }
        }
        Ok(_) => {}
        Err(reason) => visit(&receipt.receipt_id, Err(&reason)),
    };
    tokio::task::block_in_place(|| each_body(context, filter, parse))
}

fn example(receipt_id: &str) -> Markup {
    html! { a href={ "/messages/" (receipt_id) } { "Open" } }
}
