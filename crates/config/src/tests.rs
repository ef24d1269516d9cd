use std::time::Duration;

use super::*;

fn read(content: impl AsRef<[u8]>) -> Result<Config, ConfigError> {
    let variables = |name: &str| match name {
        "URL" => Some("postgres://u:p#ss: w{rd@db/x".to_owned()),
        "PORT" => Some("2575".to_owned()),
        _ => None,
    };
    Config::parse_with(Path::new("/etc/engine/heptad.yaml"), content.as_ref(), &variables)
}

fn fault(content: impl AsRef<[u8]>) -> String {
    read(content).unwrap_err().to_string().replace("/etc/engine/heptad.yaml:", "")
}

const LAB: &str =
    "# Zürich\nsources:\n  lab:\n    folder: { path: ./in/lab, poll: 1m 30s }\n    schema: abc\n";

#[test]
fn an_empty_file_or_section_takes_the_defaults() {
    for text in ["", "# nothing\n", "---\n", "sources:\nlinks:\nbroker:\nconsole: ~\ndatabase_url:\n"] {
        let config = read(text).unwrap();
        assert_eq!(&*config.data_dir, Path::new("/etc/engine/data"));
        assert_eq!(config.broker.max_bytes, ByteSize(1 << 30));
        assert!(config.database_url.is_none());
    }
}

#[test]
fn paths_start_at_the_folder_of_the_file() {
    let lab = &read(LAB).unwrap().sources["lab"];
    let folder = lab.folder.as_ref().unwrap();
    assert_eq!(folder.path.to_str(), Some("/etc/engine/in/lab"));
    assert_eq!(folder.poll.0, Duration::from_secs(90));
    assert_eq!(lab.schema.as_str(), "ABC");
}

#[test]
fn a_file_from_a_windows_editor_reads_the_same() {
    let windows = format!("\u{FEFF}{}", LAB.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [windows.as_bytes(), &utf16] {
        assert_eq!(read(content).unwrap().sources, read(LAB).unwrap().sources);
    }
    assert_eq!(fault(b"data_dir: x\n# Z\xFCrich\n"), "2: not UTF-8; save the file as UTF-8");
}

#[test]
fn a_fault_gives_its_line_and_cause() {
    for (text, expected) in [
        ("# é\nsourcs:\n", "2: unknown key `sourcs`; did you mean `sources`?"),
        ("sources:\n  a:\n    priority: 101\n", "3: a priority is a whole number from 20 to 100, not `101`"),
        ("sources:\n  a:\n    mllp:\n  b:\n", "3: `mllp` has one of `listen` and `connect`"),
        ("schemas:\n  abc:\n  ABC:\n", "1: `ABC` is given twice"),
        ("sources:\n  a:\n  a:\n", "3: `a` is given twice"),
        (
            "schemas:\n  A: { keep: 90 }\n",
            "2: expected a time with its unit, such as 5s, 10m or 90d, found `90`",
        ),
        ("queues:\n  ADT:\n    links:\n      emr:\n", "4: unknown link `emr`; none is defined"),
        ("data_dir: x\n---\ndata_dir: y\n", "3: a second YAML document starts here; remove the `---` above"),
    ] {
        assert_eq!(fault(text), expected);
    }
    assert!(fault("links:\n  a:\u{A0}x\n  b: y\n").contains("no-break space"));
    assert!(fault("data_dir:\u{A0}x\n\n# note\n\nlinks:\n").contains("no-break space"));
    assert!(fault("links:\n  a: [\n").contains("not valid YAML"));
    assert!(read("\nsourcs: 1\n").unwrap_err().report().contains("2 │ sourcs: 1"));
}

#[test]
fn variables_go_in_as_text_wherever_they_stand() {
    let config = read(
        "# ${UNSET}\ndatabase_url: ${URL}\nnats_url: \"$${URL} ${UNSET:-x}\"\n\
         sources: { a: { mllp: { listen: localhost:${PORT} } } }\n",
    )
    .unwrap();
    assert_eq!(config.database_url.as_ref().unwrap().expose(), "postgres://u:p#ss: w{rd@db/x");
    assert_eq!(config.nats_url.as_ref().unwrap().expose(), "${URL} x");
    assert_eq!(config.sources["a"].mllp.as_ref().unwrap().listen.as_ref().unwrap().port(), 2575);
    assert!(!format!("{config:?}").contains("p#ss"));
    assert!(fault("\nnats_url: ${UNSET}").starts_with("2: the environment variable UNSET is not set"));
    assert!(fault("console: { listen: ${URL} }").ends_with("found `${URL}`"));
}

#[test]
fn aliases_and_merges_work_within_a_limit() {
    let config =
        read("sources:\n  a: &a { schema: X, priority: 80 }\n  b: { <<: *a, priority: 20 }\n").unwrap();
    assert_eq!((config.sources["b"].schema.as_str(), config.sources["b"].priority.get()), ("X", 20));

    let doubling = (1..40).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    assert!(fault(format!("k0: &a0 x\n{}", doubling.collect::<String>())).contains("1000000 values"));
}
