//! Writes YAML as a person would: in the order given, on one line where that is short, and with few quotes.

use std::sync::LazyLock;

use regex::Regex;

const LINE_WIDTH: usize = 100;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\$\{[A-Za-z_]\w*(?::-[^{}\n]*)?\}"));
static PLAIN: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"^[\p{L}\d/][\p{L}\d_/.@-]*(?:[ :][\p{L}\d_/.@-]+)*$"));

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Yaml {
    Text(String),
    /// Text that only the site's owner may read.
    Secret(String),
    /// A number or a boolean.
    Word(String),
    List(Vec<Yaml>),
    Map(Map),
    /// Its key is left out.
    Absent,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Map(pub Vec<(String, Yaml)>);

impl Map {
    pub fn of(key: &str, value: impl Into<Yaml>) -> Self {
        Self::default().with(key, value)
    }

    pub fn with(mut self, key: &str, value: impl Into<Yaml>) -> Self {
        self.set(key, value);
        self
    }

    /// Replaces the value that the key has. What is absent, and an empty list, change nothing.
    pub fn set(&mut self, key: &str, value: impl Into<Yaml>) {
        match (value.into(), self.0.iter_mut().find(|(own, _)| own == key)) {
            (Yaml::Absent, _) => {}
            (Yaml::List(items), _) if items.is_empty() => {}
            (value, Some((_, old))) => *old = value,
            (value, None) => self.0.push((key.to_owned(), value)),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Yaml> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    pub fn and(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(key, value)| self.set(&key, value));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// For a key that is better left out than empty.
    pub fn nonempty(self) -> Option<Self> {
        Some(self).filter(|map| !map.is_empty())
    }

    /// As a file, with a blank line before each section.
    pub fn document(&self) -> String {
        let section = |(key, value): &(String, Yaml)| match value {
            Yaml::Map(entries) => format!("\n{key}:\n{}", entries.block("  ")),
            _ => format!("\n{}", Self::of(key, value.clone()).block("")),
        };
        self.0.iter().map(section).collect()
    }

    fn block(&self, indent: &str) -> String {
        let entry = |(key, value): &(String, Yaml)| {
            let (key, line) = (scalar(key), value.flow());
            let (fits, deeper) = (
                indent.len() + key.len() + line.len() < LINE_WIDTH && value.depth() < 3,
                format!("{indent}  "),
            );
            match value {
                Yaml::Map(map) if !map.is_empty() && (!fits || indent.len() <= 2) => {
                    format!("{indent}{key}:\n{}", map.block(&deeper))
                }
                Yaml::List(items) if !fits => format!(
                    "{indent}{key}:\n{}",
                    String::from_iter(items.iter().map(|item| item.item(&deeper)))
                ),
                _ => format!("{indent}{key}: {line}\n"),
            }
        };
        self.0.iter().map(entry).collect()
    }
}

impl Yaml {
    pub fn has_secret(&self) -> bool {
        match self {
            Self::Secret(_) => true,
            Self::List(items) => items.iter().any(Self::has_secret),
            Self::Map(map) => map.0.iter().any(|(_, value)| value.has_secret()),
            _ => false,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Map(map) => 1 + map.0.iter().map(|(_, value)| value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }

    fn item(&self, indent: &str) -> String {
        match self {
            Self::Map(map) if !map.is_empty() => {
                format!("{indent}- {}", map.block(&format!("{indent}  ")).trim_start())
            }
            _ => format!("{indent}- {}\n", self.flow()),
        }
    }

    fn flow(&self) -> String {
        match self {
            Self::Text(text) | Self::Secret(text) => scalar(text),
            Self::Word(word) => word.clone(),
            Self::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(Self::flow)).join(", ")),
            Self::Map(map) if map.is_empty() => "{}".to_owned(),
            Self::Map(map) => {
                let entries = map.0.iter().map(|(key, value)| format!("{}: {}", scalar(key), value.flow()));
                format!("{{ {} }}", Vec::from_iter(entries).join(", "))
            }
            Self::Absent => "[]".to_owned(),
        }
    }
}

/// `${NAME}` is doubled, or it would be taken from the environment.
pub(crate) fn scalar(text: &str) -> String {
    let is_keyword = ["null", "true", "false", "yes", "no", "on", "off"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    if PLAIN.is_match(text) && !is_keyword && text.parse::<f64>().is_err() {
        return text.to_owned();
    }
    let quoted = serde_json::Value::from(VARIABLE.replace_all(text, "$$$0")).to_string();
    let is_unprintable = |c: char| {
        c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    quoted
        .chars()
        .map(|c| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}

macro_rules! conversions {
    ($($kind:ty: $make:expr,)*) => {$(
        impl From<$kind> for Yaml {
            fn from(value: $kind) -> Self {
                $make(value)
            }
        }
    )*};
}

conversions! {
    String: Self::Text,
    &str: |text: &str| Self::Text(text.to_owned()),
    &String: |text: &String| Self::Text(text.clone()),
    bool: |flag: bool| Self::Word(flag.to_string()),
    u64: |number: u64| Self::Word(number.to_string()),
    Map: Self::Map,
}

impl<T: Into<Yaml>> From<Option<T>> for Yaml {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

impl<T: Into<Yaml>> From<Vec<T>> for Yaml {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
