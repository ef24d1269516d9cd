//! Reads a table from CSV. The configuration names the headings, so a title above them and the delimiter
//! between them are found without guessing.

use std::collections::hash_map::{Entry, HashMap};

use heptad_formats::Malformed;
use heptad_formats::csv::{self, Cells, DELIMITERS, Row, UNCLOSED};
use heptad_hl7::Charset;

use super::Table;

/// Each is a heading, or a number from 1.
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub key: &'a str,
    pub value: Option<&'a str>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SheetError {
    #[error("`delimiter` must be an ASCII character")]
    Delimiter,
    #[error("no row has the headings {0}; check `key`, `value` and `delimiter`")]
    NoHeadings(String),
    #[error("two columns have the heading `{0}`")]
    SameHeading(String),
    #[error("line {line} has {found} columns, not {expected}; check its quotes, and `delimiter`")]
    Width { line: usize, found: usize, expected: usize },
    #[error("line {0} has a quote that is never closed, or a key of several lines; check its quotes")]
    LineBreak(usize),
    #[error("line {0} has a value but no key")]
    NoKey(usize),
    #[error("line {line} gives `{key}` a second, different value")]
    Conflict { line: usize, key: String },
    #[error("a spreadsheet would run `{0}` as a formula; add it in the file itself")]
    Formula(String),
    #[error("the table has no rows")]
    Empty,
    #[error(transparent)]
    Unreadable(#[from] Malformed),
}

struct Layout {
    key: usize,
    value: Option<usize>,
    headings: Option<Cells>,
    rows: Vec<Row>,
}

pub(super) fn read(
    bytes: &[u8],
    charset: Charset,
    delimiter: Option<char>,
    columns: Columns,
) -> Result<Table, SheetError> {
    layout(&csv::decode(bytes, charset)?, delimiter, columns)?.0.table()
}

/// A line for the end of the sheet, with each cell in its column.
pub(super) fn row(
    text: &str,
    delimiter: Option<char>,
    columns: Columns,
    key: &str,
    value: &str,
) -> Result<String, SheetError> {
    let (layout, delimiter) = layout(text, delimiter, columns)?;
    let mut cells = vec![String::new(); layout.width()];
    for (column, cell) in [(layout.key, key)].into_iter().chain(layout.value.map(|column| (column, value))) {
        if csv::inert(cell.to_owned()) != cell {
            return Err(SheetError::Formula(cell.to_owned()));
        }
        let needs_quotes = cell.contains([delimiter, '"', '\n']);
        cells[column] =
            if needs_quotes { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell.to_owned() };
    }
    Ok(cells.join(&delimiter.to_string()))
}

/// With the delimiter that it has.
fn layout(text: &str, delimiter: Option<char>, columns: Columns) -> Result<(Layout, char), SheetError> {
    if let Some((key, value)) = columns.numbers() {
        let delimiter = delimiter.unwrap_or(',');
        return Ok((Layout { key, value, headings: None, rows: rows(text, delimiter)? }, delimiter));
    }
    for &delimiter in delimiter.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref) {
        if let Some(layout) = columns.find_in(rows(text, delimiter)?)? {
            return Ok((layout, delimiter));
        }
    }
    let headings: Vec<_> = std::iter::once(columns.key).chain(columns.value).collect();
    Err(SheetError::NoHeadings(format!("`{}`", headings.join("` and `"))))
}

fn rows(text: &str, delimiter: char) -> Result<Vec<Row>, SheetError> {
    delimiter.is_ascii().then(|| csv::rows(text, delimiter).collect()).ok_or(SheetError::Delimiter)
}

impl Columns<'_> {
    fn numbers(self) -> Option<(usize, Option<usize>)> {
        let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1);
        Some((index(self.key)?, self.value.map_or(Some(None), |value| index(value).map(Some))?))
    }

    fn find_in(self, mut rows: Vec<Row>) -> Result<Option<Layout>, SheetError> {
        for (index, (_, row)) in rows.iter().enumerate() {
            let Some(key) = column(row, self.key)? else { continue };
            let value = self.value.map(|heading| column(row, heading)).transpose()?;
            if value != Some(None) {
                let headings = Some(row.clone());
                return Ok(Some(Layout {
                    key,
                    value: value.flatten(),
                    headings,
                    rows: rows.split_off(index + 1),
                }));
            }
        }
        Ok(None)
    }
}

fn column(row: &Cells, heading: &str) -> Result<Option<usize>, SheetError> {
    let words = |text: &str| text.to_lowercase().split([' ', '_']).collect::<String>();
    let mut found = row.iter().enumerate().filter(|(_, cell)| words(cell) == words(heading));
    match (found.next(), found.next()) {
        (_, Some(_)) => Err(SheetError::SameHeading(heading.to_owned())),
        (first, None) => Ok(first.map(|(index, _)| index)),
    }
}

impl Layout {
    fn needed(&self) -> usize {
        self.key.max(self.value.unwrap_or(0)) + 1
    }

    fn width(&self) -> usize {
        let first = self.headings.as_ref().or(self.rows.first().map(|(_, row)| row));
        first.map_or(0, Cells::len).max(self.needed())
    }

    fn table(self) -> Result<Table, SheetError> {
        let (needed, expected) = (self.needed(), self.width());
        let mut entries = HashMap::new();
        for (line, row) in self.rows.iter().filter(|(_, row)| Some(row) != self.headings.as_ref()) {
            let line = *line;
            if row.len() < needed && !row.iter().any(|cell| cell.contains(UNCLOSED))
                || row.iter().skip(expected).any(|cell| !cell.is_empty())
            {
                return Err(SheetError::Width { line, found: row.len(), expected });
            }
            let cell = |index| row.get(index).unwrap_or_default();
            let (key, value) = (cell(self.key), self.value.map_or("", cell));
            if key.contains('\n') || row.iter().any(|cell| cell.contains(UNCLOSED)) {
                return Err(SheetError::LineBreak(line));
            }
            match entries.entry(key.to_owned()) {
                _ if key.is_empty() && value.is_empty() => {}
                _ if key.is_empty() => return Err(SheetError::NoKey(line)),
                Entry::Vacant(entry) => drop(entry.insert(value.to_owned())),
                Entry::Occupied(entry) if entry.get() == value => {}
                Entry::Occupied(_) => return Err(SheetError::Conflict { line, key: key.to_owned() }),
            }
        }
        if entries.is_empty() {
            Err(SheetError::Empty)
        } else {
            Ok(Table { entries, keys_only: self.value.is_none() })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sheet(bytes: impl AsRef<[u8]>) -> Result<Table, String> {
        let columns = Columns { key: "code", value: Some("name") };
        read(bytes.as_ref(), Charset::UTF_8, None, columns).map_err(|error| error.to_string())
    }

    #[test]
    fn a_sheet_reads_the_same_however_it_was_saved() {
        let clean = "code,name\n007,Zürich\nB,\"West, upper\"\n";
        let utf16: Vec<u8> = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [
            &utf16,
            "\u{FEFF}code,name\r\n\r\n007,Zürich\r\n,\r\nB,\"West, upper\"".as_bytes(),
            "Sites, by code;;\r;;\r;Name; CODE \r;Zürich;007\r;West, upper;B\r".as_bytes(),
            "code, name\n\"007\" , Zürich\nB, \"West, upper\"\n".as_bytes(),
            "sep=\t\ncode\tname\tnote\n007\tZürich\ncode\tname\tnote\nB\tWest, upper\tx\n".as_bytes(),
        ] {
            assert_eq!(sheet(saved).unwrap().entries, sheet(clean).unwrap().entries);
        }
        assert_eq!(sheet(clean).unwrap().get("007"), Some("Zürich"));
        assert_eq!(
            sheet("code,name\r\nA,\"one\r\n\"\"two\"\"\"\r\nB,b").unwrap().get("A"),
            Some("one\n\"two\"")
        );
    }

    #[test]
    fn a_sheet_that_cannot_be_trusted_names_the_cause() {
        for (saved, cause) in [
            (&b"code,name\nA,Z\xFCrich\n"[..], "line 2 is not UTF-8"),
            (b"code:name\nA:B\n", "check `key`, `value` and `delimiter`"),
            (b"code,name\n\n\nA,West, upper\n", "line 4 has 3 columns, not 2"),
            (b"code,name\nA,x\nA,y\n", "line 3 gives `A` a second"),
            (b"code,name\nA,\"x\nB,y\n", "line 2 has a quote that is never closed"),
            (b"code,name\nA,\"x\nB,\"y\"\n", "line 2 has a quote that is never closed"),
            (b"code,name\n,x\n", "line 2 has a value but no key"),
            (b"code,name\n", "no rows"),
            (b"PK\x03\x04", "workbook"),
        ] {
            let error = sheet(saved).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
