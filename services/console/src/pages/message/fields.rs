//! A message's segments and fields, with the standard's names and a path to copy.

use std::collections::HashMap;

use heptad_client::words::{clipped, number};
use heptad_hl7::dictionary::{self, FieldInfo};
use heptad_hl7::{Message, Part, Segment, SegmentName};
use maud::{Markup, html};

use crate::web::widgets::value;

const SEGMENTS_A_PAGE: usize = 100;

/// Keeps the page of any message small. The original bytes have the rest.
const ROWS_A_SEGMENT: usize = 150;

/// A message with more segments shows them folded.
const OPEN_UP_TO: usize = 12;

struct Row<'a> {
    path: String,
    title: &'static str,
    part: Part<'a>,
    is_component: bool,
}

pub fn render(message: &Message, skip: usize) -> Markup {
    let (version, total) = (message.header().field(12).value(), message.segments().len());
    let end = skip.saturating_add(SEGMENTS_A_PAGE).min(total);
    let mut totals: HashMap<SegmentName, usize> = HashMap::new();
    let numbered = message.segments().map(|segment| {
        let occurrence = totals.entry(segment.name()).or_default();
        *occurrence += 1;
        (segment, *occurrence)
    });
    let shown: Vec<_> = numbered.enumerate().filter(|(index, _)| (skip..end).contains(index)).collect();
    html! {
        .card.segments { @for (_, (segment, occurrence)) in shown {
            @let name = segment.name();
            @let path = if totals[&name] > 1 { format!("{name}[{occurrence}]") } else { name.to_string() };
            (one(segment, &path, &version, total <= OPEN_UP_TO))
        } }
        @if total > SEGMENTS_A_PAGE {
            .row.spread {
                span.muted { "Segments " (number(skip.min(end) as u64 + 1)) " to " (number(end as u64)) " of " (number(total as u64)) }
                .row {
                    @if skip > 0 { a.button href={ "?skip=" (skip.saturating_sub(SEGMENTS_A_PAGE)) "#fields" } { "← Earlier" } }
                    @if end < total { a.button href={ "?skip=" (end) "#fields" } { "Later →" } }
                }
            }
        }
    }
}

fn one(segment: Segment, path: &str, version: &str, is_open: bool) -> Markup {
    // Senders often use a segment of a later version than they declare.
    let info =
        dictionary::segment_in(version, segment.name()).or_else(|| dictionary::segment(segment.name()));
    let fields = (1..).zip(segment.fields()).filter(|(_, field)| !field.is_empty());
    let mut rows = fields.flat_map(|(number, field): (usize, _)| {
        rows_of(field, format!("{path}-{number}"), info.and_then(|info| info.fields.get(number - 1)))
    });
    html! {
        details open[is_open] {
            summary {
                strong { (path) } span { (info.map_or("Not in the standard", |info| info.title)) }
                code.muted { (value(clipped(segment.raw(), 160).0)) }
            }
            table { tbody {
                @for row in rows.by_ref().take(ROWS_A_SEGMENT) {
                    tr.component[row.is_component] {
                        td { button.path type="button" data-copy title="Copy the path" { (row.path) } }
                        td { (row.title) }
                        td { code {
                            @if row.is_component || row.part.parts().nth(1).is_none() { (value(&row.part.decoded())) }
                            @else { (value(row.part.raw())) }
                        } }
                    }
                }
                @if rows.next().is_some() { tr { td.muted colspan="3" { "The rest is in the download." } } }
            } }
        }
    }
}

/// Each repetition, and under it its components if it has several.
fn rows_of<'a>(
    field: Part<'a>,
    path: String,
    info: Option<&'static FieldInfo>,
) -> impl Iterator<Item = Row<'a>> {
    let repeats = field.parts().nth(1).is_some();
    (1..).zip(field.parts()).filter(|(_, part)| !part.is_empty()).flat_map(
        move |(number, part): (usize, _)| {
            let path = if repeats { format!("{path}[{number}]") } else { path.clone() };
            let whole = Row {
                path: path.clone(),
                title: info.map_or("", |info| info.title),
                part,
                is_component: false,
            };
            let has_several = part.parts().nth(1).is_some();
            let components = (1..).zip(part.parts()).filter(move |(_, part)| has_several && !part.is_empty());
            std::iter::once(whole).chain(components.map(move |(number, part): (usize, _)| Row {
                path: format!("{path}.{number}"),
                title: info.and_then(|info| info.components.get(number - 1)).map_or("", |info| info.title),
                part,
                is_component: true,
            }))
        },
    )
}
