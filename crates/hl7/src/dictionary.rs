//! The standard's names for segments, fields and components, for versions 2.1 to 2.8.2.
//!
//! Fields and components come from the tables of hl7apy (MIT, CRS4): see the `dictionary` folder.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::SegmentName;

/// The versions that the dictionary has, oldest first.
pub const VERSIONS: [&str; 12] =
    ["2.1", "2.2", "2.3", "2.3.1", "2.4", "2.5", "2.5.1", "2.6", "2.7", "2.8", "2.8.1", "2.8.2"];
/// The last of [`VERSIONS`].
pub const NEWEST: &str = VERSIONS[VERSIONS.len() - 1];
const SEGMENTS: &str = include_str!("../dictionary/segments.tsv");
const PARTS: &str = include_str!("../dictionary/parts.tsv");

/// What the standard says of a segment.
#[derive(Debug, Clone)]
pub struct SegmentInfo {
    /// Such as "Patient Identification".
    pub title: &'static str,
    /// Field 1 comes first.
    pub fields: Vec<FieldInfo>,
}

/// What the standard says of a field.
#[derive(Debug, Clone)]
pub struct FieldInfo {
    /// Such as "Patient Name".
    pub title: &'static str,
    /// Such as XPN.
    pub data_type: &'static str,
    /// Component 1 comes first. A plain type such as ST has none, and neither has `varies`.
    pub components: Vec<ComponentInfo>,
}

/// A position that the standard leaves unused has an empty title and type.
#[derive(Debug, Clone, Copy, Default)]
pub struct ComponentInfo {
    /// Such as "Family Name".
    pub title: &'static str,
    /// Such as FN.
    pub data_type: &'static str,
}

/// A segment as the newest version has it. What was withdrawn keeps its last name.
pub fn segment(name: SegmentName) -> Option<&'static SegmentInfo> {
    segment_in(NEWEST, name)
}

/// A segment as the version of MSH-12 has it. An unknown version counts as the nearest earlier one, or
/// else as the newest.
pub fn segment_in(version: &str, name: SegmentName) -> Option<&'static SegmentInfo> {
    static LOADED: [OnceLock<HashMap<SegmentName, SegmentInfo>>; VERSIONS.len()] =
        [const { OnceLock::new() }; _];
    let index = version_index(version);
    LOADED[index].get_or_init(|| load(VERSIONS[index])).get(&name)
}

/// The segments of all versions.
pub fn segment_names() -> impl Iterator<Item = SegmentName> {
    rows(SEGMENTS).filter_map(|[name]| name.parse().ok())
}

/// Whether a segment's first field is a set id. `None` for a segment that the standard lacks.
pub fn has_set_id(name: SegmentName) -> Option<bool> {
    Some(segment(name)?.fields.first()?.data_type == "SI")
}

/// The components of a data type such as CWE, as the newest version has it. A plain type has none.
pub fn components(data_type: &str) -> &'static [ComponentInfo] {
    components_in(NEWEST, data_type)
}

/// The components of a data type, as the version of MSH-12 has it.
pub fn components_in(version: &str, data_type: &str) -> &'static [ComponentInfo] {
    static LOADED: [OnceLock<HashMap<&str, Vec<ComponentInfo>>>; VERSIONS.len()] =
        [const { OnceLock::new() }; _];
    let index = version_index(version);
    let types = LOADED[index].get_or_init(|| {
        let composites = parts(VERSIONS[index]).into_iter().filter(|((kind, _), _)| *kind == "C");
        composites.map(|((_, name), components)| (name, components)).collect()
    });
    let found = types.get(data_type).or_else(|| types.get(&*data_type.to_ascii_uppercase()));
    found.map_or(&[], Vec::as_slice)
}

pub(crate) fn known_version(version: &str) -> &'static str {
    VERSIONS[version_index(version)]
}

/// Where in [`VERSIONS`] the version of MSH-12 is, or the one that stands for it.
pub fn version_index(version: &str) -> usize {
    VERSIONS.iter().rposition(|known| *known <= version.trim()).unwrap_or(VERSIONS.len() - 1)
}

/// The fields of each segment (kind F), and the components of each data type (kind C).
type Parts = HashMap<(&'static str, &'static str), Vec<ComponentInfo>>;

fn parts(version: &str) -> Parts {
    let mut parts = Parts::new();
    for [_, kind, owner, position, data_type, title] in
        rows::<6>(PARTS).take_while(|[since, ..]| *since <= version)
    {
        let position: usize = position.parse().expect("the dictionary's positions are numbers");
        let siblings = parts.entry((kind, owner)).or_default();
        siblings.resize(siblings.len().max(position), ComponentInfo::default());
        siblings[position - 1] = ComponentInfo { title, data_type };
    }
    parts
}

fn load(version: &str) -> HashMap<SegmentName, SegmentInfo> {
    let parts = parts(version);
    let field = |&ComponentInfo { title, data_type }| FieldInfo {
        title,
        data_type,
        components: parts.get(&("C", data_type)).cloned().unwrap_or_default(),
    };
    let segments = rows(SEGMENTS).filter_map(|[name, title]| {
        let fields = parts.get(&("F", name))?.iter().map(field).collect();
        Some((name.parse().ok()?, SegmentInfo { title, fields }))
    });
    segments.collect()
}

/// The cells of each line of a table like those of the `dictionary` folder: tabs between cells, and `#` before comments.
pub fn rows<const COLUMNS: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; COLUMNS]> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let mut cells = line.split('\t');
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_has_its_own_names_and_types() {
        let pid = "PID".parse().unwrap();
        let name = &segment(pid).unwrap().fields[4];
        assert_eq!(
            (name.title, name.data_type, name.components[1].title),
            ("Patient Name", "XPN", "Given Name")
        );
        let birth = |version| segment_in(version, pid).unwrap().fields[6].data_type;
        assert_eq!(["2.1", "2.5.1", "2.7.1", "2.9", "?"].map(birth), ["DT", "TS", "DTM", "DTM", "DTM"]);
        assert!(segment_in("2.3", "SPM".parse().unwrap()).is_none());
    }

    #[test]
    fn every_segment_with_fields_has_a_title() {
        for [_, _, owner] in rows(PARTS).filter(|[_, kind, _]| *kind == "F") {
            assert!(segment(owner.parse().unwrap()).is_some(), "{owner}");
        }
    }
}
