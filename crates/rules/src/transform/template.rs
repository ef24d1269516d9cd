//! Text with paths in braces: `{PID-5.1}, {PID-5.2}`. `{{` and `}}` are the braces themselves.

use std::borrow::Cow;
use std::str::FromStr;

use heptad_hl7::{Delimiters, EditError, Message};

use super::Cause;
use super::draft::Draft;
use crate::outline::Outline;
use crate::reading::Reading;
use crate::view::{View, as_one_value};
use crate::{Body, Content, Run};

#[derive(Debug, Clone)]
pub(super) struct Template(pub Vec<Piece>);

#[derive(Debug, Clone)]
pub(super) enum Piece {
    Text(String),
    Value(Reading),
}

/// A link's file name, URL or header, filled in from the copy that is sent. Braces around anything else are text.
#[derive(Debug, Clone)]
pub struct LinkTemplate(Template);

impl LinkTemplate {
    pub fn new(text: &str) -> Self {
        Self(Template::among_braces(text))
    }

    pub fn is_plain(&self) -> bool {
        self.0.0.len() == 1
    }

    /// The text around the values.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.texts()
    }

    /// `escape` keeps each value from meaning anything where it is put.
    pub fn fill(
        &self,
        copy: Body,
        run: &Run,
        escape: impl Fn(&str) -> Result<String, String>,
    ) -> Result<String, String> {
        if self.is_plain() {
            return Ok(self.0.opening().to_owned());
        }
        let content = copy.content().map_err(|cause| cause.to_string())?;
        if let Content::Other(document) = &content {
            run.read_from(document);
        }
        let message =
            Message::parse_in(content.hl7_or_blank(), copy.charset).map_err(|error| error.to_string())?;
        self.0.plain(View::new(&Outline::new(&message), run), escape)
    }
}

impl Template {
    /// For text with braces of its own, such as JSON: only those around something readable are filled in.
    pub fn among_braces(mut rest: &str) -> Self {
        let (mut pieces, mut text) = (Vec::new(), String::new());
        while let Some((before, after)) = rest.split_once('{') {
            text += before;
            let inside = after
                .find(['{', '}'])
                .filter(|&end| after[end..].starts_with('}'))
                .map(|end| (&after[..end], &after[end + 1..]));
            match inside.and_then(|(inside, after)| Some((inside.parse().ok()?, after))) {
                Some((reading, after)) => {
                    pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Value(reading)]);
                    rest = after;
                }
                None => {
                    text.push('{');
                    rest = after;
                }
            }
        }
        pieces.push(Piece::Text(text + rest));
        Self(pieces)
    }

    /// As text that is not HL7.
    pub fn plain<E>(&self, view: View, escape: impl Fn(&str) -> Result<String, E>) -> Result<String, E> {
        let fill = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Value(reading) => escape(&reading.first(view)),
        };
        self.0.iter().map(fill).collect()
    }
    pub fn literal(text: &str) -> Self {
        Self(vec![Piece::Text(text.to_owned())])
    }

    /// The text before the first path.
    pub fn opening(&self) -> &str {
        match self.0.first() {
            Some(Piece::Text(text)) => text,
            _ => "",
        }
    }

    /// The text between the paths.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Text(text) = piece { Some(&**text) } else { None })
    }

    /// As one escaped value.
    pub fn value(&self, draft: &Draft) -> Result<String, Cause> {
        self.fill(draft, |text, delimiters| delimiters.escape(text))
    }

    /// As HL7, where the template's own `|^~\&` stand for the message's delimiters.
    pub fn hl7(&self, draft: &Draft) -> Result<String, Cause> {
        let filled = self.fill(draft, |text, delimiters| {
            let mut raw = String::new();
            for character in text.chars() {
                let (own, name) = match character {
                    '|' => (Some(delimiters.field), "field separator"),
                    '^' => (Some(delimiters.component), "component separator"),
                    '~' => (delimiters.repetition, "repetition separator"),
                    '\\' => (delimiters.escape, "escape character"),
                    '&' => (delimiters.subcomponent, "subcomponent separator"),
                    _ => {
                        raw += &delimiters.escape(character.encode_utf8(&mut [0; 4]))?;
                        continue;
                    }
                };
                raw.push(own.ok_or(EditError::Undeclared(name))?);
            }
            Ok(raw.into())
        })?;
        // A blank value at the end of a field leaves no separator behind.
        Ok(if self.0.len() > 1 { draft.syntax.without_trailing_separators(&filled) } else { filled })
    }

    fn fill(
        &self,
        draft: &Draft,
        write_text: for<'t> fn(&'t str, &Delimiters) -> Result<Cow<'t, str>, EditError>,
    ) -> Result<String, Cause> {
        let delimiters = &draft.syntax.delimiters;
        let mut raw = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => raw += &write_text(text, delimiters)?,
                Piece::Value(Reading::Field(path)) => match draft.view().value(path) {
                    Some(value) if path.is_delimiters() => raw += &delimiters.escape(value.raw())?,
                    Some(value) => raw += &as_one_value(value, delimiters)?,
                    None => {}
                },
                Piece::Value(reading) => raw += &delimiters.escape(&reading.first(draft.view()))?,
            }
        }
        Ok(raw)
    }
}

impl FromStr for Template {
    type Err = String;

    fn from_str(mut rest: &str) -> Result<Self, String> {
        let (mut pieces, mut text) = (Vec::new(), String::new());
        while let Some(at) = rest.find(['{', '}']) {
            text += &rest[..at];
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let inside = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let (path, after) =
                inside.ok_or("a brace has no partner; write {{ or }} for the brace itself")?;
            let path = path.parse().map_err(|error| format!("in {{{path}}}, {error}"))?;
            if let Reading::Range(_) = path {
                return Err("a template takes one path in each pair of braces, not a range".to_owned());
            }
            pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Value(path)]);
            rest = after;
        }
        pieces.push(Piece::Text(text + rest));
        Ok(Self(pieces))
    }
}
