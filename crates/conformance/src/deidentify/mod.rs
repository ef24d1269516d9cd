//! Copies of messages, with invented people in place of the real ones.
//!
//! A message is gone through twice: first to learn the values of its identifying fields, and then to replace them,
//! there and wherever its free text has them. A replacement depends only on the value and the key, so one person is
//! one invented person in every message, and nothing has to be remembered between messages.

mod dates;
mod documents;
mod invent;
mod known;
mod lines;
mod roles;
#[cfg(test)]
mod tests;
mod text;
mod tokens;

use std::borrow::Cow;
use std::fmt;

use heptad_hl7::{Message, Part, Segment, SegmentName};
use ring::rand::{SecureRandom, SystemRandom};

use self::dates::Shift;
use self::invent::Inventor;
use self::known::Known;
pub(crate) use self::roles::identifies;
use self::roles::{Role, Slot};
use self::text::Scrubber;
use crate::EXPLICIT_NULL;

/// What a copy may still give away. Whoever hands copies out should be shown this.
pub const LIMITS: &str = "\
These copies are not guaranteed to be anonymous. Read them before you share them.
- Free text and Z segments keep any name or number that no typed field of the same message has.
- Clinical values, ages, times of day, wards and facilities stay, and a rare case can be recognised.
- All dates move by the same number of days, so one known date gives away the others.
- Whoever has the key can undo the change.";

/// Words that stand where a value is not known. An invented one would make a person of them.
const PLACEHOLDERS: [&str; 4] = [EXPLICIT_NULL, "UNKNOWN", "UNK", "NONE"];

#[derive(Clone)]
pub struct Deidentifier {
    inventor: Inventor,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Deidentified {
    /// With CR after each segment. Every replacement is ASCII, so the original's character set can hold it.
    pub text: String,
    /// How many values are different.
    pub replaced: u64,
    /// How many embedded documents, and pointers to documents, are gone.
    pub documents: u64,
}

impl Deidentifier {
    /// The same key gives the same copies.
    pub fn new(key: &[u8]) -> Self {
        Self { inventor: Inventor::new(key) }
    }

    /// With a key that nobody knows.
    pub fn random() -> std::io::Result<Self> {
        let mut key = [0; 32];
        SystemRandom::new()
            .fill(&mut key)
            .map_err(|_| std::io::Error::other("the system gave no random key"))?;
        Ok(Self::new(&key))
    }

    pub fn copy(&self, original: &Message) -> Deidentified {
        let lines = lines::one_for_each_segment(original);
        let message = Message::parse_in(&lines, original.charset());
        let message = message.as_ref().unwrap_or(original);

        let mut known = Known::default();
        rewrite(message, &mut |role, value| {
            known.learn(role, &value.decoded());
            None
        });
        let shift = Shift { days: self.inventor.days_to_shift(), known: &known.dates };
        let scrubber = Scrubber { inventor: &self.inventor, known: &known, shift, message };
        rewrite(message, &mut |role, value| scrubber.replacement(role, value))
    }
}

/// Leaves out the key.
impl fmt::Debug for Deidentifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Deidentifier").finish_non_exhaustive()
    }
}

/// Given a value that is not split any further, it may give HL7 text to stand in its place.
type Replace<'a> = &'a mut dyn FnMut(Role, Part) -> Option<String>;

/// Writes the message anew, value by value, without its documents.
fn rewrite(message: &Message, replace: Replace) -> Deidentified {
    let copy =
        Deidentified { text: String::with_capacity(message.as_str().len()), replaced: 0, documents: 0 };
    let mut writer = Writer { message, version: message.header().field(12).value(), replace, copy };
    message.segments().for_each(|segment| writer.segment(&segment));
    writer.copy
}

struct Writer<'a> {
    message: &'a Message<'a>,
    version: Cow<'a, str>,
    replace: Replace<'a>,
    copy: Deidentified,
}

impl Writer<'_> {
    fn segment(&mut self, segment: &Segment) {
        let delimiters = *self.message.delimiters();
        self.copy.text += segment.name().as_str();
        // MSH-1 is the separator before MSH-2.
        for (field, number) in segment.fields().zip(1..).skip(usize::from(segment.name() == SegmentName::MSH))
        {
            self.copy.text.push(delimiters.field);
            if field.is_empty() {
                continue;
            }
            if documents::starts_one(&field.decoded()) {
                self.copy.documents += 1;
                continue;
            }
            let slot = Slot::of_field(&self.version, segment, number);
            for (repetition, position) in field.parts().zip(1..) {
                self.copy.text.extend(delimiters.repetition.filter(|_| position > 1));
                self.repetition(slot.narrowed_to(repetition), repetition);
            }
        }
        self.copy.text.push('\r');
    }

    fn repetition(&mut self, slot: Slot, repetition: Part) {
        let (delimiters, mut follows_encoding) = (*self.message.delimiters(), false);
        for (component, position) in repetition.parts().zip(1..) {
            self.copy.text.extend((position > 1).then_some(delimiters.component));
            let slot = slot.inner(position);
            if follows_encoding || slot.role() == Role::Document {
                self.copy.documents += u64::from(!component.is_empty());
                continue;
            }
            follows_encoding = component.raw().eq_ignore_ascii_case("Base64");
            for (value, position) in component.parts().zip(1..) {
                self.copy.text.extend(delimiters.subcomponent.filter(|_| position > 1));
                self.value(slot.inner(position).role(), value);
            }
        }
    }

    fn value(&mut self, role: Role, value: Part) {
        let (raw, trimmed) = (value.raw(), value.raw().trim());
        let is_blank =
            trimmed.is_empty() || PLACEHOLDERS.iter().any(|word| trimmed.eq_ignore_ascii_case(word));
        let replacement = if is_blank { None } else { (self.replace)(role, value).filter(|new| new != raw) };
        match replacement {
            Some(_) if documents::encoded_runs(raw).next().is_some() => self.copy.documents += 1,
            Some(_) => self.copy.replaced += 1,
            None => {}
        }
        self.copy.text += replacement.as_deref().unwrap_or(raw);
    }
}

/// A copy's text as bytes. It has no byte order mark, so it must be in the set that its MSH-18 names, if that names one.
pub fn encoded<'a>(
    copy: &'a str,
    original: &Message,
) -> Result<std::borrow::Cow<'a, [u8]>, heptad_hl7::EncodeError> {
    use heptad_hl7::Charset;
    let (header, own) = (original.header(), original.charset());
    let declared =
        Charset::declared_by(header.raw().as_bytes()).ok().filter(|_| !header.field(18).is_empty());
    declared.filter(|_| own == Charset::UTF_8).unwrap_or(own).encode(copy).or_else(|_| own.encode(copy))
}
