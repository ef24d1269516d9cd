use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn dense(source: &str) -> String {
    translate(source).unwrap().code.replace(' ', "")
}

#[test]
fn e4x_becomes_keys_and_calls() {
    for (source, expected) in [
        ("a.@id = b..OBX.*", r#"a["@"+"id"]=b[".."+"OBX"][""+"*"];"#),
        ("a.length() < b.length", "a.length$()<b.length;"),
        ("for each (x in y) ;", "for(xof$e4x.each((y)));"),
        ("delete(a.b[0])", "$e4x.remove(a.b,(0));"),
        (
            "a.b += <c d={e}>{f}</c>",
            r#"$e4x.addTo(a,"b",()=>($e4x.literal(`<cd=${$e4x.quoted((e))}>${$e4x.content((f))}</c>`)));"#,
        ),
        ("a.(@k == 1)", r#"a.$where($node=>($e4x.equal($node["@"+"k"],1)));"#),
        ("a.ns::b", r#"a[""+$e4x.qualifier(ns)+"b"];"#),
    ] {
        assert_eq!(dense(source), expected, "{source}");
    }
}

#[test]
fn what_cannot_be_xml_is_left_alone() {
    for source in ["x='a'+b+c;", "x=a==null;", "x=a/b/c;", "x=/[/]<a>/g;", "x=a<b;", "n+=1;"] {
        assert_eq!(dense(source), source);
    }
}

#[test]
fn an_error_has_its_line() {
    let error = translate("var a = <a>\n</a>;\n/*\n*/ a b").unwrap_err();
    assert_eq!(error.to_string(), "line 4: expected `;`, not `b`");
    assert_eq!(translate("\nx = <a>\n").unwrap_err().to_string(), "line 2: this XML is never closed");
}

#[test]
fn size_and_nesting_are_limited() {
    for part in ["(", "[", "{", "!", "new ", "<a>{", "a+", "a?", "if(a)", "x=>", "function f(){", "`${"] {
        assert!(translate(&part.repeat(50_000)).unwrap_err().reason.contains("nests"), "{part}");
    }
    assert!(translate(&" ".repeat(MAX_BYTES + 1)).unwrap_err().reason.contains("2 MiB"));
    assert!(translate(&("if (a == 1) b(); else ".repeat(1_000) + ";")).is_ok());
}

#[test]
fn usage_tells_what_is_called_with_what() {
    let usage =
        translate("var url = $cfg('db');\nfunction f(p) { q = java.util.UUID.randomUUID(url, 'x').y() }")
            .unwrap()
            .usage;
    let call = usage.references.iter().find(|reference| reference.root() == "java").unwrap();
    assert_eq!((&*call.path, call.line), ("java.util.UUID.randomUUID", 2));
    assert!(matches!(&call.arguments.as_ref().unwrap()[..], [Value::Path(_), Value::Text(..)]));
    assert_eq!(usage.assigned["url"], [Value::Call("$cfg".into(), "db".into())]);
    assert_eq!(Vec::from_iter(&usage.top_level), ["f", "url"]);
    assert_eq!(Vec::from_iter(&usage.declared), ["f", "p", "q", "url"]);
}

const PIECES: &str = "a é 1 'x' . .. @ * :: ( ) [ ] { } <a> </a> <b/> < / ` ${ = += + == , ; \n \n // /* */ delete typeof new \
    for each in var function try catch if => length";

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn whatever_translates_keeps_its_lines(
        pieces in prop::collection::vec(prop::sample::select(Vec::from_iter(PIECES.split(' '))), 0..9),
    ) {
        let source = pieces.join(" ");
        if let Ok(translation) = translate(&source) {
            prop_assert_eq!(translation.code.matches('\n').count(), source.matches('\n').count());
        }
    }
}
