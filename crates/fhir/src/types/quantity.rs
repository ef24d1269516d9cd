//! Numbers and ranges as laboratories write them. What is not plainly one stays text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::value::RawValue;

use super::{Coding, Object};

const NUMBER: &str = r"[+-]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})";

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?:=|(<=|>=|<|>))?\s*({NUMBER})")));
static INTERVAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"({NUMBER})\s*(?:-|–|to)\s*({NUMBER})")));

fn pattern(inside: &str) -> Regex {
    Regex::new(&format!(r"^\s*{inside}\s*$")).expect("the pattern is fixed")
}

/// Reads `5.20` or `<0.5`.
pub(crate) fn quantity(text: &str, unit: &Coding) -> Option<Object> {
    let (comparator, number) = amount(text)?;
    Some(measured(number, unit).text("comparator", comparator))
}

/// Reads `3.5-5.1`, `<=200` or `>=60`. FHIR's bounds are inclusive, so `<200` stays text alone.
pub(crate) fn range(text: &str, unit: &Coding) -> Object {
    let range = Object::new().text("text", text);
    if let Some(bounds) = INTERVAL.captures(text) {
        return range.set("low", measured(&bounds[1], unit)).set("high", measured(&bounds[2], unit));
    }
    match amount(text) {
        Some(("<=", high)) => range.set("high", measured(high, unit)),
        Some((">=", low)) => range.set("low", measured(low, unit)),
        _ => range,
    }
}

/// A comparator, which may be empty, and a number.
pub(crate) fn amount(text: &str) -> Option<(&str, &str)> {
    let parts = AMOUNT.captures(text)?;
    Some((parts.get(1).map_or("", |comparator| comparator.as_str()), parts.get(2)?.as_str()))
}

pub(crate) fn measured(number: &str, unit: &Coding) -> Object {
    let shown = if unit.code.trim().is_empty() { &unit.display } else { &unit.code };
    let quantity = Object::new().set("value", decimal(number)).text("unit", shown);
    if unit.system.eq_ignore_ascii_case("UCUM") && !unit.code.trim().is_empty() {
        return quantity.text("system", "http://unitsofmeasure.org").text("code", &unit.code);
    }
    quantity
}

/// JSON has no `+5`, `05`, `.5` or `5.`.
pub(crate) fn decimal(number: &str) -> Option<Box<RawValue>> {
    let sign = if number.starts_with('-') { "-" } else { "" };
    let digits = number.trim_start_matches(['+', '-']).trim_start_matches('0').trim_end_matches('.');
    let zero = if digits.is_empty() || digits.starts_with('.') { "0" } else { "" };
    RawValue::from_string(format!("{sign}{zero}{digits}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        quantity(text, &Coding::default()).map(|quantity| quantity.to_string())
    }

    #[test]
    fn a_number_keeps_its_precision() {
        for (text, value) in
            [("98.00", "98.00"), ("+05", "5"), ("-.50", "-0.50"), ("10.", "10"), (" 0 ", "0")]
        {
            assert_eq!(read(text).unwrap(), format!(r#"{{"value":{value}}}"#));
        }
        assert_eq!(read("< 0.5").unwrap(), r#"{"comparator":"<","value":0.5}"#);
    }

    #[test]
    fn what_could_be_misread_is_no_number() {
        assert_eq!(["1,500", "1:128", "2+", "5 mg", "", ".", "1e3"].map(read), [const { None }; 7]);
    }

    #[test]
    fn a_range_has_bounds_only_where_they_are_certain() {
        let read = |text| range(text, &Coding::default()).to_string();
        assert_eq!(read("-2 - -1.0"), r#"{"high":{"value":-1.0},"low":{"value":-2},"text":"-2 - -1.0"}"#);
        assert_eq!(read(">=60"), r#"{"low":{"value":60},"text":">=60"}"#);
        assert_eq!(read("<200"), r#"{"text":"<200"}"#);
    }
}
