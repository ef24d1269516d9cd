use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use xxhash_rust::xxh3::xxh3_128;

use super::json::{Json, needs_escapes, write_array};

/// In bytes. Each merge reads the whole array, so thousands of them would hold up a lane.
const LONGEST_MERGED: usize = 4096;

/// A JSON object as FHIR wants it: nothing in it is empty, and `4.50` keeps its last digit.
#[derive(Debug, Clone, Default)]
pub struct Object {
    /// Each member as JSON. What is replaced or dropped stays behind, unused.
    text: String,
    /// In the order of their keys.
    members: Vec<Member>,
}

#[derive(Debug, Clone, Copy)]
struct Member {
    /// The first bytes of its key, which settle most comparisons.
    rank: u64,
    /// Where it, its value and its end are in the object's text.
    start: usize,
    value: usize,
    end: usize,
}

impl Object {
    /// With no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a member, unless the value is null or empty.
    #[must_use]
    pub fn with(self, key: &str, value: impl Serialize) -> Self {
        let value = to_raw_value(&value).expect("a member is plain data");
        if matches!(value.get(), "null" | "\"\"" | "[]" | "{}" | "[{}]") {
            self
        } else {
            self.set(&escaped(key), value)
        }
    }

    /// Sets a member to text, without the blanks around it and the control characters that FHIR forbids.
    #[must_use]
    pub fn text(self, key: &str, text: &str) -> Self {
        self.set(&escaped(key), super::cleaned(text))
    }

    /// Drops a member, if it is there.
    #[must_use]
    pub fn without(mut self, key: &str) -> Self {
        if let Ok(place) = self.find(&escaped(key)) {
            self.members.remove(place);
        }
        self
    }

    /// `None` for a member that is absent, or of another shape.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.read(self.members[self.find(&escaped(key)).ok()?]).1).ok()
    }

    /// Sets a member, unless the value is empty. Here and below, the key must need no escaping.
    pub(crate) fn set(self, key: &str, value: impl Json) -> Self {
        if value.is_plainly_empty() { self } else { self.write_member(key, |json| value.write(json)) }
    }

    /// Adds to an array those items that are not empty.
    pub(crate) fn list<T: Json>(self, key: &str, items: impl IntoIterator<Item = T>) -> Self {
        let mut items = items.into_iter().filter(|item| !item.is_plainly_empty()).peekable();
        if items.peek().is_none() {
            return self;
        }
        let earlier = self.find(key).ok().map(|place| self.members[place]);
        self.write_member(key, |json| {
            let start = json.len();
            write_array(items, json);
            if let Some(earlier) = earlier.filter(|_| json.len() > start) {
                let unclosed = format!("{},", &json[earlier.value..earlier.end - 1]);
                json.replace_range(start..=start, &unclosed);
            }
        })
    }

    /// Sets a member that says something only beside others, such as their kind.
    pub(crate) fn beside(self, key: &str, value: impl Json) -> Self {
        if self.is_empty() { self } else { self.set(key, value) }
    }

    /// Takes the members of `other` that this lacks.
    pub(crate) fn or(self, other: Self) -> Self {
        other.iter().fold(self, |own, (key, value)| {
            if own.has(key) { own } else { own.write_member(key, |json| json.push_str(value)) }
        })
    }

    /// Takes the members of `other` that this lacks, and the items that its arrays lack.
    pub(crate) fn merged(mut self, other: Self) -> Self {
        for (key, value) in other.iter().filter(|(_, value)| value.starts_with('[')) {
            let Some(own) = self.find(key).ok().map(|place| self.read(self.members[place]).1) else {
                continue;
            };
            if own != value && own.len() < LONGEST_MERGED {
                let items = |array| serde_json::from_str::<Vec<Box<RawValue>>>(array).unwrap_or_default();
                let (own, mut new) = (items(own), items(value));
                new.retain(|item| own.iter().all(|own| own.get() != item.get()));
                self = self.list(key, new);
            }
        }
        self.or(other)
    }

    /// This, unless it is empty.
    pub(crate) fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_empty() { other() } else { self }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.find(key).is_ok()
    }

    /// Writes the members and the closing brace, with `before` in front of the first.
    pub(crate) fn write_members(&self, mut before: char, json: &mut String) {
        json.reserve(self.text.len() + self.members.len() + 1);
        for member in &self.members {
            json.push(std::mem::replace(&mut before, ','));
            json.push_str(&self.text[member.start..member.end]);
        }
        json.push('}');
    }

    /// `write` writes the value as JSON, or nothing.
    pub(super) fn write_member(mut self, key: &str, write: impl FnOnce(&mut String)) -> Self {
        // Enough for most objects, which saves growing in several steps.
        if self.members.capacity() == 0 {
            (self.text, self.members) = (String::with_capacity(512), Vec::with_capacity(8));
        }
        let start = self.text.len();
        self.text.push('"');
        self.text.push_str(key);
        self.text.push_str("\":");
        let value = self.text.len();
        write(&mut self.text);
        let member = Member { rank: rank(key), start, value, end: self.text.len() };
        match self.find(key) {
            _ if value == member.end => self.text.truncate(start),
            Ok(place) => self.members[place] = member,
            Err(place) => self.members.insert(place, member),
        }
        self
    }

    fn find(&self, key: &str) -> Result<usize, usize> {
        let rank = rank(key);
        self.members
            .binary_search_by(|member| member.rank.cmp(&rank).then_with(|| self.read(*member).0.cmp(key)))
    }

    /// The key without its quotes, and the value.
    fn read(&self, member: Member) -> (&str, &str) {
        (&self.text[member.start + 1..member.value - 2], &self.text[member.value..member.end])
    }

    fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.members.iter().map(|member| self.read(*member))
    }

    /// The member that names this resource's patient.
    pub fn patient_key(&self) -> &'static str {
        if self.get::<String>("resourceType").as_deref() == Some("Observation") {
            "subject"
        } else {
            "patient"
        }
    }

    /// With the patient of this record.
    #[must_use]
    pub fn about(self, record_id: &str) -> Self {
        let key = self.patient_key();
        self.with(key, Self::new().text("reference", &format!("Patient/{record_id}")))
    }

    /// The same for the same content, whatever its layout and the order of its members.
    pub fn digest(&self) -> String {
        let text = self.to_string();
        let canonical = serde_json::from_str::<serde_json::Value>(&text).map(|mut value| {
            value.sort_all_objects();
            value.to_string()
        });
        format!("{:032x}", xxh3_128(canonical.unwrap_or(text).as_bytes()))
    }
}

fn rank(key: &str) -> u64 {
    let mut first = [0; 8];
    first.iter_mut().zip(key.bytes()).for_each(|(slot, byte)| *slot = byte);
    u64::from_be_bytes(first)
}

/// As it stands between the quotes in JSON.
fn escaped(key: &str) -> Cow<'_, str> {
    if !needs_escapes(key) {
        return key.into();
    }
    let quoted = serde_json::Value::from(key).to_string();
    quoted[1..quoted.len() - 1].to_owned().into()
}

impl Json for Object {
    fn is_plainly_empty(&self) -> bool {
        self.is_empty()
    }

    fn write(&self, json: &mut String) {
        if !self.is_empty() {
            self.write_members('{', json);
        }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut json = String::new();
        self.write(&mut json);
        f.write_str(if json.is_empty() { "{}" } else { &json })
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.to_string();
        let members = serde_json::from_str::<BTreeMap<String, &RawValue>>(&text);
        members.expect("an object's text is JSON").serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = BTreeMap::<String, Box<RawValue>>::deserialize(deserializer)?;
        Ok(members.iter().fold(Self::new(), |object, (key, value)| object.set(&escaped(key), value)))
    }
}
