//! A filled queue to each kind of link, beside a bare client of the same server. And a query's round trip.

use std::fmt::Write;
use std::time::{Duration, Instant};

use heptad_integration_tests::{
    HttpServer, Kind, Message, Minio, Receiver, Sender, Service, Sshd, free_address, http_client,
};

use crate::floors;
use crate::load::PER_FILE;
use crate::report::{Report, percentile};
use crate::rig::Rig;
use crate::workload::Workload;

const TARGET: f64 = 0.6;
const QUERIES: usize = 500;

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    let messages: Vec<Message> = workload.messages("W", count).collect();
    let mut add = |link: &str, rate, bare: Duration| {
        report.add_rate(
            &format!("A filled queue to {link}"),
            rate,
            count as f64 / bare.as_secs_f64(),
            TARGET,
        );
    };

    let sshd = Sshd::start().await;
    let rate = deliver(&Rig::new("").await, &format!("sftp: {{ {} }}", sshd.keys("out")), &messages).await;
    add("SFTP", rate, upload(&sshd, &messages).await);

    let minio = Minio::start().await;
    let rate = deliver(&Rig::new("").await, &format!("s3: {{ {} }}", minio.keys("out")), &messages).await;
    let began = Instant::now();
    for message in &messages {
        minio.put(&format!("bare/{}.hl7", message.control_id()), &message.0).await;
    }
    add("S3", rate, began.elapsed());

    let rig = Rig::new("").await;
    rig.servers.sql("create table visits (id text, mrn text, body text)").await;
    let statement = "statement: 'insert into visits values (:id, :mrn, :body)', values: { id: '{MSH-10}', mrn: '{PID-3.1}', body: '{message}' }";
    let rate = deliver(
        &rig,
        &format!("database: {{ url: '{}', {statement} }}", rig.servers.url(Kind::Postgres)),
        &messages,
    )
    .await;
    add("Postgres", rate, insert(&rig, &messages).await);

    let web = HttpServer::start(|_, _| ("200 OK", Vec::new())).await;
    let rate =
        deliver(&Rig::new("").await, &format!("http: {{ url: 'http://{}/' }}", web.address), &messages).await;
    let (client, began) = (http_client(&Default::default()), Instant::now());
    for message in &messages {
        client
            .post(format!("http://{}/", web.address))
            .body(message.0.clone())
            .send()
            .await
            .unwrap()
            .bytes()
            .await
            .unwrap();
    }
    add("HTTP", rate, began.elapsed());

    ask(&messages[..QUERIES.min(count)], report).await;
}

/// Messages a second, from the first delivery to the last, while the store records them.
async fn deliver(rig: &Rig, link: &str, messages: &[Message]) -> f64 {
    let servers = std::fs::read_to_string(rig.site.path("heptad.yaml")).unwrap();
    rig.site.configure(&format!(
        "{servers}sources: {{ feed: {{ folder: {{ path: in }} }} }}\nlinks: {{ out: {{ {link} }} }}\ndestinations: {{ all: {{ link: out }} }}"
    ));
    rig.write_files("in", messages.iter().cloned(), PER_FILE);
    let wait_for = async |rows: &str| {
        while rig.count(rows).await < messages.len() {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    };
    for service in [Service::Ingest, Service::Store, Service::Router] {
        rig.site.start(service);
    }
    wait_for("heptad_routings").await;
    rig.settle().await;
    rig.site.start(Service::Scheduler);
    wait_for("heptad_deliveries where state = 'delivered'").await;
    let seconds = rig
        .servers
        .sql("select extract(epoch from max(changed_at) - min(changed_at)) from heptad_deliveries")
        .await;
    messages.len() as f64 / seconds[0].parse::<f64>().unwrap()
}

/// OpenSSH's own client puts, syncs and renames each file, on one connection.
async fn upload(sshd: &Sshd, messages: &[Message]) -> Duration {
    let mut batch = format!("mkdir {0}\ncd {0}\n", sshd.path("files/bare").display());
    for (number, message) in messages.iter().enumerate() {
        std::fs::write(sshd.path(&format!("{number}.hl7")), &message.0).unwrap();
        writeln!(batch, "@put -f {number}.hl7 .part\n@rename .part {number}.hl7").unwrap();
    }
    std::fs::write(sshd.path("batch"), batch).unwrap();
    rustix::fs::sync();
    let (options, began) =
        ("-q -i id_ed25519 -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null", Instant::now());
    sshd.run(&format!(
        "sftp {options} -b batch -P {} {}@{}",
        sshd.address.port(),
        sshd.user,
        sshd.address.ip()
    ))
    .await;
    began.elapsed()
}

/// One prepared statement a message, and as many in a transaction as a link has.
async fn insert(rig: &Rig, messages: &[Message]) -> Duration {
    let (mut connection, began) = (rig.servers.pool().acquire().await.unwrap(), Instant::now());
    for batch in messages.chunks(16) {
        let mut transaction = sqlx::Connection::begin(&mut *connection).await.unwrap();
        for message in batch {
            let insert = sqlx::query("insert into visits values ($1, $2, $3)").bind(message.control_id());
            insert
                .bind(message.field("PID", 3))
                .bind(message.text())
                .execute(&mut *transaction)
                .await
                .unwrap();
        }
        transaction.commit().await.unwrap();
    }
    began.elapsed()
}

async fn ask(messages: &[Message], report: &mut Report) {
    let (listen, receiver) = (free_address(), Receiver::start().await);
    let rig = Rig::new(&format!(
        "sources: {{ ward: {{ mllp: {{ listen: '{listen}', ack: original }}, reply: {{ from: lookup }} }} }}\n\
         links: {{ mpi: {{ mllp: {{ address: '{}' }} }} }}\ndestinations: {{ lookup: {{ link: mpi }} }}",
        receiver.address()
    ))
    .await;
    let (publishes, commits) =
        (floors::publishes(&rig, messages).await, floors::commits(&rig, messages).await);
    let direct = floors::ping_pong(messages).await / messages.len() as f64;
    rig.site.start_all();
    let (mut sender, mut pace, mut trips) =
        (Sender::connect(listen).await, tokio::time::interval(Duration::from_millis(20)), Vec::new());
    for message in messages {
        pace.tick().await;
        let began = Instant::now();
        assert_eq!(sender.send(message).await, message.ack("AA"));
        trips.push(began.elapsed().as_secs_f64());
    }
    let (added, writes) =
        (percentile(&trips, 50) - direct, 3.0 * percentile(&publishes, 50) + percentile(&commits, 50));
    report.add("A query's round trip adds, p50 ms", added * 1e3);
    report.add("A query's round trip, to its synced writes (target: 2 or less)", added / writes);
}
