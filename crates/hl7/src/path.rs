//! The analyst's notation for a place in a message: `PID-3[2].1`.

use std::fmt;
use std::str::FromStr;

/// Three letters or digits, a letter first. Always in upper case, however it was typed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegmentName([u8; 3]);

/// A segment, or one occurrence of it: `OBX`, `OBX[2]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SegmentPath {
    /// Such as OBX.
    pub name: SegmentName,
    /// The `[n]`, if it was written.
    pub occurrence: Option<usize>,
}

/// `SEG[occurrence]-field[repetition].component.subcomponent`, each counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Path {
    /// `PID` of `PID-3[2].1`.
    pub segment: SegmentName,
    /// The `[n]` after the segment's name, if it was written.
    pub occurrence: Option<usize>,
    /// `3` of `PID-3[2].1`.
    pub field: usize,
    /// The `[n]` after the field, if it was written.
    pub repetition: Option<usize>,
    /// `None` for a path that stops at the field.
    pub component: Option<usize>,
    /// `None` for a path that stops before it.
    pub subcomponent: Option<usize>,
}

/// Why text is no path.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    /// It does not start with a segment's name.
    #[error("a segment's name is three letters or digits, such as PID or PV1")]
    Name,
    /// It is not of the form `SEG-field.component.subcomponent`.
    #[error("a path is written SEG-field.component.subcomponent, such as PID-3.1, OBX[2]-5 or PID-3[2].1")]
    Shape,
    /// A number is 0, or too large.
    #[error("positions in a path count from 1 and go up to {MAX_POSITION}")]
    Position,
}

/// Bounds the separators that setting a path can add.
const MAX_POSITION: usize = 9999;

impl SegmentName {
    /// The header.
    pub const MSH: Self = Self(*b"MSH");
    /// The patient.
    pub const PID: Self = Self(*b"PID");
    /// An order.
    pub const OBR: Self = Self(*b"OBR");
    /// An observation.
    pub const OBX: Self = Self(*b"OBX");

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let name: [u8; 3] = bytes.try_into().ok()?;
        (name[0].is_ascii_alphabetic() && name.iter().all(u8::is_ascii_alphanumeric))
            .then(|| Self(name.map(|byte| byte.to_ascii_uppercase())))
    }

    /// In upper case.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("a segment's name is ASCII")
    }
}

impl Path {
    /// The whole of a field, in the first segment of that name.
    pub const fn new(segment: SegmentName, field: usize) -> Self {
        Self { segment, occurrence: None, field, repetition: None, component: None, subcomponent: None }
    }

    /// Whether this is MSH-1 or MSH-2, which declare the delimiters and cannot be edited.
    pub fn is_delimiters(&self) -> bool {
        self.segment == SegmentName::MSH && self.field <= 2
    }

    /// The position at each level below the field, as deep as the path goes.
    pub(crate) fn steps(&self) -> impl Iterator<Item = usize> + use<> {
        let steps = [self.repetition, self.component, self.subcomponent];
        let depth = steps.iter().rposition(Option::is_some).map_or(0, |deepest| deepest + 1);
        steps.into_iter().take(depth).map(|step| step.unwrap_or(1))
    }
}

impl FromStr for SegmentName {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::from_bytes(text.as_bytes()).ok_or(PathError::Name)
    }
}

impl FromStr for SegmentPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let (name, occurrence) = indexed(text.trim())?;
        Ok(Self { name: name.parse()?, occurrence })
    }
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let (segment, rest) = text.trim().split_once('-').ok_or(PathError::Shape)?;
        let SegmentPath { name, occurrence } = segment.parse()?;
        let mut levels = rest.splitn(3, '.');
        let (field, repetition) = indexed(levels.next().unwrap_or_default())?;
        Ok(Self {
            segment: name,
            occurrence,
            field: position(field)?,
            repetition,
            component: levels.next().map(position).transpose()?,
            subcomponent: levels.next().map(position).transpose()?,
        })
    }
}

/// Splits `name[n]`.
fn indexed(text: &str) -> Result<(&str, Option<usize>), PathError> {
    let Some((name, index)) = text.split_once('[') else { return Ok((text, None)) };
    Ok((name, Some(position(index.strip_suffix(']').ok_or(PathError::Shape)?)?)))
}

fn position(digits: &str) -> Result<usize, PathError> {
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(PathError::Shape);
    }
    digits.parse().ok().filter(|position| (1..=MAX_POSITION).contains(position)).ok_or(PathError::Position)
}

impl PartialEq<&str> for SegmentName {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl fmt::Display for SegmentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for SegmentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Display for SegmentPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)?;
        self.occurrence.map_or(Ok(()), |occurrence| write!(f, "[{occurrence}]"))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", SegmentPath { name: self.segment, occurrence: self.occurrence }, self.field)?;
        if let Some(repetition) = self.repetition {
            write!(f, "[{repetition}]")?;
        }
        self.steps().skip(1).try_for_each(|position| write!(f, ".{position}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_print_as_typed() {
        for typed in ["PID-3", "OBX[2]-5", "PID-3[2].1", "ZP1[10]-3[2].4.2"] {
            assert_eq!(typed.parse::<Path>().unwrap().to_string(), typed);
        }
        assert_eq!(" pid-3.1".parse::<Path>().unwrap().to_string(), "PID-3.1");
    }

    #[test]
    fn a_wrong_path_says_what_is_wrong() {
        for typed in ["PID", "PID.3", "PID-", "PID-3.", "PID-3.1.1.1", "PID-3[2", "PID-3.1[2]", "PID-+3"] {
            assert_eq!(typed.parse::<Path>(), Err(PathError::Shape), "{typed}");
        }
        for typed in ["PID-0", "PID[0]-1", "PID-3.99999999999999999999"] {
            assert_eq!(typed.parse::<Path>(), Err(PathError::Position), "{typed}");
        }
        assert_eq!("PIDX-1".parse::<Path>(), Err(PathError::Name));
    }
}
