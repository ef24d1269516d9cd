//! Which segment belongs under which.
//!
//! The message's structure says which groups a segment is in, and so what heads it. Within those groups, and
//! wherever a message has no known structure or strays from it, the segments' names decide.

use crate::structure::{Cursor, Fit, Prior};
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

/// Where a segment stands in its message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Placement {
    /// The index of the segment that it belongs under, counted from 0. `None` is the top level.
    pub parent: Option<usize>,
    /// Whether it is part of the earlier results that an order quotes.
    pub is_prior: bool,
}

impl Message<'_> {
    /// For each segment, the position of the one it belongs under (MSH is 1): an OBX under its OBR, an NTE
    /// under what it annotates. `None` is the top level.
    pub fn parents(&self) -> Vec<Option<usize>> {
        self.placements().into_iter().map(|placement| Some(placement.parent? + 1)).collect()
    }

    /// One for each segment.
    pub fn placements(&self) -> Vec<Placement> {
        let mut grouper = Grouper {
            message: self,
            cursor: Cursor::for_header(&self.header()),
            open: Vec::new(),
            annotated: 0,
            fit_of_next: None,
            is_prior: false,
        };
        let rest = (1..self.spans.len()).map(|index| grouper.place(index));
        std::iter::once(Placement::default()).chain(rest).collect()
    }
}

struct Grouper<'m> {
    message: &'m Message<'m>,
    cursor: Option<Cursor>,
    /// The segments that may still get children, each under the one before.
    open: Vec<Open>,
    /// What a note would be about.
    annotated: usize,
    /// Set when an ORC has taken the place of the OBR that follows it.
    fit_of_next: Option<Fit>,
    is_prior: bool,
}

struct Open {
    name: SegmentName,
    index: usize,
    /// The depth of the group, all of whose further members go under it.
    heads: Option<usize>,
    /// The depth of the group with which it closes.
    scope: usize,
}

impl Grouper<'_> {
    fn place(&mut self, index: usize) -> Placement {
        let name = self.message.spans[index].0;
        if annotates(name.as_str()) {
            return Placement { parent: Some(self.annotated), is_prior: self.is_prior };
        }
        let trails_obr = name == "ORC" && self.orc_follows_its_obr(index);
        let fit = if trails_obr { None } else { self.fit(index) };
        if let Some(fit) = fit {
            self.close_beyond(fit.kept);
            self.is_prior = fit.is_prior;
        }
        let candidates = if trails_obr { Some(&["OBR"][..]) } else { self.candidates(name) };
        let depth = self.open.iter().rposition(|open| {
            let is_head = open.heads.is_some() && fit.is_some() && (open.name != name || self.is_prior);
            is_head || candidates.is_some_and(|names| names.contains(&open.name.as_str()))
        });
        let depth = depth.and_then(|depth| self.unless_taken(depth, name));
        let parent = depth.map(|depth| &self.open[depth]);
        let (parent_index, parent_scope) = parent.map(|open| (open.index, open.scope)).unzip();

        // The notes and results after an ORC that follows its OBR are still the OBR's.
        let is_aside = self.cursor.is_some()
            && !self.is_prior
            && match name.as_str() {
                "ORC" => parent.is_some_and(|open| open.name == "OBR"),
                "TQ1" => self.message.spans[self.annotated].0 == "SCH",
                _ => false,
            };
        let heads = fit.and_then(|fit| heads(name, fit));
        if !is_aside && (depth.is_some() || candidates.is_some() || heads.is_some()) {
            self.open.truncate(depth.map_or(0, |depth| depth + 1));
            let scope = fit.map(|fit| fit.scope.min(heads.unwrap_or(usize::MAX))).or(parent_scope);
            self.open.push(Open { name, index, heads, scope: scope.unwrap_or(1) });
        }
        if !is_aside && !passes_notes_on(name.as_str()) {
            self.annotated = index;
        }
        Placement { parent: parent_index, is_prior: self.is_prior }
    }

    fn fit(&mut self, index: usize) -> Option<Fit> {
        let (name, prior) = (self.message.spans[index].0, self.prior(index));
        let heads_an_obr = name == "ORC" && self.next_name(index) == Some("OBR");
        let cursor = self.cursor.as_mut()?;
        if let Some(fit) = self.fit_of_next.take_if(|_| name == "OBR") {
            return Some(fit);
        }
        let mut fit = cursor.advance(name, prior);
        if fit.is_none() && heads_an_obr {
            // Where the structure has the ORC after its OBR, many senders still put it first.
            fit = cursor.advance(SegmentName::OBR, prior);
            self.fit_of_next = fit.map(|fit| Fit { kept: fit.depth, leads: None, ..fit });
        }
        fit.or_else(|| cursor.go_back(name, prior))
    }

    /// Only ORC-1 tells a prior result from the next order.
    fn prior(&self, index: usize) -> Prior {
        let segment = self.message.view(&self.message.spans[index]);
        match segment.name.as_str() {
            "ORC" => match segment.field(1).raw().trim() {
                "PR" => Prior::Opens,
                "RE" | "" => Prior::Continues,
                _ => Prior::Ends,
            },
            "PID" | "PV1" | "SGH" => Prior::Opens,
            _ => Prior::Continues,
        }
    }

    fn close_beyond(&mut self, kept: usize) {
        let first_closed = self.open.iter().position(|open| open.scope > kept);
        self.open.truncate(first_closed.unwrap_or(self.open.len()));
        for open in &mut self.open {
            open.heads.take_if(|depth| *depth > kept);
        }
    }

    fn candidates(&self, name: SegmentName) -> Option<&'static [&'static str]> {
        if name == "OBX" && self.open.first().is_some_and(|first| first.name == "OBR") {
            return Some(&["SPM", "OBR"]);
        }
        parents_of(name.as_str())
    }

    /// An ORC has one OBR, so a second is another order, which goes beside it.
    fn unless_taken(&self, depth: usize, name: SegmentName) -> Option<usize> {
        let is_obr = |open: &Open| open.name == "OBR";
        if name != "OBR" || self.open[depth].name != "ORC" {
            Some(depth)
        } else if self.open[depth..].iter().any(is_obr) {
            depth.checked_sub(1).filter(|above| self.open[*above].heads.is_some())
        } else {
            Some(depth).filter(|_| self.is_prior || !self.open.iter().any(is_obr))
        }
    }

    /// Laboratory automation messages (OUL) put the ORC after its OBR.
    fn orc_follows_its_obr(&self, index: usize) -> bool {
        matches!(&self.open[..], [only] if only.name == "OBR") && self.next_name(index) != Some("OBR")
    }

    fn next_name(&self, index: usize) -> Option<&str> {
        let mut later = self.message.spans[index + 1..].iter().map(|(name, _)| name.as_str());
        later.find(|name| !passes_notes_on(name))
    }
}

/// The depth of the group that a segment heads. An order's detail takes over from its ORC, and a patient's
/// orders stay at the top level.
fn heads(name: SegmentName, fit: Fit) -> Option<usize> {
    let takes_over = fit.depth > 1 && ORDER_DETAILS.contains(&name.as_str());
    fit.leads.or(takes_over.then_some(fit.depth)).filter(|_| name != "PID")
}

#[cfg(test)]
mod tests {
    use crate::Message;

    /// Checks segments written as `NAME` or `NAME>parent`, which follow an MSH.
    fn check(expected: &str) {
        check_in("", expected);
    }

    /// The same with MSH-9 to MSH-12. `ORC:PR` gives a first field.
    fn check_in(kind: &str, written: &str) {
        let segments = written.split(' ').map(|segment| {
            let first_field = segment.split_once(':').map_or("1", |(_, value)| value);
            format!("{}|{first_field}\r", &segment[..3])
        });
        let text: String = std::iter::once(format!("MSH|^~\\&|A||||||{kind}\r")).chain(segments).collect();
        let expected =
            Vec::from_iter(written.split(' ').filter_map(|segment| segment.split(':').next())).join(" ");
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
    fn a_structure_keeps_the_reading_by_names_where_that_is_right() {
        for version in ["2.3", "2.4", "2.5.1", "2.8.2"] {
            let oru = format!("ORU^R01|1|P|{version}");
            check_in(
                &oru,
                "PID PD1>2 NTE>2 ORC OBR>5 NTE>6 TQ1>6 OBX>6 NTE>9 ZDS OBX>6 SPM>6 OBX>13 OBR OBX>15",
            );
            check_in(&oru, "PID OBR ORC>3 OBX>3 PID PV1 OBR OBX>8");
            check_in(
                &format!("ORM^O01|1|P|{version}"),
                "PID ORC OBR>3 DG1>4 OBX>4 OBR OBX>7 ORC RXO>9 RXR>10",
            );
            check_in(&format!("VXU^V04|1|P|{version}"), "PID ORC RXA>3 RXR>4 OBX>4 ORC RXA>7");
            check_in(&format!("ADT^A08|1|P|{version}"), "EVN PID PV1 PV2>4 OBX AL1 IN1 IN2>8 OBR OBX>10");
            check_in(&format!("MDM^T02|1|P|{version}"), "EVN PID PV1 TXA OBX>5 OBX>5");
        }
    }

    #[test]
    fn a_specimen_heads_its_orders_where_the_structure_says_so() {
        for version in ["2.3", "2.5.1", "2.8"] {
            let kind = |name: &str| format!("{name}|1|P|{version}");
            check_in(&kind("OUL^R22"), "PID SPM OBX>3 SAC>3 OBR>3 ORC>6 NTE>6 OBX>6 OBR>3 SPM OBR>11 OBX>12");
            check_in(&kind("OUL^R22"), "PID SPM ORC>3 OBR>4 OBX>5 ORC>3 OBR>7 OBX>8 SPM ORC>10 OBR>11");
            check_in(&kind("OUL^R23"), "SPM SAC>2 OBR>3 OBX>4 SAC>2 OBR>6 SPM SAC>8 OBR>9");
            check_in(&kind("OML^O33"), "PID SPM SAC>3 ORC>3 OBR>5 OBX>6 ORC>3 OBR>8 SPM ORC>10 OBR>11");
            check_in(&kind("ZZZ^Z01^OML_O35"), "SPM SAC>2 ORC>3 OBR>4 SAC>2 ORC>6");
        }
        check_in("OUL^R21|1|P|2.5", "PID SAC ORC>3 OBR>4 OBX>5 SAC OBR>7 OBX>8");
    }

    #[test]
    fn charges_visits_and_appointments_head_what_is_theirs() {
        check_in("DFT^P03|1|P|2.5", "PID FT1 PR1>3 ROL>4 ORC>3 OBR>6 OBX>7 FT1 PR1>9 DG1 IN1");
        check_in("BAR^P01|1|P|2.5", "PID PV1 DG1>3 GT1>3 AL1>3 IN1>3 IN2>7 PV1 DG1>9");
        check_in("SIU^S14|1|P|2.5", "SCH TQ1 NTE>2 PID RGS AIS>6 NTE>7 AIP>6 RGS AIL>10");
    }

    #[test]
    fn only_what_is_marked_so_is_a_prior_result() {
        let oml = "OML^O21|1|P|2.5.1";
        check_in(oml, "PID ORC:NW OBR>3 ORC:NW OBR>5 OBX>6 ORC OBR>8");
        check_in(oml, "PID ORC:NW OBR>3 ORC>4:PR OBR>5 OBX>6 ORC:NW OBR>8");
        check_in(oml, "PID ORC:NW OBR>3 PID>4 OBR>4 OBX>6 ORC:NW OBR>8");
    }

    #[test]
    fn other_kinds_of_order_group_too() {
        check("ORC RXA>2 RXR>3 OBX>3 ORC RXA>6");
        check("SPM OBX>2 OBR ORC>4 OBX>4");
        check("OBR ORC OBR>3 OBX>4");
    }
}
