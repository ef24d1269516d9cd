//! Steps that build something from a message: `template`, `convert` and `let`.

use std::convert::Infallible;
use std::sync::LazyLock;

use heptad_formats::{Document, Format, Value, csv, hl7_xml, text, xml};
use heptad_hl7::{Delimiters, Message, SegmentPath};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Cause;
use super::template::{Piece, Template};
use crate::reading::Reading;
use crate::view::View;
use crate::{Content, Named, Parsed};

/// What is left in braces, and looks like a mistyped path.
static STRAY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{[A-Za-z$][\w$.\[\]-]*\}").expect("a valid pattern"));

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "BuildKeys")]
#[schemars(with = "BuildKeys")]
pub(super) struct Build {
    format: Format,
    each: Option<SegmentPath>,
    /// `before`, `text`, `between` and `after`.
    parts: [Part; 4],
}

/// Rows of cells. For any format but CSV there is one cell.
type Part = Vec<Vec<Template>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BuildKeys {
    /// json, xml, csv, text or hl7. Each value is escaped for it.
    format: Format,
    /// Text with paths in braces. Other braces stay as they are.
    text: String,
    /// Repeats `text` for each segment of this name.
    each: Option<Parsed<SegmentPath>>,
    /// Goes before the first `text`.
    #[serde(default)]
    before: String,
    /// Goes between two of them.
    #[serde(default)]
    between: String,
    /// Goes after the last.
    #[serde(default)]
    after: String,
}

impl TryFrom<BuildKeys> for Build {
    type Error = String;

    fn try_from(BuildKeys { format, text, each, before, between, after }: BuildKeys) -> Result<Self, String> {
        let part = |text: String| match format {
            Format::Csv => csv::rows(&text::with_line_feeds(&text), ',')
                .map(|(_, row)| row.iter().map(Template::among_braces).collect())
                .collect(),
            _ => vec![vec![Template::among_braces(&text)]],
        };
        let parts: [Part; 4] = [before, text, between, after].map(part);
        let stray = parts
            .iter()
            .flatten()
            .flatten()
            .flat_map(Template::texts)
            .find_map(|text| Some(STRAY.find(text)?.as_str().to_owned()));
        match stray {
            _ if format == Format::Binary => Err("a template makes json, xml, csv, text or hl7".to_owned()),
            Some(stray) => Err(format!("`{stray}` is not a path, such as {{PID-3.1}} or {{$.ward}}")),
            None => Ok(Self { format, each: each.map(|each| each.0), parts }),
        }
    }
}

impl Build {
    pub fn build(&self, view: View) -> Result<Content, Cause> {
        let [before, text, between, after] = &self.parts;
        let views = self.each.map_or(vec![view], |each| {
            view.each_segment(each.name, each.occurrence).map(|focus| view.on(focus)).collect()
        });
        let mut writer = Writer { format: self.format, text: String::new(), in_string: false };
        writer.add(before, view)?;
        for (index, view) in views.into_iter().enumerate() {
            if index > 0 {
                writer.add(between, view)?;
            }
            writer.add(text, view)?;
            super::split::within_limits(1, writer.text.len())?;
        }
        writer.add(after, view)?;
        if self.format == Format::Hl7 {
            return Content::typed_hl7(&writer.text).map(Content::Hl7).map_err(Cause::Other);
        }
        let document = Document::new(self.format, writer.text);
        document
            .value()
            .map_err(|fault| Cause::Other(format!("the filled template is broken, as {fault}")))?;
        Ok(Content::Other(document.into()))
    }
}

struct Writer {
    format: Format,
    text: String,
    /// Of JSON.
    in_string: bool,
}

impl Writer {
    fn add(&mut self, part: &Part, view: View) -> Result<(), Cause> {
        for row in part {
            if self.format == Format::Csv {
                self.text += &csv::line(row.iter().map(|cell| csv::inert(plain(cell, view))));
                continue;
            }
            for piece in row.iter().flat_map(|cell| &cell.0) {
                match piece {
                    Piece::Text(text) => self.literal(text),
                    Piece::Value(reading) => self.text += &self.escaped(reading, view)?,
                }
            }
        }
        Ok(())
    }

    fn literal(&mut self, text: &str) {
        let quotes = text.replace(r"\\", "").replace("\\\"", "").matches('"').count();
        self.in_string ^= quotes % 2 == 1;
        self.text += text;
    }

    /// Outside quotes, JSON gets a number or a truth value as it is, null for a blank, and otherwise a string.
    fn escaped(&self, reading: &Reading, view: View) -> Result<String, Cause> {
        let value = reading.first(view);
        let quoted = || Value::Text(value.to_string()).to_string();
        Ok(match self.format {
            Format::Json if self.in_string => {
                let quoted = quoted();
                quoted[1..quoted.len() - 1].to_owned()
            }
            Format::Json if value.trim().is_empty() => "null".to_owned(),
            Format::Json => match Value::from_json(&value) {
                Ok(Value::Literal(literal)) => literal,
                _ => quoted(),
            },
            Format::Xml => xml::escape(&value)?,
            Format::Hl7 => Delimiters::STANDARD.escape(&value)?.into(),
            Format::Csv | Format::Text | Format::Binary => value.into(),
        })
    }
}

fn plain(template: &Template, view: View) -> String {
    let Ok(text) = template.plain(view, |value| Ok::<_, Infallible>(value.to_owned()));
    text
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Convert {
    /// From HL7's XML encoding, or from text.
    Hl7,
    /// From HL7.
    Xml,
    /// From HL7, XML or a CSV row.
    Json,
}

impl Convert {
    pub fn apply(self, content: &Content, message: &Message) -> Result<Content, Cause> {
        let json = |document: &Document| Ok(Content::other(Format::Json, document.value()?.to_string()));
        match (self, content) {
            (Self::Hl7, Content::Hl7(_)) => Ok(content.clone()),
            (Self::Xml, Content::Hl7(_)) => Ok(Content::other(Format::Xml, hl7_xml::write(message)?)),
            (Self::Json, Content::Hl7(_)) => json(&Document::new(Format::Xml, hl7_xml::write(message)?)),
            (_, Content::Other(document)) => match (self, document.format()) {
                (Self::Xml, Format::Xml) | (Self::Json, Format::Json) => Ok(content.clone()),
                (Self::Hl7, Format::Xml) => Ok(Content::Hl7(hl7_xml::read(&document.text())?)),
                (Self::Hl7, Format::Text) => {
                    Content::typed_hl7(&document.text()).map(Content::Hl7).map_err(Cause::Other)
                }
                (Self::Json, Format::Xml | Format::Csv | Format::Text) => json(document),
                (_, format) => Err(Cause::Other(format!(
                    "{} cannot be converted so; use `template` or `script`",
                    format.name()
                ))),
            },
        }
    }
}

/// By name, a template for each variable.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Let(Named<Parsed<Template>>);

impl Let {
    pub fn set(&self, view: View) {
        let Some(run) = view.run else { return };
        for (name, template) in self.0.iter() {
            let mut variables = run.notes().variables.as_deref().cloned().unwrap_or_default();
            variables.insert(name, Value::Text(plain(template, view)));
            run.set_variables(variables);
        }
    }
}
