//! Mirth's dialect. What the real engine sends for whole channels is among the scenarios.

use super::*;

const PATIENT: &str = "PID|1||7||Doe^Jo";

/// `files` are written beside the configuration, whose destinations each have these keys.
fn site(files: &[(&str, &str)], rest: &str) -> Result<Config, crate::ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    Config::parse(
        folder.path().join("heptad.yaml"),
        format!("links: {{ out: {{ folder: {{ path: out }} }} }}\n{rest}"),
    )
}

fn destination(name: &str, keys: &str, mirth: &str) -> String {
    format!("  {name}: {{ link: out, {keys} transform: [script: {{ mirth: {{ channel: C, {mirth} }} }}] }}\n")
}

fn sent(config: &Config, world: &Rc<Offline>) -> Result<Vec<String>, String> {
    apply(config, Format::Hl7, &message(PATIENT), world)
}

#[test]
fn e4x_java_and_mirths_functions_give_what_their_manuals_say() {
    let cases =
        Vec::from_iter(include_str!("dialect.txt").lines().skip(1).filter_map(|line| line.split_once(" ⟹ ")));
    let scripts = Vec::from_iter(
        cases
            .iter()
            .enumerate()
            .map(|(n, (code, _))| (format!("{n}.js"), format!("msg = String(function () {{ {code} }}())"))),
    );
    let each =
        scripts.iter().map(|(file, _)| destination(file, "", &format!("outbound: RAW, transformer: {file}")));
    let files = Vec::from_iter(scripts.iter().map(|(file, text)| (&**file, &**text)));
    let config = site(&files, &format!("destinations:\n{}", String::from_iter(each))).unwrap();
    let results = sent(&config, &Rc::default()).unwrap();
    assert_eq!(results.len(), cases.len());
    for ((code, expected), result) in cases.iter().zip(results) {
        assert_eq!(result, *expected, "{code}");
    }
}

#[test]
fn an_error_gives_the_line_of_the_users_own_file() {
    let rules =
        format!("destinations:\n{}", destination("d", "", "code_templates: lib.js, transformer: t.js"));
    let library = ("lib.js", "/**\n * Doc\n */\nfunction kin(m) {\n  return m.NK1[0].toString();\n}");
    let failure =
        |code| sent(&site(&[library, ("t.js", code)], &rules).unwrap(), &Rc::default()).unwrap_err();
    assert!(
        failure("kin(msg)").ends_with("lib.js:5: TypeError: cannot read property 'toString' of undefined")
    );
    assert!(
        failure("var x = <a>\n</a>;\nnew java.io.File('x');")
            .contains("t.js:3: ReferenceError: the Java class java.io.File")
    );
    assert!(site(&[library, ("t.js", "\nx = <a>")], &rules).unwrap_err().report().contains("t.js:2"));
}

#[test]
fn a_destination_after_another_has_its_maps_even_when_it_runs_alone() {
    let put = "$c('l', Lists.list().append(<a>1</a>)); $c('r', new Response(ERROR, 'no'));";
    let get = "msg = $('l').get(0).toXMLString() + $('r').getStatus();";
    let (first, second) = (
        destination("a", "", "connector: A, transformer: put.js"),
        destination("b", "after: a,", "connector: B, outbound: RAW, transformer: get.js"),
    );
    let config =
        site(&[("put.js", put), ("get.js", get)], &format!("destinations:\n{first}{second}")).unwrap();
    assert_eq!(sent(&config, &Rc::default()).unwrap()[1], "<a>1</a>ERROR");

    let (text, run) = (message(PATIENT), Run::new(Arrival::now("any", ""), Rc::new(Offline::default())));
    let scope = Scope { only: Some("b"), explains: false };
    let alone =
        config.rules.apply(Body::stored("", text.as_bytes(), "UTF-8"), &run, scope).unwrap().destinations;
    assert_eq!(alone.len(), 1);
    assert_eq!(alone[0].copies.as_ref().unwrap()[0].changed.as_ref().unwrap().bytes, b"<a>1</a>ERROR");
    assert!(site(&[("put.js", put), ("get.js", get)], &format!("destinations:\n{second}{first}")).is_err());
}

#[test]
fn a_script_reads_a_database_through_its_connection() {
    let code = "var db = DatabaseConnectionFactory.createDatabaseConnection('x', 'jdbc:lis', 'u', '');
        var rows = db.executeCachedQuery('select ward, fee from beds where mrn = ?', [msg.PID['PID.3']['PID.3.1']]);
        msg = ''; while (rows.next()) msg += rows.getString('WARD') + rows.getString(2) + rows.getInt('fee');";
    let step = destination("d", "", "outbound: RAW, transformer: t.js, databases: { 'jdbc:lis': lis }");
    let rules = format!(
        "connections: {{ lis: {{ database: {{ url: 'postgres://lis/lis' }} }} }}\ndestinations:\n{step}"
    );
    let world = Rc::new(Offline::default());
    world
        .answers
        .borrow_mut()
        .insert("lis".to_owned(), [r#"{"rows":[{"ward":"ICU","fee":1.50}],"count":1}"#.to_owned()].into());
    assert_eq!(sent(&site(&[("t.js", code)], &rules).unwrap(), &world).unwrap(), ["ICU1.501"]);
}

#[test]
fn a_batch_is_cut_by_its_data_types_options() {
    let parts = |inbound: &str, text: &str| {
        let config = site(
            &[],
            &format!("destinations:\n{}", destination("d", "", &format!("batch: true, inbound: {inbound}"))),
        );
        apply(&config.unwrap(), Format::Text, text, &Rc::default()).unwrap()
    };
    let grouped =
        "{ type: DELIMITED, splitType: Grouping_Column, batchGroupingColumn: column1, batchSkipRecords: 1 }";
    assert_eq!(parts(grouped, "id,v\n1,a\n1,\"b\nc\"\n2,d\n"), ["1,a\n1,\"b\nc\"\n", "2,d\n"]);
    assert_eq!(
        parts("{ type: XML, splitType: Element_Name, elementName: p }", "<a><p>1</p><b><p/></b></a>"),
        ["<p>1</p>", "<p/>"]
    );
}
