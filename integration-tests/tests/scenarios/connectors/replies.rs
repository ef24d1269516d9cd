use std::net::SocketAddr;

use futures::future::join_all;
use heptad_integration_tests::{
    Engine, HttpServer, Message, Page, Receiver, Reply, Sender, Service, free_address, http_client,
};

use super::{assert_has, running, states_are};

fn query(id: &str) -> Message {
    Message::new(&format!(
        "MSH|^~\\&|WARD|EXAMPLE|MPI|EXAMPLE|20260105||QBP^Q22|{id}|P|2.5\nQPD|Q22|{id}|{id}"
    ))
}

fn response(query: &Message) -> Message {
    query.ack("AA").replacing("ACK", "RSP^K22").with(&format!("PID|1||{}", query.field("QPD", 3)))
}

/// Questions go to the MPI, and so does a folder's backlog.
fn site(listen: &str, mpi: SocketAddr, reply: &str) -> String {
    format!(
        "sources:
  ward: {{ mllp: {{ listen: '{listen}' }}, reply: {{ from: lookup, {reply} }} }}
  bulk: {{ folder: {{ path: in, poll: 50ms }} }}
links: {{ mpi: {{ mllp: {{ address: {mpi}, connections: 2 }}, retry_max: 200ms }} }}
destinations:
  lookup: {{ sources: [ward], match: {{ MSH-5: MPI }}, link: mpi }}
  bulk: {{ sources: [bulk], link: mpi }}"
    )
}

#[tokio::test]
async fn many_callers_of_two_replicas_each_get_their_own_answer_ahead_of_a_backlog() {
    let (mpi, addresses) = (Receiver::start().await, [free_address(), free_address()]);
    let large = format!("NTE|1||{}", "x".repeat(1_500_000));
    mpi.script(move |message| match &*message.control_id() {
        "LARGE" => Reply::Message(response(message).with(&large)),
        id if id.starts_with("BULK") => Reply::Silence,
        _ => Reply::Message(response(message)),
    });
    let engine =
        Engine::new(&site(&format!("${{LISTEN:-{}}}", addresses[0]), mpi.address(), "timeout: 80s")).await;
    engine.start_all();
    engine.start_with(Service::Ingest, &[("LISTEN", &addresses[1].to_string())]);
    engine.drop_messages("in/a.hl7", &Message::series("BULK", 500));
    mpi.wait_for(1).await;

    let call = async |caller: usize| {
        let mut line = Sender::connect(addresses[caller % 2]).await;
        for turn in 0..3 {
            let question = query(&format!("Q{caller}-{turn}"));
            assert_eq!(line.send(&question).await, response(&question));
        }
    };
    join_all((0..20).map(call)).await;
    let mut line = Sender::connect(addresses[0]).await;
    assert_eq!(line.send(&query("LARGE")).await.field("NTE", 3).len(), 1_500_000);
    let others = [Message::adt("ADT", "P1"), query("STRAY").replacing("|MPI|", "|LAB|")];
    for (message, code) in others.iter().zip(["AA", "AR"]) {
        assert_eq!(line.send(message).await.field("MSA", 1), code);
    }
    engine.wait_for_count("heptad_journal where state = 'delivered' and source = 'ward'", 61).await;
    let id = engine.sql("select id from heptad_journal where control_id = 'Q7-1'").await.remove(0);
    assert_has(&engine.run(&["messages", "show", &id]).await, &["< PID|1||Q7-1"]);
}

#[tokio::test]
async fn a_question_that_nobody_waits_for_is_not_sent_even_after_crashes() {
    let (address, mpi_address) = (free_address(), free_address());
    let engine = running(&site(&address.to_string(), mpi_address, "timeout: 5s")).await;
    for service in Service::ALL {
        engine.ready(service).await;
    }
    let mut line = Sender::connect(address).await;
    let ack = line.send(&query("LATE")).await;
    assert_eq!(
        [ack.field("MSA", 1), ack.field("MSA", 2), ack.field("MSA", 3)],
        ["AR", "LATE", "the answer did not come in time"]
    );
    engine.replica(Service::Scheduler).kill().await;
    engine.replica(Service::Router).kill().await;
    assert_eq!(line.send(&query("LATER")).await.field("MSA", 1), "AR");

    let mpi = Receiver::at(mpi_address).await;
    mpi.script(|message| Reply::Message(response(message).replacing("MSA|AA", "MSA|AE")));
    engine.configure(&site(
        &address.to_string(),
        mpi_address,
        "timeout: 80s, transform: [{ set: { path: MSH-3, value: HUB } }]",
    ));
    engine.replica(Service::Ingest).stop().await;
    engine.start_all();
    states_are(&engine, &["parked", "parked"]).await;
    let answer = Sender::connect(address).await.send(&query("NOW")).await;
    assert_eq!(
        [answer.field("MSH", 3), answer.field("MSA", 1), answer.field("PID", 3)],
        ["HUB", "AE", "NOW"]
    );
    states_are(&engine, &["parked", "parked", "delivered"]).await;
    assert_eq!(mpi.received(), [query("NOW")]);
    let id = engine.sql("select id from heptad_journal where control_id = 'NOW'").await.remove(0);
    assert_has(&engine.run(&["messages", "show", &id]).await, &["< MSH|^~\\&|PARTNER", "< MSH|^~\\&|HUB"]);
}

#[tokio::test]
async fn a_web_service_or_a_script_answers_over_mllp_and_http() {
    let api = HttpServer::start(|_, request| match request.line.contains("/Patient/7 ") {
        true => ("200 OK\r\nContent-Type: application/json", br#"{"name": "O|Neill"}"#.to_vec()),
        false => ("404 Not Found", Vec::new()),
    })
    .await;
    let (socket, web) = (free_address(), free_address());
    let engine = running(&format!(
        "sources:
  ward:
    mllp: {{ listen: {socket} }}
    reply:
      from: by query
      timeout: 80s
      script: |
        const answer = hl7('MSH|^~\\\\&|||||||RSP^K22|1|P|2.5\\rMSA|AA').set('MSA-2', hl7(vars.message).get('MSH-10'));
        return vars.status === 200 ? answer.set('MSA-3', msg.name) : answer.set('MSA-1', 'AE');
  proxy: {{ http: {{ listen: {web}, path: /patient, methods: GET }}, reply: {{ from: by url, timeout: 80s }} }}
  echo:
    http: {{ listen: {web}, path: /echo }}
    format: json
    reply:
      timeout: 80s
      script: |
        if (!msg.n) throw new Error('no number');
        vars.response = {{ status: 201, headers: {{ Location: '/n/' + msg.n }} }};
        return {{ twice: msg.n * 2, count: state.increment('asked') }};
links: {{ api: {{ http: {{ url: 'http://{}/Patient/{{vars.id}}', method: GET }} }} }}
destinations:
  by query: {{ sources: [ward], link: api, transform: [{{ let: {{ id: '{{QPD-3}}' }} }}] }}
  by url: {{ sources: [proxy], link: api, transform: [{{ let: {{ id: '{{$.id}}' }} }}] }}",
        api.address
    ))
    .await;
    let mut line = Sender::connect(socket).await;
    assert!(line.send(&query("7")).await.text().ends_with("MSA|AA|7|O\\F\\Neill\r"));
    assert!(line.send(&query("8")).await.text().ends_with("MSA|AE|8\r"));

    let client = http_client(&Default::default());
    let found = Page::of(client.get(format!("http://{web}/patient?id=7"))).await;
    assert_eq!((found.status, &*found.text), (200, r#"{"name": "O|Neill"}"#));
    assert_eq!(found.headers["content-type"], "application/json");
    assert_eq!(Page::of(client.get(format!("http://{web}/patient?id=8"))).await.status, 404);
    let made = Page::of(client.post(format!("http://{web}/echo")).body(r#"{"n": 21}"#)).await;
    assert_eq!(
        (made.status, &*made.text, &made.headers["location"]),
        (201, r#"{"twice":42,"count":1}"#, &"/n/21".parse().unwrap())
    );
    assert_eq!(Page::of(client.post(format!("http://{web}/echo")).body("{}")).await.status, 504);
    states_are(&engine, &["delivered", "delivered", "delivered", "delivered", "binned", "parked"]).await;
    assert_eq!(
        engine.sql("select destination, text from heptad_script_logs").await,
        [r#"reply|{"twice":42,"count":1}"#]
    );
}
