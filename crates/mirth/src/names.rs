//! Names for files and for entries of the configuration, made from Mirth's.

use std::collections::BTreeSet;

/// Leaves room for a number and a suffix in the configuration's 75 characters.
const MAX_LENGTH: usize = 60;

/// Lower-case letters, digits and hyphens.
pub(crate) fn slug(name: &str) -> String {
    let ascii = deunicode::deunicode(name).to_ascii_lowercase();
    let mut slug =
        Vec::from_iter(ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()))
            .join("-");
    slug.truncate(MAX_LENGTH);
    if slug.is_empty() { "unnamed".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

#[derive(Debug, Default)]
pub(crate) struct Names(BTreeSet<String>);

impl Names {
    /// That name, or if it is taken, the same with a number.
    pub fn claim(&mut self, name: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        std::iter::once(name.to_owned())
            .chain(numbered)
            .find(|name| self.0.insert(name.clone()))
            .unwrap_or_default()
    }
}
