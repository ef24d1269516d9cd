//! Steps on what OBX segments carry: `report` and `extract`.

use std::num::NonZeroUsize;

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use heptad_formats::Format;
use heptad_hl7::{EditError, Message, Path, Segment, SegmentName};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Cause, split};
use crate::escapes::Syntax;
use crate::matching::Match;
use crate::view::{View, as_one_value};
use crate::{Content, Parsed};

const OBX: SegmentName = SegmentName::OBX;
const VALUE: Path = Path::new(OBX, 5);
/// Senders pad or do not.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// A report is a run of OBX segments of type TX, FT or ST that agree in OBX-3, OBX-8 and OBX-11.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    /// How to lay it out.
    to: Layout,
    /// The most characters in a line. Lines break at spaces.
    wrap: Option<NonZeroUsize>,
    /// Takes only the OBX segments that pass this.
    #[serde(default, rename = "where")]
    pub only: Match,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Layout {
    /// One OBX for each line.
    Segments,
    /// One OBX, with a repetition for each line.
    Repetitions,
    /// One OBX of type FT, with \.br\ between the lines.
    Breaks,
}

impl Report {
    /// Set ids are counted anew, under each order, if the number of segments changes.
    pub fn lay_out(&self, view: View) -> Result<String, Cause> {
        let (outline, message) = (view.outline, view.outline.message);
        let syntax = Syntax { delimiters: *message.delimiters(), charset: message.charset() };
        let is_text = |focus: &crate::view::Focus| {
            view.segment(focus.segment).is_prose(5) && self.only.holds(view.on(*focus))
        };
        let texts = Vec::from_iter(view.each_segment(OBX, None).filter(is_text).map(|focus| focus.segment));
        let kind = |index: usize| [3, 8, 11].map(|field| view.segment(index).field(field).raw());
        let mut lines =
            Vec::from_iter(split::lines(message, outline).into_iter().map(|line| (line.to_owned(), 1)));
        for report in texts.chunk_by(|&one, &next| one + 1 == next && kind(one) == kind(next)) {
            if report
                .iter()
                .any(|&index| lines[index].0.trim_end_matches(['\r', '\n']) != view.segment(index).raw())
            {
                return Err(Cause::StrayLines);
            }
            let values = self.values(report.iter().map(|&index| view.segment(index)), syntax)?;
            let model = format!("{}\r{}\r", message.header().raw(), view.segment(report[0]).raw());
            let mut editor = Message::parse_in(&model, message.charset())?.edit();
            if self.to == Layout::Breaks {
                editor.set_raw(&Path::new(OBX, 2), "FT")?;
            }
            report.iter().for_each(|&index| lines[index] = (String::new(), 0));
            for value in &values {
                editor.set_raw(&VALUE, value)?;
                lines[report[0]].0.extend(editor.segment(1).map(|segment| format!("{}\r", segment.raw())));
                split::within_limits(1, lines[report[0]].0.len())?;
            }
            lines[report[0]].1 = values.len();
        }
        let text = String::from_iter(lines.iter().map(|(line, _)| line.as_str()));
        if lines.iter().all(|(_, count)| *count == 1) {
            return Ok(text);
        }
        let laid_out = Message::parse_in(&text, message.charset())?;
        let outline = crate::outline::Outline::new(&laid_out);
        let mut draft = super::Draft::new(&outline, None);
        super::Edit::apply(&super::segments::Renumber::of(OBX), &mut draft)?;
        draft.finish()
    }

    /// OBX-5 of each segment that is to be written.
    fn values<'m>(
        &self,
        report: impl Iterator<Item = Segment<'m>>,
        syntax: Syntax,
    ) -> Result<Vec<String>, Cause> {
        let (delimiters, mut lines) = (syntax.delimiters, Vec::new());
        for repetition in report.flat_map(|segment| segment.field(5).parts()) {
            let raw = as_one_value(repetition, &delimiters)?;
            let value = syntax.decode(&raw);
            for line in value.text.split('\n').flat_map(|line| wrapped(line, self.wrap)) {
                lines.push(value.encode(line, &delimiters)?);
            }
        }
        let separator = match self.to {
            Layout::Segments => return Ok(lines),
            Layout::Repetitions => {
                delimiters.repetition.ok_or(EditError::Undeclared("repetition separator"))?.to_string()
            }
            Layout::Breaks => delimiters
                .escape
                .map(|escape| format!("{escape}.br{escape}"))
                .ok_or(EditError::Undeclared("escape character"))?,
        };
        Ok(vec![lines.join(&separator)])
    }
}

/// A word that is longer than a line is cut.
fn wrapped(mut line: &str, width: Option<NonZeroUsize>) -> Vec<&str> {
    let mut lines = Vec::new();
    while let Some((end, next)) = width.and_then(|width| line.char_indices().nth(width.get())) {
        let space = line[..end + next.len_utf8()].rfind(' ').filter(|&at| !line[..at].trim().is_empty());
        lines.push(line[..space.unwrap_or(end)].trim_end());
        line = line[space.unwrap_or(end)..].trim_start_matches(' ');
    }
    lines.extend((lines.is_empty() || !line.is_empty()).then_some(line));
    lines
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Extract {
    /// Where the Base64 is. Default: the data of each OBX of type ED, in the encoding that OBX-5.4 names.
    path: Option<Parsed<Path>>,
    /// Takes only the segments that pass this.
    #[serde(rename = "where")]
    pub only: Match,
    /// Whether the values are pieces of one document. Default: each is a document.
    join: bool,
}

/// What the OBX segments of type ED hold, decoded, as the step `extract` would send it.
pub fn embedded_documents(message: &Message) -> Result<Vec<Content>, String> {
    let (outline, run) = (crate::outline::Outline::new(message), crate::Run::detached(""));
    Extract::default().documents(View::new(&outline, &run)).map_err(|cause| cause.to_string())
}

impl Extract {
    pub fn documents(&self, view: View) -> Result<Vec<Content>, Cause> {
        let component = |number| Path { component: Some(number), ..VALUE };
        let path = self.path.map_or(component(5), |path| path.0);
        let mut pieces: Vec<(String, String)> = Vec::new();
        for focus in
            view.each_segment(path.segment, path.occurrence).filter(|focus| self.only.holds(view.on(*focus)))
        {
            for view in view.each_repetition(focus.segment, path.field) {
                let read =
                    |path| view.value(&path).map(|value| value.decoded().into_owned()).unwrap_or_default();
                let encoding =
                    if self.path.is_some() { String::new() } else { read(component(4)).to_ascii_lowercase() };
                let is_meant = self.path.is_some() || read(Path::new(OBX, 2)).eq_ignore_ascii_case("ED");
                pieces.extend(
                    Some((encoding, read(path))).filter(|(_, data)| is_meant && !data.trim().is_empty()),
                );
            }
        }
        if pieces.is_empty() {
            return Err(Cause::Other(format!("there is no document at {path}")));
        }
        let decode = |pieces: &[(String, String)]| {
            let data = String::from_iter(pieces.iter().map(|(_, data)| data.as_str()));
            let dense = data.replace(char::is_whitespace, "");
            let bytes = match pieces[0].0.as_str() {
                "a" => Some(data.into_bytes()),
                "hex" => hex::decode(dense).ok(),
                // Pieces may each have been encoded, and padded, by themselves.
                _ => dense
                    .split('=')
                    .map(|run| BASE64.decode(run).ok())
                    .collect::<Option<Vec<_>>>()
                    .map(|runs| runs.concat()),
            };
            bytes
                .map(|bytes| Content::other(Format::Binary, bytes))
                .ok_or_else(|| Cause::Other(format!("the document at {path} is not in its encoding")))
        };
        pieces.chunks(if self.join { pieces.len() } else { 1 }).map(decode).collect()
    }
}
