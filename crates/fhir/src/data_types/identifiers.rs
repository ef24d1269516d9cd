//! CX, EI and HD.

use heptad_hl7::identity::Authority;

use super::{extension, one, period};
use crate::code_maps::IDENTIFIER_TYPE;
use crate::reading::Value;
use crate::systems;
use crate::types::{Object, term};

/// HD, be it a field or a component.
pub(crate) fn authority(hd: Value) -> Authority {
    Authority::read(hd.whole())
}

/// A value with its system and its type of table 0203. Without an authority it is the sending facility's.
pub(crate) fn identifier(value: Value, stated: &Authority, kind: &str) -> Object {
    let identifier = one("value", value);
    if identifier.is_empty() {
        return identifier;
    }
    let (settings, facility) = (value.reading.settings, &value.reading.facility);
    let system = if !stated.label().is_empty() || kind == "NPI" {
        settings.authority(stated, kind)
    } else if facility.label().is_empty() {
        String::new()
    } else {
        // The facility's own URI is for its patients' numbers.
        let kind = if kind.is_empty() { "OTHER" } else { kind };
        settings.named_series(facility, kind).map_or_else(|| systems::series(facility, kind), str::to_owned)
    };
    identifier
        .set("system", system)
        .set("type", identifier_type(kind))
        .set("assigner", one("display", &stated.name))
}

pub(crate) fn identifier_type(kind: &str) -> Object {
    match IDENTIFIER_TYPE.get(if kind == "MRN" { "MR" } else { kind }) {
        Some(row) => term("v2-0203", row.code),
        // The guide's map lacks these, though its tables use them.
        None if matches!(kind, "PLAC" | "FILL" | "PGN" | "FGN" | "ACSN" | "SB") => term("v2-0203", kind),
        None => one("text", kind),
    }
}

/// CX[Identifier]. `kind` is its type where CX-5 is empty.
pub(crate) fn cx(cx: Value, kind: &str) -> Object {
    if !cx.at(1).is_filled() {
        return Object::new();
    }
    let stated = cx.at(5).text().to_uppercase();
    identifier(cx.at(1), &authority(cx.at(4)), if stated.is_empty() { kind } else { &stated })
        .set("period", period(cx.at(7), cx.at(8)))
        .list(
            "extension",
            [
                extension("identifier-checkDigit", "valueString", cx.at(2)),
                extension("namingsystem-checkDigit", "valueString", cx.at(3)),
            ],
        )
}

/// EI[Identifier]
pub(crate) fn ei(ei: Value, kind: &str) -> Object {
    if !ei.at(1).is_filled() {
        return Object::new();
    }
    ei.at(4).whole();
    identifier(
        ei.at(1),
        &Authority { name: ei.at(2).text().into(), universal_id: ei.at(3).text().into() },
        kind,
    )
}

/// A reference to what the message has only the number of.
pub(crate) fn by_number(kind: &str, identifier: Object) -> Object {
    one("identifier", identifier).beside("type", kind)
}

/// The number in an EI or a CX, unless it is a placeholder. It does not use the value.
pub(crate) fn number(value: Value) -> Option<String> {
    let number = value.at(1).peek();
    (!number.is_empty() && !value.reading.settings.placeholders.contains(&number))
        .then(|| number.into_owned())
}

/// HD[uri]
pub(crate) fn endpoint(hd: Value) -> Option<String> {
    let authority = Some(authority(hd)).filter(|authority| !authority.label().is_empty())?;
    let name = systems::name_of(&authority);
    Some(systems::universal(name).unwrap_or_else(|| systems::local("application", name, "")))
}
