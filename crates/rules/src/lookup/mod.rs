//! Lookup tables, written in the configuration or kept in a spreadsheet's CSV file.

mod sheet;

use std::collections::HashMap;

use heptad_hl7::{Charset, Path};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::written::Text;
use crate::{Named, Parsed, traps};

/// A table with either `values` or `file`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    /// Keys with their values.
    values: Option<Named<Text>>,
    /// A CSV file.
    file: Option<String>,
    /// The heading of the column of keys, or its number from 1 in a file without headings.
    key: Option<Text>,
    /// The same for the column of values. A table that only `in` uses needs none.
    value: Option<Text>,
    /// What separates the columns. Default: the comma, semicolon, tab or bar that separates the headings.
    delimiter: Option<char>,
    /// The file's character set, unless it has a byte order mark. Default: UTF-8.
    charset: Option<Parsed<Charset>>,
}

/// Keys are compared as they are.
#[derive(Debug, Default)]
pub(crate) struct Table {
    entries: HashMap<String, String>,
    pub keys_only: bool,
}

impl Table {
    pub fn inline(values: &Named<Text>) -> Self {
        let entries = values.iter().map(|(key, value)| (key.to_owned(), value.0.clone())).collect();
        Self { entries, keys_only: false }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// What is odd about a key, if the values at `path` are looked up.
    pub fn trap_in_keys(&self, path: &Path) -> Option<String> {
        self.entries.keys().filter_map(|key| traps::in_key(key, path)).min()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(String::as_str)
    }
}

impl Lookup {
    /// As it was written, with its character set.
    pub fn file(&self) -> Option<(&str, Charset)> {
        Some((self.file.as_deref()?, self.charset.map(|charset| charset.0).unwrap_or_default()))
    }

    /// The text of its file, with one more row.
    pub fn with_row(&self, text: &str, key: &str, value: &str) -> Result<String, String> {
        let columns = self.columns().ok_or("this lookup has no file")?;
        let row = sheet::row(text, self.delimiter, columns, key, value).map_err(|error| error.to_string())?;
        Ok(format!("{}\n{row}\n", text.trim_end_matches('\n')))
    }

    fn columns(&self) -> Option<sheet::Columns<'_>> {
        Some(sheet::Columns {
            key: self.key.as_ref()?,
            value: self.value.as_ref().map(|value| value.as_str()),
        })
    }

    pub(crate) fn load(
        &self,
        read: &mut dyn FnMut(&str) -> std::io::Result<Vec<u8>>,
    ) -> Result<Table, String> {
        match (&self.values, self.file(), self.columns()) {
            (Some(values), None, None) => Ok(Table::inline(values)),
            (None, Some((file, charset)), Some(columns)) => {
                let bytes = read(file).map_err(|error| format!("cannot read {file}: {error}"))?;

                sheet::read(&bytes, charset, self.delimiter, columns)
                    .map_err(|error| format!("{file}: {error}"))
            }
            (None, Some(_), None) => {
                Err("`key` is missing: the heading of the file's column of keys".to_owned())
            }
            _ => Err("a lookup has either `values`, or `file` and `key`".to_owned()),
        }
    }
}
