//! Real servers with fsync on, and an engine that uses them through their URLs.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

use heptad_integration_tests::{Engine, Kind, Message, Service, Site};

use crate::report::Report;

pub struct Rig {
    pub servers: Engine,
    pub site: Site,
}

/// One `heptad up --drain`, from its start to its exit.
pub struct Run {
    pub seconds: f64,
    services: BTreeMap<Service, Usage>,
    servers: Vec<(Kind, Duration)>,
}

impl Run {
    pub fn largest_peak(&self) -> f64 {
        self.services.values().map(|usage| usage.peak_megabytes).fold(0.0, f64::max)
    }

    pub fn total_peak(&self) -> f64 {
        self.services.values().map(|usage| usage.peak_megabytes).sum()
    }

    pub fn report_usage(&self, work: &str, messages: usize, report: &mut Report) {
        let each = |cpu: Duration| cpu.as_secs_f64() * 1e6 / messages as f64;
        for (service, usage) in &self.services {
            report.add(format!("{work}: {service}, peak MB"), usage.peak_megabytes);
            report.add(format!("{work}: {service}, CPU µs a message"), each(usage.cpu));
        }
        for &(server, cpu) in &self.servers {
            report.add(format!("{work}: {server}, CPU µs a message"), each(cpu));
        }
    }
}

/// What one process has used so far.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub cpu: Duration,
    pub peak_megabytes: f64,
    pub megabytes: f64,
    pub own_megabytes: f64,
}

impl Rig {
    /// The tables exist afterwards, and are empty.
    pub async fn new(yaml: &str) -> Self {
        let servers = Engine::new("").await;
        // The scenarios' Postgres is given little memory.
        servers.sql("alter system reset shared_buffers").await;
        servers.restart_server(Kind::Postgres).await;
        let urls =
            format!("database_url: {}\nnats_url: {}\n", servers.url(Kind::Postgres), servers.url(Kind::Nats));
        let rig = Self { site: Site::new(&(urls + yaml)), servers };
        rig.drain().await;
        rig
    }

    /// The files are dated a minute ago.
    pub fn write_files(&self, folder: &str, messages: impl Iterator<Item = Message>, per_file: usize) {
        let written = std::time::SystemTime::now() - Duration::from_secs(60);
        let mut messages = messages.peekable();
        std::fs::create_dir_all(self.site.path(folder)).unwrap();
        let mut number = 0;
        while messages.peek().is_some() {
            number += 1;
            let mut file =
                std::fs::File::create(self.site.path(format!("{folder}/{number:09}.hl7"))).unwrap();
            file.write_all(
                &messages.by_ref().take(per_file).flat_map(|message| message.0).collect::<Vec<u8>>(),
            )
            .unwrap();
            file.set_modified(written).unwrap();
        }
    }

    /// Puts on disk what the set-up has written, so that a measurement does not pay for it.
    pub async fn settle(&self) {
        self.servers.sql("checkpoint").await;
        rustix::fs::sync();
    }

    pub async fn drain(&self) -> Run {
        self.settle().await;
        let (before, began) = (self.server_cpu(), Instant::now());
        let mut up = self.site.command(&["up", "--drain"]);
        let mut up =
            up.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();
        let (parent, mut used) = (up.id().unwrap(), BTreeMap::new());
        loop {
            if let Ok(exit) = tokio::time::timeout(Duration::from_millis(100), up.wait()).await {
                assert!(exit.unwrap().success());
                let seconds = began.elapsed().as_secs_f64();
                // A backend's time is nowhere to be read from when it begins to end until it has ended.
                tokio::time::sleep(Duration::from_secs(1)).await;
                let spent = self.server_cpu().into_iter().zip(before);
                let servers = spent.map(|((kind, after), (_, before))| (kind, after - before)).collect();
                return Run { seconds, services: used, servers };
            }
            used.extend(services_under(parent).filter_map(|(service, pid)| Some((service, Usage::of(pid)?))));
        }
    }

    /// Starts the four services, and waits until they have taken up all their work.
    pub async fn start(&self) {
        self.site.start_all();
        self.site.drained().await;
        tokio::time::sleep(Duration::from_secs(3)).await;
        self.settle().await;
    }

    /// What each started service and each server has used so far, in seconds.
    pub fn cpu(&self) -> Vec<(String, f64)> {
        let services = Service::ALL
            .map(|service| (service.to_string(), Usage::of(self.site.replica(service).pid()).unwrap().cpu));
        let servers = self.server_cpu().map(|(kind, cpu)| (kind.to_string(), cpu));
        services.into_iter().chain(servers).map(|(name, cpu)| (name, cpu.as_secs_f64())).collect()
    }

    pub fn cpu_since(&self, before: &[(String, f64)]) -> Vec<(String, f64)> {
        self.cpu().into_iter().zip(before).map(|((name, now), (_, then))| (name, now - then)).collect()
    }

    fn server_cpu(&self) -> [(Kind, Duration); 2] {
        [(Kind::Postgres, "postgres"), (Kind::Nats, "nats")].map(|(kind, folder)| {
            let pid = std::fs::read_to_string(self.servers.path(format!("data/{folder}/pid"))).unwrap();
            let pid: u32 = pid.split_whitespace().next().unwrap().parse().unwrap();
            (kind, children(pid).into_iter().chain([pid]).filter_map(Usage::of).map(|usage| usage.cpu).sum())
        })
    }

    pub async fn count(&self, rows: &str) -> usize {
        self.servers.sql(&format!("select count(*) from {rows}")).await[0].parse().unwrap()
    }
}

impl Usage {
    pub fn of(pid: u32) -> Option<Self> {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let megabytes = |name| {
            let line = status.lines().find_map(|line| line.strip_prefix(name))?;
            Some(line.trim().trim_end_matches(" kB").parse::<f64>().ok()? / 1000.0)
        };
        // Its own time and its ended children's are fields 14 to 17, in hundredths of a second.
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let ticks: u64 =
            stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4).flat_map(str::parse::<u64>).sum();
        Some(Self {
            cpu: Duration::from_millis(ticks * 10),
            peak_megabytes: megabytes("VmHWM:")?,
            megabytes: megabytes("VmRSS:")?,
            own_megabytes: megabytes("RssAnon:")?,
        })
    }
}

/// Its memory, with each page that it shares divided among those that do.
pub fn proportional_megabytes(pid: u32) -> f64 {
    let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let kilobytes = rollup.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap();
    kilobytes.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1000.0
}

fn children(parent: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let children: Vec<String> =
        threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
    children.iter().flat_map(|list| list.split_whitespace()).flat_map(str::parse).collect()
}

fn services_under(parent: u32) -> impl Iterator<Item = (Service, u32)> {
    children(parent).into_iter().filter_map(|pid| {
        let arguments = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let service = Service::ALL
            .into_iter()
            .find(|service| arguments.split('\0').any(|word| word == service.name()))?;
        Some((service, pid))
    })
}
