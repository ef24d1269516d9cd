use heptad_integration_tests::{Engine, Kind, Message, Service, eventually};

use super::{ONE_FEED, drop_into, feed, problems, running};

#[tokio::test]
async fn a_plain_role_loads_over_tls_into_its_own_schema() {
    let engine = Engine::new("").await;
    engine.write_certificates();
    // Postgres writes its own copies, so that they are where it may read them, with the mode it demands.
    for name in ["server.pem", "server.key"] {
        let lines = std::fs::read_to_string(engine.path("tls").join(name)).unwrap();
        engine
            .sql(&format!(
                "copy (select string_to_table('{lines}', E'\\n')) to program 'umask 077; cat > {name}'"
            ))
            .await;
    }
    for setting in ["ssl_cert_file = 'server.pem'", "ssl_key_file = 'server.key'", "ssl = on"] {
        engine.sql(&format!("alter system set {setting}")).await;
    }
    engine
        .sql("create role analyst login password 'plain'; create schema analyst authorization analyst")
        .await;
    engine.restart_server(Kind::Postgres).await;
    let server = engine.url(Kind::Postgres);
    let place = server.rsplit_once('@').unwrap().1.split('?').next().unwrap();
    let authority = engine.path("tls/ca.pem");
    let url =
        format!("postgres://analyst:plain@{place}?sslmode=verify-full&sslrootcert={}", authority.display());
    engine.configure(&format!("{ONE_FEED}database_url: {url}"));
    engine.start_all();
    feed(&engine, &Message::series("T", 3)).await;

    assert_eq!(engine.sql("select count(*) from analyst.ABC_Segment_PID_A").await, ["3"]);
    let sessions =
        "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where usename = 'analyst'";
    assert_eq!(engine.sql(sessions).await, ["t"]);
}

#[tokio::test]
async fn a_full_disk_is_waited_out_and_a_newer_database_is_refused() {
    let engine = running(ONE_FEED).await;
    // The very error of a full disk, without filling one.
    engine
        .sql(
            "create function no_space() returns trigger language plpgsql as
             $$ begin raise disk_full using message = 'could not extend file: No space left on device'; end $$;
             create trigger no_space before insert on ABC_MessageManifest execute function no_space()",
        )
        .await;
    drop_into(&engine, "in", &Message::series("F", 20));
    eventually("the store says that it waits", async || {
        let problems = problems(&engine).await;
        if problems.contains("No space left") { Ok(()) } else { Err(problems) }
    })
    .await;
    engine.sql("drop trigger no_space on ABC_MessageManifest").await;
    engine.drained().await;
    assert_eq!(engine.sql("select state, count(*) from heptad_journal group by 1").await, ["delivered|20"]);

    engine.sql("insert into heptad_migrations values (9999, 'future', now(), true, '', 0)").await;
    let older = engine.start(Service::Store);
    assert!(!older.exited().await.success());
    assert!(older.log().contains("newer than this program knows"), "{}", older.log());
}
