//! The route tester: where a message would go under today's rules, and why. Nothing is sent.

use std::rc::Rc;

use axum::Form;
use axum::extract::Query;
use axum::response::Response;
use heptad_client::repair;
use heptad_config::{Config, Feeds};
use heptad_formats::{Format, Options};
use heptad_hl7::{Charset, Message, Piece, RawMessage, ReadOptions};
use heptad_rules::{Addressed, Arrival, Body, MatchResult, Offline, Rules, Run, Scope};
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
        (trial.text, trial.source) =
            (heptad_formats::text::with_line_feeds(&text_of(&receipt)), receipt.source);
    }
    Ok(try_out(context, Form(trial)).await)
}

pub async fn try_out(context: Context, Form(Trial { text, source, .. }): Form<Trial>) -> Response {
    let judge = || {
        context.feeds.require_source(&source).map_err(Failure::invalid)?;
        judge(&context.config, &context.feeds, &source, &text)
    };
    let outcome = (!text.trim().is_empty()).then(|| tokio::task::block_in_place(judge));
    let controls = html! { .card.stack {
        p.muted { "Paste a message to see where it would go under today's rules, and why. Nothing is stored or sent." }
        (text_area(&text))
        .row.bottom {
            label { "As if from"
                select name="source" { @for name in context.sources() { option value=(name) selected[name == source] { (name) } } }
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

/// Shows only the bins and destinations of `feeds`.
pub fn judge(config: &Config, feeds: &Feeds, source: &str, text: &str) -> Result<Markup, Failure> {
    let settings = config.sources.get(source);
    let declared = || Charset::declared_by(text.trim_start().as_bytes()).ok();
    let charset = settings.and_then(|source| source.charset).or_else(declared).unwrap_or_default();
    let format = settings.map(|source| source.format).unwrap_or_default();
    let message = read_one(&charset.encode(text).map_err(Failure::invalid)?, charset, format)?;
    results(&config.rules, feeds, source, &message, format, "")
}

pub fn text_area(text: &str) -> Markup {
    html! {
        textarea name="text" rows="10" wrap="off" spellcheck="false" required aria-label="The message, a segment on each line"
            placeholder="MSH|^~\\&|…" { (text) }
    }
}

pub fn read_one(bytes: &[u8], charset: Charset, format: Format) -> Result<RawMessage, Failure> {
    let pieces = heptad_formats::split(
        bytes,
        Options::of_one(format, ReadOptions { charset: Some(charset), max_bytes: LARGEST_HANDLED }),
    );
    let mut readings = pieces.into_iter().filter_map(|piece| match piece {
        Piece::Message(message) => Some(Ok(message)),
        Piece::Unreadable(unreadable) => Some(Err(unreadable.error)),
        Piece::Warning(_) => None,
    });
    match (readings.next(), readings.next()) {
        (Some(reading), None) => {
            reading.map_err(|error| Failure::invalid(format!("It cannot be read: {error}")))
        }
        (None, _) if format != Format::Hl7 => Err(Failure::invalid("There is no message here.")),
        (None, _) => Err(Failure::invalid("There is no message here. One starts with MSH.")),
        _ => Err(Failure::invalid("There is more than one message here. Give one at a time.")),
    }
}

/// With `only`, other destinations are left out.
pub fn results(
    rules: &Rules,
    feeds: &Feeds,
    source: &str,
    raw: &RawMessage,
    format: Format,
    only: &str,
) -> Result<Markup, Failure> {
    let text = raw.text();
    let message = Message::parse_in(&text, raw.charset).ok().filter(|_| format == Format::Hl7);
    let run = Run::new(Arrival::now(source, "tester"), Rc::new(Offline::default())).forgiving();
    let scope = Scope { only: Some(only).filter(|only| !only.is_empty()), explains: true };
    let outcome = rules.apply(Body { format, bytes: &raw.bytes, charset: raw.charset }, &run, scope);
    let logs = run.finish().unwrap_or_default();
    let logs = logged(logs.iter().map(|line| (&*line.destination, &*line.text)));
    let mut explanation = match outcome {
        Ok(outcome) => outcome,
        Err(failure) => return Ok(html! { (parked(&failure)) (logs) }),
    };
    explanation.destinations.retain(|addressed| feeds.has_destination(&addressed.destination.name));
    explanation.bins.retain(|(bin, _)| feeds.are_all() || bin.takes_from(source));
    explanation.destinations.sort_by_key(|addressed| !addressed.matched.holds);
    let bin = explanation.bin.as_ref();
    let reached = explanation.destinations.iter().filter(|addressed| addressed.matched.holds);
    let reached: Vec<&str> = reached.map(|addressed| &*addressed.destination.name).collect();
    Ok(html! {
        @if let Some(bin) = bin { p.banner.warn { "It goes nowhere: the bin " strong { (bin) } " takes it." } }
        @else if reached.is_empty() { p.banner.warn { "It goes nowhere: no destination matches." } }
        @else { p.banner.good { "It goes to " strong { (reached.join(", ")) } "." } }
        (logs)
        @for addressed in &explanation.destinations {
            @let (destination, result) = (addressed.destination, &addressed.matched);
            article.card.copy {
                (judged(&destination.name, &format!("queue {} on link {}", destination.queue, destination.link), result))
                @if result.holds && bin.is_none() { (prepared(addressed, message.as_ref())) }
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

/// Each line with its destination, if it has one.
pub fn logged<'a>(lines: impl ExactSizeIterator<Item = (&'a str, &'a str)>) -> Markup {
    html! { @if lines.len() > 0 { article.card.copy {
        header { h3 { "What scripts logged" } }
        ul.reasons { @for (destination, text) in lines { li { span.muted { (destination) } " " (value(text)) } } }
    } } }
}

fn parked(failure: &heptad_rules::Failure) -> Markup {
    html! { p.banner.bad { strong { "It would be parked: " } (value(&failure.to_string())) } }
}

fn prepared(addressed: &Addressed, original: Option<&Message>) -> Markup {
    html! { @match &addressed.copies {
        Ok(copies) => {
            @if copies.is_empty() { p.muted { "A script drops it." } }
            @if copies.len() > 1 { p { "It is split into " (copies.len()) " messages." } }
            @for copy in copies.iter().take(PARTS_SHOWN) {
                @if let Some(output) = &copy.changed {
                    @let text = output.charset.decode_lossy(&output.bytes);
                    @let is_compared = original.is_some() && copy.format == Format::Hl7;
                    @if is_compared { (compared(original, Message::parse_in(&text, output.charset).ok().as_ref())) }
                    details open[!is_compared] { summary { "The message as it would be sent" } (segments(&text)) }
                } @else { p.muted { "It is sent unchanged." } }
            }
        }
        Err(failure) => (parked(failure)),
    } }
}
