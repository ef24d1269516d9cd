//! Spells a value for the column that it goes into.
//!
//! Servers convert text well, but not HL7's times: MySQL would read 201001021504 as a day in 2020.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use heptad_config::Dialect;
use heptad_formats::Value;
use regex::Regex;

const KEPT_PLANS: usize = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// Also what is not known.
    #[default]
    Text,
    /// A date and a time, as a clock on the wall shows them.
    DateTime,
    /// The same with its zone.
    Instant,
    Date,
    Time,
    /// Of MySQL.
    Boolean,
    /// Of Postgres.
    Array,
    Other,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static HL7_MOMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(\d{4})(\d\d)(\d\d)(?:(\d\d)(?:(\d\d)(?:(\d\d)(\.\d+)?)?)?)?(?:([+-]\d\d)(\d\d))?$")
});
static HL7_TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\d\d)(\d\d)(?:(\d\d)(\.\d+)?)?$"));

/// `None` is NULL, which a blank is for all but text.
pub fn spell(value: &Value, kind: Kind) -> Option<String> {
    let quoted = |item| {
        let text = spell(item, Kind::Text).map(|text| text.replace('\\', r"\\").replace('"', "\\\""));
        text.map_or("NULL".to_owned(), |text| format!("\"{text}\""))
    };
    match value {
        Value::Null => None,
        Value::List(items) if kind == Kind::Array => {
            Some(format!("{{{}}}", Vec::from_iter(items.iter().map(quoted)).join(",")))
        }
        Value::List(_) | Value::Object(_) => Some(value.to_string()),
        Value::Literal(text) | Value::Text(text) if kind == Kind::Text => Some(text.clone()),
        Value::Literal(text) | Value::Text(text) => match text.trim() {
            "" | "\"\"" => None,
            bare => Some(in_iso_form(bare, kind).unwrap_or_else(|| text.clone())),
        },
    }
}

fn in_iso_form(text: &str, kind: Kind) -> Option<String> {
    if let Some(time) = HL7_TIME.captures(text).filter(|_| kind == Kind::Time) {
        let part = |index, otherwise| time.get(index).map_or(otherwise, |part| part.as_str());
        return Some(format!("{}:{}:{}{}", &time[1], &time[2], part(3, "00"), part(4, "")));
    }
    let moment = HL7_MOMENT.captures(text)?;
    let part = |index, otherwise| moment.get(index).map_or(otherwise, |part| part.as_str());
    let date = format!("{}-{}-{}", &moment[1], &moment[2], &moment[3]);
    let time = format!("{}:{}:{}{}", part(4, "00"), part(5, "00"), part(6, "00"), part(7, ""));
    match kind {
        Kind::Date => Some(date),
        Kind::Time => moment.get(4).map(|_| time),
        Kind::Instant if moment.get(8).is_some() => {
            Some(format!("{date}T{time}{}:{}", &moment[8], &moment[9]))
        }
        Kind::Instant | Kind::DateTime => Some(format!("{date}T{time}")),
        Kind::Text | Kind::Boolean | Kind::Array | Kind::Other => None,
    }
}

/// A statement as its server takes it.
pub struct Plan {
    pub sql: String,
    /// In the order in which they are bound.
    pub parameters: Vec<(String, Kind)>,
}

/// By the statement as it was written.
#[derive(Default)]
pub struct Plans(HashMap<String, Arc<Plan>>);

impl Plans {
    pub fn get(&self, statement: &str) -> Option<Arc<Plan>> {
        self.0.get(statement).cloned()
    }

    pub fn keep(&mut self, statement: &str, plan: Plan) -> Arc<Plan> {
        if self.0.len() >= KEPT_PLANS {
            self.0.clear();
        }
        self.0.entry(statement.to_owned()).or_insert(Arc::new(plan)).clone()
    }
}

const NAME: &str = r#"(?:\w+|`[^`]+`|\[[^\]]+\]|"[^"]+")"#;

static TABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i)^\s*(?:(?:insert|replace)\s+(?:ignore\s+)?(?:into\s+)?|update\s+|delete\s+from\s+)({NAME}(?:\.{NAME})*)"
    ))
});
static INSERTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?is)^\s*\(([^()]*)\)\s*values?\s*\((.*)"));
static COMPARED: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"({NAME})\s*(?:[<>]?=|[<>])\s*:(\w+)")));

/// For servers that do not tell their parameters' types. In a plain insert, update or delete, the parameters that stand
/// alone for a column, with a query that has those columns in that order and no rows.
pub fn targets(dialect: Dialect, statement: &str) -> Option<(Vec<String>, String)> {
    let statement = dialect.with_parameters(statement, |name| format!(":{name}"));
    let table = TABLE.captures(&statement)?.get(1)?;
    let rest = &statement[table.end()..];
    let mut pairs = Vec::from_iter(
        COMPARED.captures_iter(rest).map(|found| found.extract().1).map(|[column, name]| (name, column)),
    );
    if let Some((_, [columns, values])) = INSERTED.captures(rest).map(|found| found.extract()) {
        let inserted = items(values).into_iter().zip(columns.split(','));
        pairs.extend(
            inserted.filter_map(|(value, column)| Some((value.trim().strip_prefix(':')?, column.trim()))),
        );
    }
    let (names, columns): (Vec<&str>, Vec<&str>) = pairs.into_iter().unzip();
    let query = format!("SELECT {} FROM {} WHERE 1 = 0", columns.join(", "), table.as_str());
    (!names.is_empty()).then(|| (names.into_iter().map(str::to_owned).collect(), query))
}

/// What stands between the commas of a list, up to its closing bracket.
fn items(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (at, letter) in list.char_indices() {
        match letter {
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ',' | ')' if depth == 0 => {
                items.push(&list[std::mem::replace(&mut start, at + 1)..at]);
                if letter == ')' {
                    break;
                }
            }
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => {}
        }
    }
    items
}

/// `known` has the kinds of those parameters whose columns are known.
pub fn plan(
    dialect: Dialect,
    statement: &str,
    known: &[(String, Kind)],
    mark: impl Fn(usize) -> String,
) -> Plan {
    let mut parameters = Vec::new();
    let sql = dialect.with_parameters(statement, |name| {
        let kind = known.iter().find(|(other, _)| other == name).map(|(_, kind)| *kind);
        parameters.push((name.to_owned(), kind.unwrap_or_default()));
        mark(parameters.len())
    });
    Plan { sql, parameters }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_hl7_is_spelled_for_its_column_and_text_stays_text() {
        let cases = [
            ("201001021504", Kind::DateTime, Some("2010-01-02T15:04:00")),
            ("20100102150405.25-0330", Kind::Instant, Some("2010-01-02T15:04:05.25-03:30")),
            ("20100102150405-0330", Kind::DateTime, Some("2010-01-02T15:04:05")),
            ("201001021504", Kind::Date, Some("2010-01-02")),
            ("1504", Kind::Time, Some("15:04:00")),
            ("2010-01-02", Kind::Date, Some("2010-01-02")),
            ("20100102", Kind::Text, Some("20100102")),
            ("", Kind::Text, Some("")),
            (" ", Kind::Other, None),
        ];
        for (text, kind, expected) in cases {
            assert_eq!(spell(&Value::Text(text.to_owned()), kind).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_plain_statement_tells_which_column_each_parameter_is_for() {
        let insert = "INSERT INTO lab.`visits`(mrn, note, at) VALUES (:mrn, concat(:a, ',)'), :at) ON DUPLICATE KEY UPDATE seen=:seen";
        let (names, query) = targets(Dialect::MySql, insert).unwrap();
        assert_eq!(
            (names.join(" "), &*query),
            ("seen mrn at".to_owned(), "SELECT seen, mrn, at FROM lab.`visits` WHERE 1 = 0")
        );
        assert_eq!(
            targets(Dialect::SqlServer, "update [a b] set [at] = ? where id = ?").unwrap().0,
            ["1", "2"]
        );
        assert_eq!(targets(Dialect::MySql, "call admit(:mrn)"), None);
    }
}
