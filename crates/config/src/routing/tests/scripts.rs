use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn with_script(settings: &str, code: &str) -> Config {
    config(&format!(
        "{settings}\ndestinations: {{ d: {{ link: out, transform: [script: {}] }} }}",
        serde_json::json!({ "code": code })
    ))
}

fn on_hl7(code: &str, body: &str) -> Result<Vec<String>, String> {
    apply(&with_script("", code), Format::Hl7, &message(body), &Rc::default())
}

#[track_caller]
fn assert_gives(expression: &str, body: &str, expected: &str) {
    assert_eq!(
        on_hl7(&format!("return String({expression})"), body),
        Ok(vec![expected.to_owned()]),
        "{expression}"
    );
}

#[test]
fn segments_and_repetitions_are_read_and_changed() {
    let body =
        "PID|1||1^^^A~2^^^B~3^^^A\nOBR|1|||CBC\nOBX|1|ST|a|| x |\nNTE|1||n\nOBR|2|||BMP\nOBX|1|ST|b||y||";
    assert_gives(
        "msg.segments('OBX').map(obx => obx.get('OBR-4') + obx.segments('NTE').length + obx.parent.name)",
        body,
        "CBC1OBR,BMP0OBR",
    );
    assert_gives(
        "msg.getAll('PID-3.1') + msg.getRaw('PID-3[2]') + msg.getAll('ZZZ-1').length",
        body,
        "1,2,32^^^B0",
    );
    assert_gives("msg.split('OBR').map(part => part.get('MSH-10'))", body, "C1-1,C1-2");
    for (code, after) in [
        ("msg.get('PID-3'); msg.clone().set('PID-1', 9)", body.to_owned()),
        (
            "for (const obx of msg.segments('OBX')) obx.set('OBX-5', obx.get('OBX-5').trim())",
            body.replace(" x ", "x"),
        ),
        (
            "for (const id of msg.repetitions('PID-3')) if (id.get('PID-3.4') === 'A') id.remove()",
            body.replace("1^^^A~2^^^B~3^^^A", "2^^^B"),
        ),
        (
            "msg.addRepetition('PID-3').set('PID-3.1', 'a|b').set('PID-3.4', 'C')",
            body.replace("3^^^A", r"3^^^A~a\F\b^^^C"),
        ),
        (
            "msg.segment('OBR').remove({ withChildren: true })",
            body.replace("OBR|1|||CBC\nOBX|1|ST|a|| x |\nNTE|1||n\n", ""),
        ),
        (
            "msg.segment('NTE').insertBefore('ZA1').set('ZA1-2', msg.get('OBR-4')); msg.remove('NTE')",
            body.replace("NTE|1||n", "ZA1||CBC"),
        ),
        ("msg.add('ZA1|1'); msg.set('ZB1-1', 2).copy('ZA1-1', 'ZB1-2')", format!("{body}\nZA1|1\nZB1|2|1")),
        (
            "const [a, b] = msg.segments('OBR'); a.moveAfter(b, { withChildren: true })",
            "PID|1||1^^^A~2^^^B~3^^^A\nOBR|2|||BMP\nOBX|1|ST|b||y||\nOBR|1|||CBC\nOBX|1|ST|a|| x |\nNTE|1||n"
                .to_owned(),
        ),
    ] {
        assert_eq!(on_hl7(code, body), Ok(vec![message(&after)]), "{code}");
    }
}

#[test]
fn what_a_script_returns_is_sent() {
    for (code, sent) in [
        ("return { id: msg.get('MSH-10') }", vec![r#"{"id":"C1"}"#]),
        (r"return hl7(`MSH|^~\\&|${'A'}\n  PID|1`).set('PID-3.1', 7)", vec!["MSH|^~\\&|A\rPID|1||7\r"]),
        ("return parts(['a', 1])", vec!["a", "1"]),
        ("return xml`<a b='${`'`}'>${['<', xml`<c/>`]}</a>`", vec!["<a b='&#39;'>&lt;<c/></a>"]),
        ("return csv([['=1+1', 'a,b', -5]])", vec!["'=1+1,\"a,b\",-5\r\n"]),
        ("return (async () => await 5)()", vec!["5"]),
        ("try { drop() } catch {} return 1", vec![]),
    ] {
        assert_eq!(on_hl7(code, "").unwrap(), sent, "{code}");
    }
}

#[test]
fn helpers_give_known_answers() {
    assert_gives("base64.encode('é') + base64.decode('6Q', 'windows-1252')", "", "w6k=é");
    assert_gives(
        "hash('sha1', 'abc') + hash('sha256', base64.bytes('YWJj')).slice(0, 8)",
        "",
        "a9993e364706816aba3e25717850c26c9cd0d89dba7816bf",
    );
    assert_gives(
        "dates.convert('202607010830', { fromZone: 'Europe/Berlin', zone: 'UTC' })",
        "",
        "202607010630+0000",
    );
    assert_gives(
        "dates.parse('01/02/2026', { format: '%m/%d/%Y', zone: 'Asia/Tokyo' }).toISOString()",
        "",
        "2026-01-01T15:00:00.000Z",
    );
    assert_gives(
        "[Date.now(), +new Date(), dates.now({ zone: 'UTC' }), receipt.origin]",
        "",
        "1767607200000,1767607200000,20260105100000+0000,a.hl7",
    );
    assert_gives(
        "[typeof require, typeof process, typeof fetch, typeof std, typeof os, typeof performance]",
        "",
        &["undefined"; 6].join(","),
    );
    let chance = || on_hl7("return [Math.random(), uuid(), uuid()]", "").unwrap();
    assert_eq!(chance(), chance());
}

#[test]
fn nothing_passes_from_one_run_to_the_next() {
    for holder in [
        "globalThis",
        "Object.prototype",
        "Array.prototype",
        "Math",
        "log",
        "dates",
        "Object.getPrototypeOf(msg)",
        "Object.getPrototypeOf([].keys())",
        "Object.getPrototypeOf(globalThis)",
        "vars",
        "[].map",
    ] {
        let config = with_script(
            "",
            &format!(
                "const holder = {holder}, seen = holder.seen; try {{ holder.seen = 1 }} catch {{}} return String(seen)"
            ),
        );
        for _ in 0..2 {
            assert_eq!(
                apply(&config, Format::Hl7, &message(""), &Rc::default()).unwrap(),
                ["undefined"],
                "{holder}"
            );
        }
    }
    for code in [
        "n = typeof n === 'undefined' ? 1 : n + 1; return n",
        "String.prototype.n = (''.n ?? 0) + 1; return ''.n",
        "const n = globalThis.n ?? 1; Object.defineProperty(globalThis, 'n', { value: n + 1 }); return n",
        "const error = new Error(); error.name = 1; const own = {}; own.toString = () => error.name; return +own.toString()",
    ] {
        let config = with_script("", code);
        assert!(
            (0..2).all(|_| apply(&config, Format::Hl7, &message(""), &Rc::default()).unwrap() == ["1"]),
            "{code}"
        );
    }
}

#[test]
fn a_runaway_script_fails_with_its_line_and_the_next_run_is_sound() {
    for (code, reason) in [
        ("throw new RangeError('no ward')", "RangeError: no ward"),
        ("throw 'no ' + 'ward'", "no ward"),
        ("msg.get('PID')", "Error: cannot use `PID`"),
        ("msg.set('PID-1', {})", "TypeError: expected text"),
        ("for (;;) try { for (;;); } catch {}", "it ran for longer"),
        ("/^(a+)+$/.test('a'.repeat(50) + '!')", "it ran for longer"),
        ("(function again() { again() })()", "its recursion"),
        ("const all = []; for (;;) all.push('x'.repeat(1e5) + all.length)", "it needed more memory"),
        ("for (;;) msg.add('NTE|' + 'x'.repeat(1e5))", "it needed more memory"),
    ] {
        // Only the limit under test is tight, so that a slow machine cannot reach another one first.
        let timeout = if reason == "it ran for longer" { "300ms" } else { "1m" };
        let config = with_script(
            &format!("scripts: {{ timeout: {timeout}, memory: 4MiB }}"),
            &format!("if (msg.get('ZZZ-1')) {{ state.increment('n'); {code} }} return state.increment('n')"),
        );
        let world = Rc::default();
        let failure = apply(&config, Format::Hl7, &message("ZZZ|1"), &world).unwrap_err();
        assert!(failure.contains(&format!("heptad.yaml:3: {reason}")), "{code}: {failure}");
        assert_eq!(apply(&config, Format::Hl7, &message(""), &world).unwrap(), ["1"], "{code}");
    }
}

#[test]
fn state_carries_from_message_to_message() {
    let config = with_script(
        "",
        "state.seen ??= []; state.seen.push(state.table('t').increment('n', 2)); return state.seen",
    );
    let world = Rc::default();
    assert_eq!(
        [0, 1].map(|_| apply(&config, Format::Hl7, &message(""), &world).unwrap()),
        [["[2]"], ["[2,4]"]]
    );
}

#[test]
fn other_formats_are_plain_values_whose_numbers_keep_their_digits() {
    let json = r#"{ "id": 12345678901234567890, "k": 4.10, "n": 5.0 }"#;
    for (format, text, code, sent) in [
        (Format::Json, json, "msg.k * 2", json),
        (
            Format::Json,
            json,
            "msg.a = msg.n === 5",
            r#"{"id":12345678901234567890,"k":4.10,"n":5.0,"a":true}"#,
        ),
        (
            Format::Json,
            json,
            "return `${msg.id} ${digits(msg, 'n')} ${hl7('MSH|^~|').set('OBX-5', msg.k).get('OBX-5')}`",
            "12345678901234567890 5.0 4.10",
        ),
        (
            Format::Csv,
            "MRN,Birth Date\r\n007,x\r\n",
            "msg.birthDate = msg.mrn",
            "MRN,Birth Date\r\n007,007\r\n",
        ),
        (
            Format::Xml,
            "<a><b c='1'>2</b></a>",
            "msg.set('$.b', msg.get('$.a.b.@c'))",
            "<a><b c='1'>1</b></a>",
        ),
        (Format::Text, "abc", "msg = msg.toUpperCase()", "ABC"),
        (Format::Binary, "abc", "return msg.slice(1)", "bc"),
    ] {
        assert_eq!(
            apply(&with_script("", code), format, text, &Rc::default()),
            Ok(vec![sent.to_owned()]),
            "{code}"
        );
    }
}

#[test]
fn a_script_can_be_a_match() {
    assert!(holds(r#"script: "msg.get('PID-8') === 'F';""#, "PID||||||||F"));
    assert!(!holds(
        r#"script: { code: "const sex = msg.get('PID-8'); return sex === 'F'" }"#,
        "PID||||||||M"
    ));
    let steps = r#"{ for_each: OBX, when: { script: "msg.get('OBX-5') > 1" }, clear: OBX-5 }"#;
    assert_turns(steps, "OBX|1||||1\nOBX|2||||2", "OBX|1||||1\nOBX|2||||");
}

fn any_path() -> impl Strategy<Value = String> {
    "(PID|OBX|NTE|ZZZ)(\\[[12]\\])?-[1-6](\\[[12]\\])?(\\.[1-3](\\.[12])?)?"
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn get_and_set_agree_with_the_rules(
        body in r"((PID|OBR|OBX|NTE)(\|(TX|([ab^~&é ]|\\T\\|\\\.br\\){0,6})){0,6}\n){0,5}",
        path in any_path(),
        value in "[xy|^~&é ]{0,4}",
    ) {
        let by_rules = |step: String| apply(&config(&format!("destinations: {{ d: {{ link: out, transform: [{step}] }} }}")), Format::Hl7, &message(&body), &Rc::default());
        let read = by_rules(format!("template: {{ format: text, text: '={{{path}}}' }}"));
        prop_assert_eq!(on_hl7(&format!("return '=' + msg.get('{path}')"), &body), read.clone());
        prop_assume!(value.is_empty() || read != Ok(vec![format!("={value}")]));
        let written = by_rules(format!("set: {{ path: '{path}', value: '{value}' }}"));
        prop_assert_eq!(on_hl7(&format!("msg.set('{path}', '{value}')"), &body).ok(), written.ok());
    }
}
