//! Recognises documents in fields whose type does not say that they hold one.

use std::ops::Range;

/// How PDF, RTF and XML begin, and how PDF, RTF, PNG, JPEG and zip do in Base64.
const SIGNATURES: [&str; 9] =
    ["%PDF-", "{\\rtf", "<?xml", "<ClinicalDocument", "JVBERi", "e1xydGY", "iVBORw0K", "/9j/4", "UEsDB"];
/// Encoders wrap their lines at 64 or 76 characters.
const SHORTEST_RUN: usize = 60;

pub(super) fn starts_one(field: &str) -> bool {
    SIGNATURES.iter().any(|signature| field.trim_start().starts_with(signature))
}

/// Long runs of Base64 or hexadecimal. A sequence of bases or amino acids, all in one case, is neither.
pub(super) fn encoded_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let mut end = 0;
    text.as_bytes().chunk_by(move |a, b| is_base64(a) == is_base64(b)).filter_map(move |run| {
        end += run.len();
        let has = |test: fn(&u8) -> bool| run.iter().any(test);
        let is_encoded = run.len() >= SHORTEST_RUN
            && has(u8::is_ascii_digit)
            && (has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase)
                || run.iter().all(u8::is_ascii_hexdigit));
        is_encoded.then(|| end - run.len()..end)
    })
}
