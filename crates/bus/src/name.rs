//! Users' names as tokens of subjects and keys.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Percent-encoding, with `=` for `%`, which a key may not hold.
pub fn encode(name: &str) -> String {
    utf8_percent_encode(name, ESCAPED).to_string().replace('%', "=")
}

pub fn decode(token: &str) -> String {
    percent_decode_str(&token.replace('=', "%")).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_is_one_plain_token() {
        for name in ["ADT OUT", "MPI ADT~A08", "a.b/c", "*>", "100%=", "Röntgen"] {
            let token = encode(name);
            assert!(token.chars().all(|c| c.is_ascii_alphanumeric() || "-_=".contains(c)), "{token}");
            assert_eq!(decode(&token), name);
        }
    }
}
