//! What holds for any message.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn check_element(element: &Value, urls: &[&Value]) {
    match element {
        Value::Null => panic!("FHIR allows no null"),
        Value::String(text) => assert!(!text.trim().is_empty() && !text.contains('\0'), "{text:?}"),
        Value::Array(items) => {
            assert!(!items.is_empty());
            items.iter().for_each(|item| check_element(item, urls));
        }
        Value::Object(members) => {
            assert!(!members.is_empty());
            assert!(members.get("reference").is_none_or(|reference| urls.contains(&reference)), "{element}");
            members.values().for_each(|member| check_element(member, urls));
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_its_fields_hold_a_bundle_has_no_empty_element_and_its_references_resolve(
        sample in prop::sample::select(Vec::from_iter(samples())),
        changes in prop::collection::vec((0..20_usize, 1..50_usize, "(\\^|&|~|\"\"| |\0|é|D|Q|7|-|\\.|20260301|0815){0,6}"), 0..40),
    ) {
        let mut lines = Vec::from_iter(sample.lines().map(|line| Vec::from_iter(line.split('|'))));
        for (line, field, value) in changes.iter().filter(|(line, field, _)| (*line, *field) != (0, 1)) {
            if let Some(line) = lines.get_mut(*line) {
                line.resize(line.len().max(field + 1), "");
                line[*field] = value;
            }
        }
        let text = String::from_iter(lines.iter().map(|line| line.join("|") + "\r"));
        let bundle: Value = serde_json::from_str(&text_of(&text, &Settings::default())).unwrap();
        check_element(&bundle, &Vec::from_iter(bundle["entry"].as_array().unwrap().iter().map(|entry| &entry["fullUrl"])));
        unmapped(&text);
    }
}
