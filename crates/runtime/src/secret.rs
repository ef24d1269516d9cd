//! The engine's own secret: configured, from the environment, or generated once in `data_dir`.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use heptad_config::access::Access;
use heptad_config::{Config, Secret};

const VARIABLE: &str = "HEPTAD_SECRET";

#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error(
        "cannot use the secret in {}; run as its owner, or set HEPTAD_TOKEN for a command or {VARIABLE} for a service",
        path.display()
    )]
    File { path: PathBuf, source: io::Error },
    #[error("the secret in {0} needs {rule}", rule = Access::SECRET_RULE)]
    Unfit(String),
}

/// Where a person finds the secret.
pub fn whereabouts(config: &Config) -> String {
    given(config).map_or_else(|| path(config).display().to_string(), |(place, _)| place.to_owned())
}

pub fn find(config: &Config) -> Result<Secret, SecretError> {
    let text = match given(config) {
        Some((_, text)) => text,
        None => {
            let path = path(config);
            let bytes = fs::read(&path).map_err(|source| SecretError::File { path, source })?;
            encoding_rs::UTF_8.decode(&bytes).0.into_owned()
        }
    };
    let secret = Some(text.trim()).filter(|text| Access::is_fit_secret(text));
    secret.map(|text| text.to_owned().into()).ok_or_else(|| SecretError::Unfit(whereabouts(config)))
}

pub(crate) fn find_or_generate(config: &Config) -> Result<Secret, SecretError> {
    let path = path(config);
    if given(config).is_none() && !path.exists() {
        generate(&config.data_dir, &path).map_err(|source| SecretError::File { path, source })?;
    }
    find(config)
}

fn given(config: &Config) -> Option<(&'static str, String)> {
    let configured =
        config.access.secret.as_ref().map(|secret| ("`access.secret`", secret.expose().to_owned()));
    configured.or_else(|| Some((VARIABLE, std::env::var(VARIABLE).ok().filter(|text| !text.is_empty())?)))
}

fn path(config: &Config) -> PathBuf {
    config.data_dir.join("secret")
}

/// A link never replaces a file, so of several processes one wins, and none sees half a secret.
fn generate(folder: &Path, path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let draft = folder.join(format!(".secret-{}", uuid::Uuid::new_v4()));
    let linked =
        File::options().write(true).create_new(true).mode(0o600).open(&draft).and_then(|mut file| {
            writeln!(file, "{}", heptad_access::random())?;
            file.sync_all()?;
            fs::hard_link(&draft, path)
        });
    let _ = fs::remove_file(draft);
    linked.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn processes_that_start_at_once_agree_on_one_private_secret() {
        let folder = tempfile::tempdir().unwrap();
        let config = Config::parse(folder.path().join("heptad.yaml"), "").unwrap();
        let secrets: Vec<Secret> = std::thread::scope(|scope| {
            let racers: Vec<_> =
                (0..16).map(|_| scope.spawn(|| find_or_generate(&config).unwrap())).collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).collect()
        });

        assert!(secrets.iter().all(|secret| *secret == secrets[0]));
        assert_eq!(fs::metadata(path(&config)).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(&config.data_dir).unwrap().count(), 1);
    }

    #[test]
    fn a_file_saved_by_any_editor_gives_the_same_secret_and_a_short_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let config = Config::parse(folder.path().join("heptad.yaml"), "").unwrap();
        let secret = find_or_generate(&config).unwrap();
        let saved = format!("\u{feff}{}\r\n\r\n", secret.expose());
        for bytes in [saved.clone().into_bytes(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            fs::write(path(&config), bytes).unwrap();
            assert_eq!(find(&config).unwrap(), secret);
        }
        fs::write(path(&config), "\n").unwrap();
        assert!(matches!(find_or_generate(&config), Err(SecretError::Unfit(_))));
    }
}
