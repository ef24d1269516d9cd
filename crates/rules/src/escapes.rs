//! Changes to text that keep the escape sequences which stand for no character, such as `\H\` and `\.sp\`.

use heptad_hl7::{Charset, Delimiters, EditError};

/// While a value is changed, private characters from here on stand in for its formatting.
const FIRST_STAND_IN: u32 = 0x10_0000;

#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    pub delimiters: Delimiters,
    pub charset: Charset,
}

/// One value, decoded.
pub(crate) struct Formatted<'a> {
    pub text: String,
    /// The bodies of the sequences for which `text` has stand-ins.
    formatting: Vec<&'a str>,
}

impl Syntax {
    pub fn decode(self, raw: &str) -> Formatted<'_> {
        let mut value = Formatted { text: String::new(), formatting: Vec::new() };
        let (mut decoded_to, mut at) = (0, 0);
        while let Some(skipped) = self.delimiters.escape.and_then(|escape| raw[at..].find(escape)) {
            let start = at + skipped;
            let Some((body, rest)) = self.delimiters.sequence(&raw[start..]) else {
                at = raw.ceil_char_boundary(start + 1);
                continue;
            };
            at = raw.len() - rest.len();
            // Bytes that are no printable text stay the bytes that they are.
            let is_character = if body.starts_with('X') {
                while let Some((_, rest)) =
                    self.delimiters.sequence(&raw[at..]).filter(|(next, _)| next.starts_with('X'))
                {
                    at = raw.len() - rest.len();
                }
                let text = self.unescape(&raw[start..at]);
                text != raw[start..at] && !text.contains(char::is_control)
            } else {
                self.unescape(&raw[start..at]) != raw[start..at]
            };
            let width = self.delimiters.escape.map_or(0, char::len_utf8);
            let body = &raw[start + width..at - width];
            if let Some(stand_in) = value.stand_in(body, is_character) {
                value.text += &self.unescape(&raw[decoded_to..start]);
                value.text.push(stand_in);
                decoded_to = at;
            }
        }
        value.text += &self.unescape(&raw[decoded_to..]);
        value
    }

    fn unescape(self, raw: &str) -> std::borrow::Cow<'_, str> {
        self.delimiters.unescape(raw, self.charset)
    }

    /// Drops the separators that nothing follows within their field, repetition or component.
    pub fn without_trailing_separators(self, raw: &str) -> String {
        let Delimiters { field, component, repetition, subcomponent, .. } = self.delimiters;
        let levels = [Some(field), repetition, Some(component), subcomponent];
        let level = |c: char| levels.iter().position(|separator| *separator == Some(c));
        let mut tidy = String::with_capacity(raw.len());
        for next in raw.chars().map(Some).chain([None]) {
            if let Some(ending) = next.map_or(Some(0), level) {
                tidy.truncate(tidy.trim_end_matches(|c| level(c) > Some(ending)).len());
            }
            tidy.extend(next);
        }
        tidy
    }

    /// Applies `change` to each value in `raw`, and puts `separator`'s answer for each separator between them.
    pub fn each_value<E>(
        self,
        raw: &str,
        separator: impl Fn(char) -> char,
        mut change: impl FnMut(&str) -> Result<String, E>,
    ) -> Result<String, E> {
        let Delimiters { field, component, repetition, subcomponent, .. } = self.delimiters;
        let separates = |c| c == field || c == component || Some(c) == repetition || Some(c) == subcomponent;
        let mut changed = String::with_capacity(raw.len());
        for piece in raw.split_inclusive(separates) {
            let value = piece.strip_suffix(separates).unwrap_or(piece);
            changed += &change(value)?;
            changed.extend(piece[value.len()..].chars().map(&separator));
        }
        Ok(changed)
    }
}

impl<'a> Formatted<'a> {
    fn stand_in(&mut self, body: &'a str, is_character: bool) -> Option<char> {
        if is_character {
            return None;
        }
        let known = self.formatting.iter().position(|known| *known == body);
        // The limit keeps the search short. Past it, a sequence is taken for text.
        let index = u8::try_from(known.unwrap_or(self.formatting.len())).ok()?;
        self.formatting.extend(known.is_none().then_some(body));
        char::from_u32(FIRST_STAND_IN + u32::from(index))
    }

    /// Escapes `text`, which was made from this value, and puts the formatting back.
    pub fn encode(&self, text: &str, delimiters: &Delimiters) -> Result<String, EditError> {
        let body = |c: char| match c {
            '\n' => Some(".br"),
            _ => self.formatting.get(u32::from(c).checked_sub(FIRST_STAND_IN)? as usize).copied(),
        };
        let mut raw = String::with_capacity(text.len());
        for piece in text.split_inclusive(|c| body(c).is_some()) {
            let Some((at, body)) = piece.char_indices().next_back().and_then(|(at, c)| Some((at, body(c)?)))
            else {
                raw += &delimiters.escape(piece)?;
                continue;
            };
            let escape = delimiters.escape.ok_or(EditError::Undeclared("escape character"))?;
            // Neighbouring hex sequences share a stand-in, with the old escape character between them.
            let body = body
                .replace(|c: char| body.starts_with('X') && !c.is_ascii_alphanumeric(), &escape.to_string());
            raw += &format!("{}{escape}{body}{escape}", delimiters.escape(&piece[..at])?);
        }
        Ok(raw)
    }
}
