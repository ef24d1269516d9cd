//! A number, who gave it out, and what kind of number it is (CX, 2.A.14).

use std::fmt;

use super::text;
use crate::Part;

/// Types of table 0203 that number a patient's chart at one institution.
const CHART_NUMBERS: [&str; 6] = ["MR", "MRN", "PI", "PT", "MRT", "PE"];
/// Types that number an account, a visit, an order, a policy or a card, which may cover several people.
const NOT_PERSONAL: [&str; 17] = [
    "AN", "ANC", "AND", "ANT", "VN", "ACSN", "PLAC", "FILL", "SN", "MB", "BA", "BC", "AM", "DI", "DS", "MS",
    "VS",
];

/// Who gives out numbers (HD, 2.A.33). Either part may be empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Authority {
    /// The local name, which two authorities may share.
    pub name: String,
    /// Such as an OID.
    pub universal_id: String,
}

/// A patient's number. Compare two with [`Identifier::fits`].
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identifier {
    /// CX-1.
    pub value: String,
    /// CX-4, or else the sending facility.
    pub authority: Authority,
    /// CX-5 in upper case, such as MR. It may be empty.
    pub kind: String,
}

impl Authority {
    /// Reads an HD, be it a field's repetition or a component.
    pub fn read(designator: Part) -> Self {
        Self { name: text(designator.part(1)), universal_id: text(designator.part(2)) }
    }

    /// Reads `NAME`, `NAME&OID` or `&OID`. An OID alone is taken for a name, and still fits its authority.
    pub fn typed(text: &str) -> Self {
        let mut parts = text.split('&').map(|part| part.trim().to_owned());
        Self { name: parts.next().unwrap_or_default(), universal_id: parts.next().unwrap_or_default() }
    }

    /// The local name, or else the universal id.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.universal_id } else { &self.name }
    }

    /// Whether the two may be one. Where both have a universal id, that decides.
    pub fn fits(&self, other: &Self) -> bool {
        let same = |one: &str, other: &str| one.eq_ignore_ascii_case(other);
        match (&*self.universal_id, &*other.universal_id) {
            ("", "") => same(&self.name, &other.name),
            (id, "") => same(id, &other.name) || same(self.label(), &other.name),
            ("", _) => other.fits(self),
            (id, other_id) => same(id, other_id),
        }
    }
}

impl Identifier {
    /// Reads one repetition of a CX field. `None` without a value.
    pub fn read(repetition: Part, facility: &Authority) -> Option<Self> {
        let authority = Some(Authority::read(repetition.part(4))).filter(|named| !named.label().is_empty());
        Some(Self {
            value: Some(text(repetition)).filter(|value| !value.is_empty())?,
            authority: authority.unwrap_or_else(|| facility.clone()),
            kind: text(repetition.part(5)).to_uppercase(),
        })
    }

    /// Reads what a person typed: a number alone, or as PID-3 writes it, such as `4711^^^NORTH^MR`.
    pub fn typed(text: &str) -> Self {
        let component = |number: usize| text.split('^').nth(number - 1).unwrap_or_default().trim();
        Self {
            value: component(1).to_owned(),
            authority: Authority::typed(component(4)),
            kind: component(5).to_uppercase(),
        }
    }

    /// Whether the two may be one identifier. A type that is left out fits any.
    pub fn fits(&self, other: &Self) -> bool {
        self.value == other.value && self.is_of_series(other)
    }

    /// Whether both come from one run of numbers, in which a person has just one.
    pub fn is_of_series(&self, other: &Self) -> bool {
        self.authority.fits(&other.authority) && (self.kind.is_empty() || self.has_kind(&other.kind))
    }

    /// Whether a [typed](Self::typed) identifier means this one. An authority that it leaves out means any.
    pub fn is_meant_by(&self, typed: &Self) -> bool {
        let authority = &typed.authority;
        self.value == typed.value
            && (authority.label().is_empty() || self.authority.fits(authority))
            && (self.kind.is_empty() || self.has_kind(&typed.kind))
    }

    /// Fills in what `other`, which fits, says beyond this one. Says whether there was anything.
    pub fn refine(&mut self, other: &Self) -> bool {
        let before = self.clone();
        if self.authority.universal_id.is_empty() && !other.authority.universal_id.is_empty() {
            self.authority = other.authority.clone();
        }
        for (own, given) in [(&mut self.authority.name, &other.authority.name), (&mut self.kind, &other.kind)]
        {
            if own.is_empty() {
                own.clone_from(given);
            }
        }
        *self != before
    }

    /// Whether its type says that it numbers a chart.
    pub fn is_chart_number(&self) -> bool {
        CHART_NUMBERS.contains(&self.kind.as_str())
    }

    pub(super) fn is_personal(&self) -> bool {
        !NOT_PERSONAL.contains(&self.kind.as_str())
    }

    fn has_kind(&self, kind: &str) -> bool {
        // MRN is no code of the table, but senders mean MR by it.
        let code = |kind| if kind == "MRN" { "MR" } else { kind };
        kind.is_empty() || code(&self.kind) == code(kind)
    }
}

/// As [`Authority::typed`] reads it.
impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&*self.name, &*self.universal_id) {
            ("", only) | (only, "") => f.write_str(only),
            (name, id) => write!(f, "{name}&{id}"),
        }
    }
}

/// As [`Identifier::typed`] reads it.
impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{}^^^{}^{}", self.value, self.authority, self.kind).trim_end_matches('^'))
    }
}
