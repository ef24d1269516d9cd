//! Feeds that send one message at a time, against the same messages in a backlog.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use heptad_integration_tests::{Message, Receiver, Sender, Service, free_address};
use tokio::sync::mpsc;

use crate::deliver::timing_receiver;
use crate::load::PER_FILE;
use crate::report::Report;
use crate::rig::{Rig, proportional_megabytes};
use crate::sockets::send;
use crate::workload::Workload;

const FEEDS: usize = 300;
const FEW_FEEDS: usize = 10;
const LONE_MESSAGES: usize = 1_000;
const PACE: Duration = Duration::from_millis(10);
const IDLE_FOR: Duration = Duration::from_secs(20);

/// Each feed has a socket and a link of its own. The folder `in` reaches every link, by control id.
struct Hospital {
    rig: Rig,
    sockets: Vec<SocketAddr>,
    arrivals: mpsc::UnboundedReceiver<Instant>,
    _receiver: Receiver,
}

struct Spent {
    seconds: f64,
    cpu: Vec<(String, f64)>,
}

pub async fn measure(workload: &Workload, count: usize, report: &mut Report) {
    lone_messages(workload, count / 2, report).await;

    let few = Hospital::open(FEW_FEEDS, workload).await.connections().await;
    let mut hospital = Hospital::open(FEEDS, workload).await;
    hospital.report_idle(few, report).await;

    let each = count / 2 / FEEDS;
    let of_feed = |round: &str, feed| Vec::from_iter(workload.messages(&format!("F{feed}-{round}"), each));
    let shares = Vec::from_iter((0..FEEDS).map(|feed| of_feed("FILE", feed)));
    let from_folder = hospital
        .drop_files((0..each).flat_map(|n| shares.iter().map(move |share| share[n].clone())).collect())
        .await;
    let senders =
        hospital.sockets.iter().enumerate().map(|(feed, socket)| send(*socket, of_feed("SOCKET", feed)));
    let senders = Vec::from_iter(senders);
    let from_sockets = hospital.deliver(each * FEEDS, futures::future::join_all(senders)).await;
    from_sockets.report("300 sockets", each * FEEDS, report);
    let rate = |spent: &Spent| (each * FEEDS) as f64 / spent.seconds;
    report.add("One folder to 300 links, messages/s", rate(&from_folder));
    report.add_rate("300 sockets to 300 links", rate(&from_sockets), rate(&from_folder), 0.5);
}

async fn lone_messages(workload: &Workload, count: usize, report: &mut Report) {
    let mut hospital = Hospital::open(1, workload).await;
    let mut sender = Sender::connect(hospital.sockets[0]).await;
    let one_by_one = async {
        let mut pace = tokio::time::interval(PACE);
        for message in workload.messages("F0-LONE", LONE_MESSAGES) {
            pace.tick().await;
            sender.send(&message).await;
        }
    };
    let lone =
        hospital.deliver(LONE_MESSAGES, one_by_one).await.report("A lone message", LONE_MESSAGES, report);
    let backlog = hospital.drop_files(workload.messages("F0-FILE", count).collect()).await.report(
        "In a backlog",
        count,
        report,
    );
    report.add("CPU for a lone message, to one in a backlog (target: 5 or less)", lone / backlog);
}

impl Hospital {
    /// Each feed has had a message, and the tables have every column that the workload needs.
    async fn open(feeds: usize, workload: &Workload) -> Self {
        let (receiver, arrivals) = timing_receiver().await;
        let sockets = Vec::from_iter((0..feeds).map(|_| free_address()));
        let each = |line: &dyn Fn(usize) -> String| {
            String::from_iter((0..feeds).map(|n| format!("\n  {}", line(n))))
        };
        let rig = Rig::new(&format!(
            "sources:\n  files: {{ folder: {{ path: in }} }}{}\nlinks:{}\ndestinations:{}",
            each(&|n| format!("s{n}: {{ mllp: {{ listen: '{}' }} }}", sockets[n])),
            each(&|n| format!("l{n}: {{ mllp: {{ address: '{}' }} }}", receiver.address())),
            each(&|n| format!(
                "d{n}: {{ sources: [s{n}, files], match: {{ MSH-10: {{ prefix: F{n}- }} }}, link: l{n} }}"
            )),
        ))
        .await;
        rig.write_files("in", workload.messages("UNMATCHED", 2 * PER_FILE), PER_FILE);
        rig.start().await;
        let mut hospital = Self { rig, sockets: sockets.clone(), arrivals, _receiver: receiver };
        let one_each = async {
            for (feed, socket) in sockets.iter().enumerate() {
                send(*socket, workload.messages(&format!("F{feed}-FIRST"), 1).collect()).await;
            }
        };
        hospital.deliver(feeds, one_each).await;
        hospital
    }

    /// The time ends with the last delivery, and the CPU once all is recorded too.
    async fn deliver(&mut self, count: usize, sending: impl Future) -> Spent {
        let (began, before) = (Instant::now(), self.rig.cpu());
        sending.await;
        let mut last = began;
        for _ in 0..count {
            last = self.arrivals.recv().await.unwrap();
        }
        self.rig.site.drained().await;
        Spent { seconds: (last - began).as_secs_f64(), cpu: self.rig.cpu_since(&before) }
    }

    async fn drop_files(&mut self, messages: Vec<Message>) -> Spent {
        let count = messages.len();
        self.rig.write_files("ready", messages.into_iter(), PER_FILE);
        self.rig.settle().await;
        let (files, folder) = (self.rig.site.files("ready"), self.rig.site.path("in"));
        let arrive = |file: &std::path::PathBuf| {
            std::fs::rename(file, folder.join(file.file_name().unwrap())).unwrap()
        };
        let spent = self.deliver(count, async { files.iter().for_each(arrive) }).await;
        self.rig.settle().await;
        spent
    }

    /// To Postgres, once the engine has been idle for a while.
    async fn connections(&self) -> usize {
        tokio::time::sleep(IDLE_FOR).await;
        self.rig.count("pg_stat_activity where application_name like 'heptad%'").await
    }

    async fn report_idle(&self, with_few_feeds: usize, report: &mut Report) {
        report.add("300 idle feeds, connections to Postgres", self.connections().await as f64);
        report.add("10 idle feeds, connections to Postgres", with_few_feeds as f64);
        let before = self.rig.cpu();
        tokio::time::sleep(IDLE_FOR).await;
        let cpu = self.rig.cpu_since(&before);
        let percent = |cpu: &[(String, f64)]| 100.0 * total(cpu) / IDLE_FOR.as_secs_f64();
        let (services, servers) = cpu.split_at(Service::ALL.len());
        report.add("300 idle feeds, the four services, % of a core (target: under 2)", percent(services));
        report.add("300 idle feeds, Postgres and NATS, % of a core", percent(servers));
        let megabytes =
            Service::ALL.map(|service| proportional_megabytes(self.rig.site.replica(service).pid()));
        report.add("300 idle feeds, the four services, MB (target: under 150)", megabytes.iter().sum());
    }
}

impl Spent {
    /// Gives the CPU of all processes for one message.
    fn report(&self, work: &str, count: usize, report: &mut Report) -> f64 {
        let each = |seconds: f64| seconds * 1e6 / count as f64;
        self.cpu
            .iter()
            .for_each(|(name, cpu)| report.add(format!("{work}: {name}, CPU µs a message"), each(*cpu)));
        report.add(format!("{work}: all, CPU µs a message"), each(total(&self.cpu)));
        each(total(&self.cpu))
    }
}

fn total(cpu: &[(String, f64)]) -> f64 {
    cpu.iter().map(|(_, seconds)| seconds).sum()
}
