//! Paths into JSON, XML and CSV rows, such as `$.patient.names[0].family`.

use std::fmt;
use std::str::FromStr;

use crate::Value;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ValuePath {
    typed: String,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Step {
    /// Of an object, or of each item of a list.
    Key(String),
    /// From 0. A single value stands for a list of it, as an XML element that occurs once does.
    Index(usize),
    /// `*`
    Each,
    /// `..`: the value and all that is within it.
    Within,
}

impl ValuePath {
    /// What the path leads to. A list gives its items.
    pub fn select<'v>(&self, root: &'v Value) -> Vec<&'v Value> {
        let mut found = vec![root];
        for step in &self.steps {
            let mut next = Vec::new();
            found.into_iter().for_each(|value| step.take(value, &mut next));
            found = next;
        }
        found.into_iter().flat_map(items).collect()
    }
}

fn items(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}

impl Step {
    fn take<'v>(&self, value: &'v Value, found: &mut Vec<&'v Value>) {
        match (self, value) {
            (Self::Index(index), _) => found.extend(items(value).get(*index)),
            (Self::Each, Value::Object(entries)) => found.extend(entries.iter().map(|(_, value)| value)),
            (Self::Each, _) => found.extend(items(value)),
            (_, Value::List(items)) => items.iter().for_each(|item| self.take(item, found)),
            (Self::Key(wanted), Value::Object(entries)) => {
                let exact = entries.iter().rfind(|(key, _)| key == wanted);
                found.extend(
                    exact
                        .or_else(|| entries.iter().find(|(key, _)| is_same_name(key, wanted)))
                        .map(|(_, value)| value),
                );
            }
            (Self::Within, Value::Object(entries)) => {
                found.push(value);
                entries.iter().for_each(|(_, value)| self.take(value, found));
            }
            _ => {}
        }
    }
}

/// People spell one heading in several ways: `Birth Date`, `birth_date`, `birthDate`.
pub(crate) fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, ' ' | '_' | '-' | '@')).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

impl FromStr for ValuePath {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a path such as $.ward, $.names[0].family or $['Last name']";
        let (mut rest, mut steps) = (typed.trim().strip_prefix('$').ok_or(EXPECTED)?, Vec::new());
        while !rest.is_empty() {
            if rest.starts_with("..") {
                steps.push(Step::Within);
                rest = &rest[1..];
            }
            let (step, after) = if let Some(name) = rest.strip_prefix('.') {
                match name.split_at(name.find(['.', '[']).unwrap_or(name.len())) {
                    ("", _) => return Err(EXPECTED),
                    ("*", after) => (Step::Each, after),
                    (name, after) => (Step::Key(name.to_owned()), after),
                }
            } else if let Some(quote) = ["['", "[\""].into_iter().find(|opening| rest.starts_with(opening)) {
                let (name, after) = rest[2..].split_once(&format!("{}]", &quote[1..])).ok_or(EXPECTED)?;
                (Step::Key(name.to_owned()), after)
            } else {
                match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).ok_or(EXPECTED)? {
                    ("*", after) => (Step::Each, after),
                    (index, after) => (Step::Index(index.parse().map_err(|_| EXPECTED)?), after),
                }
            };
            steps.push(step);
            rest = after;
        }
        Ok(Self { typed: typed.trim().to_owned(), steps })
    }
}

impl fmt::Display for ValuePath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lead_through_objects_and_lists() {
        let root = Value::from_json(
            r#"{"Last name":"A","tests":[{"code":"K","v":4.10},{"code":"NA"}],"a.b":[1,2]}"#,
        )
        .unwrap();
        for (path, expected) in [
            ("$.last_name", "A"),
            ("$['Last name']", "A"),
            ("$.tests.code", "K NA"),
            ("$.tests[*].code", "K NA"),
            ("$.tests[1].code", "NA"),
            ("$..v", "4.10"),
            ("$[\"a.b\"]", "1 2"),
            ("$.nothing.here", ""),
        ] {
            let found = path.parse::<ValuePath>().unwrap().select(&root);
            assert_eq!(Vec::from_iter(found.into_iter().map(Value::text)).join(" "), expected, "{path}");
        }
        assert!(
            ["ward", "$ward", "$.", "$.a[", "$.a[x]", "$.."]
                .iter()
                .all(|path| path.parse::<ValuePath>().is_err())
        );
    }
}
