use super::quantity::{amount, measured};
use super::{Coding, Concept, Object, Time, annotations};

/// A dose of a vaccine, given or refused. What is not known stays empty.
#[derive(Debug, Clone, Default)]
pub struct Immunization {
    /// Best coded in CVX.
    pub vaccine: Concept,
    /// When it was given.
    pub time: Option<Time>,
    /// A code of RXA-20, or a word such as `refused`. Default: completed.
    pub status: String,
    /// Why it was not given.
    pub refusal: Concept,
    /// The amount, in `unit`.
    pub dose: String,
    /// Such as mL.
    pub unit: Coding,
    /// The vaccine's lot number.
    pub lot: String,
    /// The maker's name.
    pub manufacturer: String,
    /// Such as intramuscular.
    pub route: Concept,
    /// Where on the body.
    pub site: Concept,
    /// Free text.
    pub notes: Vec<String>,
}

impl Immunization {
    /// As an Immunization, without its patient.
    pub fn into_resource(mut self) -> Object {
        let status = self.status.trim().to_lowercase().replace([' ', '_'], "-");
        let is_given = match status.as_str() {
            "" => self.refusal.label().is_empty(),
            "cp" | "pa" | "complete" | "completed" | "given" | "administered" | "active" | "final" => true,
            // Table 0323's actions.
            "a" | "u" | "x" => self.refusal.label().is_empty(),
            "re" | "na" | "refused" | "not-done" | "not-given" | "not-administered" => false,
            // A dose that is wrongly shown as given is the worse mistake.
            _ => {
                self.notes.push(format!("Status as sent: {}", self.status));
                false
            }
        };
        let dose = match amount(&self.dose) {
            Some(("", dose)) => Some(measured(dose, &self.unit)),
            _ => {
                let is_stated = !self.dose.trim().is_empty();
                self.notes.extend(is_stated.then(|| format!("Dose: {} {}", self.dose, self.unit.code)));
                None
            }
        };
        Object::new()
            .text("resourceType", "Immunization")
            .text("status", if is_given { "completed" } else { "not-done" })
            .set("statusReason", self.refusal.to_object())
            .set("vaccineCode", self.vaccine.to_required_object())
            .set("occurrenceDateTime", &self.time)
            .set("occurrenceString", self.time.is_none().then_some("unknown"))
            .set("isSubpotent", (status == "pa").then_some(true))
            .set("doseQuantity", dose)
            .text("lotNumber", &self.lot)
            .set("manufacturer", Object::new().text("display", &self.manufacturer))
            .set("route", self.route.to_object())
            .set("site", self.site.to_object())
            .set("note", annotations(&self.notes))
    }
}
