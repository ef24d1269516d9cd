//! The route tester: where a message would go under today's rules, and why. Nothing is sent.

use axum::Form;
use axum::extract::Query;
use axum::response::Response;
use heptad_client::repair;
use heptad_hl7::{Charset, Message, Piece, RawMessage, ReadOptions};
use heptad_rules::{Decision, Destination, MatchResult, Original, Prepared, Rules};
use maud::{Markup, html};
use serde::Deserialize;

use super::message::{LARGEST_HANDLED, compared, text_of};
use crate::web::widgets::{pill, segments, value};
use crate::web::{Context, Failure, Reply, Section};

const VALUES_SHOWN: usize = 8;
const PARTS_SHOWN: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Trial {
    text: String,
    source: String,
    /// The id of a stored message to start from.
    message: String,
}

pub async fn page(context: Context, Query(Trial { message, .. }): Query<Trial>) -> Reply {
    let mut trial = Trial::default();
    if !message.is_empty() {
        let (receipt, _) = repair::journey(&context.config, &message).await?;
        if receipt.body.len() > LARGEST_HANDLED {
            return Err(Failure::invalid(
                "This message is too large for a page. Download it, and use `heptad route`.",
            ));
        }
        (trial.text, trial.source) = (text_of(&receipt).replace('\r', "\n"), receipt.source);
    }
    Ok(try_out(context, Form(trial)).await)
}

pub async fn try_out(context: Context, Form(Trial { text, source, .. }): Form<Trial>) -> Response {
    let judge = || {
        let forced = context.config.sources.get(&source).and_then(|source| source.charset);
        let charset =
            forced.or_else(|| Charset::declared_by(text.trim_start().as_bytes()).ok()).unwrap_or_default();
        let message = read_one(&charset.encode(&text).map_err(Failure::invalid)?, charset)?;
        results(&context.config.rules, &source, &message, "")
    };
    let outcome = (!text.trim().is_empty()).then(|| tokio::task::block_in_place(judge));
    let controls = html! { .card.stack {
        p.muted { "Paste a message to see where it would go under today's rules, and why. Nothing is stored or sent." }
        (text_area(&text))
        .row.bottom {
            label { "As if from"
                select name="source" { @for name in context.config.sources.keys() { option value=(name) selected[*name == source] { (name) } } }
            }
            button.primary { "Test" }
        }
    } };
    let content = html! {
        (context.form("/tester", &[], controls))
        @match outcome {
            Some(Ok(results)) => (results),
            Some(Err(failure)) => p.banner.bad role="alert" { (failure.reason) },
            None => {}
        }
    };
    context.page(Section::Tester, "Route tester", content)
}

pub fn text_area(text: &str) -> Markup {
    html! {
        textarea name="text" rows="10" wrap="off" spellcheck="false" required aria-label="The message, a segment on each line"
            placeholder="MSH|^~\\&|…" { (text) }
    }
}

pub fn read_one(bytes: &[u8], charset: Charset) -> Result<RawMessage, Failure> {
    let pieces = heptad_hl7::split(bytes, ReadOptions { charset: Some(charset), max_bytes: LARGEST_HANDLED });
    let mut readings = pieces.into_iter().filter_map(|piece| match piece {
        Piece::Message(message) => Some(Ok(message)),
        Piece::Unreadable(unreadable) => Some(Err(unreadable.error)),
        Piece::Warning(_) => None,
    });
    match (readings.next(), readings.next()) {
        (Some(reading), None) => {
            reading.map_err(|error| Failure::invalid(format!("It cannot be read: {error}")))
        }
        (None, _) => Err(Failure::invalid("There is no message here. One starts with MSH.")),
        _ => Err(Failure::invalid("There is more than one message here. Give one at a time.")),
    }
}

/// With `only`, other destinations are left out.
pub fn results(rules: &Rules, source: &str, raw: &RawMessage, only: &str) -> Result<Markup, Failure> {
    let text = raw.text();
    let message = Message::parse_in(&text, raw.charset).map_err(Failure::invalid)?;
    let original = Original { bytes: &raw.bytes, charset: raw.charset, message: &message };
    let mut explanation = rules.explain(source, &message);
    explanation.destinations.retain(|(destination, _)| only.is_empty() || destination.name == only);
    explanation.destinations.sort_by_key(|(_, result)| !result.holds);
    let bin = match rules.route(source, &message) {
        Decision::Binned(bin) => Some(&bin.name),
        _ => None,
    };
    let reached = explanation.destinations.iter().filter(|(_, result)| result.holds);
    let reached: Vec<&str> = reached.map(|(destination, _)| &*destination.name).collect();
    Ok(html! {
        @if let Some(bin) = bin { p.banner.warn { "It goes nowhere: the bin " strong { (bin) } " takes it." } }
        @else if reached.is_empty() { p.banner.warn { "It goes nowhere: no destination matches." } }
        @else { p.banner.good { "It goes to " strong { (reached.join(", ")) } "." } }
        @for (destination, result) in &explanation.destinations {
            article.card.copy {
                (judged(&destination.name, &format!("queue {} on link {}", destination.queue, destination.link), result))
                @if result.holds && bin.is_none() { (prepared(destination, original)) }
            }
        }
        @for (bin, result) in &explanation.bins { article.card.copy { (judged(&bin.name, "a bin", result)) } }
    })
}

fn judged(name: &str, what: &str, result: &MatchResult) -> Markup {
    html! {
        header { h3 { (name) " " (pill(if result.holds { "matches" } else { "no match" })) } span.muted { (what) } }
        ul.reasons {
            @if result.reasons.is_empty() { li.muted { "It has no tests, so it takes everything." } }
            @for reason in &result.reasons { li {
                code { (reason.path) } " is "
                @for seen in reason.seen.iter().take(VALUES_SHOWN) {
                    @if seen.is_empty() { "blank" } @else { code.seen { (value(seen)) } } ", "
                }
                "which " strong.alarming[!reason.passed] { @if reason.passed { "passes " } @else { "fails " } } code { (value(&reason.test)) }
            } }
        }
    }
}

fn prepared(destination: &Destination, original: Original) -> Markup {
    html! { @match destination.prepare(original) {
        Ok(Prepared::Untouched) => p.muted { "It is sent unchanged." },
        Ok(Prepared::Changed(outputs)) => {
            @if outputs.len() > 1 { p { "It is split into " (outputs.len()) " messages." } }
            @for output in outputs.iter().take(PARTS_SHOWN) {
                @let text = output.charset.decode_lossy(&output.bytes);
                (compared(Some(original.message), Message::parse_in(&text, output.charset).ok().as_ref()))
                details { summary { "The message as it would be sent" } (segments(&text)) }
            }
        }
        Err(failure) => p.banner.bad { strong { "It would be parked: " } (value(&failure.to_string())) },
    } }
}
