//! What later messages do to what a server holds.

use super::*;

#[test]
fn sending_twice_changes_nothing() {
    let mut server = Server::default();
    for sample in samples() {
        server.take(&sample);
        let before = server.resources.clone();
        server.take(&sample);
        assert_eq!(server.resources, before);
    }
}

/// Servers hold these keys, so a release that changed them would double every resource.
#[test]
fn keys_stay_as_they_were_released() {
    let mut server = Server::default();
    samples().for_each(|sample| server.take(&sample));
    let urls = String::from_iter(server.resources.iter().map(|resource| words(&resource["url"])));
    assert_eq!(xxhash_rust::xxh3::xxh3_64(urls.as_bytes()), 9_339_485_880_000_074_767);
}

#[test]
fn line_ends_do_not_change_the_bytes() {
    for sample in samples() {
        let convert = |end| text_of(&sample.replace('\n', end), &Settings::default());
        assert_eq!([convert("\r"), convert("\r\n\r\n")], [convert("\n"), convert("\n")]);
    }
}

#[test]
fn a_correction_replaces_its_result_and_completes_the_order() {
    let corrected = sample("ORU").replace("|C4|", "|C5|").replace("6.80", "4.1").replace("|HH|||F", "|N|||C");
    let shorter = corrected.replace("OBX|4|TX|NOTE^Comment^L||Please repeat.||||||F\n", "");
    let server = Server::after(&[&sample("ORM"), &sample("ORU"), &shorter]);
    assert_eq!(server.all("ServiceRequest", "/status"), ["completed"]);
    assert_eq!(server.all("DiagnosticReport", "/status"), ["final"]);
    assert_eq!(server.all("Observation", "/status"), ["corrected", "final", "final", "final"]);
    assert_eq!(server.all("Observation", "/valueQuantity/value")[0], "4.1");
    assert_eq!(server.all("Observation", "/valueString")[2], "Slightly hemolyzed.");
}

fn result(obx: &[&str]) -> String {
    message("ORU^R01", &[ADA, "OBR|1||F1|GLU|||202603010800", &obx.join("\r")])
}

#[test]
fn a_wrong_result_is_marked_and_status_u_keeps_the_value() {
    let first = result(&["OBX|1|NM|GLU||5.5||||||P"]);
    let server = Server::after(&[&first, &result(&["OBX|1|NM|GLU||||||||U"])]);
    assert_eq!(server.all("Observation", "/valueQuantity/value"), ["5.5"]);
    let server = Server::after(&[&first, &result(&["OBX|1|NM|GLU||5.5||||||W"])]);
    assert_eq!(server.all("Observation", "/status"), ["entered-in-error"]);
}

#[test]
fn results_of_one_test_at_several_times_stay_apart() {
    let at = |value, time| segment("OBX", &[(2, "NM"), (3, "GLU"), (5, value), (14, time)]);
    let series = result(&[&at("5", "202603010800"), &at("9", "202603010900"), &at("7", "202603010900")]);
    let next_day = result(&[&at("6", "202603020800")]).replace("|||202603010800\r", "|||202603020800\r");
    assert_eq!(
        Server::after(&[&series, &next_day]).all("Observation", "/valueQuantity/value"),
        ["5", "9", "7", "6"]
    );
}

#[test]
fn a_visit_is_followed_to_its_end_and_a_late_result_does_not_reopen_it() {
    let visit = |number| segment("PV1", &[(2, "I"), (19, number)]);
    let moved = format!("{ADA}|||2 New Road");
    let server = Server::after(&[
        &message("ADT^A01", &[ADA, &visit("V1")]),
        &message("ADT^A03", &[ADA, &visit("V1")]),
        &message("ADT^A01", &[&moved, &visit("V2")]),
        &message("ORU^R01", &["PID|1||7001^^^NORTH^MR", &visit("V1")]),
    ]);
    assert_eq!(server.all("Encounter", "/status"), ["finished", "in-progress"]);
    assert_eq!(server.all("Patient", "/address/0/line/0"), ["2 New Road"]);
}

#[test]
fn a_cancellation_finds_what_it_cancels() {
    let cancelled =
        |first: &str, second: String, kind| Server::after(&[&sample(first), &second]).all(kind, "/status");
    assert_eq!(cancelled("ORM", message("ORM^O01", &[ADA, "ORC|CA|P1"]), "ServiceRequest"), ["revoked"]);
    assert_eq!(cancelled("RDE", sample("RDE").replace("|NW|", "|DC|"), "MedicationRequest"), ["stopped"]);
    assert_eq!(cancelled("SIU", sample("SIU").replace("S12", "S15"), "Appointment"), ["cancelled"]);
    assert_eq!(
        cancelled("MDM", sample("MDM").replace("T02", "T11"), "DocumentReference"),
        ["entered-in-error"]
    );
    assert_eq!(
        cancelled("VXU", sample("VXU").replace("|CP|A", "|CP|D"), "Immunization"),
        ["entered-in-error"]
    );
    assert_eq!(cancelled("ADT^A01", sample("ADT^A01").replace("A01", "A11"), "Encounter"), ["cancelled"]);

    let allergy = |action: &str| message("ADT^A60", &[ADA, &format!("IAM|1|DA|^Latex|||{action}|X1")]);
    let server = Server::after(&[&allergy("A"), &allergy("D")]);
    assert_eq!(server.all("AllergyIntolerance", "/verificationStatus/coding/0/code"), ["entered-in-error"]);
}

#[test]
fn a_message_that_only_quotes_takes_nothing_away() {
    let notice = String::from_iter(sample("MDM").replace("T02", "T03").split_inclusive('\n').take(3));
    let server = Server::after(&[&sample("MDM"), &notice, &sample("RDE"), &sample("RDS")]);
    assert_ne!(server.all("DocumentReference", "/content/0/attachment/data"), ["-"]);
    assert_eq!(server.all("MedicationRequest", "/dispenseRequest/quantity/value"), ["21"]);
}
