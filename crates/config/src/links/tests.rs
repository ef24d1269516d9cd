use crate::{Config, ConfigError};

fn with_link(settings: &str) -> Result<Config, ConfigError> {
    Config::parse("heptad.yaml", format!("links:\n  emr: {{ {settings} }}\n"))
}

#[test]
fn a_faulty_link_is_refused_with_the_cause() {
    for (settings, cause) in [
        ("", "exactly one of"),
        ("folder: { path: out, extension: ../x }", "`extension` is letters and digits"),
        ("folder: { path: out, append: true }", "`append` needs `name`"),
        ("folder: { path: out, name: a, append: true, envelope: true }", "never finishes a file"),
        ("mllp: { address: 'a:1', listen: 'a:2' }", "one of `address` and `listen`"),
        ("mllp: { address: 'a:1', end_bytes: 1C0 }", "bytes such as 1C 0D"),
        ("sftp: { address: 'a:22', user: lab }", "a `key` or a `password`"),
        ("s3: { bucket: a/b, access_key: a, secret_key: b }", "name alone"),
        ("database: { url: 'jdbc:mysql://a', statement: a }", "mysql://"),
        ("database: { url: 'mysql://a', statement: 'call f(:a)' }", "`:a`, which `values` lacks"),
        ("database: { url: 'mysql://a', statement: \"call f('{PID-3}')\" }", "is no template"),
        ("email: { to: desk@example.org }", "needs `server` and `from`"),
        ("source: lab", "lab"),
        ("folder: { path: out }, max_repeats: 17", "from 1 to 16"),
        ("folder: { path: out }, hours: { open: [] }", "`open` needs days or times"),
        ("mllp: { address: 'a:1', ack_timeout: 0 }", "longer than 0"),
        ("mllp: { address: 'a:1', tls: { key: a.key } }", "both `certificate` and `key`"),
        ("http: { url: 'ftp://a' }", "http:// or https://"),
        ("http: { url: 'http://a', tls: { ca: a.pem } }", "needs an https URL"),
        (r#"http: { url: 'http://a', headers: { A: "b\r\nC: d" } }"#, "no valid header"),
    ] {
        let fault = with_link(settings).unwrap_err().to_string();
        assert!(fault.contains(":2: ") && fault.contains(cause), "{fault}");
    }
}

#[test]
fn what_is_probably_a_slip_gets_a_warning() {
    for (settings, cause) in [
        ("folder: { path: out }, hours: { open: [Mon,Wed 07:00-09:00] }", "open all day"),
        ("mllp: { address: 'a:1', tls: { ca: missing.pem } }", "missing.pem"),
    ] {
        assert!(with_link(settings).unwrap().warnings[0].to_string().contains(cause), "{settings}");
    }
}

#[test]
fn a_queues_priority_on_one_link_overrides_its_own() {
    let text = "links: { a: { folder: { path: a } }, b: { folder: { path: b } } }
queues: { BOTH: { priority: 80, links: { a: 100, b: } }, SOME: { links: { a: 20, b: } } }";
    let config = Config::parse("heptad.yaml", text).unwrap();
    let priorities = |queue| ["a", "b", "c"].map(|link| config.queue_priority(link, queue).get());
    assert_eq!(["BOTH", "SOME", "NONE"].map(priorities), [[100, 80, 80], [20, 50, 50], [50; 3]]);
}
