//! How `match` is written.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use regex::Regex;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::check::{Check, Test};
use super::ranges::{Dates, Numbers};
use super::{Clause, Match};
use crate::reading::Reading;
use crate::written::{OneOrMore, Text, given, parse};
use crate::{Parsed, unknown_name};

const GROUPS: [&str; 5] = ["any", "all", "not", "same", "script"];

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Key {
    typed: String,
    /// `None` for a group.
    path: Option<Reading>,
}

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let path = match parse(&typed) {
            _ if GROUPS.contains(&typed.as_str()) => None,
            Err(_) | Ok(Reading::Now(_) | Reading::Uuid | Reading::Source)
                if typed.chars().all(|c| c.is_ascii_lowercase()) =>
            {
                return Err(unknown_name("group", &typed, &GROUPS));
            }
            parsed => Some(parsed?),
        };
        Ok(Self { typed, path })
    }
}

impl<'de> Deserialize<'de> for Match {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MatchVisitor)
    }
}

struct MatchVisitor;

impl<'de> Visitor<'de> for MatchVisitor {
    type Value = Match;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("paths with their conditions")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Match, A::Error> {
        let mut clauses = Vec::new();
        while let Some(Key { typed, path }) = map.next_key()? {
            let clause = match (path, typed.as_str()) {
                (Some(Reading::Field(path)), _) => Clause::Path { path, slot: 0, check: map.next_value()? },
                (Some(reading), _) => Clause::Other(reading, map.next_value()?),
                (None, "script") => Clause::Script(map.next_value()?),
                (None, "any") => Clause::Any(map.next_value::<Options>()?.0),
                (None, "all") => Clause::All(map.next_value()?),
                (None, "not") => Clause::Not(map.next_value()?),
                (None, _) => Clause::Same(map.next_value()?),
            };
            clauses.push((typed, clause));
        }
        Ok(Match(clauses))
    }
}

/// The options of `any`. One option with several paths reads as "any of these" but would mean "all of them".
#[derive(Deserialize)]
#[serde(try_from = "OneOrMore<Match>")]
struct Options(OneOrMore<Match>);

impl TryFrom<OneOrMore<Match>> for Options {
    type Error = &'static str;

    fn try_from(options: OneOrMore<Match>) -> Result<Self, Self::Error> {
        match &*options {
            [only] if only.0.len() > 1 => Err("`any` takes a list; start each option with its own `-`"),
            _ if options.iter().any(Match::is_empty) => {
                Err("an empty option of `any` would match everything")
            }
            _ => Ok(Self(options)),
        }
    }
}

/// Conditions on one path, which must all hold. A list means any of its values.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Tests {
    /// Equal, with case and punctuation.
    #[serde(deserialize_with = "given")]
    exact: Option<OneOrMore<Text>>,
    /// Starts with this text.
    #[serde(deserialize_with = "given")]
    prefix: Option<OneOrMore<Text>>,
    /// Has this text anywhere.
    #[serde(deserialize_with = "given")]
    contains: Option<OneOrMore<Text>>,
    /// Found anywhere in the value, unless anchored with ^ and $.
    #[serde(deserialize_with = "given")]
    regex: Option<OneOrMore<Parsed<Regex>>>,
    /// Whether some occurrence is not blank.
    #[serde(deserialize_with = "given")]
    present: Option<bool>,
    /// A plain number in a range.
    #[serde(deserialize_with = "given")]
    number: Option<Numbers>,
    /// An HL7 time in a range.
    #[serde(deserialize_with = "given")]
    date: Option<Dates>,
    /// The name of a lookup that has the value as a key.
    #[serde(rename = "in", deserialize_with = "given")]
    lookup: Option<String>,
    /// Exactly equal to the value at another path.
    #[serde(deserialize_with = "given")]
    same_as: Option<Parsed<Reading>>,
    /// A higher number, or a later time, than the value at another path.
    #[serde(deserialize_with = "given")]
    greater_than: Option<Parsed<Reading>>,
    /// A lower number, or an earlier time, than the value at another path.
    #[serde(deserialize_with = "given")]
    less_than: Option<Parsed<Reading>>,
    /// The opposite of any condition.
    #[serde(deserialize_with = "given")]
    not: Option<Check>,
}

impl TryFrom<Tests> for Check {
    type Error = String;

    fn try_from(keys: Tests) -> Result<Self, String> {
        fn bare<T>(items: OneOrMore<Parsed<T>>) -> Vec<T> {
            items.0.into_iter().map(|item| item.0).collect()
        }
        let tests = [
            keys.exact.map(bare).map(Test::Exact),
            keys.prefix.map(bare).map(Test::Prefix),
            keys.contains.map(bare).map(Test::Contains),
            keys.regex.map(bare).map(Test::Regex),
            keys.number.map(Numbers::checked).transpose()?.map(Test::Number),
            keys.date.map(Dates::checked).transpose()?.map(Test::Date),
            keys.lookup.map(|name| Test::In { name, table: Arc::default() }),
            (keys.present == Some(true)).then_some(Test::Present),
        ];
        let absent = (keys.present == Some(false)).then_some(Self::AnyPasses(Test::Present));
        let opposites = absent.into_iter().chain(keys.not).map(|check| Self::Not(Box::new(check)));
        let mut checks: Vec<_> = tests.into_iter().flatten().map(Self::AnyPasses).chain(opposites).collect();
        let others = [
            (Ordering::Equal, keys.same_as),
            (Ordering::Greater, keys.greater_than),
            (Ordering::Less, keys.less_than),
        ];
        checks.extend(others.into_iter().filter_map(|(order, other)| Some(Self::Compares(order, other?.0))));
        match checks.len() {
            0 => Err("expected a condition, such as `exact` or `not`".to_owned()),
            1 => Ok(checks.remove(0)),
            _ => Ok(Self::All(checks)),
        }
    }
}

impl<'de> Deserialize<'de> for Check {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CheckVisitor)
    }
}

struct CheckVisitor;

impl<'de> Visitor<'de> for CheckVisitor {
    type Value = Check;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value, a list, a condition, or '' for blank")
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Check, E> {
        Test::equals(vec![value.to_owned()]).map(Check::AnyPasses).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, values: A) -> Result<Check, A::Error> {
        let values = Vec::deserialize(SeqAccessDeserializer::new(values))?;
        Test::equals(values).map(Check::AnyPasses).map_err(A::Error::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Check, A::Error> {
        Tests::deserialize(MapAccessDeserializer::new(keys))?.try_into().map_err(A::Error::custom)
    }
}

impl JsonSchema for Check {
    fn schema_name() -> Cow<'static, str> {
        "Check".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<OneOrMore<Text>>(), generator.subschema_for::<Tests>()] })
    }
}

impl JsonSchema for Match {
    fn schema_name() -> Cow<'static, str> {
        "Match".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let several = generator.subschema_for::<OneOrMore<Self>>();
        let itself = generator.subschema_for::<Self>();
        let script = generator.subschema_for::<crate::Script>();
        json_schema!({
            "description": "Paths such as PID-3.1 with their conditions, which must all hold.",
            "type": ["object", "null"],
            "properties": {
                "any": { "description": "One of these must hold.", "allOf": [several] },
                "all": { "description": "All of these must hold.", "allOf": [several] },
                "same": { "description": "One segment or repetition must pass all of it.", "allOf": [several] },
                "not": { "description": "This must not hold.", "allOf": [itself] },
                "script": { "description": "JavaScript that must give true.", "allOf": [script] },
            },
            "patternProperties": { r"^([A-Za-z][A-Za-z0-9]{2}(\[\d+\])?-\d|\$|vars\.|origin$)": generator.subschema_for::<Check>() },
            "additionalProperties": false,
        })
    }
}
