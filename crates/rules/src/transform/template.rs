//! Text with paths in braces: `{PID-5.1}, {PID-5.2}`. `{{` and `}}` are the braces themselves.

use std::borrow::Cow;
use std::str::FromStr;

use heptad_hl7::{Delimiters, EditError, Path};

use super::Cause;
use super::draft::Draft;
use crate::view::as_one_value;

#[derive(Debug, Clone)]
pub(super) struct Template(Vec<Piece>);

#[derive(Debug, Clone)]
enum Piece {
    Text(String),
    Value(Path),
}

impl Template {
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
                Piece::Value(path) => match draft.view().value(path) {
                    Some(value) if path.is_delimiters() => raw += &delimiters.escape(value.raw())?,
                    Some(value) => raw += &as_one_value(value, delimiters)?,
                    None => {}
                },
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
            pieces.extend([Piece::Text(std::mem::take(&mut text)), Piece::Value(path)]);
            rest = after;
        }
        pieces.push(Piece::Text(text + rest));
        Ok(Self(pieces))
    }
}
