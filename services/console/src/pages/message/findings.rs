//! Where a message departs from its source's spec, or else from the standard.

use heptad_config::Config;
use heptad_hl7::Message;
use maud::{Markup, html};

use super::LARGEST_HANDLED;
use crate::web::widgets::{self, pill};

const MOST_FINDINGS: usize = 200;

pub fn render(config: &Config, source: &str, message: Option<&Message>) -> Markup {
    let Some(message) = message.filter(|message| message.as_str().len() <= LARGEST_HANDLED) else {
        return widgets::missing(
            "Only an HL7 v2 message of up to 1 MiB is checked here. Use `heptad validate`.",
        );
    };
    let name = config.sources.get(source).and_then(|source| source.validate.as_ref()?.spec.as_ref());
    let spec = name.and_then(|name| config.specs.get(name)).map(|file| &*file.spec);
    let findings = heptad_conformance::validate::findings(message, spec);
    html! {
        p.muted { "Checked against " @if let Some(name) = name { "the spec " (name) } @else { "the standard for its version" } "." }
        @if findings.is_empty() { p.banner.good { "Nothing was found." } } @else {
            (widgets::table(&["Severity", "Kind", "Finding"], html! {
                @for finding in findings.iter().take(MOST_FINDINGS) {
                    tr { td { (pill(if finding.is_error() { "error" } else { "warning" })) } td { (finding.kind.title()) } td { (finding.to_string()) } }
                }
            }))
            @if findings.len() > MOST_FINDINGS { p.muted { "And " (findings.len() - MOST_FINDINGS) " more." } }
        }
    }
}
