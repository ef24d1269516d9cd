//! Which segment belongs under which.
//!
//! Real feeds stray from the standard's message structures, so the grouping goes by segment names alone.

use crate::{Message, SegmentName};

const ORDER_DETAILS: &[&str] = &["OBR", "RXO", "RXE", "RXD", "RXG", "RXA", "RQD", "ORC"];

/// The segments that one of this name can belong to; the nearest open one wins. With none open, it
/// starts a group of its own. `None` is for segments that neither join nor end a group.
fn parents_of(name: &str) -> Option<&'static [&'static str]> {
    Some(match name {
        "PID" | "PV1" | "GT1" | "IN1" | "PR1" | "ORC" | "RGS" | "MFE" | "SCH" | "PRB" | "GOL" | "TXA" => &[],
        "PD1" | "MRG" => &["PID"],
        "PV2" => &["PV1"],
        "IN2" | "IN3" => &["IN1"],
        "OBR" => &["ORC"],
        "RXO" | "RXE" | "RXD" | "RXG" | "RXA" | "RQD" | "ODS" | "ODT" | "BPO" => &["ORC"],
        "RXR" | "RXC" => &["RXO", "RXE", "RXD", "RXG", "RXA"],
        "TQ1" | "CTD" | "CTI" | "BLG" | "DG1" | "FT1" | "SPM" => ORDER_DETAILS,
        "TQ2" => &["TQ1"],
        "SAC" => &["SPM"],
        "OBX" => &["SPM", "OBR", "RXO", "RXE", "RXD", "RXG", "RXA", "RQD", "ORC", "TXA", "PRB", "GOL"],
        "TCD" | "SID" => &["OBX", "OBR"],
        "AIS" | "AIG" | "AIL" | "AIP" => &["RGS"],
        _ => return None,
    })
}

/// Segments that say more about the one before them.
fn annotates(name: &str) -> bool {
    matches!(name, "NTE" | "PRT" | "ADD")
}

/// Segments that the standard puts between another and its notes, and local ones.
fn passes_notes_on(name: &str) -> bool {
    annotates(name) || matches!(name, "PD1" | "TCD" | "SID" | "SFT" | "UAC") || name.starts_with('Z')
}

impl Message<'_> {
    /// For each segment, the position of the one it belongs under (MSH is 1): an OBX under its OBR, an NTE
    /// under what it annotates. `None` is the top level.
    pub fn parents(&self) -> Vec<Option<usize>> {
        let mut open: Vec<(SegmentName, usize)> = Vec::new();
        let mut annotated = None;
        let mut parents = Vec::with_capacity(self.spans.len());
        for (position, (segment, _)) in (1..).zip(&self.spans) {
            let name = segment.as_str();
            let parent = if annotates(name) {
                annotated
            } else if let Some(mut candidates) = parents_of(name) {
                if name == "OBR" && open.iter().any(|(open, _)| *open == "OBR") {
                    candidates = &[]; // An ORC has one OBR, so this is another order.
                } else if name == "ORC" && self.orc_follows_its_obr(position, &open) {
                    candidates = &["OBR"];
                } else if name == "OBX" && open.first().is_some_and(|(first, _)| *first == "OBR") {
                    candidates = &["SPM", "OBR"];
                }
                let depth = open.iter().rposition(|(open, _)| candidates.contains(&open.as_str()));
                open.truncate(depth.map_or(0, |depth| depth + 1));
                let parent = open.last().map(|(_, position)| *position);
                open.push((*segment, position));
                parent
            } else {
                None
            };
            if !passes_notes_on(name) {
                annotated = Some(position);
            }
            parents.push(parent);
        }
        parents
    }

    /// Laboratory automation messages (OUL) put the ORC after its OBR.
    fn orc_follows_its_obr(&self, position: usize, open: &[(SegmentName, usize)]) -> bool {
        let mut later = self.spans[position..].iter().map(|(name, _)| name.as_str());
        matches!(open, [(only, _)] if *only == "OBR")
            && later.find(|name| !passes_notes_on(name)) != Some("OBR")
    }
}

#[cfg(test)]
mod tests {
    use crate::Message;

    /// Checks segments written as `NAME` or `NAME>parent`, which follow an MSH.
    fn check(expected: &str) {
        let segments = expected.split(' ').map(|segment| format!("{}|1\r", &segment[..3]));
        let text: String = std::iter::once("MSH|^~\\&|A\r".to_owned()).chain(segments).collect();
        let message = Message::parse(&text).unwrap();
        let found = message.segments().zip(message.parents()).skip(1).map(|(segment, parent)| match parent {
            Some(parent) => format!("{}>{parent}", segment.name()),
            None => segment.name().to_string(),
        });
        assert_eq!(found.collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn results_go_under_their_order_and_notes_under_what_they_annotate() {
        check("PID PD1>2 NTE>2 ORC OBR>5 NTE>6 TQ1>6 OBX>6 NTE>9 NTE>9 ZDS OBX>6 SPM>6 OBX>14 OBR OBX>16");
    }

    #[test]
    fn a_new_patient_ends_the_last_order() {
        check("PID OBR OBX>3 PID OBX NTE>6 IN1 IN2>8");
    }

    #[test]
    fn other_kinds_of_order_group_too() {
        check("ORC RXA>2 RXR>3 OBX>3 ORC RXA>6");
        check("SPM OBX>2 OBR ORC>4 OBX>4");
        check("OBR ORC OBR>3 OBX>4");
    }
}
