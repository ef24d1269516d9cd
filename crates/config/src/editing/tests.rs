use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;

const SITE: &str = "include: [private.yaml]
links:
  emr: &emr
    http: { url: 'https://emr.example.org', auth: { bearer: &token hunter2 } }
sources:
  lab:
    transform:
    - set: { path: MSH-4, value: LAB }
    schema: LAB
destinations:
  # For the wards.
  chart:
    link: emr
    transform:
      - script: { file: fix.js }
      - map: { path: PV1-3.1, lookup: wards, missing: fail }

# database_url: postgres://heptad:hunter2@db/heptad
lookups:
  wards: { file: wards.csv, key: code, value: name, charset: windows-1252 }
  sexes: { values: { F: female } }
  units:
    values:
      mg: milligram
";
const DESTINATIONS: &str = "heptad.yaml: destinations";

fn site() -> (TempDir, Config) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content, mode) in [
        ("heptad.yaml", SITE.as_bytes(), 0o600),
        ("private.yaml", b"lookups: { passwords: { values: { emr: hunter2 } } }", 0o600),
        ("fix.js", b"msg.set('MSH-5', 'EMR');\n", 0o644),
        ("wards.csv", b"Wards\r\nnote;name;code\r\n;Z\xfcrich;Z", 0o644),
        ("unused.csv", b"a,b\n1,2", 0o644),
    ] {
        fs::write(folder.path().join(name), content).unwrap();
        fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    let config = Config::load(folder.path().join("heptad.yaml")).unwrap();
    (folder, config)
}

fn refusal(config: &Config, name: &str, draft: &str) -> String {
    config.revise(name, draft, Editor::Analyst).err().map(|refusal| refusal.to_string()).unwrap_or_default()
}

#[test]
fn only_rules_are_shown() {
    let texts = site().1.rule_texts();
    let sections = ["bins", "destinations", "lookups", "sources.lab.transform", "transforms"]
        .map(|keys| format!("heptad.yaml: {keys}"));
    assert_eq!(
        Vec::from_iter(texts.keys().cloned()),
        [&["fix.js".to_owned()], &sections[..], &["wards.csv".to_owned()]].concat()
    );
    assert_eq!(
        texts["heptad.yaml: sources.lab.transform"],
        "transform:\n- set: { path: MSH-4, value: LAB }\n"
    );
    assert!(texts["wards.csv"].contains("Zürich"));
    assert!(texts.values().all(|text| !text.contains("hunter2")));
}

#[test]
fn a_draft_reaches_nothing_that_is_hidden() {
    let (_folder, config) = site();
    let step = |step: &str| format!("destinations:\n  chart:\n    link: emr\n    transform: [{step}]\n");
    for (name, draft, cause) in [
        (DESTINATIONS, step("set: { path: MSH-5, value: '${PATH}' }"), "a variable"),
        (DESTINATIONS, step(r#"set: { path: MSH-5, value: "$\uE000PATH\uE001" }"#), "a variable"),
        (DESTINATIONS, "destinations: { '${PATH}': {} }".to_owned(), "a variable"),
        (DESTINATIONS, step("set: { path: MSH-5, value: *token }"), "line 4: not valid YAML"),
        (DESTINATIONS, step("map: { path: MSH-5, lookup: passwords, missing: keep }"), "is private"),
        (DESTINATIONS, step("script: { code: \"log(lookup('pass' + 'words', 'emr'))\" }"), "only an admin"),
        (DESTINATIONS, "destinations: {}\nconsole: { editing: true }".to_owned(), "and not `console`"),
        ("fix.js", "log(1)".to_owned(), "only an admin"),
        ("heptad.yaml: lookups", "lookups: { a: { file: heptad.yaml, key: 1 } }".to_owned(), "first named"),
        ("heptad.yaml: lookups", "lookups: { a: { file: unused.csv, key: 1 } }".to_owned(), "first named"),
        ("private.yaml: lookups", String::new(), "no text"),
    ] {
        let refusal = refusal(&config, name, &draft);
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{draft}: {refusal}");
    }
}

#[test]
fn a_fault_has_the_line_of_the_draft() {
    let (_folder, config) = site();
    assert!(
        refusal(&config, DESTINATIONS, "destinations:\n  chart:\n    link: nowhere").starts_with("line 3: ")
    );
    let script = config.revise("fix.js", "1;\nlet = ;\n", Editor::Admin).err().unwrap();
    assert_eq!(script.0[0].line, Some(2), "{script}");
}

#[test]
fn saving_leaves_the_rest_of_the_file_and_there_is_a_way_back() {
    let (folder, config) = site();
    let path = folder.path().join("heptad.yaml");
    let name = "heptad.yaml: sources.lab.transform";
    let revision = config
        .revise(
            name,
            &config.rule_texts()[name].replace("LAB", "PATH").replace('\n', "\r\n"),
            Editor::Analyst,
        )
        .unwrap();
    assert!(revision.patch().ends_with(
        "@@ -8 +8 @@\n-    - set: { path: MSH-4, value: LAB }\n+    - set: { path: MSH-4, value: PATH }\n"
    ));
    revision.save().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), SITE.replace("value: LAB", "value: PATH"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(matches!(revision.save(), Err(SaveError::Changed(_))));

    Config::load(&path)
        .unwrap()
        .revise("heptad.yaml: bins", "bins: { tests: { match: { MSH-11: T } } }", Editor::Analyst)
        .unwrap()
        .save()
        .unwrap();
    let back = Config::load(&path).unwrap().restore(&config.rule_texts()).unwrap();
    assert_eq!(back.config.rules_version, config.rules_version);
    back.save().unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), SITE);
}

#[test]
fn a_value_joins_a_lookup_in_the_form_that_it_has() {
    let (folder, config) = site();
    let added = |lookup, key, value| config.add_to_lookup(lookup, key, value, Editor::Analyst);
    assert!(
        added("sexes", "N", "${no}").unwrap().patch().contains(r#"{ values: { "N": "$${no}", F: female } }"#)
    );
    assert!(added("units", "007", "a: b").unwrap().patch().ends_with("+      \"007\": \"a: b\"\n"));
    assert!(added("sexes", "F", "woman").err().unwrap().to_string().contains("twice"));
    assert!(added("wards", "=cmd()", "x").err().unwrap().to_string().contains("formula"));
    assert!(added("passwords", "a", "b").is_err());
    added("wards", "G", "Genève; Nord").unwrap().save().unwrap();
    assert!(
        fs::read(folder.path().join("wards.csv"))
            .unwrap()
            .ends_with(b";Z\xfcrich;Z\r\n;\"Gen\xe8ve; Nord\";G\r\n")
    );
}
