//! `heptad init`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use heptad_config::Config;
use serde_json::json;

use crate::invocation::Invocation;

const CONFIG: &str = include_str!("../../starter/heptad.yaml");
const ADMISSIONS: &str = include_str!("../../starter/adt.hl7");
const RESULTS: &str = include_str!("../../starter/oru.hl7");

/// The last one waits in a source's folder, so that the first run has something to show.
const SAMPLES: [(&str, &str); 3] =
    [("samples/adt.hl7", ADMISSIONS), ("samples/oru.hl7", RESULTS), ("in/lab/oru.hl7", RESULTS)];

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to write into, which is created if need be [default: this one]
    dir: Option<PathBuf>,
}

pub fn run(Arguments { dir }: Arguments, invocation: &Invocation) -> Result<()> {
    let path = &invocation.config_path;
    let config = match (dir, path.file_name()) {
        // A whole path, as from HEPTAD_CONFIG, would replace the folder that was asked for.
        (Some(dir), Some(name)) if path.is_absolute() => dir.join(name),
        (dir, _) => dir.unwrap_or_default().join(path),
    };
    let folder = config.parent().unwrap_or(Path::new("")).to_owned();
    // Segments end in CR on the wire; the sources keep line feeds so that they can be read and compared.
    let samples = SAMPLES.map(|(name, text)| (folder.join(name), text.replace('\n', "\r")));
    let schema = (folder.join("heptad.schema.json"), serde_json::to_string_pretty(&Config::json_schema())?);
    let files: Vec<_> = [(config, CONFIG.to_owned()), schema].into_iter().chain(samples).collect();

    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        bail!("{} exists already, so nothing was written", path.display());
    }
    for (path, text) in &files {
        fs::create_dir_all(path.parent().unwrap_or(&folder))
            .and_then(|()| fs::write(path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }

    let written: Vec<_> = files.iter().map(|(path, _)| path.to_string_lossy()).collect();
    let place = if folder == Path::new("") { String::new() } else { format!(", in {}", folder.display()) };
    invocation.answer(&json!({ "written": written }), |_| {
        format!(
            "Wrote {}.\n\nNext{place}:\n  heptad up --drain\n  \
             heptad sql \"select MsgControl, MsgType, MsgEvent from HL7_HL7Data\"",
            written.join(", ")
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_starter_configuration_is_valid_and_gives_no_warning() {
        let config = Config::parse("heptad.yaml", CONFIG).unwrap();
        assert!(config.warnings.is_empty(), "{:?}", config.warnings);
    }
}
