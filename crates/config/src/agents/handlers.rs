//! What an agent fetches, and from where.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Checker, Web, check_name};
use crate::schemas::Prefix;
use crate::{ByteSize, LocalPath, Secret};

static DEFAULT_SCHEMA: LazyLock<Prefix> = LazyLock::new(Prefix::default);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Handler {
    /// Files lab results.
    Labs(Source),
    /// Files allergies.
    Allergies(Source),
    /// Files immunizations.
    Immunizations(Source),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Labs,
    Allergies,
    Immunizations,
}

impl Handler {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Labs(_) => Kind::Labs,
            Self::Allergies(_) => Kind::Allergies,
            Self::Immunizations(_) => Kind::Immunizations,
        }
    }

    pub fn source(&self) -> &Source {
        let (Self::Labs(source) | Self::Allergies(source) | Self::Immunizations(source)) = self;
        source
    }

    /// What its relationships and its position are kept under, such as `labs from ABC`.
    pub fn name(&self) -> String {
        let origin = match self.source().origin() {
            Origin::Schema(schema) => schema.as_str(),
            Origin::Postgres(_) => "postgres",
            Origin::Fhir(_) => "fhir",
            Origin::Json(_) => "json",
            Origin::Ccr(_) => "ccr",
        };
        self.source().name.clone().unwrap_or_else(|| format!("{} from {origin}", self.key()))
    }

    fn key(&self) -> &'static str {
        match self.kind() {
            Kind::Labs => "labs",
            Kind::Allergies => "allergies",
            Kind::Immunizations => "immunizations",
        }
    }
}

/// One of `schema`, `postgres`, `fhir`, `json` and `ccr`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    /// Tells two handlers of one kind apart. Under a new name, a handler adds all its documents anew.
    name: Option<String>,
    /// The engine's own HL7 tables. Default: HL7.
    schema: Option<Prefix>,
    /// Reads the rows of a query.
    postgres: Option<Postgres>,
    /// Reads a FHIR server.
    fhir: Option<Web>,
    /// Reads a web service that gives JSON.
    json: Option<Web>,
    /// Reads a folder of CCR files.
    ccr: Option<Ccr>,
    /// For an outside source: the authority whose numbers it knows patients by, such as NORTH or NORTH^MR.
    pub authority: String,
    /// Archives what an answer, or a message's list of AL1, no longer has. An empty one archives nothing.
    pub archive_missing: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Origin<'a> {
    Schema(&'a Prefix),
    Postgres(&'a Postgres),
    Fhir(&'a Web),
    Json(&'a Web),
    Ccr(&'a Ccr),
}

impl Source {
    pub fn origin(&self) -> Origin<'_> {
        self.origins().next().unwrap_or(Origin::Schema(&DEFAULT_SCHEMA))
    }

    fn origins(&self) -> impl Iterator<Item = Origin<'_>> {
        (self.schema.iter().map(Origin::Schema))
            .chain(self.postgres.iter().map(Origin::Postgres))
            .chain(self.fhir.iter().map(Origin::Fhir))
            .chain(self.json.iter().map(Origin::Json))
            .chain(self.ccr.iter().map(Origin::Ccr))
    }

    fn check(&self, kind: Kind, checker: &mut Checker) {
        if self.origins().count() > 1 {
            checker.fault("a handler has just one of `schema`, `postgres`, `fhir`, `json` and `ccr`");
        }
        if matches!(self.origin(), Origin::Schema(_)) {
            checker.require(self.authority.is_empty(), "authority", "is for outside sources");
            let rule = "is for allergies and outside sources";
            checker.require(!self.archive_missing || kind == Kind::Allergies, "archive_missing", rule);
        } else {
            let rule = "is missing: whose patient numbers does this source use, as PID-3.4 names them?";
            checker.require(!self.authority.is_empty(), "authority", rule);
        }
        match self.origin() {
            Origin::Postgres(postgres) => {
                let mut checker = checker.within("postgres");
                let mut words = postgres.query.split(|c: char| !c.is_alphanumeric() && c != '_');
                if self.archive_missing
                    && words.any(|word| ["limit", "fetch"].contains(&&*word.to_lowercase()))
                {
                    let cause = "with `archive_missing`, what a LIMIT leaves out is archived";
                    checker.findings.warn(&[&checker.path[..], &["query".to_owned()]].concat(), cause);
                }
                let scheme = postgres.url.expose().split_once("://").map(|(scheme, _)| scheme);
                checker.require(
                    matches!(scheme, Some("postgres" | "postgresql")),
                    "url",
                    "starts with postgres://",
                );
                checker.require(
                    postgres.query.contains("$1"),
                    "query",
                    "has `$1` where the patient's number goes",
                );
            }
            Origin::Fhir(web) => web.check_fhir(&mut checker.within("fhir")),
            Origin::Json(web) => web.check_json(&mut checker.within("json")),
            Origin::Schema(_) | Origin::Ccr(_) => {}
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Postgres {
    /// Starts with postgres://. Give it as `${NAME}` to keep its password out of the file.
    pub url: Secret,
    /// Gives one patient's rows. `$1` is the patient's number, as text.
    pub query: String,
    /// The column of each field. Default: the one with the field's name.
    #[serde(default)]
    pub columns: BTreeMap<Field, String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ccr {
    /// A folder of `.xml` files, which are only read.
    pub path: LocalPath,
    /// The largest file. Default: 16MiB.
    #[serde(default = "sixteen_mebibytes")]
    pub max_bytes: ByteSize,
}

fn sixteen_mebibytes() -> ByteSize {
    ByteSize(16 << 20)
}

/// What a row or a JSON item can say.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    Id,
    Patient,
    Code,
    System,
    Display,
    Value,
    Unit,
    Range,
    Flag,
    Status,
    Time,
    Note,
    Category,
    Severity,
    Reaction,
    Lot,
    Manufacturer,
    Withdrawn,
}

pub(super) fn check(handlers: &[Handler], checker: &mut Checker) {
    let mut names = BTreeSet::new();
    for (index, handler) in handlers.iter().enumerate() {
        let mut checker = checker.within(index);
        let name = handler.name();
        if let Err(rule) = check_name(&name) {
            checker.fault(rule);
        }
        if !names.insert(name.clone()) {
            checker.fault(format!("two handlers are called `{name}`; give this one a `name` of its own"));
        }
        handler.source().check(handler.kind(), &mut checker.within(handler.key()));
    }
}
