//! The guide's concept maps, from `code_maps.txt`.

use std::sync::LazyLock;

/// One table of v2, and what its codes are in FHIR.
pub(crate) struct CodeMap {
    /// The table's name as a coding system, such as HL70001.
    pub table: &'static str,
    rows: Vec<Row>,
}

pub(crate) struct Row {
    pub from: &'static str,
    pub code: &'static str,

    pub system: &'static str,
}

impl CodeMap {
    fn named(name: &str) -> Self {
        let mut lines = include_str!("code_maps.txt").lines();
        let table = lines
            .find_map(|line| line.strip_suffix(name)?.strip_suffix(' ').filter(|table| !table.contains(' ')));
        let (mut system, mut rows) = ("", Vec::new());
        for word in lines.take_while(|line| !line.is_empty()).flat_map(str::split_whitespace) {
            if word.contains("://") {
                system = word;
            } else {
                let (from, code) = word.split_once('=').unwrap_or((word, word));
                rows.push(Row { from, code, system });
            }
        }
        Self { table: table.expect("the file has each map"), rows }
    }

    /// Letter case does not count.
    pub fn get(&self, code: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.from.eq_ignore_ascii_case(code))
    }
}

type Map = LazyLock<CodeMap>;

macro_rules! map {
    ($name:literal) => {
        LazyLock::new(|| CodeMap::named($name))
    };
}

pub(crate) static ADDITIVE: Map = map!("additive");
pub(crate) static ADDRESS_TYPE: Map = map!("address type");
pub(crate) static ADDRESS_USE: Map = map!("address use");
pub(crate) static ADMINISTRATION_METHOD: Map = map!("administration method");
pub(crate) static ADMISSION_TYPE: Map = map!("admission type");
pub(crate) static ALLERGY_CATEGORY: Map = map!("allergy category");
pub(crate) static ALLERGY_CRITICALITY: Map = map!("allergy criticality");
pub(crate) static ALLERGY_TYPE: Map = map!("allergy type");
pub(crate) static AMBULATORY_STATUS: Map = map!("ambulatory status");
pub(crate) static APPOINTMENT_REASON: Map = map!("appointment reason");
pub(crate) static APPOINTMENT_STATUS: Map = map!("appointment status");
pub(crate) static APPOINTMENT_TYPE: Map = map!("appointment type");
pub(crate) static ARRIVAL_MODE: Map = map!("arrival mode");
pub(crate) static BODY_PART: Map = map!("body part");
pub(crate) static BODY_SITE: Map = map!("body site");
pub(crate) static CLASS: Map = map!("class");
pub(crate) static CLASS_STATUS: Map = map!("class status");
pub(crate) static COLLECTION_METHOD: Map = map!("collection method");
pub(crate) static COMPLETION: Map = map!("completion");
pub(crate) static CONFIDENTIALITY: Map = map!("confidentiality");
pub(crate) static CONTACT_ROLE: Map = map!("contact role");
pub(crate) static DIAGNOSIS_TYPE: Map = map!("diagnosis type");
pub(crate) static DOCUMENT_CONFIDENTIALITY: Map = map!("document confidentiality");
pub(crate) static ENCOUNTER_PRIORITY: Map = map!("encounter priority");
pub(crate) static EQUIPMENT: Map = map!("equipment");
pub(crate) static EVENT_REASON: Map = map!("event reason");
pub(crate) static EVENT_STATUS: Map = map!("event status");
pub(crate) static HOSPITAL_SERVICE: Map = map!("hospital service");
pub(crate) static IDENTIFIER_TYPE: Map = map!("identifier type");
pub(crate) static INTERPRETATION: Map = map!("interpretation");
pub(crate) static LIVING_WILL: Map = map!("living will");
pub(crate) static MARITAL_STATUS: Map = map!("marital status");
pub(crate) static NAME_TYPE: Map = map!("name type");
pub(crate) static ORDER_CONTROL: Map = map!("order control");
pub(crate) static ORDER_STATUS: Map = map!("order status");
pub(crate) static ORDER_TYPE: Map = map!("order type");
pub(crate) static PRIORITY: Map = map!("priority");
pub(crate) static PROVIDER_ROLE: Map = map!("provider role");
pub(crate) static READMISSION: Map = map!("readmission");
pub(crate) static RELATIONSHIP: Map = map!("relationship");
pub(crate) static RELIGION: Map = map!("religion");
pub(crate) static REPEAT_PATTERN: Map = map!("repeat pattern");
pub(crate) static REPORT_STATUS: Map = map!("report status");
pub(crate) static RESULT_STATUS: Map = map!("result status");
pub(crate) static ROUTE: Map = map!("route");
pub(crate) static SERVICE_SECTION: Map = map!("service section");
pub(crate) static SEX: Map = map!("sex");
pub(crate) static SPECIMEN_AVAILABILITY: Map = map!("specimen availability");
pub(crate) static SPECIMEN_CONDITION: Map = map!("specimen condition");
pub(crate) static SPECIMEN_TYPE: Map = map!("specimen type");
pub(crate) static SUBSTITUTION: Map = map!("substitution");
pub(crate) static TELECOM_USE: Map = map!("telecom use");
