use heptad_integration_tests::{Engine, Kind, Message, Output, Site};
use serde_json::json;

#[tokio::test]
async fn sql_starts_the_private_database_when_nothing_else_has() {
    // Longer than a socket's path may be, and under a folder that only its owner can enter.
    let site = Site::new(&format!("data_dir: \"{}/it's data\"", "long ".repeat(30)));
    site.run(&["sql", "create table notes (n int, note text); insert into notes values (1, 'Ärztin')"]).await;

    let (first, second) = tokio::join!(
        site.json(&["sql", "select n, lower(note), null as nothing, n = 1 as yes from notes"]),
        site.run(&["sql", "select current_setting('fsync'), current_setting('server_encoding')", "--csv"]),
    );
    assert_eq!(first, json!([{ "n": 1, "lower": "ärztin", "nothing": null, "yes": true }]));
    assert_eq!(second, "current_setting,current_setting\non,UTF8\n");
    assert!(!site.config().data_dir.join("postgres/cluster/postmaster.pid").exists(), "it was left running");
}

#[tokio::test]
async fn sql_joins_a_running_database_and_prints_values_only_as_text() {
    let engine = Engine::new("").await;
    let table = engine.run(&["sql", r"select 'a' || chr(27) || '[2J' as screen, 12 as n"]).await;
    assert_eq!(table, "screen      n\na\\u{1b}[2J  12\n(1 row)\n");

    let refusal = engine.refused(&["sql", "select relnam from pg_class"]).await;
    assert!(refusal.contains("does not exist") && refusal.contains("Perhaps you meant"), "{refusal}");
    assert_eq!(engine.run(&["sql", "--url"]).await.trim(), engine.url(Kind::Postgres));

    let elsewhere = Site::new(&format!("database_url: {}", engine.url(Kind::Postgres)));
    elsewhere.write("query.sql", "\u{feff}-- saved on Windows\r\nselect 7 as n;\r\n");
    let script = std::fs::File::open(elsewhere.path("query.sql")).unwrap();
    assert_eq!(Output::of(elsewhere.command(&["sql", "--csv"]).stdin(script)).await.stdout, "n\n7\n");
    assert!(!elsewhere.path("data").exists());
}

#[tokio::test]
async fn a_dump_is_restored_into_a_new_private_database_whole_or_not_at_all() {
    let engine = Engine::new("sources: { lab: { folder: { path: in, poll: 100ms } } }").await;
    engine.drop_messages("in/a.hl7", &Message::series("M", 3));
    engine.start_all();
    engine.drained().await;
    let mut pg_dump = tokio::process::Command::new("pg_dump");
    let dump = Output::of(pg_dump.args(["--no-owner", &engine.url(Kind::Postgres)])).await.stdout;

    let restored = Site::new("");
    restored.write("cut.sql", format!("{dump}\nselect nonsense;"));
    assert!(restored.refused(&["sql", "--file", "cut.sql"]).await.contains("nonsense"));
    restored.write("restore.sql", dump);
    restored.run(&["sql", "--file", "restore.sql"]).await;
    assert_eq!(restored.json(&["sql", "select count(*) from HL7_HL7Data"]).await, json!([{ "count": 3 }]));
}
