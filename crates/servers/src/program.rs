//! Finds a server's program in a version that will do.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Error, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub u32, pub u32);

#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    AtLeast(Version),
    /// A Postgres cluster opens only with the major version that made it.
    Major(u32),
}

pub(crate) struct Search {
    pub kind: Kind,
    pub name: &'static str,
    /// An environment variable that names the program, in which case no other is tried.
    pub variable: &'static str,
    /// Folders to try after PATH.
    pub elsewhere: Vec<PathBuf>,
}

impl Search {
    pub fn find(&self, wanted: Wanted) -> Result<PathBuf, Error> {
        let candidates = match std::env::var_os(self.variable) {
            Some(program) => vec![PathBuf::from(program)],
            None => which::which_all(self.name)
                .into_iter()
                .flatten()
                .chain(self.elsewhere.iter().map(|folder| folder.join(self.name)))
                .collect(),
        };
        self.choose(candidates, wanted)
    }

    fn choose(&self, candidates: Vec<PathBuf>, wanted: Wanted) -> Result<PathBuf, Error> {
        let mut unsuitable = Vec::new();
        // Links are followed, because a program's companions are beside the real file.
        for program in candidates.iter().filter_map(|program| program.canonicalize().ok()) {
            match version_of(&program) {
                Some(version) if wanted.accepts(version) => return Ok(program),
                Some(version) => unsuitable.push(format!("{} is version {version}", program.display())),
                None => unsuitable.push(format!("{} does not run", program.display())),
            }
        }
        unsuitable.sort();
        unsuitable.dedup();
        let found = match unsuitable.is_empty() {
            true => format!("the program {} was not found", self.name),
            false => unsuitable.join(" and "),
        };
        Err(Error::NoProgram { kind: self.kind, wanted: wanted.to_string(), found })
    }
}

fn version_of(program: &Path) -> Option<Version> {
    let output = Command::new(program).arg("--version").output().ok()?;
    Version::within(&String::from_utf8_lossy(&output.stdout))
}

impl Version {
    /// The first number in a banner such as `nats-server: v2.10.27` or `postgres (PostgreSQL) 18beta1`.
    fn within(banner: &str) -> Option<Self> {
        let start = banner.find(|c: char| c.is_ascii_digit())?;
        let mut parts = banner[start..].split(|c: char| !c.is_ascii_digit()).map(|part| part.parse().ok());
        Some(Self(parts.next()??, parts.next().flatten().unwrap_or(0)))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl Wanted {
    fn accepts(self, version: Version) -> bool {
        match self {
            Self::AtLeast(oldest) => version >= oldest,
            Self::Major(major) => version.0 == major,
        }
    }
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtLeast(oldest) => write!(f, "{oldest} or later"),
            Self::Major(major) => write!(f, "{major}, which made the database in data_dir,"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_banners_and_compared_as_numbers() {
        let version = |banner| Version::within(banner).unwrap();
        assert_eq!(version("postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"), Version(15, 18));
        assert_eq!(version("postgres (PostgreSQL) 18beta1"), Version(18, 0));
        assert!(version("nats-server: v2.10.27") > version("nats-server: v2.9.10"));
        assert_eq!(Version::within("usage: nats-server"), None);
    }

    #[test]
    fn a_missing_program_comes_with_advice() {
        let search = Search { kind: Kind::Nats, name: "nats-server", variable: "", elsewhere: Vec::new() };
        let error = search.choose(vec!["/no/such/program".into()], Wanted::AtLeast(Version(2, 10)));
        let message = error.unwrap_err().to_string();
        assert!(
            message.starts_with("NATS 2.10 or later is needed, but the program nats-server was not found")
        );
        assert!(message.contains("make dependencies"));
    }
}
