//! Pieces that several pages use. maud escapes every value, so a message's text stays text.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use heptad_client::words::{age, clipped, local, number};
use heptad_proto::v1::{Condition, FlowState};
use heptad_rules::Change;
use maud::{Markup, Render, html};

use crate::history::POINTS;

const LONGEST_VALUE: usize = 2000;
const LONGEST_TEXT: usize = 64 << 10;
const MOST_CHANGES: usize = 200;

/// A state as a word, in the colour of what it means.
pub fn pill(state: &str) -> Markup {
    let tone = match state {
        "delivered" | "ready" | "running" | "sending" | "matches" | "succeeded" => "good",
        "parked" | "rejected" | "down" | "held" | "stopped" | "failed" | "denied" | "critical" | "error" => {
            "bad"
        }
        "retrying" | "paused" | "unmatched" | "waiting" | "warning" | "removed" | "unowned" => "warn",
        "queued" | "stored" | "resent" | "moving" | "edited" => "info",
        _ => "plain",
    };
    html! { span.pill.(tone) { (state) } }
}

pub fn condition(condition: Option<&Condition>) -> Markup {
    // A queue that keeps up is empty at most instants, however much goes through it.
    let state = condition.map(|condition| match condition.state() {
        FlowState::Idle if condition.rate > 0.0 => FlowState::Sending,
        state => state,
    });
    html! { @if let Some(state) = state { (pill(&state.word())) } }
}

pub fn time(at: i64) -> Markup {
    html! { @if at != 0 { time title=(local(at, "%F %T%.f %Z")) { (local(at, "%F %T")) } } }
}

pub fn ago(at: i64) -> Markup {
    html! { @if at == 0 { "never" } @else { time title=(local(at, "%F %T %Z")) { (age(at)) " ago" } } }
}

pub fn empty(title: &str, help: impl Render) -> Markup {
    html! { .card.empty { h2 { (title) } p { (help) } } }
}

/// Stands where a service's part of the page would be.
pub fn missing(reason: &str) -> Markup {
    html! { p.banner.warn role="status" { strong { "Not available: " } (reason) } }
}

pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        .card.scroll {
            table {
                thead { tr { @for heading in headings {
                    // A heading that starts with # is over numbers.
                    th.number[heading.starts_with('#')] scope="col" { (heading.trim_start_matches('#')) }
                } } }
                tbody { (rows) }
            }
        }
    }
}

/// The first option, whose value is empty, reads `any`.
pub fn select<'a>(
    name: &str,
    label: &str,
    any: &str,
    options: impl IntoIterator<Item = &'a str>,
    chosen: &str,
) -> Markup {
    html! {
        label { (label)
            select name=(name) {
                option value="" { (any) }
                @for option in options { option value=(option) selected[option == chosen] { (option) } }
            }
        }
    }
}

pub fn input(kind: &str, name: &str, label: &str, hint: &str, value: &str) -> Markup {
    html! { label { (label) input type=(kind) name=(name) placeholder=(hint) value=(value) autocomplete="off"; } }
}

/// The newest point is at the right edge.
pub fn chart(points: &[f64]) -> Markup {
    let top = points.iter().copied().fold(1.0, f64::max);
    let first = POINTS - points.len().min(POINTS);
    let place = |(x, point): (usize, &f64)| format!("{x},{:.1} ", 29.0 - 27.0 * point / top);
    let line: String = (first..).zip(points).map(place).collect();
    html! {
        svg.chart viewBox={ "0 0 " (POINTS - 1) " 30" } preserveAspectRatio="none" aria-hidden="true" {
            path d={ "M0,29H" (POINTS) } {}
            polygon points={ (first) ",30 " (line) (POINTS - 1) ",30" } {}
            polyline points=(line) {}
        }
    }
}

/// A value from a message, of any length.
pub fn value(text: &str) -> Markup {
    limited(text, LONGEST_VALUE)
}

/// A message or an ACK, with a segment on each line.
pub fn segments(text: &str) -> Markup {
    html! { pre tabindex="0" { (limited(text, LONGEST_TEXT)) } }
}

/// Characters that would hide or reorder text are spelled out.
pub fn limited(text: &str, bytes: usize) -> Markup {
    let (start, has_more) = clipped(text, bytes);
    let mut shown = String::with_capacity(start.len());
    for character in start.chars() {
        match character {
            '\r' | '\n' => shown.push('\n'),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(character.escape_unicode()),
            _ if character.is_control() && character != '\t' => shown.extend(character.escape_unicode()),
            _ => shown.push(character),
        }
    }
    html! { (shown) @if has_more { span.muted { " … " (number((text.len() - start.len()) as u64)) " more bytes" } } }
}

pub fn changes(changes: &[Change]) -> Markup {
    let side = |text: &Option<String>| match text.as_deref() {
        None => html! { span.muted { "no segment" } },
        Some("") => html! { span.muted { "empty" } },
        Some(text) => value(text),
    };
    html! {
        @if changes.is_empty() { p.muted { "No field differs." } } @else {
            table.changes {
                thead { tr { th { "Field" } th { "Before" } th { "After" } } }
                tbody { @for Change { path, before, after } in changes.iter().take(MOST_CHANGES) {
                    tr { td { code { (path) } } td { del { (side(before)) } } td { ins { (side(after)) } } }
                } }
            }
            @if changes.len() > MOST_CHANGES { p.muted { "And " (changes.len() - MOST_CHANGES) " more." } }
        }
    }
}

/// `name` is the engine's own, such as an id.
pub fn download(name: &str, kind: &'static str, content: impl IntoResponse) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    ([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, disposition.as_str())], content)
        .into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(value("<b>\u{202e}\u{1b}&").into_string(), r"&lt;b&gt;\u{202e}\u{1b}&amp;");
    }
}
