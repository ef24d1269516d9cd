//! Rule Builder, Mapper and Message Builder steps as rules, where the result is the same for every message.
//!
//! That holds only for MSH. Of a segment or field that repeats, a script reads markup and refuses to assign, where a
//! rule reads or changes one occurrence.

use std::sync::LazyLock;

use regex::Regex;

use super::steps::enabled;
use crate::element::Element;
use crate::yaml::Map;

static COMPONENT: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(r#"^msg\[['"]MSH['"]\]\[['"]MSH\.(\d+)['"]\]\[['"]MSH\.(\d+)\.(\d+)['"]\]$"#)
});
/// Without delimiters, escapes, quotes or braces.
static CONSTANT: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r#"^(?:'([\w.-]+(?: [\w.-]+)*)'|"([\w.-]+(?: [\w.-]+)*)")$"#));

/// The field and the component.
fn place(code: &str) -> Option<(u32, u32)> {
    let found = COMPONENT.captures(code.trim()).filter(|found| found[1] == found[2])?;
    Some((found[1].parse().ok()?, found[3].parse().ok()?))
}

fn read(code: &str) -> Option<(u32, u32)> {
    place(code.trim().strip_suffix(".toString()")?)
}

fn constant(code: &str) -> Option<&str> {
    CONSTANT
        .captures(code.trim())?
        .iter()
        .skip(1)
        .flatten()
        .next()
        .map(|text| text.as_str())
        .filter(|text| text.is_ascii())
}

/// The type, the processing id and the version are codes, with no subcomponents or escapes.
fn is_code(field: u32) -> bool {
    matches!(field, 9 | 11 | 12)
}

fn group(key: &str, mut matches: Vec<Map>) -> Map {
    if matches.len() == 1 { matches.remove(0) } else { Map::of(key, matches) }
}

fn test(rule: &Element) -> Option<Map> {
    let (field, component) = read(rule.text("field")).filter(|_| rule.kind() == "RuleBuilderRule")?;
    let path = format!("MSH-{field}.{component}");
    let values: Option<Vec<_>> = rule.texts("values").into_iter().map(constant).collect();
    let each = |key| {
        Some(group(
            "any",
            values
                .clone()
                .filter(|all| !all.is_empty())?
                .into_iter()
                .map(|value| Map::of(&path, Map::of(key, value)))
                .collect(),
        ))
    };
    let holds = match rule.text("condition") {
        "EQUALS" | "NOT_EQUAL" if is_code(field) => each("exact")?,
        // With a subcomponent, the script would compare markup.
        "EQUALS" | "NOT_EQUAL" if (3..=6).contains(&field) => each("exact")?.with(&format!("{path}.2"), ""),
        "CONTAINS" | "NOT_CONTAIN" if is_code(field) => each("contains")?,
        _ => return None,
    };
    Some(if rule.text("condition").starts_with("NOT") { Map::of("not", holds) } else { holds })
}

/// AND binds tighter than OR.
pub(crate) fn filter(filter: &Element) -> Option<Map> {
    let rules = Some(enabled(filter)).filter(|rules| !rules.is_empty())?;
    let alternatives = rules.chunk_by(|_, next| next.text("operator") != "OR");
    let each = alternatives
        .map(|rules| Some(group("all", rules.iter().map(|rule| test(rule)).collect::<Option<_>>()?)));
    Some(group("any", each.collect::<Option<_>>()?))
}

/// All of the steps, or none. Where a message may come with another channel's variables, the next script clears them all.
pub(crate) fn transformer(transformer: &Element, inherits: bool) -> Option<Vec<Map>> {
    // Every header has the fields up to MSH-12. Beyond them, Mirth writes new fields in the order of the steps.
    let mut last_field = 12;
    let step = |step: &Element| {
        let is_bare = step.items("replacements").is_empty() && step.text("defaultValue").trim().is_empty();
        let mapping = step.text("mapping");
        match step.kind() {
            "MessageBuilderStep" if is_bare => {
                let (field, _) =
                    place(step.text("messageSegment")).filter(|&(_, component)| component == 1)?;
                // A rule that sets MSH-18 also converts the message.
                let is_sound = (3..=12).contains(&field) || (last_field..18).contains(&field);
                last_field = last_field.max(field);
                let set = Map::of("path", format!("MSH-{field}.1"))
                    .with("value", constant(mapping).filter(|_| is_sound)?);
                Some(Map::of("set", set))
            }
            "MapperStep" if is_bare && !inherits && matches!(step.text("scope"), "CHANNEL" | "") => {
                let path = read(mapping)
                    .filter(|&(field, _)| is_code(field))
                    .map(|(field, component)| format!("{{MSH-{field}.{component}}}"));
                let name = Some(step.text("variable"))
                    .filter(|name| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_'))?;
                Some(Map::of("let", Map::of(name, path.or(constant(mapping).map(str::to_owned))?)))
            }
            _ => None,
        }
    };
    enabled(transformer).into_iter().map(step).collect()
}
