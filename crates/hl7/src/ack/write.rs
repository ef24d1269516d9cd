//! Answers a message, readable or not, in its sender's own terms.

use super::Code;
use crate::{Charset, Delimiters, HeaderError, Message, ReadError, Segment, Timestamp, lines};

/// What became of a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Acceptance {
    /// It is safely stored.
    Accepted,
    /// The message is at fault, and sending it again will not help.
    Unreadable(Fault),
    /// The receiver is at fault, and the message should be sent again.
    Unavailable(Fault),
}

/// The content of an ERR segment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// A code and its name from HL7 table 0357.
    condition: (&'static str, &'static str),
    /// The field of MSH that is at fault, or that would fix the fault.
    header_field: Option<usize>,
    text: String,
}

impl Fault {
    /// A fault of the receiver's own, and not of the message.
    pub fn internal(text: impl Into<String>) -> Self {
        Self { condition: ("207", "Application internal error"), header_field: None, text: text.into() }
    }
}

impl From<&ReadError> for Fault {
    fn from(error: &ReadError) -> Self {
        let (condition, header_field) = match error {
            ReadError::Header(HeaderError::Missing) | ReadError::RunTogether(_) => {
                (("100", "Segment sequence error"), None)
            }
            ReadError::Header(HeaderError::CutShort | HeaderError::NoDelimiters) => {
                (("101", "Required field missing"), Some(2))
            }
            ReadError::Header(_) => (("102", "Data type error"), Some(2)),
            ReadError::Bytes(_) => (("102", "Data type error"), Some(18)),
            ReadError::Charset(_) => (("103", "Table value not found"), Some(18)),
            _ => return Self::internal(error.to_string()),
        };
        Self { condition, header_field, text: error.to_string() }
    }
}

/// The header of a message that awaits its answer.
#[derive(Debug, Clone)]
pub struct Request {
    /// Always parses.
    header: String,
    charset: Charset,
}

/// Stands in for a header of which nothing can be saved.
const BLANK_HEADER: &str = "MSH|^~\\&|";

impl Request {
    /// Saves what it can of the first line of `message`. Without a `charset`, MSH-18 gives it.
    pub fn new(message: &[u8], charset: Option<Charset>) -> Self {
        let line = lines::first(message);
        let charset = charset.or_else(|| Charset::declared_by(line).ok()).unwrap_or_default().narrowed();
        // Windows-1252 maps every byte to a character and back, so the sender gets its own bytes.
        let charset = if charset.decode(line).is_ok() { charset } else { Charset::WINDOWS_1252 };
        // Echoed at the end of a segment, an FS would end the ACK's frame.
        let line = charset.decode_lossy(line).replace('\x1C', "");
        let header = match (Delimiters::declared_by(&line), line.strip_prefix("MSH|")) {
            (Ok(_), _) => line.clone(),
            (Err(HeaderError::NotDelimiters), Some(rest)) if rest.starts_with(char::is_alphanumeric) => {
                format!("{BLANK_HEADER}{rest}")
            }
            (Err(_), Some(rest)) => format!("{BLANK_HEADER}{}", rest.split_once('|').unwrap_or_default().1),
            (Err(_), None) => BLANK_HEADER.to_owned(),
        };
        Self { header, charset }
    }

    fn message(&self) -> Message<'_> {
        Message::parse(&self.header)
            .or_else(|_| Message::parse(BLANK_HEADER))
            .expect("the blank header parses")
    }

    /// MSH-10, decoded.
    pub fn control_id(&self) -> String {
        self.message().header().field(10).decoded().into_owned()
    }

    /// MSH-13, from a sender that numbers its messages (2.10.1). With 0 or -1 it asks where to start.
    pub fn sequence_number(&self) -> Option<i64> {
        self.message().header().field(13).value().trim().parse().ok().filter(|number| *number >= -1)
    }

    /// Whether the message is itself an ACK. To answer one unasked could go on for ever.
    pub fn is_acknowledgement(&self) -> bool {
        self.message().header().field(9).value().trim().eq_ignore_ascii_case("ACK")
    }

    /// The one answer of original mode.
    pub fn original_code(acceptance: &Acceptance) -> Code {
        match acceptance {
            Acceptance::Accepted => Code::ApplicationAccept,
            Acceptance::Unreadable(_) => Code::ApplicationError,
            Acceptance::Unavailable(_) => Code::ApplicationReject,
        }
    }

    /// The answers that MSH-15 and MSH-16 ask for, in order: none, one or two.
    pub fn codes(&self, acceptance: &Acceptance) -> Vec<Code> {
        let header = self.message().header();
        let [accept, application] = [15, 16].map(|field| When::parse(&header.field(field).value()));
        let is_acknowledgement = self.is_acknowledgement();
        if accept.is_none() && application.is_none() && !is_acknowledgement {
            return vec![Self::original_code(acceptance)];
        }
        let success = *acceptance == Acceptance::Accepted;
        let commit = match acceptance {
            Acceptance::Accepted => Code::CommitAccept,
            Acceptance::Unreadable(_) => Code::CommitReject,
            Acceptance::Unavailable(_) => Code::CommitError,
        };
        let mut codes = Vec::new();
        if accept.is_some_and(|when| when.applies(success)) {
            codes.push(commit);
        }
        // A message that was refused at the door never reaches the application.
        if application.is_some_and(|when| when.applies(success))
            && !is_acknowledgement
            && (success || codes.is_empty())
        {
            codes.push(Self::original_code(acceptance));
        }
        codes
    }

    /// An ACK in the sender's delimiters, version and character set, without framing.
    pub fn answer(&self, code: Code, acceptance: &Acceptance, control_id: &str, now: Timestamp) -> Vec<u8> {
        let header = self.message().header();
        let delimiters = &header.syntax.delimiters;
        let sent = |field| header.field(field).raw();
        let or = |field, default| Some(sent(field)).filter(|raw| !raw.is_empty()).unwrap_or(default);
        let version = Version::of(&header);

        let event = header.field(9).part(1).part(2).raw();
        let kind =
            join(&["ACK", event, if version >= Version(3, 1) { "ACK" } else { "" }], delimiters.component);
        let (now, control_id) = (plain(&now.to_string(), delimiters), plain(control_id, delimiters));
        let mut msh = vec!["MSH", sent(2), sent(5), sent(6), sent(3), sent(4), &now, "", &kind, &control_id];
        msh.extend([or(11, "P"), or(12, "2.5.1"), "", "", "", "", "", sent(18), "", sent(20)]);
        let mut segments = vec![join(&msh, delimiters.field)];

        let msa = format!("MSA{0}{code}{0}{1}", delimiters.field, sent(10));
        match acceptance {
            Acceptance::Accepted => segments.push(match self.sequence_number() {
                // -1 lets the sender start with any number.
                Some(number) => {
                    let expected = if number > 0 { number } else { -1 };
                    join(&[&msa, "", &plain(&expected.to_string(), delimiters)], delimiters.field)
                }
                None => msa,
            }),
            Acceptance::Unreadable(fault) | Acceptance::Unavailable(fault) => {
                // MSA-3 holds at most 80 characters.
                let brief: String =
                    fault.text.split(';').next().unwrap_or_default().chars().take(80).collect();
                segments.push(join(&[&msa, &plain(&brief, delimiters)], delimiters.field));
                segments.push(fault.segment(version, delimiters));
            }
        }
        let text = segments.join("\r") + "\r";
        self.charset.encode(&text).unwrap_or(text.as_bytes().into()).into_owned()
    }
}

impl Fault {
    fn segment(&self, version: Version, delimiters: &Delimiters) -> String {
        let field = self.header_field.map(|field| field.to_string()).unwrap_or_default();
        let condition = [self.condition.0, self.condition.1, "HL70357"];
        if version >= Version(5, 0) {
            let place = join(&["MSH", "1", &field], delimiters.component);
            let (condition, text) = (join(&condition, delimiters.component), plain(&self.text, delimiters));
            return join(&["ERR", "", &place, &condition, "E", "", "", "", &text], delimiters.field);
        }
        let condition = delimiters
            .subcomponent
            .map_or(self.condition.0.to_owned(), |separator| join(&condition, separator));
        join(&["ERR", &join(&["MSH", "1", &field, &condition], delimiters.component)], delimiters.field)
    }
}

/// Joins parts, leaving out the empty ones at the end.
fn join(parts: &[&str], separator: char) -> String {
    let used = parts.iter().rposition(|part| !part.is_empty()).map_or(0, |last| last + 1);
    parts[..used].join(separator.encode_utf8(&mut [0; 4]))
}

/// Our own words as one value in ASCII, which fits every character set.
fn plain(text: &str, delimiters: &Delimiters) -> String {
    let text = text.replace(|character: char| !character.is_ascii() || character.is_control(), "?");
    match delimiters.escape(&text) {
        Ok(escaped) => escaped.into_owned(),
        Err(_) => text
            .replace(|character| delimiters.with_letters().any(|(delimiter, _)| delimiter == character), " "),
    }
}

/// What follows the `2.` of MSH-12. An unknown version counts as a recent one.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Version(u8, u8);

impl Version {
    fn of(header: &Segment<'_>) -> Self {
        let version = header.field(12).value();
        let mut numbers = version.trim().split('.').skip(1).map(|number| number.parse().ok());
        Self(numbers.next().flatten().unwrap_or(u8::MAX), numbers.next().flatten().unwrap_or(0))
    }
}

/// HL7 table 0155.
#[derive(Clone, Copy)]
enum When {
    Always,
    Never,
    OnError,
    OnSuccess,
}

impl When {
    fn parse(text: &str) -> Option<Self> {
        [("AL", Self::Always), ("NE", Self::Never), ("ER", Self::OnError), ("SU", Self::OnSuccess)]
            .into_iter()
            .find_map(|(code, when)| code.eq_ignore_ascii_case(text.trim()).then_some(when))
    }

    fn applies(self, success: bool) -> bool {
        match self {
            Self::Always => true,
            Self::Never => false,
            Self::OnError => !success,
            Self::OnSuccess => success,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(message: &[u8], acceptance: &Acceptance) -> Vec<u8> {
        let now = "20260301081500+0000".parse().unwrap();
        Request::new(message, None).answer(Request::original_code(acceptance), acceptance, "9", now)
    }

    fn unreadable() -> Acceptance {
        Acceptance::Unreadable(Fault::from(&ReadError::Header(HeaderError::Repeated('!'))))
    }

    #[test]
    fn an_ack_is_in_the_senders_terms_with_the_addresses_swapped() {
        assert_eq!(
            answer(
                b"MSH#!@%*#LAB#H\xF4pital#HUB!1#N###ORU!R01#7#T#2.3######8859/1\rPID#1\r",
                &Acceptance::Accepted
            ),
            b"MSH#!@%*#HUB!1#N#LAB#H\xF4pital#20260301081500+0000##ACK!R01#9#T#2.3######8859/1\rMSA#AA#7\r"
        );
    }

    #[test]
    fn a_broken_header_still_gets_its_id_back_with_an_err_of_its_version() {
        let text = |version: &str| {
            let message = format!("MSH|!!!!|A||||||ADT^A08|7|P|{version}");
            String::from_utf8(answer(message.as_bytes(), &unreadable())).unwrap()
        };
        let reason = "MSH-2 declares '!' as two different delimiters";
        assert!(
            text("2.3").ends_with(&format!("\rMSA|AE|7|{reason}\rERR|MSH^1^2^102&Data type error&HL70357\r"))
        );
        assert!(
            text("2.5.1").ends_with(&format!("\rERR||MSH^1^2|102^Data type error^HL70357|E||||{reason}\r"))
        );
        assert!(answer(b"\xFF junk", &unreadable()).starts_with(b"MSH|^~\\&|||||2026"));
    }

    #[test]
    fn msh_15_and_16_choose_the_answers() {
        for (asked, accepted, refused) in [
            ("|", "AA", "AE"),
            ("AL|", "CA", "CR"),
            ("AL|NE", "CA", "CR"),
            ("AL|AL", "CA AA", "CR"),
            ("NE|AL", "AA", "AE"),
            ("|AL", "AA", "AE"),
            ("NE|NE", "", ""),
            ("ER|SU", "AA", "CR"),
            ("SU|ER", "CA", "AE"),
        ] {
            let request = Request::new(format!("MSH|^~\\&|||||||ADT|7|P|2.5|||{asked}").as_bytes(), None);
            let codes = |acceptance| {
                request.codes(&acceptance).iter().map(|code| code.as_str()).collect::<Vec<_>>().join(" ")
            };
            assert_eq!(
                (&*codes(Acceptance::Accepted), &*codes(unreadable())),
                (accepted, refused),
                "{asked}"
            );
        }
    }
}
