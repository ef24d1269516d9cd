use heptad_integration_tests::{Engine, HttpServer, Kind, Message, Receiver, Service, Site, eventually_eq};
use serde_json::json;

fn sent(engine: &Site, folder: &str) -> Vec<String> {
    engine.files(folder).iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

#[tokio::test]
async fn a_counter_that_lanes_share_neither_skips_nor_repeats_whenever_the_router_dies() {
    let emr = Receiver::start().await;
    let engine = Engine::new(&format!(
        "sources: {{ a: {{ folder: {{ path: a, poll: 50ms }} }}, b: {{ folder: {{ path: b, poll: 50ms }} }} }}
         links: {{ emr: {{ mllp: {{ address: '{}' }} }} }}
         destinations: {{ emr: {{ link: emr, transform: [script: \"msg.set('MSH-13', state.increment('n'))\"] }} }}",
        emr.address()
    ).replace("\n         ", "\n")).await;
    for service in [Service::Ingest, Service::Store, Service::Scheduler] {
        engine.start(service);
    }
    for (round, point) in
        ["router.scripts_ran", "router.scripts_committed", "router.queued", "router.recorded"]
            .into_iter()
            .enumerate()
    {
        for source in ["a", "b"] {
            engine.drop_messages(
                &format!("{source}/{round}.hl7"),
                &Message::series(&format!("{source}{round}"), 25),
            );
        }
        engine.start_until(Service::Router, point).crashed().await;
    }
    engine.start(Service::Router);
    engine.wait_for_count("heptad_journal where state = 'delivered'", 200).await;

    let counts = |source: &str| {
        Vec::from_iter(
            emr.received()
                .iter()
                .filter(|it| it.control_id().starts_with(source))
                .map(|it| it.field("MSH", 13).parse::<u32>().unwrap()),
        )
    };
    assert!(counts("a").is_sorted() && counts("b").is_sorted());
    let mut all = counts("");
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(1..=200));
    assert_eq!(engine.sql("select key, value from heptad_script_state").await, ["n|200"]);
}

#[tokio::test]
async fn scripts_use_a_database_and_wait_while_it_is_down() {
    let engine = Engine::new("").await;
    let configure = |url: &str| {
        engine.configure(&format!(
            "connections: {{ lis: {{ database: {{ url: '{url}', timeout: 1s }} }} }}
sources: {{ lab: {{ folder: {{ path: in, poll: 50ms }} }}, poll: {{ timer: {{ every: 200ms, script: {{ file: poll.js }} }} }} }}
links: {{ out: {{ folder: {{ path: out }} }}, keep: {{ script: {{ file: keep.js }} }} }}
destinations:
  kept: {{ sources: lab, link: keep, transform: [script: {{ file: look.js }}] }}
  polled: {{ sources: poll, link: out }}"
        ));
    };
    engine
        .sql("create table wards (id int, name text, fee numeric); insert into wards values (7, 'ICU', 1.50)")
        .await;
    engine.sql("create table kept (n serial, name text, fee numeric)").await;
    engine.write("look.js", "log('asked for', msg.get('PID-3.1'));\nreturn db('lis').first('select name, fee from wards where id = :id', { id: msg.get('PID-3.1') })");
    engine.write("keep.js", "db('lis').execute('insert into kept (name, fee) values (:name, :fee)', msg)");
    engine.write("poll.js", "const rows = db('lis').query('select * from kept where n > $1 order by n', [state.get('last', 0)]);\nif (rows.length) state.last = rows.at(-1).n;\nreturn rows");
    configure("postgres://nobody@127.0.0.1:1/none");
    engine.start_all();
    engine.drop_messages(
        "in/a.hl7",
        &[Message::adt("A", "7"), Message::adt("B", "SECRET' or true"), Message::adt("C", "7")],
    );
    engine.wait_for_problem("waiting: connection `lis` is down").await;
    assert_eq!(engine.sql("select count(*) from heptad_routings").await, ["0"]);

    configure(&engine.url(Kind::Postgres));
    let rows = [1, 2].map(|n| format!(r#"{{"n":{n},"name":"ICU","fee":1.50}}"#));
    eventually_eq("the polled rows", rows.to_vec(), async || sent(&engine, "out")).await;
    let parked = engine.sql("select id from heptad_journal where state = 'parked'").await;
    let journey = engine.run(&["messages", "show", &parked[0]]).await;
    assert!(
        journey.contains("look.js:2: Error: invalid input syntax")
            && journey.contains("Log kept: asked for SECRET"),
        "{journey}"
    );
    assert!(!engine.logs().contains("SECRET"));
}

#[tokio::test]
async fn included_files_and_libraries_are_read_and_their_faults_name_them() {
    let site = Site::new(
        "include: [feeds/*.yaml]\nscripts: { library: lib/*.js }\nlinks: { out: { folder: { path: out } } }",
    );
    let feed = "sources: { lab: { transform: [script: \"if (msg.get('MSH-10') === 'BAD') nothing()\"] } }
destinations:
  lab:
    link: out
    transform:
      - script:
          code: |
            const HOME = next();
            return `${HOME} ${state.increment('n')} ${PREFIX}`;
";
    site.write("feeds/lab.yaml", feed);
    site.write(
        "lib/a.js",
        "\u{FEFF}let count = 0;\r\nconst PREFIX = upper('x');\r\nfunction next() { return ++count }",
    );
    site.write("lib/b.js", "const upper = (text) => text.toUpperCase();");
    site.drop_messages("a.hl7", &["A", "BAD", "C"].map(|id| Message::adt(id, "P")));
    let routed: serde_json::Value =
        serde_json::from_str(&site.try_run(&["route", "a.hl7", "--json"]).await.stdout).unwrap();
    let text = |index: usize| &routed[index]["destinations"][0]["sent"][0]["text"];
    assert_eq!(
        [text(0), &routed[1]["state"], text(2)],
        [&json!("1 1 X"), &json!("rejected"), &json!("1 2 X")],
        "{routed}"
    );

    for (file, content, place) in [
        ("feeds/lab.yaml", &*feed.replace("return `", "return ) `"), "lab.yaml:9"),
        ("lib/b.js", "\n\nfunction (", "lib/b.js:3"),
        ("feeds/more.yaml", "\nlinks: { out: { folder: { path: other } } }", "more.yaml:2"),
    ] {
        site.write(file, content);
        let report = site.refused(&["check"]).await;
        assert!(report.contains(place), "{report}");
    }
}

#[tokio::test]
async fn a_web_services_answer_reaches_a_links_url_and_what_is_disabled_waits() {
    let server = HttpServer::start(|nth, _| {
        (if nth == 0 { "503 Service Unavailable" } else { "200 OK" }, br#"{"sex": "f&m"}"#.to_vec())
    })
    .await;
    let address = server.address;
    let engine = Engine::new(&format!(
        "connections: {{ mpi: {{ http: {{ url: 'http://{address}/r4', headers: {{ X-Key: k }} }} }} }}
sources:
  lab: {{ folder: {{ path: in, poll: 50ms }} }}
  off: {{ folder: {{ path: off, poll: 50ms }}, enabled: false }}
links:
  api: {{ http: {{ url: 'http://{address}/{{PID-3.1}}?sex={{vars.sex}}', method: PUT, headers: {{ X-Id: '{{MSH-10}}' }} }} }}
  asleep: {{ folder: {{ path: asleep }}, enabled: false }}
destinations:
  api: {{ link: api, transform: [script: \"vars.sex = http('mpi').get(['Patient', msg.get('PID-3.1')]).json().sex\"] }}
  asleep: {{ link: asleep }}"
    )).await;
    engine.drop_messages("off/a.hl7", &[Message::adt("OFF", "P")]);
    engine.drop_messages("in/a.hl7", &[Message::adt("A", "7/../8")]);
    engine.start_all();

    let requests = server.wait_for(3).await;
    let targets =
        Vec::from_iter(requests.iter().map(|request| request.line.trim_end().trim_end_matches(" HTTP/1.1")));
    assert_eq!(
        targets,
        ["GET /r4/Patient/7%2F..%2F8", "GET /r4/Patient/7%2F..%2F8", "PUT /7%2F..%2F8?sex=f%26m"]
    );
    assert_eq!((&*requests[1].headers["x-key"], &*requests[2].headers["x-id"]), ("k", "A"));
    engine.wait_for_problem("its link has `enabled: false`").await;
    assert_eq!((engine.files("off").len(), engine.files("asleep").len()), (1, 0));
}
