//! What the reports share.

use std::borrow::Cow;
use std::fmt::Display;

use heptad_hl7::{Path, dictionary};
use serde::{Serialize, Serializer};

/// A report keeps this many examples of each thing that it counts.
pub(crate) const MAX_EXAMPLES: usize = 3;
/// Longer values are cut.
const MAX_VALUE_BYTES: usize = 120;

/// Says which message an example is from, such as `adt.hl7, message 3`. It is written out only for those that are kept.
pub type Label<'a> = &'a dyn Display;

/// Things by name, in an order that matters. In JSON it is an object.
#[derive(Debug, Clone, PartialEq)]
pub struct Listing<T>(pub Vec<(String, T)>);

impl<T> Listing<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, item)| item)
    }
}

impl<T> FromIterator<(String, T)> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(items: I) -> Self {
        Self(Vec::from_iter(items))
    }
}

impl<T: Serialize> Serialize for Listing<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, item)| (name, item)))
    }
}

pub(crate) fn shortened(value: &str) -> &str {
    &value[..value.floor_char_boundary(MAX_VALUE_BYTES)]
}

/// The value, or its start and an ellipsis.
pub(crate) fn excerpt(value: &str) -> Cow<'_, str> {
    let start = shortened(value);
    if start.len() < value.len() { format!("{start}…").into() } else { value.into() }
}

/// The standard's name for a field or a component, such as `Patient Name: Given Name`. Empty if it has none.
pub(crate) fn title(path: &Path) -> String {
    let field = dictionary::segment(path.segment).and_then(|it| it.fields.get(path.field.checked_sub(1)?));
    let Some(field) = field else { return String::new() };
    match path.component.and_then(|number| field.components.get(number.checked_sub(1)?)) {
        Some(component) if !component.title.is_empty() => format!("{}: {}", field.title, component.title),
        _ => field.title.to_owned(),
    }
}
