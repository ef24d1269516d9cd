//! Recognises files whose messages, if they have any, cannot be read from their bytes as they lie.

/// How many bytes of a file's start it takes.
pub(super) const SIGNATURE_BYTES: usize = TAR_MAGIC_AT + 6;
const TAR_MAGIC_AT: usize = 257;

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a zip archive"),
    (b"PK\x05\x06", "a zip archive"),
    (b"PK\x07\x08", "a zip archive"),
    (b"\x1F\x8B", "compressed with gzip"),
    (b"\x1F\x9D", "compressed with compress"),
    (b"\xFD7zXZ\0", "compressed with xz"),
    (b"\x28\xB5\x2F\xFD", "compressed with zstd"),
    (b"\x04\x22\x4D\x18", "compressed with lz4"),
    (b"7z\xBC\xAF\x27\x1C", "a 7-Zip archive"),
    (b"Rar!\x1A\x07", "a RAR archive"),
    (b"MSCF\0", "a cabinet archive"),
    (b"!<arch>\n", "an ar archive"),
    (b"070701", "a cpio archive"),
    (b"070707", "a cpio archive"),
    (b"\xD0\xCF\x11\xE0", "an archive of Microsoft Office or Outlook"),
];

/// What the file is, in words that follow "it is".
pub(super) fn kind(start: &[u8]) -> Option<&'static str> {
    let is_tar = matches!(start.get(TAR_MAGIC_AT..SIGNATURE_BYTES), Some(b"ustar\0" | b"ustar "));
    let is_bzip2 = matches!(start, [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..]);
    let signed = SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature));
    let others = [(is_tar, "a tar archive"), (is_bzip2, "compressed with bzip2")];
    signed.map(|(_, kind)| *kind).or_else(|| others.into_iter().find_map(|(is, kind)| is.then_some(kind)))
}
