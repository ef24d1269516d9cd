//! SPM and SAC, and what an OBR says of its specimen in older versions.

use foldhash::HashMap;

use super::Chart;
use crate::code_maps::*;
use crate::data_types::*;
use crate::entries::Key;
use crate::reading::Segment;
use crate::types::Object;

/// A reference for the index of each SPM.
pub(super) type Specimens = HashMap<usize, Object>;

pub(super) fn convert(chart: &Chart) -> Specimens {
    let add = |spm: Segment| {
        let (id, obr) = (spm.at(2), spm.ancestor(&["OBR"]));
        let (sender, kind) = (&*chart.reading.sender, concept_key(spm.at(4)));
        let key = match (
            number(id.at(2)).or_else(|| number(id.at(1))),
            number(obr.at(3)).or_else(|| number(obr.at(2))),
        ) {
            (Some(own), _) => chart.owner.child("Specimen", &[sender, &own, &kind]),
            (None, order) => {
                let order = order.as_ref().unwrap_or(&chart.reading.digest);
                chart.distinct(chart.owner.child("Specimen", &[sender, "of", order, &kind]))
            }
        };
        (spm.index, chart.replace(&key, specimen(spm).set("subject", &chart.patient)))
    };
    chart.named("SPM").map(add).collect()
}

/// SPM[Specimen]
fn specimen(spm: Segment) -> Object {
    let collection = one("method", mapped(spm.at(7), &COLLECTION_METHOD))
        .set("bodySite", concept(spm.at(8)))
        .set("quantity", composite_quantity(spm.at(12)))
        .during("collected", spm.at(17).at(1), spm.at(17).at(2));
    let container =
        one("additiveCodeableConcept", mapped(spm.at(6), &ADDITIVE)).set("type", concept(spm.at(27)));
    let parents = spm.each(3).map(|parent| by_number("Specimen", ei(parent.at(2).or(parent.at(1)), "")));
    Object::new()
        .list("identifier", [ei(spm.at(2).at(1), "PLAC"), ei(spm.at(2).at(2), "FILL")])
        .list("parent", parents)
        .set("type", mapped(spm.at(4), &SPECIMEN_TYPE))
        .set("collection", collection)
        .list("note", spm.each(14).map(|text| note(&text.prose())).chain(notes(spm)))
        .set("receivedTime", spm.at(18).time())
        .code("status", spm.at(20), &SPECIMEN_AVAILABILITY)
        .list("condition", spm.each(21).map(concept))
        .list("condition", spm.each(24).map(|condition| mapped(condition, &SPECIMEN_CONDITION)))
        .list("container", std::iter::once(container).chain(spm.children("SAC").map(tube)))
        .set("accessionIdentifier", cx(spm.at(30), "ACSN"))
        .list("identifier", spm.each(31).map(|id| cx(id, "")).chain([ei(spm.at(32), "")]))
}

/// SAC[Specimen], which the guide lacks.
fn tube(sac: Segment) -> Object {
    Object::new()
        .list("identifier", [ei(sac.at(2), "ACSN"), ei(sac.at(3), "")])
        .set("capacity", quantity(sac.at(21), sac.at(24)))
        .set("specimenQuantity", quantity(sac.at(22), sac.at(24)))
        .set("additiveCodeableConcept", mapped(sac.at(27), &ADDITIVE))
}

/// OBR[Specimen]. Empty if the OBR speaks of none.
pub(super) fn of_request(chart: &Chart, obr: Segment, order: &Key) -> Object {
    if ![9, 10, 14, 15].into_iter().any(|field| obr.at(field).is_filled()) {
        return Object::new();
    }
    let source = obr.at(15);
    let collection = Object::new()
        .during("collected", obr.at(7), obr.at(8))
        .set("quantity", composite_quantity(obr.at(9)))
        .set("collector", practitioner(obr.at(10)))
        .set("bodySite", mapped(source.at(4), &BODY_SITE));
    let specimen = one("subject", &chart.patient)
        .set("collection", collection)
        .set("receivedTime", obr.at(14).time())
        .set("type", mapped(source.at(1), &SPECIMEN_TYPE))
        .list("container", [one("additiveCodeableConcept", mapped(source.at(2), &ADDITIVE))])
        .list(
            "note",
            std::iter::once(note(&source.at(3).text())).chain(obr.each(39).map(|text| note(&words(text)))),
        );
    chart.replace(&order.child("Specimen", &[]), specimen)
}
