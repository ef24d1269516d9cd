//! Nothing is filed under a patient on evidence that could fit another.

use heptad_hl7::identity::{Difference, Placeholders};

use super::*;

fn admitted(numbers: &str, name: &str) -> String {
    message("ADT^A01", &[&format!("PID|1||{numbers}||{name}||19750214")])
}

#[test]
fn an_equal_number_is_not_enough() {
    for (one, other) in [
        ("7^^^NORTH^MR", "7^^^SOUTH^MR"),
        ("7^^^NORTH&1.2.3&ISO^MR", "7^^^NORTH&1.2.4&ISO^MR"),
        ("7^^^NORTH^MR", "7^^^NORTH^PI"),
        ("8^^^&1.2.3&ISO^MR~7^^^&1.2.3&ISO^AN", "7^^^&1.2.3&ISO^MR"),
        ("7^^^NORTH^MR~55^^^SSA^SS", "8^^^NORTH^MR~55^^^SSA^SS"),
        ("55^^^SSA^SS", "55^^^SSA^SS"),
        ("000000^^^NORTH^MR", "000000^^^NORTH^MR"),
        ("", ""),
    ] {
        let (ada, ben) = (admitted(one, "Rivers^Ada"), admitted(other, "Rivers^Ben"));
        assert_eq!(
            Server::after(&[&ada, &ben, &ada]).all("Patient", "/name/0/given/0"),
            ["Ada", "Ben"],
            "{one}"
        );
    }
}

#[test]
fn a_number_without_an_authority_is_the_sending_facilitys() {
    let [plain, named] = ["7", "7^^^north^MRN"].map(|number| admitted(number, "Rivers^Ada"));
    assert_eq!(Server::after(&[&plain, &named]).all("Patient", "").len(), 1);
    assert_eq!(Server::after(&[&plain, &plain.replace("|NORTH|", "|SOUTH|")]).all("Patient", "").len(), 2);
}

#[test]
fn a_sites_own_placeholder_joins_nobody() {
    let mut server = Server::default();
    server.settings.placeholders = Placeholders::new(["TRAUMA"]);
    ["Doe^Jo", "Doe^Al"].iter().for_each(|name| server.take(&admitted("TRAUMA", name)));
    assert_eq!(server.all("Patient", "").len(), 2);
}

#[test]
fn two_patients_never_share_a_visit_an_order_or_a_result() {
    let mut server = Server::default();
    for sample in samples().filter(|sample| !sample.contains("A40")) {
        server.take(&sample);
    }
    let before = server.resources.clone();
    for sample in samples().filter(|sample| !sample.contains("A40")) {
        server.take(&sample.replace("7001^", "8001^"));
    }
    assert_eq!(server.resources[..before.len()], before);
}

#[test]
fn each_patient_of_a_message_gets_their_own_results() {
    let order = "OBR|1||F1|GLU\rOBX|1|NM|GLU||5";
    let server = Server::after(&[&message("ORU^R01", &[ADA, order, "PID|2||8001", order])]);
    assert_eq!(server.all("Observation", "/subject/reference"), server.all("Patient", "/url"));

    let twins = message("ORU^R01", &[ADA, &ADA.replace("Ada", "Eva")]);
    let refusal = crate::bundle(&Message::parse(&twins).unwrap(), &Settings::default());
    assert_eq!(refusal, Err(crate::Error::Doubtful(Difference::Name)));
}

#[test]
fn a_number_is_no_part_of_the_search_around_it() {
    let text = text_of(&admitted(r"7,8\T\x=1\F\9", "Rivers^Ada"), &Settings::default());
    assert!(
        text.contains("Patient?identifier=urn:heptad:authority:NORTH|7%5C%2C8%26x%3D1%5C%7C9\""),
        "{text}"
    );
}

#[test]
fn a_site_can_have_the_birth_date_matched_in_all_but_corrections() {
    let settings = settings(json!({"match_birth_date": true}));
    let is_matched =
        |kind| text_of(&message(kind, &[ADA]), &settings).contains("|7001&birthdate=1975-02-14\"");
    assert_eq!(["ORU^R01", "ADT^A01", "ADT^A08"].map(is_matched), [true, true, false]);
}

#[test]
fn a_merge_retires_the_former_patient() {
    let server = Server::after(&[&admitted("7002^^^NORTH^MR", "Rivers^A"), &sample("ADT^A40")]);
    let urls = server.all("Patient", "/url");
    assert_eq!(server.all("Patient", "/active"), ["false", "-"]);
    assert_eq!(server.all("Patient", "/link/0/type"), ["replaced-by", "replaces"]);
    assert_eq!(server.all("Patient", "/link/0/other/reference"), [&*urls[1], &*urls[0]]);
}

#[test]
fn only_a_sure_merge_touches_the_former_patient() {
    let former = admitted("7002^^^NORTH^MR", "Stone^Sam");
    for later in [
        message("ADT^A47", &[ADA, "MRG|7002^^^NORTH^MR"]),
        message("ADT^A44", &[ADA, "MRG|7002^^^NORTH^MR"]),
        message("ADT^A40", &["PID|1||7001^^^EAST^MR", "MRG|7002"]),
        message("ADT^A40", &[ADA, "PID|2||7003^^^NORTH^MR", "MRG|7002^^^NORTH^MR"]),
    ] {
        assert_eq!(
            Server::after(&[&former, &later]).all("Patient", "")[0],
            Server::after(&[&former]).all("Patient", "")[0]
        );
    }
}
