//! AL1 and IAM, which share their first five fields.

use super::Chart;
use crate::code_maps::{ALLERGY_CATEGORY, ALLERGY_CRITICALITY, ALLERGY_TYPE};
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::Segment;
use crate::types::{Allergy, Object, term};

pub(super) fn convert(chart: &Chart) {
    for segment in chart.named("AL1").chain(chart.named("IAM")) {
        let iam = if segment.is("IAM") { segment } else { Segment::absent(chart.reading) };
        if !segment.at(3).is_filled() && !iam.at(7).is_filled() {
            continue;
        }
        let action = iam.at(6).prose().to_uppercase();
        let mut resource = allergy(segment, iam).set("patient", chart.subject());
        if action.starts_with('D') || iam.at(17).upper() == "E" {
            // FHIR allows no clinical status beside this one.
            let withdrawn = term("allergyintolerance-verification", "entered-in-error");
            resource = resource.without("clinicalStatus").set("verificationStatus", withdrawn);
        }
        let effect = Effect::replace_if(!action.starts_with('X'));
        chart.reading.entries.add(&chart.distinct(key(chart, segment, iam)), effect, resource);
    }
}

/// By IAM-7, or else by the allergen. Senders give one local code to all that they have no code for, so there
/// the words count too.
fn key(chart: &Chart, segment: Segment, iam: Segment) -> Key {
    let (allergen, sender) = (segment.at(3), &chart.reading.sender);
    if let Some(id) = number(iam.at(7)) {
        return chart.owner.child("AllergyIntolerance", &[sender, &id]);
    }
    let system = allergen.at(3).upper();
    let is_local = matches!(&*system, "" | "L") || system.starts_with("99");
    let is_catch_all = is_local || number(allergen).is_none() || allergen.upper() == "OTHER";
    let words = if is_catch_all { allergen.at(2).upper() } else { String::new() };
    chart.owner.child("AllergyIntolerance", &[sender, &concept_key(allergen), &words])
}

/// AL1[AllergyIntolerance] and IAM[AllergyIntolerance]
fn allergy(segment: Segment, iam: Segment) -> Object {
    let (kind, severity) = (segment.at(2), segment.at(4));
    let onset = if iam.exists() { iam.at(11).time() } else { segment.at(6).time() };
    let onset_in_words = onset.is_none().then(|| iam.at(12));
    let shared = Allergy {
        substance: read_concept(segment.at(3)),
        category: kind.peek().into(),
        severity: severity.text().into(),
        reactions: segment.each(5).map(words).collect(),
        status: iam.at(17).text().into(),
        onset,
        notes: segment.notes(),
    };
    let resource =
        shared.into_resource().set("category", kind.code(&ALLERGY_CATEGORY).map(|category| [category]));
    let unmapped_kind = (!resource.has("category")).then(|| original(&kind.prose()));
    let recorder = Vec::from_iter([2, 1].map(|component| iam.at(14).at(component).text())).join(" ");
    resource
        .list("_category", unmapped_kind)
        .set("type", kind.code(&ALLERGY_TYPE))
        .set("criticality", severity.code(&ALLERGY_CRITICALITY))
        .list("identifier", [ei(iam.at(7), "")])
        .set("onsetString", onset_in_words)
        .set("recordedDate", iam.at(13).time())
        .set("asserter", Object::new().text("display", &recorder))
        .set("recorder", practitioner(iam.at(18)))
}
