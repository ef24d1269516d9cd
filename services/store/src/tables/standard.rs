//! What the HL7 standard says of a segment's columns.

use heptad_hl7::SegmentName;

use super::Column;

/// These have their tables before any message arrives.
const COMMON_SEGMENTS: &str =
    "MSH EVN PID PD1 NK1 PV1 PV2 MRG AL1 DG1 PR1 GT1 IN1 ORC OBR OBX NTE SPM RXA SCH TXA FT1 MSA";

pub(super) fn common_segments() -> impl Iterator<Item = SegmentName> {
    COMMON_SEGMENTS.split(' ').map(|name| name.parse().expect("the list holds segment names"))
}

pub(super) fn is_standard(segment: SegmentName) -> bool {
    COMMON_SEGMENTS.contains(segment.as_str())
}

pub(super) fn columns(segment: SegmentName) -> Vec<Column> {
    (segment == SegmentName::OBX).then_some(Column::RESULT_DATA).into_iter().collect()
}

pub(super) fn comment(_: SegmentName, _: Column) -> Option<String> {
    None
}
