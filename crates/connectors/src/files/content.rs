//! What a link's file holds, and the name that a template gives it.

use heptad_config::files::{LineEnd, Writing};
use heptad_formats::Format;
use heptad_hl7::{Message, Timestamp};
use heptad_proto::time;
use heptad_proto::v1::{FileName, Queued};
use jiff::tz::TimeZone;

use crate::link::{body_of, charset_of, fill, header_of};

/// Leaves room, within a file system's 255, for a marker and for what tells two files of one name apart.
const MAX_NAME_BYTES: usize = 230;

/// A value stays one part of the name: it can make no folder, and hide no file. An error is fit for logs.
pub fn file_name(template: &str, copy: &Queued) -> Result<String, String> {
    let plain = |text: &str| Ok(text.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_"));
    let name = fill(template, copy, plain)?;
    let parts = name.split('/').map(|part| match part {
        _ if part.len() > MAX_NAME_BYTES => {
            Err(format!("a part of its file's name is longer than {MAX_NAME_BYTES} bytes"))
        }
        _ if part.is_empty() || part.starts_with('.') => Ok(format!("_{part}")),
        _ => Ok(part.to_owned()),
    });
    Ok(parts.collect::<Result<Vec<_>, _>>()?.join("/"))
}

/// The same copies under the same name give the same bytes.
pub fn of_file(writing: &Writing, name: &FileName, copies: &[Queued]) -> Vec<u8> {
    let mut content = Content::new(writing.line_end, None);
    let envelope = writing.envelope.then(|| envelope(name, copies)).flatten();
    envelope.iter().for_each(|(opening, _)| content.add_segments(opening));
    copies.iter().for_each(|copy| content.add(copy));
    envelope.iter().for_each(|(_, closing)| content.add_segments(closing));
    content.bytes
}

/// What is added to a file that starts with `headings`, if it is CSV. It ends its last line, as more will follow.
pub fn of_addition(writing: &Writing, copies: &[Queued], headings: Option<&[u8]>) -> Vec<u8> {
    let mut content = Content::new(writing.line_end, headings);
    copies.iter().for_each(|copy| content.add(copy));
    copies.last().inspect(|last| content.end_line(body_of(last).format));
    content.bytes
}

/// The first line of a copy that is CSV with rows under it.
pub fn headings(copy: &Queued) -> Option<&[u8]> {
    let end = memchr::memchr(b'\n', &copy.body).filter(|_| body_of(copy).format == Format::Csv)?;
    (end + 1 < copy.body.len()).then(|| &copy.body[..=end])
}

struct Content<'a> {
    bytes: Vec<u8>,
    line_end: LineEnd,
    headings: Option<&'a [u8]>,
}

impl<'a> Content<'a> {
    fn new(line_end: LineEnd, headings: Option<&'a [u8]>) -> Self {
        Self { bytes: Vec::new(), line_end, headings }
    }

    /// Rows of CSV share their headings.
    fn add(&mut self, copy: &'a Queued) {
        let format = body_of(copy).format;
        self.end_line(format);
        match headings(copy) {
            _ if format == Format::Hl7 => self.add_segments(&copy.body),
            Some(own) if self.headings.replace(own) == Some(own) => {
                self.bytes.extend(&copy.body[own.len()..])
            }
            _ => self.bytes.extend(&copy.body),
        }
    }

    fn add_segments(&mut self, segments: &[u8]) {
        match self.line_end {
            LineEnd::Cr => self.bytes.extend(segments),
            other => {
                self.bytes.extend(Vec::from_iter(segments.split(|byte| *byte == b'\r')).join(other.bytes()))
            }
        }
    }

    /// Text that has no line end gets one between two messages.
    fn end_line(&mut self, format: Format) {
        if !matches!(format, Format::Hl7 | Format::Binary)
            && self.bytes.last().is_some_and(|last| !b"\r\n".contains(last))
        {
            self.bytes.push(b'\n');
        }
    }
}

/// One batch in one file, between the applications that the first message names (2.10.3). Other formats have none.
fn envelope(name: &FileName, copies: &[Queued]) -> Option<(Vec<u8>, Vec<u8>)> {
    let first = copies.first().filter(|_| copies.iter().all(|copy| body_of(copy).format == Format::Hl7))?;
    let (text, charset) = (header_of(first), charset_of(first));
    let header = Message::parse_in(&text, charset).ok()?.header();
    let at = time::timestamp(name.named_at)?.to_zoned_datetime(TimeZone::system());
    let (separator, at, id) =
        (header.field(1).raw(), Timestamp::from(&at).to_string(), name.named_at.to_string());
    let mut fields = Vec::from_iter((2..=6).map(|field| header.field(field).raw()));
    fields.extend([&*at, "", "", "", &*id]);
    let fields = fields.join(separator);
    let opening = format!("FHS{separator}{fields}\rBHS{separator}{fields}\r");
    let closing = format!("BTS{separator}{}\rFTS{separator}1\r", copies.len());
    Some((charset.encode(&opening).ok()?.into_owned(), charset.encode(&closing).ok()?.into_owned()))
}
