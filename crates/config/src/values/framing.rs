//! The bytes around a message on a socket.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::findings::Checker;

/// Bytes in hexadecimal, such as `1C 0D`, or `none`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct HexBytes(Vec<u8>);

impl HexBytes {
    pub fn mllp_start() -> Self {
        Self(vec![0x0B])
    }

    pub fn mllp_end() -> Self {
        Self(vec![0x1C, 0x0D])
    }
}

impl Deref for HexBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl TryFrom<String> for HexBytes {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.to_lowercase().replace("0x", "").replace("\\x", "").replace([' ', ','], "");
        let bytes =
            hex::decode(if digits == "none" { "" } else { &digits }).ok().filter(|bytes| bytes.len() <= 16);
        bytes
            .map(Self)
            .ok_or_else(|| format!("expected up to 16 bytes such as 1C 0D, or `none`, found `{text}`"))
    }
}

/// For the keys that an MLLP source and an MLLP link share.
pub(crate) fn check_framing(checker: &mut Checker, release: u32, end: &HexBytes) {
    checker.require(matches!(release, 1 | 2), "release", "is 1 or 2");
    checker.require(release == 1 || !end.is_empty(), "end_bytes", "cannot be `none` in release 2");
    checker.require(**end != *b"\r", "end_bytes", "cannot be 0D alone, which ends every segment");
}
