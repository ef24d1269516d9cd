//! Where fields go. The expected values are model-labelled, from the guide's tables.

use super::*;

/// Each line is a type, a JSON pointer, and what each resource of that type has there.
#[track_caller]
fn check(message: &str, expected: &str) {
    let server = Server::after(&[message]);
    for line in expected.lines().map(str::trim) {
        let (place, values) = line.split_once(" = ").unwrap();
        let (kind, pointer) = place.split_at(place.find('/').unwrap());
        assert_eq!(server.all(kind, pointer).join(" | "), values, "{place}");
    }
}

#[test]
fn an_admission() {
    check(
        &sample("ADT^A01"),
        r#"Patient/name/0/given = ["Ada","June"]
        Patient/name/0/use = official
        Patient/birthDate = 1975-02-14
        Patient/_birthDate/extension/0/valueDateTime = 1975-02-14T06:30:00-05:00
        Patient/identifier/1 = -
        Patient/telecom/0/value = +1 610 5550100
        Patient/telecom/1/system = email
        Patient/maritalStatus/coding/0/code = M
        Patient/contact/0/relationship/0/coding/0/code = SPS
        Patient/generalPractitioner/1/display = Hugh Hale
        Encounter/status = in-progress
        Encounter/class/code = IMP
        Encounter/identifier/0/value = V100
        Encounter/period/start = 2026-03-01T08:10:00-05:00
        Encounter/participant/1/type/0/coding/0/code = CON
        Encounter/diagnosis/0/use/coding/0/code = AD
        Location/name = NORTH | 4W | 402 | B
        Observation/category/0/coding/0/code = vital-signs
        AllergyIntolerance/criticality = high | -
        AllergyIntolerance/reaction/0/manifestation/1/text = Wheeze | -
        Condition/code/coding/0/system = http://hl7.org/fhir/sid/icd-10-cm
        Procedure/performedPeriod/end = 2026-03-01T10:45:00-05:00
        Coverage/subscriberId = POL55
        Coverage/payor/0/display = Keystone Mutual
        Account/identifier/0/value = A300
        RelatedPerson/name/0/given/0 = Ben | Ben | Ben
        MessageHeader/eventCoding/code = A01
        Provenance/agent/1/who/display = Cleo Clerk
        Device/modelNumber = 77"#,
    );
}

#[test]
fn an_order_and_its_results() {
    check(
        &sample("ORM"),
        "ServiceRequest/status = active
        ServiceRequest/priority = stat
        ServiceRequest/identifier/0/type/coding/0/code = PLAC
        ServiceRequest/occurrenceDateTime = 2026-03-01T09:30:00-05:00
        ServiceRequest/note/0/text = Difficult veins
        Condition/code/coding/0/system = http://hl7.org/fhir/sid/icd-9-cm
        Specimen/type/coding/0/code = BLD",
    );
    check(
        &sample("ORU"),
        "DiagnosticReport/status = final
        DiagnosticReport/issued = 2026-03-01T10:55:00-05:00
        DiagnosticReport/presentedForm/0/data = JVBERi0x
        Observation/interpretation/0/coding/0/code = HH | - | - | -
        Observation/note/0/text = Phoned to the ward | - | - | -
        Observation/referenceRange/0/high/value = 5.1 | - | - | -
        Observation/valueRatio/denominator/value = - | 160 | - | -
        Specimen/identifier/0/value = S1",
    );
    let server = Server::after(&[&sample("ORU")]);
    assert_eq!(server.all("Observation", "/valueString")[2], "Slightly hemolyzed.\nPlease repeat.");

    let server = Server::after(&[&sample("OUL")]);
    assert_eq!(server.all("Observation", "/specimen/reference"), server.all("Specimen", "/url"));
    assert_eq!(server.all("DiagnosticReport", "/result/0/reference"), server.all("Observation", "/url"));
    assert_eq!(server.all("ServiceRequest", "/status"), ["active"]);
}

#[test]
fn an_appointment_a_document_and_a_vaccination() {
    check(
        &sample("SIU"),
        "Appointment/status = booked
        Appointment/end = 2026-03-10T09:30:00-05:00
        Appointment/serviceType/0/text = Cardiology visit
        Appointment/participant/1/actor/display = CLINIC, 12
        Appointment/participant/2/actor/display = Mira Moss",
    );
    check(
        &sample("MDM"),
        "DocumentReference/docStatus = final
        DocumentReference/masterIdentifier/value = DOC1
        DocumentReference/content/0/attachment/data = V2VudCBob21lLgpGZWVscyB3ZWxsLg==",
    );
    check(
        &sample("VXU"),
        "Immunization/vaccineCode/coding/0/system = http://hl7.org/fhir/sid/cvx
        Immunization/occurrenceDateTime = 2026-03-05
        Immunization/programEligibility/0/coding/0/code = V01
        Immunization/primarySource = true
        Immunization/site/coding/0/code = LD
        Immunization/manufacturer/display = Merck
        Observation/valueCodeableConcept/coding/0/code = V01",
    );
}

#[test]
fn drugs_and_charges() {
    check(
        &sample("RDE"),
        r#"MedicationRequest/dosageInstruction/0/doseAndRate/0/doseQuantity/value = 500
        MedicationRequest/dosageInstruction/0/timing/repeat/period = 8
        MedicationRequest/dosageInstruction/0/route/coding/0/code = PO
        MedicationRequest/dosageInstruction/0/additionalInstruction = [{"text":"With food"}]
        MedicationRequest/dispenseRequest/quantity/value = 21
        Medication/form/text = Capsule"#,
    );
    check(&sample("RDS"), "MedicationDispense/whenHandedOver = 2026-03-06T08:50:00-05:00");
    check(&sample("RAS"), "MedicationAdministration/dosage/dose/value = 2");
    check(&sample("DFT"), "ChargeItem/quantity/value = 2\nChargeItem/priceOverride/currency = USD");
    let server = Server::after(&[&sample("BAR")]);
    assert_eq!(server.all("Encounter", "/identifier/0/value"), ["V101", "V102"]);
    assert_eq!(server.all("Condition", "/encounter/reference"), server.all("Encounter", "/url"));
}

#[test]
fn an_event_without_a_map_is_converted_by_its_segments() {
    check(&message("ZZZ^Z01", &[ADA, "AL1|1||^Latex"]), "AllergyIntolerance/code/text = Latex");
}

#[test]
fn a_second_mention_adds_to_the_first() {
    let role = |city| segment("ROL", &[(3, "CP"), (4, "D1^Moss"), (11, city)]);
    let text = message("ADT^A01", &[ADA, "PV1|1|I", &role("^^Easton"), &role("^^Weston"), &role("^^Easton")]);
    check(&text, r#"Practitioner/address = [{"city":"Easton"},{"city":"Weston"}]"#);
}

#[test]
fn numbers_keep_their_digits_and_times_their_precision() {
    let obx = |value, time| segment("OBX", &[(2, "NM"), (3, time), (5, value), (14, time)]);
    let results = [obx("6.80", "202603"), obx("<0.010", "20260301081507.250+0100"), obx("1,500", "20260301")];
    let text = text_of(&message("ORU^R01", &[ADA, &results.join("\r")]), &Settings::default());
    for expected in [r#"{"value":6.80}"#, r#"{"comparator":"<","value":0.010}"#, r#""valueString":"1,500""#] {
        assert!(text.contains(expected), "{expected}");
    }
    for time in ["2026-03", "2026-03-01T08:15:07.250+01:00", "2026-03-01"] {
        assert!(text.contains(&format!(r#""effectiveDateTime":"{time}""#)), "{time}");
    }
}

#[test]
fn a_code_without_a_map_keeps_its_original() {
    check(
        &message("ADT^A08", &[&segment("PID", &[(3, "7"), (8, "X9"), (16, "M^Monk^99LOCAL")]), "PV1|1|Q"]),
        r#"Patient/gender = -
        Patient/_gender/extension/0/valueString = X9
        Patient/maritalStatus/coding = [{"code":"M","display":"Monk","system":"urn:heptad:coding-system:99LOCAL"}]
        Encounter/class = {"code":"Q"}"#,
    );
}

#[test]
fn what_reaches_no_element_is_listed() {
    assert_eq!(unmapped(&sample("ADT^A01")), ["PID-3.1", "PID-3.4", "PID-3.5", "ROL-1", "ZPI-1", "ZPI-2"]);
    let pid = segment("PID", &[(3, "7"), (7, "19750231"), (11, "^^Easton^^^^^Uptown"), (27, "\"\"")]);
    assert_eq!(unmapped(&message("ADT^A08", &[&pid, "some junk"])), ["PID-7", "PID-11.8", "line"]);
}

#[test]
fn a_value_that_goes_on_is_read_whole() {
    for rest in ["ADD| is benign||||||F", "is benign||||||F"] {
        let server =
            Server::after(&[&message("ORU^R01", &[ADA, "OBR|1||F1|P", "OBX|1|TX|P||The lump", rest])]);
        assert_eq!(server.all("Observation", "/valueString")[0].replace('\n', " "), "The lump is benign");
        assert_eq!(server.all("Observation", "/status"), ["final"]);
    }
    let part = message("ORU^R01", &[ADA, "OBX|1|TX|P||The lump", "DSC|X1"]);
    assert_eq!(
        crate::bundle(&Message::parse(&part).unwrap(), &Settings::default()),
        Err(crate::Error::Fragment)
    );
}

#[test]
fn a_site_names_its_uris_and_its_zone() {
    let settings = settings(json!({
        "authorities": {"north": "https://example.org/mrn", "NORTH^VN": "https://example.org/visits"},
        "coding_systems": {"L": "https://example.org/tests"},
        "zone": "Asia/Tokyo",
        "leave_out": ["MessageHeader", "Provenance"],
    }));
    let mut server = Server { settings, ..Server::default() };
    server.take(&sample("ADT^A01").replace("-0500", "").replace("^LN", "^L"));
    assert_eq!(server.all("Patient", "/identifier/0/system"), ["https://example.org/mrn"]);
    assert_eq!(server.all("Encounter", "/identifier/0/system"), ["https://example.org/visits"]);
    assert_eq!(server.all("Encounter", "/period/start"), ["2026-03-01T08:10:00+09:00"]);
    assert_eq!(server.all("Observation", "/code/coding/0/system"), ["https://example.org/tests"]);
    assert!(server.all("MessageHeader", "").is_empty() && server.all("Provenance", "").is_empty());

    let fault = serde_json::from_value::<Settings>(json!({"authorities": {"NORTH": "1.2.3"}})).unwrap_err();
    assert!(fault.to_string().contains("expected a URI"), "{fault}");
}
