//! Keeps a draft from reaching what its editor may not see: other settings, variables, private files, connections.

use super::texts::Text;
use super::{Refusal, Remark};
use crate::Config;
use crate::yaml::sections::{self, Leaf, VARIABLE};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Editor {
    Analyst,
    /// May also write scripts, though they could read a connection or a private lookup.
    Admin,
}

pub(super) fn check(
    config: &Config,
    texts: &[Text],
    text: &Text,
    draft: &str,
    editor: Editor,
) -> Result<(), Refusal> {
    let private = Private::of(config, texts);
    let guards_scripts =
        editor != Editor::Admin && !(config.connections.is_empty() && private.lookups.is_empty());
    let no_scripts = || {
        Refusal::of("scripts here can read connections or private lookups, so only an admin may change one")
    };
    let Some(section) = &text.section else {
        let is_lookup = |file: &str| config.folder().join(file) == text.file.path;
        let is_script =
            !config.lookups.iter().any(|(_, lookup)| lookup.file().is_some_and(|(file, _)| is_lookup(file)));
        return if is_script && guards_scripts { Err(no_scripts()) } else { Ok(()) };
    };

    // Read alone, a draft cannot use an anchor from the rest of the file.
    let leaves =
        sections::leaves(draft).map_err(|(line, cause)| Refusal(vec![Remark { line: Some(line), cause }]))?;
    let own = section.keys.last().expect("a section has a key");
    if let Some((_, other)) = leaves.iter().find(|(keys, text)| keys.is_empty() && text != own) {
        return Err(Refusal::of(format!(
            "only `{own}` can be changed here, and not `{}`",
            other.replace(VARIABLE, "$")
        )));
    }
    let before = sections::leaves(&text.content).unwrap_or_default();
    let count = |leaves: &[Leaf], leaf: &Leaf| leaves.iter().filter(|other| *other == leaf).count();
    for leaf @ (keys, value) in &leaves {
        let refusal = if value.contains(VARIABLE) {
            Refusal::of(
                "a variable can be added or moved only in the file itself, since it may hold a secret",
            )
        } else if private.lookups.contains(&value.as_str())
            || private.files.contains(&&*config.folder().join(value))
        {
            Refusal::of(format!("`{value}` is private, so a use of it can be added only in the file itself"))
        } else if guards_scripts && keys.iter().any(|key| key == "script") {
            no_scripts()
        } else {
            continue;
        };
        if count(&leaves, leaf) > count(&before, leaf) {
            return Err(refusal);
        }
    }
    Ok(())
}

struct Private<'a> {
    files: Vec<&'a std::path::Path>,
    /// Those that are not shown, or that hold a variable.
    lookups: Vec<&'a str>,
}

impl<'a> Private<'a> {
    fn of(config: &'a Config, texts: &[Text]) -> Self {
        let files = config.originals.private();
        let shown =
            texts.iter().filter(|text| text.section.as_ref().is_some_and(|it| it.keys == ["lookups"]));
        let leaves =
            Vec::from_iter(shown.flat_map(|text| sections::leaves(&text.content).unwrap_or_default()));
        let lookups = config.lookups.iter().filter(|(name, lookup)| {
            let mut own =
                leaves.iter().filter(|(keys, _)| keys.get(1).is_some_and(|key| key == name)).peekable();
            own.peek().is_none()
                || own.any(|(_, text)| text.contains(VARIABLE))
                || lookup.file().is_some_and(|(file, _)| files.contains(&&*config.folder().join(file)))
        });
        Self { lookups: lookups.map(|(name, _)| name).collect(), files }
    }
}
