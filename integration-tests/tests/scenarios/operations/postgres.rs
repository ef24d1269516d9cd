//! What happens to a database in service: changed tables, failovers, silence and poolers.

use std::sync::Arc;

use heptad_integration_tests::{Engine, Kind, Message, Output, Service, free_address};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;
use tokio::sync::Notify;

const FOLDERS: &str = "sources: { lab: { folder: { path: in, poll: 50ms } } }\n\
    links: { out: { folder: { path: out } } }\ndestinations: { all: { link: out } }\n";

async fn deliver(engine: &Engine, message: Message) {
    let id = message.control_id();
    engine.drop_messages(&format!("in/{id}.hl7"), &[message]);
    engine
        .wait_for_count(&format!("heptad_journal where state = 'delivered' and control_id = '{id}'"), 1)
        .await;
}

async fn running() -> Engine {
    let engine = Engine::new(FOLDERS).await;
    engine.start_all();
    deliver(&engine, Message::adt("FIRST", "P1").with("ZZZ|1|19700101|1|1|a")).await;
    engine
}

fn through(engine: &Engine, port: u16) -> String {
    let mut url: url::Url = engine.url(Kind::Postgres).parse().unwrap();
    url.set_port(Some(port)).unwrap();
    format!("database_url: {url}\n{FOLDERS}")
}

fn port_of(engine: &Engine) -> u16 {
    engine.url(Kind::Postgres).parse::<url::Url>().unwrap().port().unwrap()
}

#[tokio::test]
async fn values_are_written_by_the_type_that_their_column_has() {
    let engine = running().await;
    let types = ["integer", "timestamp", "numeric(4,1)", "date", "varchar(2)"];
    for (field, kind) in (1..).zip(types) {
        engine
            .sql(&format!("alter table HL7_Segment_ZZZ_A alter ZZZ_F{field}_C1 type {kind} using null"))
            .await;
    }
    deliver(&engine, Message::adt("A", "P1").with("ZZZ|1234|19700101|4.5|202601051010-0500|ab")).await;
    deliver(&engine, Message::adt("B", "P1").with("ZZZ|12|201001|4.55|20260231|abc")).await;
    let query = "select ZZZ_F1_C1, ZZZ_F2_C1, ZZZ_F3_C1, ZZZ_F4_C1, ZZZ_F5_C1, Warnings
        from HL7_Segment_ZZZ_A join HL7_HL7Data using (MessageID) where MsgControl <> 'FIRST' order by MsgControl";
    assert_eq!(
        engine.sql(query).await,
        ["1234|1970-01-01 00:00:00|4.5|2026-01-05|ab|0", "12|NULL|NULL|NULL|NULL|4"]
    );
    engine.wait_for_no_problem().await;

    engine.sql("alter table HL7_HL7Data alter PatientID type integer using null").await;
    engine.drop_messages("in/c.hl7", &[Message::adt("C", "1234")]);
    engine.wait_for_problem("patientid of hl7_hl7data has the type integer").await;
    engine.sql("alter table HL7_HL7Data alter PatientID type text").await;
    engine.wait_for_rows("select PatientID from HL7_HL7Data where MsgControl = 'C'", &["1234"]).await;
}

#[tokio::test]
async fn a_table_or_column_that_is_dropped_and_made_again_shows() {
    let engine = running().await;
    engine.sql("alter table HL7_Segment_ZZZ_A drop ZZZ_F1_C1; drop table HL7_Segment_PV1_A cascade").await;
    deliver(&engine, Message::adt("A", "P1").with("ZZZ|1")).await;
    engine.wait_for_problem("table hl7_segment_zzz_a: the column zzz_f1_c1 was dropped").await;
    engine.wait_for_problem("table hl7_segment_pv1_a: it was dropped").await;
}

/// The failover of docs/backup.md, to a copy that is behind.
#[tokio::test]
async fn a_database_that_goes_back_in_time_shows_what_it_lacks() {
    let engine = running().await;
    engine.sql("create index on HL7_HL7Data (hl7_value(HL7Message, 'PID-3.1'))").await;
    let shell = async |script: String| {
        let output = Output::of(Command::new("sh").args(["-ec", &script]).current_dir(engine.path(""))).await;
        assert!(output.success, "{}", output.stderr);
    };
    let url = engine.url(Kind::Postgres);
    shell(format!("pg_dump -Fc -f dump '{url}'")).await;
    for id in ["A", "B"] {
        deliver(&engine, Message::adt(id, "P1")).await;
    }
    engine.replica(Service::Store).stop().await;
    engine.sql("drop schema public cascade; create schema public").await;
    shell(format!("pg_restore --no-owner --dbname '{url}' dump")).await;

    engine.start_all();
    deliver(&engine, Message::adt("C", "P1")).await;
    engine.wait_for_problem("went back in time, and lacks at least 2 message(s)").await;
    assert!(engine.refused(&["verify"]).await.contains("missing"));
    engine.run(&["verify", "--dismiss"]).await;
    engine.wait_for_no_problem().await;
    assert_eq!(engine.files("out").len(), 4);
}

#[tokio::test]
async fn the_store_leaves_connections_that_are_read_only() {
    let engine = running().await;
    let end_sessions =
        "select pg_terminate_backend(pid) from pg_stat_activity where application_name like 'heptad%'";
    engine.sql("alter database postgres set default_transaction_read_only = on").await;
    engine.sql(end_sessions).await;
    engine.drop_messages("in/a.hl7", &[Message::adt("A", "P1")]);
    engine.wait_for_problem("read-only").await;
    engine.sql("begin read write; alter database postgres reset all; commit").await;
    engine.wait_for_count("heptad_journal where state = 'delivered'", 2).await;
}

#[tokio::test]
async fn the_store_leaves_connections_that_fall_silent() {
    let engine = Engine::new(FOLDERS).await;
    let (relay, port, silence) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), port_of(&engine), Arc::new(Notify::new()));
    engine.configure(&through(&engine, relay.local_addr().unwrap().port()));
    let silenced = silence.clone();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = relay.accept().await {
            let silenced = silenced.clone();
            tokio::spawn(async move {
                let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
                [&client, &server].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                    () = silenced.notified() => std::future::pending().await,
                }
            });
        }
    });
    engine.start_all();
    deliver(&engine, Message::adt("A", "P1")).await;
    silence.notify_waiters();
    deliver(&engine, Message::adt("B", "P1")).await;
}

#[tokio::test]
async fn after_load_runs_in_the_zone_of_the_database() {
    let engine = Engine::new(&format!("schemas: {{ HL7: {{ after_load: note }} }}\n{FOLDERS}")).await;
    engine
        .sql(
            "alter database postgres set timezone = 'Asia/Tokyo'; create table seen (zone text);
             create procedure note(id uuid) language sql as $$ insert into seen select current_setting('TimeZone') $$",
        )
        .await;
    engine.start_all();
    deliver(&engine, Message::adt("A", "P1")).await;
    engine.wait_for_rows("select zone from seen", &["Asia/Tokyo"]).await;
}

#[tokio::test]
async fn pgbouncer_works_by_session_and_is_refused_by_name_otherwise() {
    for mode in ["session", "transaction"] {
        let (engine, port) = (Engine::new(FOLDERS).await, free_address().port());
        let url: url::Url = engine.url(Kind::Postgres).parse().unwrap();
        let (user, password) = (url.username(), url.password().unwrap());
        // It refuses to run as root, and reads these files first.
        let account = if rustix::process::geteuid().is_root() { "user = nobody" } else { "" };
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={} user={user} password={password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\ndefault_pool_size = 40\npool_mode = {mode}\n{account}\n",
            port_of(&engine)
        );
        engine.write("pgbouncer.ini", settings);
        let mut pooler = Command::new("pgbouncer");
        pooler.env("PATH", format!("{}:/usr/local/lib/heptad:/usr/sbin", std::env::var("PATH").unwrap()));
        let _pooler =
            pooler.arg("--quiet").arg(engine.path("pgbouncer.ini")).kill_on_drop(true).spawn().unwrap();
        engine.configure(&through(&engine, port));
        if mode == "session" {
            engine.start_all();
            deliver(&engine, Message::adt("A", "P1")).await;
        } else {
            assert!(engine.refused(&["store"]).await.contains("PgBouncer"));
        }
    }
}
