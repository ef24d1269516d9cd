//! Reads CSV as people save it, and writes it plainly.

use std::collections::HashMap;
use std::io::Cursor;

pub use ::csv::StringRecord as Cells;
use ::csv::{ReaderBuilder, Terminator, Trim, WriterBuilder};
use heptad_hl7::Charset;

use crate::path::is_same_name;
use crate::{Malformed, Value, text};

pub const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
/// Marks a cell whose quote is never closed. No file that is read has a NUL of its own.
pub const UNCLOSED: &str = "\0";
/// How much of a file shows its delimiter and headings.
const SAMPLE_BYTES: usize = 256 << 10;
const SAMPLE_ROWS: usize = 50;
const MAX_COLUMNS: usize = 2_000;

/// A row that is not empty, with its line.
pub type Row = (usize, Cells);

/// With a line feed for each line end.
pub fn decode(bytes: &[u8], charset: Charset) -> Result<String, Malformed> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        return Err(Malformed("this is a workbook; save its sheet as CSV".to_owned()));
    }
    let (decoded, charset) = text::decode(bytes, charset)?;
    match decoded.find('\0') {
        Some(at) => Err(text::not_in(charset, text::line_at(&decoded, at))),
        None => Ok(text::with_line_feeds(decoded.trim_end_matches('\x1A'))),
    }
}

/// The csv crate takes a quote after a space for text, and lets one that is never closed swallow the rows below.
/// This drops such spaces, and puts [`UNCLOSED`] into a cell of several lines that does not end at its quote.
fn with_sound_quotes(text: &str, delimiter: char) -> String {
    let is_blank = |c: char| c != delimiter && c != '\n' && c.is_whitespace();
    let ends_cell = |c: char| c == delimiter || c == '\n';
    let (mut sound, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        if let Some(quoted) = rest.trim_start_matches(is_blank).strip_prefix('"') {
            let mut quotes = quoted.match_indices('"').map(|(at, _)| at).peekable();
            let end = std::iter::from_fn(|| quotes.next().map(|at| (at, quotes.next_if_eq(&(at + 1)))))
                .find(|(_, twin)| twin.is_none());
            let (inside, after) =
                end.map_or((quoted, None), |(at, _)| (&quoted[..at], Some(&quoted[at + 1..])));
            let is_closed = after
                .is_some_and(|after| after.trim_start_matches(is_blank).chars().next().is_none_or(ends_cell));
            sound.extend([
                "\"",
                inside,
                if inside.trim_end().contains('\n') && !is_closed { UNCLOSED } else { "" },
                "\"",
            ]);
            rest = after.unwrap_or_default();
        }
        let (cell, after) = rest.split_at(rest.find(ends_cell).map_or(rest.len(), |at| at + 1));
        sound += cell;
        rest = after;
    }
    sound
}

/// Cells are trimmed. `delimiter` is ASCII.
pub fn rows(text: &str, delimiter: char) -> impl Iterator<Item = Row> + Send + use<> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(Trim::All).delimiter(delimiter as u8);
    let mut reader = builder.from_reader(Cursor::new(with_sound_quotes(text, delimiter)));
    let all = std::iter::from_fn(move || {
        let mut row = Cells::new();
        reader.read_record(&mut row).expect("text in memory, of any width, can be read").then_some(())?;
        // A row's position is where the reader stood before it skipped blank lines.
        let (line, byte) = row.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
        let skipped =
            reader.get_ref().get_ref().as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n').count();
        Some((line + skipped, row))
    });
    all.filter(|(_, row)| width(row) > 0)
}

/// Without the empty cells at its end.
pub(crate) fn width(row: &Cells) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.is_empty()).count()
}

/// The rows of a file under their headings.
pub(crate) struct Sheet {
    pub headings: Vec<String>,
    /// How many rows stood above the headings.
    pub titles: usize,
    pub rows: Box<dyn Iterator<Item = Row> + Send>,
}

impl Sheet {
    /// With `columns`, the file needs no headings.
    pub fn new(text: &str, delimiter: Option<char>, columns: &[String]) -> Result<Self, Malformed> {
        // Excel's own way to name the delimiter.
        let named = text.strip_prefix("sep=").and_then(|rest| rest.chars().next().filter(char::is_ascii));
        let start = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        let sample =
            |delimiter| Vec::from_iter(rows(start, delimiter).skip(named.iter().len()).take(SAMPLE_ROWS));
        let best = || DELIMITERS.into_iter().rev().max_by_key(|&delimiter| regularity(&sample(delimiter)));
        let delimiter = delimiter.or(named).or_else(best).unwrap_or(',');
        if let Some((line, _)) = rows(text, delimiter).find(|(_, row)| row.as_slice().contains(UNCLOSED)) {
            return Err(Malformed(format!("line {line} has a quote that is never closed")));
        }

        let sample = sample(delimiter);
        let titles = if columns.is_empty() { titles(&sample) } else { 0 };
        let mut rows = rows(text, delimiter).skip(named.iter().len() + titles);
        let mut headings = columns.to_vec();
        if columns.is_empty() {
            let (_, row) = rows.next().ok_or_else(|| Malformed("it is empty".to_owned()))?;
            headings.extend(row.iter().take(width(&row)).map(str::to_owned));
        }
        if headings.len() > MAX_COLUMNS {
            return Err(Malformed(format!("it has more than {MAX_COLUMNS} columns")));
        }
        let as_typed = headings.clone();
        for index in 0..headings.len() {
            if headings[index].is_empty() {
                headings[index] = format!("column {}", index + 1);
            } else if let Some(twin) =
                headings[..index].iter().position(|other| is_same_name(other, &headings[index]))
            {
                return Err(Malformed(format!(
                    "columns {} and {} have the same heading; if the file has no headings, name them under `csv.columns`",
                    twin + 1,
                    index + 1
                )));
            }
        }
        // Files that were joined repeat their headings.
        let is_data = move |(_, row): &Row| {
            width(row) != as_typed.len()
                || !row.iter().zip(&as_typed).all(|(cell, heading)| is_same_name(cell, heading))
        };
        Ok(Self { headings, titles, rows: Box::new(rows.filter(is_data)) })
    }
}

/// How many rows have the commonest number of cells, and that number. Rows of one cell count only if most are so.
fn regularity(rows: &[Row]) -> (usize, usize) {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    rows.iter()
        .filter(|(_, row)| row.len() > 1)
        .for_each(|(_, row)| *counts.entry(row.len()).or_default() += 1);
    let is_used = counts.values().sum::<usize>() * 2 >= rows.len();
    counts.into_iter().map(|(cells, rows)| (rows, cells)).max().filter(|_| is_used).unwrap_or_default()
}

/// A title is one cell, or is narrower than the table and has a date, or a blank line under it.
fn titles(rows: &[Row]) -> usize {
    let (_, cells) = regularity(rows);
    let is_title = |pair: &&[Row]| {
        let [(line, row), (next_line, next)] = pair else { return false };
        let is_set_apart = row.as_slice().contains(|c: char| c.is_ascii_digit()) || next_line - line > 1;
        row.iter().filter(|cell| !cell.is_empty()).count() == 1 && cells > 1
            || width(row) < cells.min(width(next)) && is_set_apart
    };
    rows.windows(2).take_while(is_title).count()
}

/// One line, with commas and CRLF.
pub fn line(cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut writer = WriterBuilder::new().terminator(Terminator::CRLF).from_writer(Vec::new());
    writer.write_record(cells).expect("memory takes any row");
    String::from_utf8_lossy(&writer.into_inner().expect("memory takes any row")).into_owned()
}

/// Keeps a spreadsheet from running a cell as a formula. Signed numbers and phone numbers stay as they are.
pub fn inert(cell: String) -> String {
    let is_plain = cell.chars().all(|c| c.is_ascii_digit() || " +-.,()".contains(c));
    if cell.trim_start().starts_with(['=', '@', '+', '-']) && !is_plain { format!("'{cell}") } else { cell }
}

/// A message's one row, under its headings.
pub(crate) fn to_value(text: &str) -> Result<Value, Malformed> {
    let mut rows = rows(&text::with_line_feeds(text), ',').map(|(_, row)| row);
    let (headings, row) = (rows.next().unwrap_or_default(), rows.next().unwrap_or_default());
    let entry = |(index, heading): (usize, &str)| {
        (heading.to_owned(), Value::Text(row.get(index).unwrap_or_default().to_owned()))
    };
    Ok(Value::Object(headings.iter().enumerate().map(entry).collect()))
}

/// Headings and one row.
pub fn from_value(value: &Value) -> Result<String, Malformed> {
    let Value::Object(entries) = value else {
        return Err(Malformed("a CSV row is made from an object".to_owned()));
    };
    Ok(line(entries.iter().map(|(key, _)| inert(key.clone())))
        + &line(entries.iter().map(|(_, cell)| inert(cell.text().into()))))
}
