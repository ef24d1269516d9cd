//! A folder of Continuity of Care Records (ASTM E2369), read once for each run.

mod entries;
mod xml;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use heptad_config::agents::{Ccr, Field};

use self::xml::{Element, Tree};
use super::Lookup;
use super::row::Reader;
use crate::fhir::Time;
use crate::{Answer, Found, Refusal, SourceError};

type Item = Result<Found, Refusal>;

pub(super) struct Folder {
    /// By patient's number and source id, what the latest file says.
    patients: HashMap<String, BTreeMap<String, Item>>,
    refused: Vec<Refusal>,
}

struct Summary {
    created: Option<Time>,
    number: String,
    items: Vec<(String, Item)>,
}

impl Folder {
    pub fn read(settings: &Ccr, authority: &str, reader: &Reader) -> Result<Self, SourceError> {
        let unreadable =
            |error| SourceError::Unusable(format!("cannot read {}: {error}", settings.path.display()));
        let mut folder = Self { patients: HashMap::new(), refused: Vec::new() };
        let mut summaries = Vec::new();
        for path in files(&settings.path).map_err(unreadable)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let bytes = read_within(&path, settings.max_bytes.0);
            match bytes.and_then(|bytes| summarize(&xml::decode(&bytes)?, &name, authority, reader)) {
                Ok(summary) => summaries.push(summary),
                Err(reason) => folder.refused.push(Refusal::new(reason, &name)),
            }
        }
        summaries.sort_by_key(|summary| summary.created.as_ref().and_then(|time| time.start(&reader.zone)));
        for Summary { number, items, .. } in summaries {
            folder.patients.entry(number).or_default().extend(items);
        }
        Ok(folder)
    }

    pub fn refused(&self) -> &[Refusal] {
        &self.refused
    }
}

#[tonic::async_trait]
impl Lookup for Folder {
    async fn find(&self, number: &str, answer: &mut Answer) -> Result<(), SourceError> {
        self.patients
            .get(number)
            .into_iter()
            .flat_map(BTreeMap::values)
            .for_each(|item| answer.add(item.clone()));
        Ok(())
    }

    fn is_whole(&self) -> bool {
        self.refused.is_empty()
    }
}

/// By name, without hidden ones.
fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_named = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("xml") || end.eq_ignore_ascii_case("ccr"));
        is_named && !is_hidden && path.is_file()
    });
    paths.sort();
    Ok(paths)
}

fn read_within(path: &Path, max_bytes: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot read a file: {error}"))? as u64 > max_bytes {
        return Err(format!("a file has more than `max_bytes`, {max_bytes}"));
    }
    Ok(bytes)
}

fn summarize(text: &str, name: &str, authority: &str, reader: &Reader) -> Result<Summary, String> {
    let tree = Tree::parse(text)?;
    let root = tree.root();
    if !root.is("ContinuityOfCareRecord") {
        return Err("a file is not a ContinuityOfCareRecord".to_owned());
    }
    let number = patient_number(root, authority)?;
    let mut items = Vec::new();
    for row in entries::rows(root, reader.kind) {
        let id = row.get(Field::Id).to_owned();
        let item = reader.read(&row, &number, &format!("CCR file {name}"));
        items.push((
            id,
            item.map_err(|refusal| Refusal::new(refusal.reason, &format!("{name}: {}", refusal.item))),
        ));
    }
    Ok(Summary { created: Time::parse(&root.text("DateTime/ExactDateTime"), &reader.zone), number, items })
}

/// The patient's one id whose type or issuer is `authority`.
fn patient_number(root: Element, authority: &str) -> Result<String, String> {
    let actors: HashMap<String, Element> =
        root.all("Actors/Actor").into_iter().map(|actor| (actor.text("ActorObjectID"), actor)).collect();
    let [patient] = root.all("Patient/ActorID")[..] else {
        return Err("a file is not about one patient".to_owned());
    };
    let patient = actors.get(&patient.text("")).ok_or("a file's patient is not among its actors")?;
    let is_from_authority = |id: &Element| {
        let issuer = id.text("IssuedBy/ActorID");
        let organization =
            actors.get(&issuer).map(|actor| actor.text("Organization/Name")).unwrap_or_default();
        [id.text("Type/Text"), issuer, organization].iter().any(|name| name.eq_ignore_ascii_case(authority))
    };
    let numbers = patient.all("IDs").into_iter().filter(is_from_authority).map(|id| id.text("ID"));
    match &Vec::from_iter(numbers.collect::<HashSet<_>>())[..] {
        [number] => Ok(number.clone()),
        _ => Err(format!("a file's patient has no single id whose type or issuer is `{authority}`")),
    }
}
