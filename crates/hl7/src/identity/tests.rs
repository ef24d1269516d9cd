use super::*;
use crate::Message;

fn patients(kind: &str, segments: &str) -> Vec<Patient> {
    let text = format!("MSH|^~\\&|REG|HERE|||||{kind}\r{}\r", segments.replace(" / ", "\r"));
    Message::parse(&text).unwrap().patients(&Placeholders::new(["no-number"]))
}

fn person(pid: &str) -> Person {
    patients("", &format!("PID|1||{pid}")).remove(0).person
}

fn shown(identifiers: &[Identifier]) -> String {
    Vec::from_iter(identifiers.iter().map(Identifier::to_string)).join(" ")
}

#[test]
fn a_person_has_no_placeholders_and_no_account_numbers() {
    let pid =
        "7~8^^^&1.2.3&ISO^mr~9^^^H^AN~\"\"~7~999-99-9999^^^SSA^SS~000~Unknown~N/A~NoNumber~?~5^^^INS^SN";
    assert_eq!(shown(&person(pid).identifiers), "7^^^HERE 8^^^1.2.3^MR");
    assert_eq!(shown(&person("99~1111~X1").identifiers), "99^^^HERE 1111^^^HERE X1^^^HERE");
}

#[test]
fn identifiers_fit_by_value_authority_and_type() {
    for (one, other, fit) in [
        ("1^^^H", "1^^^h&1.2^MR", true),
        ("1^^^H&1.2", "1^^^K&1.2", true),
        ("1^^^H&1.2", "1^^^1.2", true),
        ("1^^^H^MRN", "1^^^H^MR", true),
        ("1^^^H&1.2", "1^^^H&1.3", false),
        ("1^^^H", "1^^^&1.2", false),
        ("1^^^H^MR", "1^^^H^PI", false),
        ("1^^^H", "1", false),
        ("1^^^H", "01^^^H", false),
    ] {
        let (one, other) = (Identifier::typed(one), Identifier::typed(other));
        assert_eq!((one.fits(&other), other.fits(&one)), (fit, fit), "{one} and {other}");
    }
}

#[test]
fn only_evidence_that_fits_nobody_else_makes_two_people_one() {
    use Likeness::{Doubtful, Linked, None, Same};
    let known = person("1^^^H^MR~555^^^SSA^SS||Quill^Ada||19700101|F");
    for (pid, expected) in [
        ("1^^^H", Same),
        ("555^^^SSA^SS~1^^^H^MR||Oakes^ADA M||19700101", Same),
        ("1^^^H~556^^^SSA||Quill^Ada||19700101", Same),
        ("1^^^H||Unknown^Unknown||19000101", Same),
        ("1^^^H||Quill^Ada||19700102", Doubtful(Difference::BirthDate)),
        ("1^^^H||Quill^Eve||19700101", Doubtful(Difference::Name)),
        ("1^^^H||Oakes^Bram", Doubtful(Difference::Name)),
        ("1^^^H~556^^^SSA", Doubtful(Difference::Numbers)),
        ("5^^^K^MR~555^^^SSA^SS||Quill^Ada||19700101", Linked),
        ("5^^^K^MR~555^^^SSA^SS||Quill^Ada", None),
        ("5^^^K^MR~555^^^SSA^SS||Quill^Eve||19700101", None),
        ("5^^^K^MR~555^^^SSA^SS||Quill^A||19700101", None),
        ("2^^^H^MR~555^^^SSA^SS||Quill^Ada||19700101", None),
        ("555^^^SSA^SS", None),
        ("1^^^H^PI||Quill^Ada||19700101", None),
    ] {
        assert_eq!(person(pid).likeness(&known, &[]), expected, "{pid}");
    }
    let corrected = person("1^^^H||Quill^Ada||19700102");
    assert_eq!(corrected.likeness(&known, std::slice::from_ref(&corrected.demographics)), Same);
}

#[test]
fn each_event_says_what_becomes_of_a_former_number() {
    let formers = |event: &str, segments: &str| {
        let found = patients(&format!("ADT^{event}"), segments);
        let formers =
            found.iter().flat_map(|patient| patient.formers.iter().map(move |former| (patient, former)));
        let line = |(patient, former): (&Patient, &Former)| {
            format!(
                "{:?} {} to {}",
                former.change,
                shown(&former.person.identifiers),
                patient.numbers[0].value
            )
        };
        Vec::from_iter(formers.map(line)).join(", ")
    };
    let one = "PID|1||1^^^H^MR / MRG|2~555^^^SSA^SS~99999^^^H^MR";
    for (events, change) in
        [("A18 A30 A34 A36 A39 A40", "Merge"), ("A46 A47 A48", "Correction"), ("A43 A44 A45", "Move")]
    {
        events.split(' ').for_each(|event| assert_eq!(formers(event, one), format!("{change} 2^^^H to 1")));
    }
    assert_eq!(formers("A08", one), "");
    assert_eq!(formers("A41", "PID|1||1^^^H / MRG|1^^^H||ACCOUNT"), "");
    assert_eq!(formers("A39", "PID|1|1^^^H / MRG||||2^^^H"), "Merge 2^^^H to 1");
    assert_eq!(
        formers("A40", "PID|1||1 / MRG|2 / PID|2||3 / MRG|4"),
        "Merge 2^^^HERE to 1, Merge 4^^^HERE to 3"
    );
    assert_eq!(
        formers("A40", "PID|1||1 / PID|2||3 / MRG|2 / MRG|4"),
        "Unclear 2^^^HERE to 3, Unclear 4^^^HERE to 3"
    );
}
