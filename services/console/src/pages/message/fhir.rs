//! A message as the Bundle that a FHIR server would get.

use heptad_config::Config;
use heptad_hl7::Message;
use maud::{Markup, html};

use super::LARGEST_HANDLED;
use crate::web::widgets;

pub fn render(config: &Config, message: Option<&Message>) -> Markup {
    let Some(message) = message else {
        return widgets::missing("Only an HL7 v2 message can be shown as FHIR.");
    };
    if message.as_str().len() > LARGEST_HANDLED {
        return widgets::missing("It is too large to convert here. Download it, and use `heptad fhir`.");
    }

    let converted = heptad_fhir::bundle(message, &config.fhir)
        .and_then(|bundle| Ok((bundle, heptad_fhir::coverage(message, &config.fhir)?)));
    let (bundle, mut coverage) = match converted {
        Ok(converted) => converted,
        Err(error) => return widgets::missing(&format!("It gives no Bundle: {error}.")),
    };
    let mut seen = std::collections::HashSet::new();
    coverage.unmapped.retain(|field| seen.insert(field.path.clone()));
    html! {
        p.muted {
            "The message as it was stored, before any destination's transform. "
            (coverage.mapped) " of its " (coverage.filled) " filled fields are mapped."
        }
        .card { pre { (indented(&bundle)) } }
        @if !coverage.unmapped.is_empty() {
            h2 { "Not in the Bundle" }
            (widgets::table(&["Field", "Name"], html! {
                @for field in &coverage.unmapped { tr { td { code { (field.path) } } td { (field.name) } } }
            }))
        }
    }
}

/// Lays out compact JSON without parsing it, which would change the digits of its numbers.
fn indented(json: &str) -> String {
    let (mut text, mut depth) = (String::with_capacity(json.len() * 2), 0);
    let (mut is_in_string, mut is_escaped) = (false, false);
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth));
    for character in json.chars() {
        if !is_in_string && matches!(character, '}' | ']') {
            depth -= 1;
            text += &new_line(depth);
        }
        text.push(character);
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '{' | '[' => {
                depth += 1;
                text += &new_line(depth);
            }
            ',' => text += &new_line(depth),
            ':' => text.push(' '),
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_is_laid_out_with_its_digits_and_its_text_unchanged() {
        let laid_out = "{\n  \"a\": [\n    4.50,\n    \"\\\\\\\"{,:\"\n  ]\n}";
        assert_eq!(indented(r#"{"a":[4.50,"\\\"{,:"]}"#), laid_out);
    }

    #[test]
    fn a_senders_markup_stays_text() {
        let message = Message::parse("MSH|^~\\&|A|B|||||ADT^A01\rPID|||7||<b>Quill\rZPI|1\r").unwrap();
        let page = render(&Config::default(), Some(&message)).into_string();
        assert!(page.contains("&lt;b&gt;Quill") && page.contains("<code>ZPI-1</code>"), "{page}");
    }
}
