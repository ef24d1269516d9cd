//! Character sets, by the names of HL7 table 0211 and by their everyday names.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use encoding_rs::{DecoderResult, Encoding};
use oem_cp::code_table::{DECODING_TABLE_CP850, ENCODING_TABLE_CP850};

use crate::Message;

/// A character set. [`Charset::name`] parses back to the same one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Charset(&'static Encoding);

/// A name that is neither HL7's nor an everyday one.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown character set {0:?}; known ones include utf-8, windows-1252, 8859/2, shift_jis and gb18030")]
pub struct UnknownCharset(String);

/// Bytes that are not text in their character set.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("byte 0x{byte:02X} at offset {offset} is not valid {charset}")]
pub struct DecodeError {
    /// What they were read as.
    pub charset: Charset,
    /// Counted from 0 at the message's first byte.
    pub offset: usize,
    /// The first that does not fit.
    pub byte: u8,
}

/// Text with a character that the set lacks.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the text holds a character that {0} lacks")]
pub struct EncodeError(Charset);

impl Charset {
    /// The default.
    pub const UTF_8: Self = Self(&encoding_rs::UTF_8_INIT);
    /// What 8859/1 is read as.
    pub const WINDOWS_1252: Self = Self(&encoding_rs::WINDOWS_1252_INIT);

    /// DOS's Western set. The web's encodings lack it, so it borrows the tag of one that nobody sends.
    pub const CP_850: Self = Self(&encoding_rs::X_USER_DEFINED_INIT);

    /// The sets in which a delimiter's byte may be half of a character.
    const HIDING_DELIMITERS: [Self; 5] = [
        Self(&encoding_rs::ISO_2022_JP_INIT),
        Self(&encoding_rs::SHIFT_JIS_INIT),
        Self(&encoding_rs::BIG5_INIT),
        Self(&encoding_rs::GB18030_INIT),
        Self(&encoding_rs::GBK_INIT),
    ];

    /// Its everyday name, which parses to the same set.
    pub fn name(self) -> &'static str {
        if self == Self::CP_850 { "IBM850" } else { self.0.name() }
    }

    /// The text of `bytes`, borrowed when they are UTF-8 or ASCII already. Nothing is ever replaced.
    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
        if self == Self::CP_850 {
            return Ok(oem_cp::decode_string_complete_table(bytes, &DECODING_TABLE_CP850).into());
        }
        let Some(text) = self.0.decode_without_bom_handling_and_without_replacement(bytes) else {
            let offset = self.first_misfit(bytes);
            return Err(DecodeError { charset: self, offset, byte: bytes.get(offset).copied().unwrap_or(0) });
        };
        // JIS X 0201 draws the bytes of `\` and `~` as these two, but to HL7 they stay delimiters.
        if self.0 == encoding_rs::ISO_2022_JP && text.contains(['¥', '‾']) {
            return Ok(text.replace('¥', "\\").replace('‾', "~").into());
        }
        Ok(text)
    }

    /// The text of `bytes` for showing to a person, with U+FFFD for what does not fit.
    pub fn decode_lossy(self, bytes: &[u8]) -> Cow<'_, str> {
        self.decode(bytes).unwrap_or_else(|_| self.0.decode_without_bom_handling(bytes).0)
    }

    /// The bytes of `text`. UTF-16 is written as UTF-8.
    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>, EncodeError> {
        if self == Self::CP_850 {
            return oem_cp::encode_string_checked(text, &ENCODING_TABLE_CP850)
                .map(Cow::Owned)
                .ok_or(EncodeError(self));
        }
        match self.0.encode(text) {
            (bytes, _, false) => Ok(bytes),
            (_, _, true) => Err(EncodeError(self)),
        }
    }

    /// What MSH-18 of an undecoded message declares: UTF-8 when it declares nothing.
    pub fn declared_by(message: &[u8]) -> Result<Self, UnknownCharset> {
        let header = crate::lines::first(message);
        if !is_plain_ascii(header) {
            // Only in the right set do the fields fall into place, so that MSH-18 names that very set.
            let names_itself = |charset: &Self| {
                charset.decode(header).is_ok_and(|header| Self::in_header(&header) == Ok(*charset))
            };
            if let Some(charset) = Self::HIDING_DELIMITERS.into_iter().find(names_itself) {
                return Ok(charset);
            }
        }
        Self::in_header(&Self::UTF_8.decode_lossy(header))
    }

    /// MSH-18 may list ASCII first, and then the set that the message switches to.
    fn in_header(header: &str) -> Result<Self, UnknownCharset> {
        let Ok(message) = Message::parse(header) else { return Ok(Self::UTF_8) };
        let mut names = message.header().field(18).parts().map(|repetition| repetition.value());
        match names.find(|name| !matches!(spelling(name).as_str(), "" | "ASCII" | "USASCII" | "ISOIR6")) {
            // A header that can be read byte by byte is no longer in UTF-16, whatever it says.
            Some(name) => name.parse().map(Self::narrowed),
            None => Ok(Self::UTF_8),
        }
    }

    /// The set that text in this one is passed on in: UTF-8 for UTF-16, and otherwise the same.
    pub(crate) fn narrowed(self) -> Self {
        Self(self.0.output_encoding())
    }

    /// The decoder that a stream in this set must pass before it can be cut at line ends.
    pub(crate) fn wide_decoder(self) -> Option<encoding_rs::Decoder> {
        (self.narrowed() != self).then(|| self.0.new_decoder_without_bom_handling())
    }

    pub(crate) fn of_bom(bytes: &[u8]) -> Option<Self> {
        Encoding::for_bom(bytes).map(|(encoding, _)| Self(encoding))
    }

    fn first_misfit(self, bytes: &[u8]) -> usize {
        let mut decoder = self.0.new_decoder_without_bom_handling();
        let mut offset = 0;
        loop {
            let (result, read, _) =
                decoder.decode_to_utf8_without_replacement(&bytes[offset..], &mut [0; 4096], true);
            offset += read;
            match result {
                DecoderResult::OutputFull => {}
                DecoderResult::InputEmpty => return offset,
                DecoderResult::Malformed(length, past) => {
                    return offset.saturating_sub(usize::from(length + past));
                }
            }
        }
    }
}

/// Whether `bytes` mean the same in every set: ASCII, without the ESC that switches sets.
pub(crate) fn is_plain_ascii(bytes: &[u8]) -> bool {
    bytes.is_ascii() && !bytes.contains(&0x1B)
}

/// A name without its case and punctuation.
fn spelling(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_uppercase()).collect()
}

impl FromStr for Charset {
    type Err = UnknownCharset;

    /// ASCII is read as UTF-8 and 8859/1 as Windows-1252, which contain them.
    fn from_str(name: &str) -> Result<Self, Self::Err> {
        if name == Self::UTF_8.name() {
            return Ok(Self::UTF_8);
        }
        let spelling = spelling(name);
        let label = match spelling.as_str() {
            "ASCII" | "USASCII" | "ISOIR6" | "UNICODE" | "UNICODEUTF8" | "UTF8" | "ISOIR192" => {
                "utf-8".into()
            }
            "850" | "CP850" | "IBM850" | "DOS850" | "OEM850" | "CODEPAGE850" => return Ok(Self::CP_850),
            "UNICODEUTF16" | "UTF16" => "utf-16le".into(),
            "ISOIR13" | "ISOIR14" | "ISOIR87" | "ISOIR159" | "JISX0202" | "ISO2022JP" => "iso-2022-jp".into(),
            "SHIFTJIS" | "CP932" => "shift_jis".into(),
            "GB180302000" | "GB18030" => "gb18030".into(),
            "KSX1001" | "CP949" => "euc-kr".into(),
            "BIG5" | "CP950" => "big5".into(),
            "ISOIR100" | "LATIN1" => "windows-1252".into(),
            other => {
                let part = other.trim_start_matches("ISO").strip_prefix("8859");
                let page = ["WINDOWS", "WIN", "CP"].iter().find_map(|prefix| other.strip_prefix(prefix));
                match (part, page) {
                    (Some(part), _) if part.parse::<u8>().is_ok() => format!("iso-8859-{part}"),
                    (_, Some(page)) if page.starts_with("125") => format!("windows-{page}"),
                    _ => name.to_owned(),
                }
            }
        };
        Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or_else(|| UnknownCharset(name.chars().take(24).collect()))
    }
}

impl Default for Charset {
    fn default() -> Self {
        Self::UTF_8
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_the_standard_and_of_everyday_use_parse_and_round_trip() {
        for (typed, name) in [
            ("ASCII", "UTF-8"),
            ("UNICODE UTF-8", "UTF-8"),
            ("8859/1", "windows-1252"),
            ("Latin-1", "windows-1252"),
            ("CP1250", "windows-1250"),
            ("8859/2", "ISO-8859-2"),
            ("iso_8859_15", "ISO-8859-15"),
            ("ISO IR87", "ISO-2022-JP"),
            ("Shift-JIS", "Shift_JIS"),
            ("GB 18030-2000", "gb18030"),
            ("BIG-5", "Big5"),
            ("KS X 1001", "EUC-KR"),
            ("utf-16be", "UTF-16BE"),
        ] {
            let charset: Charset = typed.parse().unwrap();
            assert_eq!(charset.name(), name);
            assert_eq!(name.parse(), Ok(charset));
        }
        assert!("ISO IR 999".parse::<Charset>().is_err());
    }

    #[test]
    fn msh_18_is_found_behind_characters_that_hold_a_field_separator() {
        for (name, facility) in
            [("ISO IR87", "万"), ("Shift_JIS", "ポ"), ("BIG-5", "院"), ("GB 18030-2000", "億")]
        {
            let charset: Charset = name.parse().unwrap();
            assert!(charset.encode(facility).unwrap().contains(&b'|'), "{name}");
            let header = format!("MSH|^~\\&|A|{facility}|||||ADT^A08|1|P|2.5||||||~{name}\rPID|1\r");
            assert_eq!(Charset::declared_by(&charset.encode(&header).unwrap()), Ok(charset));
        }
    }

    #[test]
    fn nothing_is_replaced_in_either_direction() {
        let error = Charset::UTF_8.decode(b"O\x92Hara").unwrap_err();
        assert_eq!(error.to_string(), "byte 0x92 at offset 1 is not valid UTF-8");
        assert!(Charset::WINDOWS_1252.encode("Łęcka").is_err());
    }

    #[test]
    fn delimiters_survive_the_japanese_roman_set() {
        let charset: Charset = "ISO IR87".parse().unwrap();
        assert_eq!(charset.decode(b"\x1b$BF|\x1b(J~a\\T\\").unwrap(), "日~a\\T\\");
    }
}
