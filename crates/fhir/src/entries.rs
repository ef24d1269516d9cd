//! The entries of a Bundle, each conditional on an identifier, so that sending twice changes nothing.

use std::cell::RefCell;
use std::collections::hash_map::Entry as Slot;

use foldhash::HashMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use crate::types::Object;

/// The system of the identifiers that are made from a key's parts.
const KEY: &str = "urn:heptad:key";
const IN_A_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'/');

/// What a resource is known by, in this message and in later ones.
///
/// Servers hold these. A change to the parts of a key, or to how they are hashed, doubles what they have.
#[derive(Clone)]
pub(crate) struct Key {
    kind: &'static str,
    id: Uuid,
    /// The search for an identifier of the sender's. Without one, `id` becomes an identifier.
    search: Option<String>,
}

impl Key {
    pub fn new(kind: &'static str, parts: &[&str]) -> Self {
        Self { kind, id: hash(kind.as_bytes(), parts), search: None }
    }

    /// For a resource that has this identifier, and may have come to the server by another way.
    pub fn identifier(kind: &'static str, system: &str, value: &str) -> Self {
        // A search gives these four a meaning of their own.
        let escaped = |text: &str| {
            ["\\", "|", ",", "$"].iter().fold(text.to_owned(), |text, c| {
                if text.contains(c) { text.replace(c, &["\\", c].concat()) } else { text }
            })
        };
        let [system, value] =
            [system, value].map(|text| utf8_percent_encode(&escaped(text), IN_A_QUERY).to_string());
        let search = format!("identifier={system}|{value}");
        Self { kind, id: hash(kind.as_bytes(), &[&search]), search: Some(search) }
    }

    /// The same key, which finds only a resource that has this value too. The value must need no escaping.
    pub fn narrowed(self, parameter: &str, value: &str) -> Self {
        Self { search: self.search.map(|search| format!("{search}&{parameter}={value}")), ..self }
    }

    /// For what belongs to this resource, and can never be taken for another's.
    pub fn child(&self, kind: &'static str, parts: &[&str]) -> Self {
        Self { kind, id: hash(&[self.id.as_bytes(), kind.as_bytes()].concat(), parts), search: None }
    }

    pub fn id(&self) -> Uuid {
        self.id
    }

    pub fn reference(&self) -> Object {
        Object::new().set("reference", &*self.id.urn().encode_lower(&mut Uuid::encode_buffer()))
    }
}

fn hash(start: &[u8], parts: &[&str]) -> Uuid {
    let mut bytes = Vec::with_capacity(128);
    bytes.extend(start);
    for part in parts {
        // No text has this byte.
        bytes.push(0xFF);
        bytes.extend(part.as_bytes());
    }
    Uuid::new_v8(xxh3_128(&bytes).to_be_bytes())
}

/// What an entry does to a resource that the server already has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// The message only mentions it, and may know less than the server does.
    Keep,
    Replace,
}

impl Effect {
    pub fn replace_if(is_whole: bool) -> Self {
        if is_whole { Self::Replace } else { Self::Keep }
    }
}

struct Entry {
    key: Key,
    effect: Effect,
    resource: Object,
}

#[derive(Default)]
pub(crate) struct Entries {
    list: RefCell<Vec<Entry>>,
    places: RefCell<HashMap<Uuid, usize>>,
    /// How often `distinct` has seen each key.
    counts: RefCell<HashMap<Uuid, usize>>,
}

impl Entries {
    /// The key itself the first time, and another each further time.
    pub fn distinct(&self, key: Key) -> Key {
        match *self.counts.borrow_mut().entry(key.id).and_modify(|count| *count += 1).or_insert(1) {
            1 => key,
            count => key.child(key.kind, &["again", &count.to_string()]),
        }
    }

    /// Gives a reference. A transaction may have a resource only once, so a second one adds to the first.
    pub fn add(&self, key: &Key, effect: Effect, resource: Object) -> Object {
        let mut list = self.list.borrow_mut();
        match self.places.borrow_mut().entry(key.id) {
            Slot::Occupied(place) => {
                let first = &mut list[*place.get()];
                first.resource = std::mem::take(&mut first.resource).merged(resource);
                first.effect = first.effect.max(effect);
            }
            Slot::Vacant(place) => {
                place.insert(list.len());
                list.push(Entry { key: key.clone(), effect, resource });
            }
        }
        key.reference()
    }

    /// To each resource so far that has this effect.
    pub fn references(&self, effect: Effect) -> Vec<Object> {
        let list = self.list.borrow();
        list.iter().filter(|entry| entry.effect == effect).map(|entry| entry.key.reference()).collect()
    }

    /// Takes them out, as the JSON of a Bundle with these other members. `None` if there are none.
    pub fn finish(&self, members: Object) -> Option<String> {
        let mut list = self.list.take();
        list.sort_by_key(|entry| match entry.key.kind {
            "MessageHeader" => 0,
            "Patient" => 1,
            "Encounter" => 2,
            _ => 3,
        });
        if list.is_empty() {
            return None;
        }
        let mut json = String::with_capacity(1024 * list.len());
        json.push_str(r#"{"resourceType":"Bundle","type":"transaction","entry":"#);
        for (place, entry) in list.into_iter().enumerate() {
            json.push(if place == 0 { '[' } else { ',' });
            entry.write(&mut json);
        }
        json.push(']');
        members.write_members(',', &mut json);
        Some(json)
    }
}

impl Entry {
    fn write(self, json: &mut String) {
        let Self { key: Key { kind, id, search }, effect, resource } = self;
        let mut buffer = Uuid::encode_buffer();
        let id = &*id.hyphenated().encode_lower(&mut buffer);
        // None of these parts has a character that JSON would escape.
        let (resource, search) = match (kind, &search) {
            // These two can have no identifier, and go by their id.
            ("MessageHeader" | "Provenance", _) => (resource.set("id", id), None),
            (_, Some(search)) => (resource, Some([search, "", "", ""])),
            (_, None) => (
                resource.list("identifier", [Object::new().set("system", KEY).set("value", id)]),
                Some(["identifier=", KEY, "|", id]),
            ),
        };
        // The type goes first, for people who read it.
        json.extend([r#"{"fullUrl":"urn:uuid:"#, id, r#"","resource":{"resourceType":""#, kind, "\""]);
        resource.without("resourceType").write_members(',', json);
        json.push_str(r#","request":{"method":"#);
        json.extend(match (search, effect) {
            (None, _) => [r#""PUT","url":""#, kind, "/"],
            (Some(_), Effect::Replace) => [r#""PUT","url":""#, kind, "?"],
            (Some(_), Effect::Keep) => [r#""POST","url":""#, kind, r#"","ifNoneExist":""#],
        });
        json.extend(search.unwrap_or([id, "", "", ""]));
        json.push_str(r#""}}"#);
    }
}
