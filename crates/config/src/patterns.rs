//! Finds the files that `include` and `scripts.library` name.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

/// The files in the order of their names, from `folder` if the pattern is relative. A name without a wildcard is given
/// whether or not it exists. `watched` gets the folders whose change may change the answer.
pub(crate) fn expand(
    folder: &Path,
    pattern: &str,
    watched: &mut Vec<PathBuf>,
) -> Result<Vec<PathBuf>, String> {
    let is_wild = |text: &str| text.contains(['*', '?', '[']);
    if !is_wild(pattern) {
        return Ok(vec![pattern.into()]);
    }
    let whole = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let found = glob::glob_with(&whole.to_string_lossy(), options)
        .map_err(|error| format!("cannot use `{pattern}`: {}", error.msg))?;
    let found = found.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    let fixed = Path::new(pattern).iter().take_while(|part| !is_wild(&part.to_string_lossy()));
    watched.push(folder.join(PathBuf::from_iter(fixed)));
    watched.extend(found.iter().filter_map(|file| file.parent()).map(Path::to_owned));
    watched.dedup();
    Ok(found
        .iter()
        .filter(|file| file.is_file())
        .map(|file| file.strip_prefix(folder).unwrap_or(file).to_owned())
        .collect())
}
