use heptad_integration_tests::{Engine, Kind, MariaDb, Message, Service, eventually_eq};

use super::{assert_has, crash_at, states_are, tested, to_link};

/// A partner's database. On Postgres, it is some tables beside the engine's own.
enum Partner<'a> {
    Postgres(&'a Engine),
    MariaDb(&'a MariaDb),
}

impl Partner<'_> {
    fn url(&self) -> String {
        match self {
            Self::Postgres(engine) => engine.url(Kind::Postgres),
            Self::MariaDb(server) => server.url(),
        }
    }

    async fn sql(&self, statements: &str) -> Vec<String> {
        match self {
            Self::Postgres(engine) => engine.sql(&statements.replace("datetime", "timestamp")).await,
            Self::MariaDb(server) => server.sql(statements).await,
        }
    }
}

fn visits_link(url: &str) -> String {
    to_link(&format!(
        "database: {{ url: '{url}', timeout: 3s, statement: 'insert into visits (id, mrn, born, at, bed) values (:id, :mrn, :born, :at, :bed)',
           values: {{ id: '{{MSH-10}}', mrn: '{{PID-3.1}}', born: '{{PID-7}}', at: '{{EVN-2}}', bed: '{{PV1-3.2}}' }} }}"
    ))
}

const VISITS: &str =
    "create table visits (id varchar(9), mrn varchar(40) not null, born date, at datetime, bed int)";

async fn values_convert_stay_text_and_a_refusal_parks_only_its_message(
    engine: &Engine,
    partner: Partner<'_>,
) {
    let attack = "x'); drop table visits; -- µ";
    let sent = [
        Message::adt("A", attack).replacing("A01|20260105081500", "A01|201001021504"),
        Message::adt("B", ""),
        Message::adt("C", "0042").replacing("^401^", "^^"),
        Message::adt("D", "P4").replacing("^401^", "^4x^"),
        Message::adt("TOO LONG AN ID", "P5"),
        Message::adt("F", "P6"),
    ];
    engine.configure(&visits_link(&partner.url()));
    engine.start_all();
    engine.drop_messages("in/a.hl7", &sent);
    engine.wait_for_problem("visits").await;
    assert_has(&tested(engine, "links", "out").await, &["permission:", "visits"]);
    partner.sql(VISITS).await;
    states_are(engine, &["delivered", "parked", "delivered", "parked", "parked", "delivered"]).await;

    let rows = partner.sql("select id, mrn, born, at, bed from visits order by id").await;
    let first = format!("A|{attack}|1970-01-01|2010-01-02 15:04:00|401");
    assert_eq!(
        rows,
        [&*first, "C|0042|1970-01-01|2026-01-05 08:15:00|NULL", "F|P6|1970-01-01|2026-01-05 08:15:00|401"]
    );
    assert_has(&engine.run(&["links", "parked", "out"]).await, &["mrn", "null"]);
    assert!(!engine.logs().contains("4x"));
    assert_eq!(tested(engine, "links", "out").await, "ok");
}

async fn rows_are_loaded_once_through_crashes(engine: &Engine, partner: Partner<'_>) {
    let rows = Vec::from_iter(
        (1..=1200).map(|id| format!("({id}, '00{id}', 5.10, '2026-01-02 03:04:05', {}, false)", id / 7)),
    );
    let table = "create table orders (id int primary key, mrn text, dose decimal(5, 2), at datetime, step int, sent boolean)";
    partner.sql(&format!("{table}; insert into orders values {}", rows.join(", "))).await;
    let (url, common) = (partner.url(), "poll: 100ms, query: 'select id, mrn, dose, at, step from orders");
    engine.configure(&format!(
        "sources:
  marked: {{ database: {{ url: '{url}', {common} where not sent order by id', done: 'update orders set sent = true where id = :id' }} }}
  followed: {{ database: {{ url: '{url}', {common}', follow: step }} }}"
    ));
    let count = async |source: &str, count| {
        engine.wait_for_count(&format!("heptad_bodies where source = '{source}'"), count).await
    };
    crash_at(
        engine,
        Service::Ingest,
        &["ingest.file_published", "ingest.rows_accepted:2", "ingest.rows_marked"],
    )
    .await;
    eventually_eq("the unsent rows", ["0"], async || {
        partner.sql("select count(*) from orders where not sent").await
    })
    .await;
    engine.drained().await;
    count("marked", 1200).await;
    count("followed", 1200).await;
    let ids = "select json->>'id' from heptad_bodies join heptad_receipts on id = receipt_id where heptad_bodies.source = 'marked' order by serial";
    assert_eq!(engine.sql(ids).await, Vec::from_iter((1..=1200).map(|id| id.to_string())));
    let first =
        engine.sql("select text from heptad_bodies where json->>'id' = '1' and source = 'marked'").await;
    assert_eq!(first, [r#"{"id":1,"mrn":"001","dose":5.10,"at":"2026-01-02T03:04:05","step":0}"#]);

    // A row that is flagged again is a new message.
    partner.sql("update orders set sent = false where id = 1; insert into orders (id, step, sent) values (1201, 999, true)").await;
    count("marked", 1201).await;
    count("followed", 1201).await;
    assert_eq!(
        [tested(engine, "sources", "marked").await, tested(engine, "sources", "followed").await],
        ["ok", "ok"]
    );
}

#[tokio::test]
async fn postgres_as_a_link() {
    let engine = Engine::new("").await;
    values_convert_stay_text_and_a_refusal_parks_only_its_message(&engine, Partner::Postgres(&engine)).await;
}

#[tokio::test]
async fn mariadb_as_a_link() {
    let (engine, server) = tokio::join!(Engine::new(""), MariaDb::start());
    values_convert_stay_text_and_a_refusal_parks_only_its_message(&engine, Partner::MariaDb(&server)).await;
}

#[tokio::test]
async fn postgres_as_a_source() {
    let engine = Engine::new("").await;
    rows_are_loaded_once_through_crashes(&engine, Partner::Postgres(&engine)).await;
}

#[tokio::test]
async fn mariadb_as_a_source() {
    let (engine, server) = tokio::join!(Engine::new(""), MariaDb::start());
    rows_are_loaded_once_through_crashes(&engine, Partner::MariaDb(&server)).await;
}

#[tokio::test]
async fn a_link_waits_out_a_database_that_is_stopped_hung_full_or_refusing() {
    let (mut server, sent) = (MariaDb::start().await, Message::series("A", 44));
    let engine = Engine::new(&visits_link(&server.url())).await;
    let delivered =
        async |count| engine.wait_for_count("heptad_journal where state = 'delivered'", count).await;
    server.sql(VISITS).await;
    engine.drop_messages("in/a.hl7", &sent[..40]);
    crash_at(&engine, Service::Scheduler, &["scheduler.rows_committed"]).await;
    delivered(40).await;

    server.stop().await;
    engine.drop_messages("in/b.hl7", &sent[40..41]);
    engine.wait_for_problem("cannot connect").await;
    assert_has(&tested(&engine, "links", "out").await, &["port:"]);
    server.start().await;
    delivered(41).await;
    server.freeze();
    engine.drop_messages("in/c.hl7", &sent[41..42]);
    engine.wait_for_problem("no answer within").await;
    server.wake();
    delivered(42).await;
    server
        .sql("rename table visits to kept; set max_heap_table_size = 16384; create table visits engine = memory select * from kept limit 0;
              begin not atomic declare continue handler for 1114 begin end; insert into visits (mrn) select 'x' from seq_1_to_9999; end")
        .await;
    engine.drop_messages("in/d.hl7", &sent[42..43]);
    engine.wait_for_problem("is full").await;
    server.sql("rename table visits to small, kept to visits").await;
    delivered(43).await;
    engine.configure(&visits_link(&server.url().replace("root@", "root:wrong@")));
    eventually_eq("the step", "login", async || {
        tested(&engine, "links", "out").await[..2].replace("lo", "login")
    })
    .await;
    engine.configure(&visits_link(&server.url()));
    engine.drop_messages("in/e.hl7", &sent[43..]);
    delivered(44).await;

    let counts = server.sql("select count(distinct id), count(*) <= 44 + 16 from visits").await;
    assert_eq!(counts, ["44|1"]);
}

#[tokio::test]
async fn a_done_that_marks_nothing_is_a_problem_and_doubles_nothing_and_scripts_reach_mariadb() {
    let server = MariaDb::start().await;
    let message = Message::adt("A", "P1").text().replace('\\', "\\\\").replace('\r', "\\r");
    server
        .sql(&format!(
            "create table outbox (id int, hl7 text); insert into outbox values (1, '{message}');
             create table wards (mrn text, ward text, since date); insert into wards values ('P1', 'ICU', '2026-01-02')"
        ))
        .await;
    let url = server.url();
    let engine = super::running(&format!(
        "connections: {{ lis: {{ database: {{ url: '{url}' }} }} }}
sources: {{ lab: {{ database: {{ url: '{url}', poll: 50ms, query: 'select * from outbox', column: hl7, done: 'delete from outbox where id = -:id' }} }} }}
links: {{ out: {{ folder: {{ path: out }} }} }}
destinations:
  all:
    link: out
    transform:
      - script: |
          const row = db('lis').first('select ward, since from wards where mrn = ? limit ?', [msg.get('PID-3.1'), 1]);
          msg.set('PV1-3.1', `${{row.ward}} ${{row.since}}`);"
    ))
    .await;
    engine.wait_for_problem("`done` leaves its rows").await;
    states_are(&engine, &["delivered"]).await;
    server.sql("delete from outbox").await;
    engine.wait_for_no_problem().await;
    engine.drained().await;
    states_are(&engine, &["delivered"]).await;
    assert_eq!(
        Message(std::fs::read(&engine.files("out")[0]).unwrap()).field("PV1", 3),
        "ICU 2026-01-02^401^A"
    );
}
