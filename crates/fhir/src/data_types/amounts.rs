//! Numbers with their units.

use super::one;
use crate::reading::Value;
use crate::types::quantity::{amount, measured};
use crate::types::{Coding, Object, read};

const UCUM: &str = "http://unitsofmeasure.org";

/// A CWE that holds a unit. It does not use the value.
pub(crate) fn unit(cwe: Value) -> Coding {
    let mut unit = read::unit_in(cwe.part());
    if cwe.reading.settings.coding_system(&unit.system) == UCUM {
        "UCUM".clone_into(&mut unit.system);
        unit.code = Vec::from_iter(unit.code.split_whitespace()).join(" ");
    }
    unit
}

/// NM and CWE as a Quantity without a comparator.
pub(crate) fn quantity(number: Value, units: Value) -> Object {
    let plain = |text: &str| match amount(text)? {
        ("", number) => Some(measured(number, &unit(units))),
        _ => None,
    };
    number.read(plain).inspect(|_| _ = units.whole()).unwrap_or_default()
}

/// CQ[Quantity]
pub(crate) fn composite_quantity(cq: Value) -> Object {
    quantity(cq.at(1), cq.at(2))
}

/// MO[Money]
pub(crate) fn money(mo: Value) -> Object {
    let Some(value) = mo.at(1).decimal() else { return Object::new() };
    let is_currency = |code: &str| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase());
    one("value", value).set("currency", mo.at(2).read(|code| is_currency(code).then(|| code.to_owned())))
}

/// A length of time in seconds. `default` is the seconds in a unit where none is given.
pub(crate) fn seconds(number: Value, units: Value, default: i32) -> Option<i64> {
    let length = |name: &str| match &*name.to_lowercase() {
        "s" | "sec" | "second" | "seconds" => Some(1),
        "m" | "min" | "mins" | "minute" | "minutes" => Some(60),
        "h" | "hr" | "hour" | "hours" => Some(3600),
        "d" | "day" | "days" => Some(86_400),
        _ => None,
    };
    let name = units.at(1).or(units.at(2)).peek();
    let unit = if name.is_empty() { default } else { length(&name)? };
    let count = number.integer(0)?;
    units.whole();
    Some(i64::from(count) * i64::from(unit))
}
