//! The separators that a message declares in MSH-1 and MSH-2.

/// A message's separators. One that MSH-2 does not declare is `None`, and its usual character is data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delimiters {
    /// Usually `|`.
    pub field: char,
    /// Usually `^`.
    pub component: char,
    /// Usually `~`.
    pub repetition: Option<char>,
    /// Usually `\`.
    pub escape: Option<char>,
    /// Usually `&`.
    pub subcomponent: Option<char>,
    /// Marks a value as cut short. It separates nothing.
    pub truncation: Option<char>,
}

/// Why a text is not a message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HeaderError {
    /// The text does not start with MSH.
    #[error("the message does not start with an MSH segment")]
    Missing,
    /// It ends before its delimiters do.
    #[error("the MSH segment ends before MSH-3")]
    CutShort,
    /// MSH-2 is empty.
    #[error("MSH-2 is empty; it must declare the delimiters, usually ^~\\&")]
    NoDelimiters,
    /// MSH-1 or MSH-2 has a character that cannot delimit.
    #[error("MSH-2 holds a letter, digit or space; it must declare the delimiters, usually ^~\\&")]
    NotDelimiters,
    /// This character has two roles.
    #[error("MSH-2 declares {0:?} as two different delimiters")]
    Repeated(char),
}

impl Default for Delimiters {
    fn default() -> Self {
        Self::STANDARD
    }
}

impl Delimiters {
    /// `|^~\&`
    pub const STANDARD: Self = Self {
        field: '|',
        component: '^',
        repetition: Some('~'),
        escape: Some('\\'),
        subcomponent: Some('&'),
        truncation: None,
    };

    /// Reads the delimiters from an MSH segment. Characters past the fifth of MSH-2 mean nothing.
    pub fn declared_by(header: &str) -> Result<Self, HeaderError> {
        let (name, rest) = header.split_at_checked(3).ok_or(HeaderError::Missing)?;
        if !name.eq_ignore_ascii_case("MSH") {
            return Err(HeaderError::Missing);
        }
        let mut rest = rest.chars();
        let field = rest.next().ok_or(HeaderError::CutShort)?;
        if !can_delimit(field) {
            return Err(HeaderError::Missing);
        }
        let (declared, _) = rest.as_str().split_once(field).ok_or(HeaderError::CutShort)?;
        if !declared.trim_end_matches(' ').chars().all(can_delimit) {
            return Err(HeaderError::NotDelimiters);
        }
        let mut declared = declared.trim_end_matches(' ').chars();
        let meaningful: [Option<char>; 5] = std::array::from_fn(|_| declared.next());
        for (index, delimiter) in meaningful.iter().flatten().enumerate() {
            if meaningful[..index].contains(&Some(*delimiter)) {
                return Err(HeaderError::Repeated(*delimiter));
            }
        }
        let [component, repetition, escape, subcomponent, truncation] = meaningful;
        let component = component.ok_or(HeaderError::NoDelimiters)?;
        Ok(Self { field, component, repetition, escape, subcomponent, truncation })
    }

    /// Each declared delimiter with the letter of its escape sequence, in the order of MSH-1 and MSH-2.
    pub(crate) fn with_letters(&self) -> impl Iterator<Item = (char, char)> {
        [
            Some(self.field),
            Some(self.component),
            self.repetition,
            self.escape,
            self.subcomponent,
            self.truncation,
        ]
        .into_iter()
        .zip(['F', 'S', 'R', 'E', 'T', 'P'])
        .filter_map(|(delimiter, letter)| Some((delimiter?, letter)))
    }
}

/// MSH-1 and MSH-2, as they follow `MSH`.
impl std::fmt::Display for Delimiters {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.with_letters().try_for_each(|(delimiter, _)| write!(f, "{delimiter}"))
    }
}

fn can_delimit(character: char) -> bool {
    let frames_or_pads =
        u8::try_from(character).is_ok_and(|byte| byte == 0x1C || crate::lines::is_padding(byte));
    !character.is_ascii_alphanumeric() && !frames_or_pads
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_delimiters_may_be_declared() {
        for declared in ["|^", "|^~", "|^~\\", "|^~\\&", "|^~\\&#", "#!@%*", "¦^˜\\&"] {
            let field = declared.chars().next().unwrap();
            let delimiters = Delimiters::declared_by(&format!("MSH{declared}{field}APP")).unwrap();
            assert_eq!(delimiters.to_string(), declared);
        }
        assert_eq!(Delimiters::declared_by("MSH|^~\\&#!|APP").unwrap().to_string(), "|^~\\&#");
    }

    #[test]
    fn a_broken_header_names_its_fault() {
        for (header, fault) in [
            ("PID|1", HeaderError::Missing),
            ("MSH", HeaderError::CutShort),
            ("MSH|^~", HeaderError::CutShort),
            ("MSH||APP", HeaderError::NoDelimiters),
            ("MSH|APP|FACILITY", HeaderError::NotDelimiters),
            ("MSH|^~\\\\&|APP", HeaderError::Repeated('\\')),
        ] {
            assert_eq!(Delimiters::declared_by(header), Err(fault));
        }
    }
}
