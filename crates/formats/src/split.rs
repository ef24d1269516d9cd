//! Cuts a file or a frame of any format into messages.

use std::collections::VecDeque;

use heptad_hl7::{Charset, Piece, RawMessage, ReadError, ReadOptions, Unreadable, Warning};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::csv::{self, Sheet};
use crate::{Format, Malformed, Value, text, value, xml};

/// A file of many rows or items is read whole, so that a fault in its frame stops all of it or none.
const MAX_FILE_BYTES: usize = 256 << 20;
/// Of a file that is too large.
const KEPT_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Options {
    pub format: Format,
    pub read: ReadOptions,
    pub take: Option<Take>,
    pub delimiter: Option<char>,
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Take {
    /// The file is one message. JSON Lines become one array.
    Whole,
    /// Each item of a JSON array, or each line, is a message.
    Items,
    /// For HL7: a last segment that came without a line end gets none.
    #[serde(rename = "as_sent")]
    AsSent,
}

impl Options {
    /// For one message as it is stored, such as an edited one.
    pub fn of_one(format: Format, read: ReadOptions) -> Self {
        Self { format, read, take: Some(Take::Whole), ..Self::default() }
    }

    fn max_file_bytes(&self) -> usize {
        let may_hold_many = self.format == Format::Csv
            || self.take.map_or(self.format == Format::Json, |take| take == Take::Items);
        if may_hold_many { MAX_FILE_BYTES } else { self.read.max_bytes }
    }
}

type Pieces = Box<dyn Iterator<Item = Piece> + Send>;

/// Takes bytes in chunks of any size.
pub struct Splitter(Stage);

/// What [`Take::AsSent`] needs.
#[derive(Default)]
struct Ending {
    last_byte: u8,
    /// The pieces that the end of the input completed.
    pieces: VecDeque<Piece>,
}

impl Ending {
    fn restore(&mut self, splitter: &mut heptad_hl7::Splitter) {
        self.pieces.extend(std::iter::from_fn(|| splitter.pop()));
        if let Some(Piece::Message(RawMessage { bytes, .. })) = self.pieces.back_mut()
            && bytes.ends_with(&[self.last_byte, b'\r'])
            && self.last_byte != b'\n'
        {
            bytes.pop();
        }
    }
}

enum Stage {
    Hl7(Box<heptad_hl7::Splitter>, Option<Ending>),
    Gathering(Options, Vec<u8>),
    Giving(Pieces),
}

/// All the pieces of a file or frame that is in memory.
pub fn split(bytes: &[u8], options: Options) -> Vec<Piece> {
    let mut splitter = Splitter::new(options);
    splitter.push(bytes);
    splitter.finish();
    std::iter::from_fn(|| splitter.pop()).collect()
}

impl Splitter {
    pub fn new(options: Options) -> Self {
        Self(match options.format {
            Format::Hl7 => Stage::Hl7(
                Box::new(heptad_hl7::Splitter::new(options.read)),
                (options.take == Some(Take::AsSent)).then(Ending::default),
            ),
            _ => Stage::Gathering(options, Vec::new()),
        })
    }

    pub fn push(&mut self, chunk: &[u8]) {
        match &mut self.0 {
            Stage::Hl7(splitter, ending) => {
                ending.iter_mut().zip(chunk.last()).for_each(|(ending, byte)| ending.last_byte = *byte);
                splitter.push(chunk);
            }
            Stage::Gathering(options, bytes) if bytes.len() + chunk.len() > options.max_file_bytes() => {
                let start = Vec::from_iter(
                    bytes.iter().chain(chunk).copied().take(KEPT_BYTES.min(options.read.max_bytes)),
                );
                let error = match options.max_file_bytes() {
                    MAX_FILE_BYTES => ReadError::Malformed(format!(
                        "the file is larger than {} MiB; cut it into several",
                        MAX_FILE_BYTES >> 20
                    )),
                    limit => ReadError::TooLarge(limit),
                };
                self.0 = Stage::Giving(one(Piece::Unreadable(Unreadable::partial(&start, error))));
            }
            Stage::Gathering(_, bytes) => bytes.extend(chunk),
            Stage::Giving(_) => {}
        }
    }

    pub fn finish(&mut self) {
        match &mut self.0 {
            Stage::Hl7(splitter, ending) => {
                splitter.finish();
                ending.iter_mut().for_each(|ending| ending.restore(splitter));
            }
            Stage::Gathering(options, bytes) => {
                let (bytes, limit) = (std::mem::take(bytes), options.read.max_bytes);
                let pieces = cut(&bytes, options).unwrap_or_else(|fault| one(unreadable(bytes, fault)));
                self.0 = Stage::Giving(Box::new(pieces.map(move |piece| match piece {
                    Piece::Message(RawMessage { bytes, .. })
                    | Piece::Unreadable(Unreadable { bytes, .. })
                        if bytes.len() > limit =>
                    {
                        Piece::Unreadable(Unreadable::partial(
                            &bytes[..limit.min(KEPT_BYTES)],
                            ReadError::TooLarge(limit),
                        ))
                    }
                    piece => piece,
                })));
            }
            Stage::Giving(_) => {}
        }
    }

    pub fn pop(&mut self) -> Option<Piece> {
        match &mut self.0 {
            Stage::Hl7(splitter, ending) => splitter.pop().or_else(|| ending.as_mut()?.pieces.pop_front()),
            Stage::Gathering(..) => None,
            Stage::Giving(pieces) => pieces.next(),
        }
    }

    /// For input that gave no piece: whether it says that it has no message, as headings without rows do.
    pub fn is_empty_batch(&self) -> bool {
        if let Stage::Hl7(splitter, _) = &self.0 { splitter.is_empty_batch() } else { true }
    }
}

fn one(piece: Piece) -> Pieces {
    Box::new(std::iter::once(piece))
}

fn message(text: impl Into<Vec<u8>>) -> Piece {
    Piece::Message(RawMessage { bytes: text.into(), charset: Charset::UTF_8 })
}

fn unreadable(bytes: impl Into<Vec<u8>>, fault: Malformed) -> Piece {
    Piece::Unreadable(Unreadable { bytes: bytes.into(), error: ReadError::Malformed(fault.0) })
}

fn cut(bytes: &[u8], options: &Options) -> Result<Pieces, Malformed> {
    let declared = xml::declared_charset(bytes).filter(|_| options.format == Format::Xml);
    let charset = options.read.charset.or(declared).unwrap_or_default();
    match options.format {
        _ if Unreadable::is_partial(bytes) => return Err(Malformed(ReadError::Partial.to_string())),
        _ if bytes.trim_ascii().is_empty() => return Err(Malformed("it is empty".to_owned())),
        Format::Binary => return Ok(one(message(bytes))),
        Format::Csv => return rows(&csv::decode(bytes, charset)?, options),
        _ => {}
    }
    let (text, used) = text::decode(bytes, charset)?;
    let is_wide = used.name().starts_with("UTF-16");
    let whole = || match used {
        _ if is_wide && options.format == Format::Xml => one(message(xml::declaring(&text, Charset::UTF_8))),
        _ if is_wide || used == Charset::UTF_8 => one(message(&*text)),
        charset => one(Piece::Message(RawMessage { bytes: bytes.to_vec(), charset })),
    };
    match (options.format, options.take) {
        (Format::Xml, _) => xml::parse(&text).map(|_| whole()),
        (Format::Json, take) => match value::parse::<&RawValue>(&text) {
            Ok(array) if take == Some(Take::Items) && array.get().starts_with('[') => {
                Ok(json_items(value::parse::<Vec<&RawValue>>(&text)?.iter().map(|item| item.get())))
            }
            Ok(_) => Value::from_json(&text).map(|_| whole()),
            Err(fault) => json_lines(&text, take).ok_or(fault),
        },
        (_, Some(Take::Items)) => Ok(Box::new(Vec::from_iter(lines(&text).map(message)).into_iter())),
        _ => Ok(whole()),
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\r', '\n']).filter(|line| !line.trim().is_empty())
}

fn json_items<'a>(items: impl Iterator<Item = &'a str>) -> Pieces {
    let check = |item: String| match Value::from_json(&item) {
        Ok(_) => message(item),
        Err(fault) => unreadable(item, fault),
    };
    Box::new(Vec::from_iter(items.map(str::to_owned)).into_iter().map(check))
}

/// Objects or arrays one after the other. Where each has a line to itself, a broken one spoils no other.
fn json_lines(text: &str, take: Option<Take>) -> Option<Pieces> {
    let stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let items: Option<Vec<&str>> =
        stream.map(|item| item.ok().map(RawValue::get).filter(|item| item.starts_with(['{', '[']))).collect();
    if take == Some(Take::Whole) {
        return Some(json_items([&*format!("[{}]", items?.join(","))].into_iter()));
    }
    let is_object = |line: &str| line.starts_with('{') && value::parse::<&RawValue>(line).is_ok();
    let is_by_line = || !text.trim_start().starts_with('[') && lines(text).take(2).any(is_object);
    Some(json_items(items.or_else(|| is_by_line().then(|| lines(text).collect()))?.into_iter()))
}

/// Each message is a whole CSV file of one row, in the plainest form.
fn rows(text: &str, options: &Options) -> Result<Pieces, Malformed> {
    let Sheet { headings, titles, rows } = Sheet::new(text, options.delimiter, &options.columns)?;
    let (top, columns) = (csv::line(&headings), headings.len());
    let pieces = rows.flat_map(move |(line, row)| {
        let cells = csv::width(&row);
        if cells > columns || row.len() == 1 && columns > 2 {
            let fault = format!(
                "line {line} has {cells} cell(s), not {columns}; check its quotes, and `csv.delimiter`"
            );
            return vec![unreadable(top.clone() + &csv::line(&row), Malformed(fault))];
        }
        let whole = message(top.clone() + &csv::line(row.iter().chain(std::iter::repeat("")).take(columns)));
        std::iter::once(whole)
            .chain((row.len() < columns).then_some(Piece::Warning(Warning::ShortRow(line))))
            .collect()
    });
    Ok(Box::new((titles > 0).then_some(Piece::Warning(Warning::Text(titles))).into_iter().chain(pieces)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(format: Format, take: Option<Take>, bytes: impl AsRef<[u8]>) -> Vec<String> {
        let pieces = split(bytes.as_ref(), Options { format, take, ..Options::default() });
        let describe = |piece| match piece {
            Piece::Message(raw) => Some(raw.text().into_owned()),
            Piece::Unreadable(unreadable) => Some(format!("! {}", unreadable.error)),
            Piece::Warning(_) => None,
        };
        pieces.into_iter().filter_map(describe).collect()
    }

    #[test]
    fn hl7_as_sent_ends_as_it_came() {
        let (first, last) = ("MSH|^~\\&|A\nPID|1\n", "MSH|^~\\&|B\rPID|2");
        for (ending, expected) in [("", ""), ("\r", "\r"), ("\r\n", "\r"), ("\x1c", "\r")] {
            let messages = read(Format::Hl7, Some(Take::AsSent), format!("{first}{last}{ending}"));
            assert_eq!(messages, [first.replace('\n', "\r"), format!("{last}{expected}")]);
        }
    }

    fn utf_16(text: &str) -> Vec<u8> {
        format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn rows_read_the_same_however_the_file_was_saved() {
        let expected =
            ["mrn,name,note\r\n007,\"Müller, A\",\"one\ntwo\"\r\n", "mrn,name,note\r\n1.50,B,\r\n"];
        for saved in [
            "mrn,name,note\n007,\"Müller, A\",\"one\ntwo\"\n1.50,B,\n".as_bytes(),
            "\u{FEFF}mrn;name;note\r\n\r\n007;Müller, A;\"one\r\ntwo\"\r\n;;\r\n1.50;B".as_bytes(),
            "Roster,,\r,,\rmrn, name, note,\r007, \"Müller, A\" ,\"one\rtwo\",\r1.50,B,,\r\x1A".as_bytes(),
            "Roster, 5 Jan 2026\nmrn,name,note\n007,\"Müller, A\",\"one\ntwo\"\nMRN,Name,Note\n1.50,B,\n"
                .as_bytes(),
            "sep=|\nmrn|name|note\n007|Müller, A|\"one\ntwo\"\n1.50|B|\n".as_bytes(),
            &utf_16("mrn\tname\tnote\r\n007\tMüller, A\t\"one\ntwo\"\r\n1.50\tB\t\r\n"),
        ] {
            assert_eq!(read(Format::Csv, None, saved), expected, "{}", String::from_utf8_lossy(saved));
        }
    }

    #[test]
    fn what_cannot_be_trusted_names_its_line() {
        for (saved, count, cause) in [
            (&b"a,b\n1,2\n3,x, y\n4,5\n"[..], 3, "line 3 has 3 cell(s), not 2"),
            (b"a,b\n1,\"x\n2,y\n", 1, "line 2 has a quote that is never closed"),
            (b"a,b\n1,M\xFCller\n", 1, "line 2 is not UTF-8"),
            (b"a,A\n1,2\n", 1, "columns 1 and 2 have the same heading"),
            (b"PK\x03\x04", 1, "workbook"),
        ] {
            let found = read(Format::Csv, None, saved);
            assert!(found.len() == count && found.iter().any(|text| text.contains(cause)), "{found:?}");
        }
    }

    #[test]
    fn json_is_taken_whole_or_item_by_item() {
        let (array, lines, items) =
            ("[{\"a\":1.10}, {\"a\":2}]\n", "{\"a\":1.10}\r\n\r\n{\"a\":2}", ["{\"a\":1.10}", "{\"a\":2}"]);
        assert_eq!(read(Format::Json, None, utf_16(array)), [array]);
        assert_eq!(read(Format::Json, Some(Take::Items), array), items);
        assert_eq!(read(Format::Json, None, lines), items);
        assert_eq!(read(Format::Json, Some(Take::Whole), lines), ["[{\"a\":1.10},{\"a\":2}]"]);
        let broken = read(Format::Json, None, "{\"a\":\n{\"a\":2}\n");
        assert!(broken[0].starts_with("! it is not JSON") && broken[1] == items[1], "{broken:?}");
    }
}
