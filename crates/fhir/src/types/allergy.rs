use super::concept::term;
use super::{Concept, Object, Time, annotations};

/// An allergy or intolerance. What is not known stays empty.
#[derive(Debug, Clone, Default)]
pub struct Allergy {
    /// The allergen.
    pub substance: Concept,
    /// A code of AL1-2, or a word such as `food` or `drug`.
    pub category: String,
    /// A code of AL1-4, or `mild`, `moderate` or `severe`.
    pub severity: String,
    /// What it causes, in words.
    pub reactions: Vec<String>,
    /// A code of IAM-17, or a word of FHIR's. Default: active.
    pub status: String,
    /// When it was first seen.
    pub onset: Option<Time>,
    /// Free text.
    pub notes: Vec<String>,
}

impl Allergy {
    /// As an AllergyIntolerance, without its patient.
    pub fn into_resource(mut self) -> Object {
        let (clinical, verification) = match self.status.trim().to_lowercase().as_str() {
            "i" | "inactive" => ("inactive", None),
            "resolved" => ("resolved", None),
            "refuted" => ("inactive", Some("refuted")),
            "c" | "confirmed" => ("active", Some("confirmed")),
            "u" | "p" | "s" | "d" | "unconfirmed" => ("active", Some("unconfirmed")),
            _ => ("active", None),
        };
        let category = match self.category.trim().to_lowercase().as_str() {
            "da" | "drug" | "medication" => Some("medication"),
            "fa" | "food" => Some("food"),
            "ea" | "aa" | "pa" | "la" | "environment" | "environmental" => Some("environment"),
            "biologic" => Some("biologic"),
            _ => None,
        };
        let severity = match self.severity.trim().to_lowercase().as_str() {
            "sv" | "severe" => Some("severe"),
            "mo" | "moderate" => Some("moderate"),
            "mi" | "mild" => Some("mild"),
            "" | "u" | "unknown" => None,
            _ => {
                self.notes.push(format!("Severity: {}", self.severity));
                None
            }
        };
        // A severity belongs to a reaction, and a reaction must say what it was.
        self.reactions.retain(|reaction| !reaction.trim().is_empty());
        if self.reactions.is_empty() && severity.is_some() {
            self.reactions.push(String::new());
        }
        let manifestations =
            self.reactions.iter().map(|reaction| Concept::text(reaction).to_required_object());
        let reaction =
            Object::new().set("manifestation", Vec::from_iter(manifestations)).set("severity", severity);
        Object::new()
            .text("resourceType", "AllergyIntolerance")
            .set("clinicalStatus", term("allergyintolerance-clinical", clinical))
            .set("verificationStatus", verification.map(|code| term("allergyintolerance-verification", code)))
            .set("category", Vec::from_iter(category))
            .set("code", self.substance.to_object())
            .set("onsetDateTime", &self.onset)
            .set("reaction", [reaction])
            .set("note", annotations(&self.notes))
    }
}
