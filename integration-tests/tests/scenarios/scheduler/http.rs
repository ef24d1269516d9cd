//! HTTP links, against a server that shares no code with the engine.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use heptad_integration_tests::Service;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::*;

#[derive(Clone)]
pub struct Request {
    line: String,
    headers: HashMap<String, String>,
    pub body: Message,
}

/// Gives the status, with any more header lines after it, and the body, for the nth request from 0.
type Script = fn(usize, &Request) -> (&'static str, Vec<u8>);

pub struct Server {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    _listener: JoinSet<()>,
}

impl Server {
    pub async fn start(script: Script) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, requests) = (socket.local_addr().unwrap(), Arc::<Mutex<Vec<Request>>>::default());
        let (mut listener, kept) = (JoinSet::new(), requests.clone());
        listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                connections.spawn(serve(BufReader::new(stream), kept.clone(), script));
            }
        });
        Self { address, requests, _listener: listener }
    }

    pub async fn wait_for(&self, count: usize) -> Vec<Request> {
        eventually_eq("requests", count, async || self.requests.lock().len()).await;
        self.requests.lock().clone()
    }
}

async fn serve(
    mut stream: BufReader<TcpStream>,
    requests: Arc<Mutex<Vec<Request>>>,
    script: Script,
) -> Option<()> {
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
        }
        let pairs = head.lines().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> =
            pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers["content-length"].parse().ok()?];
        stream.read_exact(&mut body).await.ok()?;
        let request = Request { line: head.lines().next()?.to_owned(), headers, body: Message(body) };
        let (status, body) = script(requests.lock().len(), &request);
        requests.lock().push(request);
        let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.as_bytes(), &body].concat()).await.ok()?;
    }
}

#[tokio::test]
async fn statuses_retry_or_park_and_a_repeat_carries_the_same_key() {
    let api = Server::start(|nth, request| match nth {
        0 => ("503 Unavailable", vec![]),
        1 => ("500 Oops", vec![]),
        2 => ("307 Moved\r\nLocation: /elsewhere", vec![]),
        4 => ("422 Unprocessable", b"no such ward".to_vec()),
        5 => ("200 OK", request.body.ack("AE").0),
        6 => ("409 Conflict", vec![]),
        7 => ("429 Slow down\r\nRetry-After: 600", vec![]),
        _ => ("202 Accepted", vec![]),
    })
    .await;
    let json = Server::start(|_, _| ("200 OK", b"{}".to_vec())).await;
    let settings = "headers: { Authorization: 'Bearer ${TOKEN}' }, on_status: { 409: retry }";
    let links = [
        ("api", format!("http: {{ url: 'http://{}/hl7?key=${{TOKEN}}', {settings} }}", api.address)),
        ("json", format!("http: {{ url: 'http://{}', format: json }}", json.address)),
    ];
    // Only the scheduler is given the secret.
    let engine = running(&site(&links).replace("${TOKEN}", "${TOKEN:-none}")).await;
    engine.replica(Service::Scheduler).stop().await;
    engine.start_with(Service::Scheduler, &[("TOKEN", "hush")]);
    let (sent, as_json) = (feed(&engine, "api", 4), feed(&engine, "json", 1));

    assert!(link_is(&engine, "api", "down 1 2").await.contains("429"));
    assert_eq!(
        parked(&engine, "api", "detail").await,
        ["the receiver answered 422 Unprocessable Entity: no such ward", "the receiver answered AE"]
    );
    assert!(!(engine.logs() + &engine.run(&["links", "--json"]).await).contains("hush"));
    api.wait_for(8).await;
    engine.run(&["links", "retry", "api"]).await;
    let requests = api.wait_for(9).await;
    link_is(&engine, "api", "idle 0 2").await;

    let bodies: Vec<Message> = requests.iter().map(|request| request.body.clone()).collect();
    assert_eq!(bodies, [0, 0, 0, 0, 1, 2, 3, 3, 3].map(|index| sent[index].clone()));
    for (one, next) in requests.iter().zip(&requests[1..]) {
        assert_eq!(one.headers["idempotency-key"] == next.headers["idempotency-key"], one.body == next.body);
        assert_eq!(
            (&*next.line, &*next.headers["authorization"]),
            ("POST /hl7?key=hush HTTP/1.1", "Bearer hush")
        );
        assert_eq!(next.headers["content-type"], "application/hl7-v2; charset=UTF-8");
    }
    let document: Value = serde_json::from_slice(&json.wait_for(1).await[0].body.0).unwrap();
    assert_eq!(document["hl7"], *as_json[0].text());
    assert_eq!(document["segments"][2]["fields"]["5"][0]["2"], "PATIENT");
}
