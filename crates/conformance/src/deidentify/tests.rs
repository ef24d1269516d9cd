use heptad_hl7::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::sample;

const PATIENT: &str = "PID|1||0047110^^^NORTH^MR||O'Quill^Adaline^B^^Dr|Thornby|19700302|F||2106-3^White|\
    12 Juniper Road^Flat 4^Eastwick^IL^62701-1234||(217)555-0142^PRN^^ada@mail.test~^^^^^217^5550199||||||078-05-1120";
const SECRETS: [&str; 13] = [
    "47110",
    "quill",
    "adaline",
    "thornby",
    "19700302",
    "juniper",
    "eastwick",
    "62701",
    "0142",
    "0199",
    "mail.test",
    "1120",
    "20260105",
];

fn copy(key: &str, lines: &str) -> String {
    let text = sample("ORU^R01", "2.5", lines);
    Deidentifier::new(key.as_bytes()).copy(&Message::parse(&text).unwrap()).text
}

fn get(text: &str, path: &str) -> String {
    Message::parse(text).unwrap().part(&path.parse().unwrap()).unwrap().raw().to_owned()
}

#[track_caller]
fn assert_hides(text: &str, more: &[&str]) {
    let shown =
        Vec::from_iter(SECRETS.iter().chain(more).filter(|secret| text.to_lowercase().contains(**secret)));
    assert!(shown.is_empty(), "{shown:?} in {}", text.replace('\r', "\n"));
}

#[test]
fn typed_fields_are_replaced_and_clinical_values_stay() {
    let clinical = ["WBC^White cells^L", "6.8", "10*9/L", "4.0-11.0"];
    let lines = format!(
        "{PATIENT}
         NK1|1|White^Ezekiel|SPO|||||||||||||20010203
         PV1|1|I|WARD4||||90017^Halloran^Maeve||||||||||||V778899
         IN1|1|PLAN|5521|Keystone Mutual||||GRP7788
         OBR|1|P10019|F20028|CBC^Blood count^L||||||||||||||ACC55123||||||||||||||&Okafor&Chidi
         OBX|1|NM|{}||{}|{}|{}|N|||F
         OBX|2|XPN|MOTHER||Brannigan^Niamh
         OBX|3|DT|LMP||20251130",
        clinical[0], clinical[1], clinical[2], clinical[3]
    );
    let text = copy("key", &lines);
    assert_hides(&text, &["ezekiel", "20010203", "90017", "halloran", "778899", "keystone", "7788", "10019"]);
    assert_hides(&text, &["20028", "55123", "okafor", "brannigan", "20251130", "|white^"]);
    assert_eq!(["OBX-3", "OBX-5", "OBX-6", "OBX-7"].map(|path| get(&text, path)), clinical);
    let kept = ["MSH-10", "PID-3.4", "PID-5.5", "PID-8", "PID-10.2", "PID-11.4", "PV1-3"];
    assert_eq!(kept.map(|path| get(&text, path)), ["C1", "NORTH", "Dr", "F", "White", "IL", "WARD4"]);
}

#[test]
fn the_same_values_are_found_in_free_text_and_z_segments() {
    let text = copy(
        "key",
        &format!(
            "{PATIENT}
             OBX|1|FT|||Seen\\.br\\O'QUILL, adaline (MRN47110, born 2 March 1970) of 12 JUNIPER RD, Eastwick.
             NTE|1||\\H\\Thornby\\N\\'s tel. 217.555.0142 or 555-0199, SSN 078 05 1120, D\\T\\C, Adal\\X69\\ne
             NTE|2||Sodium 139 \\T\\ rising, BP 120/80, 3\\6
             OBX|2|CE|||X1^Told Adaline OQuill^L
             ZPI|1|OQuill^Adaline|0047110|19700302|C:\\Thornby\\scan"
        ),
    );
    assert_hides(&text, &["march", "1970", "adal"]);
    assert_eq!(get(&text, "NTE[2]-3"), "Sodium 139 \\T\\ rising, BP 120/80, 3\\6");
    for (custom, typed) in [("ZPI-2.1", "PID-5.1"), ("ZPI-3", "PID-3.1"), ("ZPI-4", "PID-7")] {
        assert_eq!(get(&text, custom), get(&text, typed));
    }
    let report = format!("Seen\\.br\\{}, ", get(&text, "PID-5.1").to_uppercase());
    assert!(get(&text, "OBX-5").starts_with(&report) && get(&text, "NTE-3").contains("D\\T\\C"), "{text}");
}

#[test]
fn names_are_found_without_accents_and_in_scripts_without_spaces() {
    let text = copy("key", "PID|1||7||Núñez^Li~山田^太郎\nNTE|1||NUNEZ, Li; 患者山田太郎さん; li level");
    assert_hides(&text, &["nunez", "núñez", "山田", "太郎", " li;"]);
    assert!(text.contains("患者") && text.ends_with("さん; li level\r"), "{text}");
}

#[test]
fn one_person_stays_one_and_dates_keep_their_distance() {
    let (first, second) =
        (copy("key", PATIENT), copy("key", "PID|1||0047110||O'QUILL||19700312\nMRG|0047111"));
    assert_eq!(get(&first, "PID-3.1"), get(&second, "PID-3.1"));
    assert_ne!(get(&second, "PID-3.1"), get(&second, "MRG-1"));
    assert_eq!(get(&first, "PID-5.1").to_uppercase(), get(&second, "PID-5.1"));
    let born = |text| get(text, "PID-7").parse::<Timestamp>().unwrap().civil;
    assert_eq!(born(&second).duration_since(born(&first)).as_hours(), 240);
    assert!(get(&first, "MSH-7").ends_with("081500"));
    assert_ne!(get(&first, "PID-5"), get(&copy("another key", PATIENT), "PID-5"));
}

#[test]
fn documents_go_wherever_they_are() {
    let encoded = "QWRhbGluZSBPJ1F1aWxs".repeat(4);
    for (line, expected) in [
        ("OBX|1|ED|||LAB^AP^PDF^Base64^QWRh||F", "OBX|1|ED|||LAB^AP^PDF^Base64^||F"),
        ("OBX|1|ED|||^TEXT^^A^Dear Sir & Madam~more", "OBX|1|ED|||^TEXT^^A^~"),
        ("OBX|1|RP|||http://pacs.test/?a=1&b=2^PACS", "OBX|1|RP|||^PACS"),
        ("OBX|1|TX|||{\\E\\rtf1 Dear Sir}~more|F", "OBX|1|TX||||F"),
        ("ZDS|^PDF^base64^QWRh", "ZDS|^PDF^base64^"),
        (&format!("NTE|1||see {encoded}"), "NTE|1||see "),
    ] {
        let copy = Deidentifier::new(b"key").copy(&Message::parse(&sample("ORU^R01", "2.5", line)).unwrap());
        assert_eq!((copy.text.split('\r').nth(1), copy.documents > 0), (Some(expected), true));
    }
}

#[test]
fn continued_wrapped_and_hidden_segments_are_not_missed() {
    let header = sample("ADT^A01", "2.3", "");
    for lines in
        ["PID|1||47110||Qui\rADD|ll^Adaline\r", "PID|1||47110|\r|Quill\r", "EVN|A01\nPID|1||47110||Quill\r"]
    {
        assert_hides(
            &Deidentifier::new(b"key").copy(&Message::parse(&format!("{header}{lines}")).unwrap()).text,
            &[],
        );
    }
    assert_hides(&copy("key", "QPD|Q22|1|@PID.5.1^Quill~@PID.7^19700302~@PID.3.1^47110"), &[]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_fields_give_a_message_of_the_same_shape(fields in r"([|^~&\\ ./'@-]|[A-Za-zé山²٣\u{301}]{1,4}|[0-9]{1,9}|May|\\\.br\\){0,60}") {
        let lines = ["PID", "NK1", "OBX|1|TX||", "ZZZ", "QPD"].map(|start| format!("{start}|{fields}")).join("\n");
        let shape = |text: &str| Vec::from_iter(Message::parse(text).unwrap().segments().map(|it| it.fields().count()));
        prop_assert_eq!(shape(&copy("key", &lines)), shape(&sample("ORU^R01", "2.5", &lines)));
    }
}
