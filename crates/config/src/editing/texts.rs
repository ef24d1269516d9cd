//! The parts of a site's files that are rules, as text, and the way back to bytes.

use std::path::Path;

use heptad_formats::text::{decode, with_line_feeds};
use heptad_hl7::Charset;

use super::originals::{Kind, Original};
use crate::Config;
use crate::yaml::sections::{self, Section, VARIABLE};

/// In a text's name, between its file and its keys.
pub(super) const IN_FILE: &str = ": ";
const MAX_FILE_BYTES: usize = 1 << 20;
const MARK: &str = "\u{feff}";

pub(super) struct Text<'a> {
    pub name: String,
    pub content: String,
    pub file: &'a Original,
    /// `None` when it is the whole file.
    pub section: Option<Section>,
}

impl Config {
    /// Leaves out whatever may hold a secret.
    pub(super) fn texts(&self) -> Vec<Text<'_>> {
        let (private, mut texts) = (self.originals.private(), Vec::new());
        for file in self.originals.0.iter().filter(|file| !private.contains(&&*file.path)) {
            let (name, content) = (self.short_name(&file.path), self.decoded(file));
            match file.kind {
                Kind::Rules if file.bytes.len() > MAX_FILE_BYTES => {}
                Kind::Rules => texts.push(Text { name, content, file, section: None }),
                Kind::Settings => {
                    texts.extend(sections::find(&content).into_iter().filter(|it| !has_key(it)).map(
                        |section| Text {
                            name: format!("{name}{IN_FILE}{}", section.keys.join(".")),
                            content: section.text.clone(),
                            file,
                            section: Some(section),
                        },
                    ));
                }
            }
        }
        texts
    }

    pub(super) fn short_name(&self, path: &Path) -> String {
        path.strip_prefix(self.folder()).unwrap_or(path).display().to_string()
    }

    pub(super) fn decoded(&self, file: &Original) -> String {
        decode(&file.bytes, self.charset_of(&file.path))
            .map(|(text, _)| with_line_feeds(&text))
            .unwrap_or_default()
    }

    /// With the file's line ends and character set. One that has a byte order mark becomes UTF-8 with a mark.
    pub(super) fn encoded(&self, file: &Original, text: &str) -> Result<Vec<u8>, String> {
        let text = if file.bytes.contains(&b'\r') { text.replace('\n', "\r\n") } else { text.to_owned() };
        if encoding_rs::Encoding::for_bom(&file.bytes).is_some() {
            return Ok([MARK, &text].concat().into_bytes());
        }
        self.charset_of(&file.path).encode(&text).map(Vec::from).map_err(|error| error.to_string())
    }

    fn charset_of(&self, path: &Path) -> Charset {
        let mut files = self.lookups.iter().filter_map(|(_, lookup)| lookup.file());
        files
            .find(|(file, _)| self.folder().join(file) == path)
            .map_or(Charset::UTF_8, |(_, charset)| charset)
    }
}

/// Whether the key of a `deidentify` step is written out in it.
fn has_key(section: &Section) -> bool {
    let is_key = |(keys, text): &sections::Leaf| {
        keys.ends_with(&["deidentify", "key"].map(String::from)) && !text.starts_with(VARIABLE)
    };
    sections::leaves(&section.text).unwrap_or_default().iter().any(is_key)
}
