//! Reads the reply to a message.

use super::Code;
use crate::{Charset, HeaderError, Message, lines};

/// What a receiver answered. Its texts are the receiver's own and may name a patient: never log them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reply {
    /// MSA-1.
    pub code: Code,
    /// MSA-2: the MSH-10 of the message that is answered.
    pub control_id: String,
    /// MSA-3.
    pub text: String,
    /// The ERR segments, as sent.
    pub errors: Vec<String>,
}

/// Why an answer is no acknowledgement.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReplyError {
    /// It has no readable MSH.
    #[error("the reply is not an HL7 message")]
    NotHl7(#[from] HeaderError),
    /// It has no MSA segment.
    #[error("the reply has no MSA segment")]
    NoMsa,
    /// MSA-1 is none of the six codes.
    #[error("MSA-1 of the reply is none of AA, AE, AR, CA, CE and CR")]
    UnknownCode,
}

impl Reply {
    /// Reads a frame's content. Bytes that do not fit its character set spoil only the texts they are in.
    pub fn parse(frame: &[u8]) -> Result<Self, ReplyError> {
        let frame = frame.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(frame);
        let frame = &frame[frame.iter().take_while(|byte| lines::is_padding(**byte)).count()..];
        let charset = Charset::declared_by(frame).unwrap_or_default();
        let text = charset.decode_lossy(frame);
        let message = Message::parse_in(&text, charset)?;
        let msa = message.segments().find(|segment| segment.name() == "MSA").ok_or(ReplyError::NoMsa)?;
        let errors = message.segments().filter(|segment| segment.name() == "ERR");
        Ok(Self {
            code: Code::parse(&msa.field(1).value()).ok_or(ReplyError::UnknownCode)?,
            control_id: msa.field(2).decoded().into_owned(),
            text: msa.field(3).decoded().into_owned(),
            errors: errors.map(|segment| segment.raw().to_owned()).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_gives_its_code_id_and_reasons() {
        let reply = Reply::parse(b"\nMSH|^~\\&|EMR\r\nMSA|ae|7|A\\T\\E \xFF\r\nERR|PID^1^3").unwrap();
        assert_eq!((reply.code, &*reply.control_id), (Code::ApplicationError, "7"));
        assert_eq!((&*reply.text, &reply.errors[..]), ("A&E \u{FFFD}", &["ERR|PID^1^3".to_owned()][..]));
    }

    #[test]
    fn not_every_reply_is_an_acknowledgement() {
        assert!(matches!(Reply::parse(b"OK"), Err(ReplyError::NotHl7(_))));
        assert_eq!(Reply::parse(b"MSH|^~\\&|EMR\r"), Err(ReplyError::NoMsa));
        assert_eq!(Reply::parse(b"MSH|^~\\&|EMR\rMSA|OK|7\r"), Err(ReplyError::UnknownCode));
    }
}
