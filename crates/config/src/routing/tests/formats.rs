use super::*;

fn made(keys: &str, format: Format, text: &str) -> Result<Vec<String>, String> {
    apply(&config(&format!("destinations: {{ d: {{ link: out, {keys} }} }}")), format, text, &Rc::default())
}

#[test]
fn rules_match_on_dollar_paths() {
    let texts = [
        (Format::Json, r#"{"ward":"icu"}"#),
        (Format::Xml, "<bed ward='ICU'/>"),
        (Format::Csv, "Ward\r\nICU\r\n"),
    ];
    for (format, text) in texts {
        assert_eq!(
            made("match: { $.ward: ICU, PID-3: '', origin: { prefix: a. } }", format, text).unwrap(),
            [text]
        );
        assert_eq!(made("match: { $.ward: ER }", format, text), Ok(vec![]));
        assert!(made("transform: [clear: PID-3]", format, text).unwrap_err().contains("works on HL7"));
    }
}

#[test]
fn a_template_escapes_for_its_format() {
    let text = message("PID|1||=7||O\"<B,\\E\\\nOBX|1||||4.10\nOBX|2||||1,2");
    for (template, sent) in [
        (r#"format: json, text: '{"n": "{PID-5}", "x": {PID-9}}'"#, r#"{"n": "O\"<B,\\", "x": null}"#),
        (
            "format: json, each: OBX, before: '[', text: '{OBX-5}', between: ',', after: ']'",
            r#"[4.10,"1,2"]"#,
        ),
        ("format: xml, text: '<a>{PID-5}</a>'", r"<a>O&quot;&lt;B,\</a>"),
        ("format: csv, text: '{PID-3},x {PID-5}'", "'=7,\"x O\"\"<B,\\\"\r\n"),
        ("format: text, text: '{source} {origin} {now:%Y}'", "any a.hl7 2026"),
    ] {
        assert_eq!(
            made(&format!("transform: [template: {{ {template} }}]"), Format::Hl7, &text).unwrap(),
            [sent]
        );
    }
    assert_eq!(made("transform: [convert: xml, convert: hl7]", Format::Hl7, &text).unwrap(), [text]);
}

#[test]
fn a_sources_transform_runs_once_and_leaves_variables() {
    let config = config(
        r"sources: { any: { format: csv, transform: [
              let: { id: '{$.mrn}' }, script: 'vars.n = state.increment(`n`)', template: { format: hl7, text: 'MSH|^~\&|{$.mrn}' } ] } }
destinations:
  a: { link: out, match: { MSH-3: { same_as: vars.id } }, transform: [set: { path: MSH-4, template: '{vars.n}{$.ward}' }, let: { n: x }] }
  b: { link: out, transform: [set: { path: MSH-4, template: '{vars.n}' }] }
  c: { link: out, enabled: false }",
    );
    let sent = apply(&config, Format::Csv, "mrn,ward\r\n7^,ICU\r\n", &Rc::default());
    assert_eq!(sent.unwrap(), ["MSH|^~\\&|7\\S\\|1ICU\r", "MSH|^~\\&|7\\S\\|1\r"]);
}

#[test]
fn fields_are_compared_and_taken_in_ranges() {
    assert!(holds(
        "PID-1: { same_as: PID-2, less_than: PID-3 }, PID-4: { greater_than: PID-5 }",
        "PID|9|9|10|20260102|202601012359"
    ));
    assert!(!holds("PID-4: { greater_than: PID-5 }", "PID||||202601021200|20260102"));
    assert!(holds("PID-2..4: c", "PID|a|b|c|d"));
    assert_turns("clear: [PID-2..3, PID-5.2..3]", "PID|a|b|c|d|e^f^g^h", "PID|a|||d|e^^^h");
}

#[test]
fn text_is_made_fit_for_old_receivers() {
    assert_turns("ascii: all", r"NTE|1||Müller ß 5 µg\H\ 10⁹", r"NTE|1||Muller ss 5 ug\H\ 10\S\9");
    assert_turns(
        "drop_trailing_delimiters: all",
        "PID|1||a^^~b&&^|^^||\nNTE|1||x^|",
        "PID|1||a~b\nNTE|1||x^",
    );
    let sent = send("charset: cp850", message("PID|é").as_bytes(), Charset::UTF_8).unwrap();
    assert!(sent[0].ends_with(b"|IBM850\rPID|\x82\r"), "{sent:?}");
}

#[test]
fn a_report_turns_between_its_layouts() {
    let (segments, result) =
        ("OBX|1|TX|R||one two\nOBX|2|TX|R||\nOBX|3|TX|R||three\nOBX|4|NM|K||4", "\nOBX|2|NM|K||4");
    assert_turns("report: { to: repetitions }", segments, &format!("OBX|1|TX|R||one two~~three{result}"));
    assert_turns(
        "report: { to: breaks, wrap: 4 }",
        segments,
        &format!(r"OBX|1|FT|R||one\.br\two\.br\\.br\thre\.br\e{result}"),
    );
    assert_turns("report: { to: segments }", &format!(r"OBX|1|TX|R||one two\.br\~three{result}"), segments);
}

#[test]
fn an_embedded_document_is_decoded() {
    let body = "OBX|1|ED|R||^AP^PDF^Base64^JVBE\nOBX|2|ED|R||^AP^PDF^Base64^Rg==\nOBX|3|ST|R||x";
    assert_eq!(transform("extract: { join: true }", body).unwrap(), ["%PDF"]);
    assert_eq!(transform("extract: {}", body).unwrap(), ["%PD", "F"]);
    assert!(
        transform("extract: {}", "OBX|1|ED|R||^AP^PDF^Base64^!").unwrap_err().contains("not in its encoding")
    );
}
