//! Keeps the connection to NATS, and says what is wrong while there is none.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::jetstream::{self, Context};
use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use heptad_proto::v1::Component;
use heptad_runtime::{Backoff, Causes, Process};
use percent_encoding::percent_decode_str;
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::{pairing, peers};
use crate::nats::layout::Layout;
use crate::streams::outcomes::Reporter;
use crate::streams::trim::Trimmer;
use crate::streams::underway::KnownHolds;
use crate::{Error, Stream};

const NATS: Component = Component::Nats;

/// The private server is known to sync each write. A client cannot ask any other.
const PRIVATE_SERVER: &str = "heptad-private";

const FRAGILE_CLUSTER: &str =
    "before 2.14, a NATS cluster can lose messages when a node's disk fills; upgrade it";

/// Allows for a synced write on a busy disk.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

const ASK_PEERS_EVERY: Duration = Duration::from_secs(60);

/// One process's connection. Clones are cheap.
#[derive(Clone)]
pub struct Bus(Arc<Shared>);

struct Shared {
    process: Process,
    client: Client,
    jetstream: Context,
    session: watch::Sender<Option<Arc<Session>>>,
    check_layout: Notify,
    has_fragile_node: AtomicBool,
    reporter: Reporter,
}

/// One unbroken stretch of connection.
pub(crate) struct Session {
    pub layout: Layout,
    pub ended: CancellationToken,
    /// By stream.
    pub trimmers: [Trimmer; Stream::ALL.len()],
    pub holds: tokio::sync::Mutex<KnownHolds>,
}

impl Session {
    fn new(layout: Layout) -> Self {
        let trimmers = Stream::ALL.map(|_| Trimmer::start());
        Self { layout, ended: CancellationToken::new(), trimmers, holds: tokio::sync::Mutex::default() }
    }

    /// Fails at once when the connection breaks, rather than at a timeout.
    pub fn run<T>(
        &self,
        operation: impl Future<Output = Result<T, Error>>,
    ) -> impl Future<Output = Result<T, Error>> {
        // The client's futures are large. Unboxed, every lane and link would keep room for several, even while idle.
        let operation = self.ended.run_until_cancelled(Box::pin(operation));
        async { operation.await.unwrap_or(Err(Error::Unavailable)) }
    }
}

impl Bus {
    /// Returns within a second, connected or not. Until it is, operations fail with [`Error::Unavailable`].
    pub async fn open(process: &Process) -> Result<Self, Error> {
        let servers: Vec<ServerAddr> = (process.servers().nats_url.split(','))
            .map(|url| url.trim().parse())
            .collect::<Result<_, std::io::Error>>()
            .map_err(|error| Error::Url(error.into()))?;
        let (tell, events) = mpsc::unbounded_channel();
        let mut options = match &process.config().broker.credentials {
            Some(file) => credentials_in(file).map_err(Error::Credentials)?,
            None => credentials(&servers[0]),
        };
        if let Some(files) = &process.config().broker.tls {
            options = options.require_tls(true).tls_client_config(heptad_tls::client(files)?);
        }
        let client = options
            .name(format!("heptad {} {}", process.service(), process.instance()))
            .retry_on_initial_connect()
            .reconnect_delay_callback(|tries| {
                Duration::from_millis(50) * tries.saturating_sub(1).min(10) as u32
            })
            .ping_interval(Duration::from_secs(5))
            .request_timeout(Some(REQUEST_TIMEOUT))
            .event_callback(move |event| {
                let _ = tell.send(event);
                async {}
            })
            .connect(&servers)
            .await
            .map_err(|error| Error::Url(error.into()))?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        let (reporter, reports) = Reporter::new();
        let bus = Self(Arc::new(Shared {
            process: process.clone(),
            client,
            jetstream,
            session: watch::Sender::new(None),
            check_layout: Notify::new(),
            has_fragile_node: AtomicBool::new(false),
            reporter,
        }));
        process.set_registry(bus.clone());
        process.report().needs(NATS);

        tokio::spawn(bus.clone().supervise(events, servers));
        tokio::spawn(reports.publish(bus.clone()));
        let _ = tokio::time::timeout(Duration::from_secs(1), bus.ready()).await;
        tokio::spawn(bus.clone().measure_streams_for_metrics());
        Ok(bus)
    }

    /// Waits until NATS is connected and has the engine's streams.
    pub async fn ready(&self) {
        let _ = self.0.session.subscribe().wait_for(Option::is_some).await;
    }

    pub fn is_ready(&self) -> bool {
        self.0.session.borrow().is_some()
    }

    pub fn process(&self) -> &Process {
        &self.0.process
    }

    pub(crate) fn session(&self) -> Result<Arc<Session>, Error> {
        self.0.session.borrow().clone().ok_or(Error::Unavailable)
    }

    pub(crate) fn client(&self) -> &Client {
        &self.0.client
    }

    pub(crate) fn jetstream(&self) -> &Context {
        &self.0.jetstream
    }

    pub(crate) fn reporter(&self) -> &Reporter {
        &self.0.reporter
    }

    pub(crate) fn is_fragile_cluster(&self) -> bool {
        self.0.has_fragile_node.load(Ordering::Relaxed)
    }

    /// Called after a failure that a deleted stream would explain.
    pub(crate) fn check_layout(&self) {
        self.0.check_layout.notify_one();
    }

    async fn supervise(self, mut events: mpsc::UnboundedReceiver<Event>, servers: Vec<ServerAddr>) {
        let hosts =
            Vec::from_iter(servers.iter().map(|server| format!("{}:{}", server.host(), server.port())));
        let hosts = hosts.join(", ");
        let report = self.process().report();
        let broker = report.part(Component::Broker, &hosts);
        let mut config = self.process().config_changes();
        let mut backoff = Backoff::default();
        let mut connected = false;
        loop {
            tokio::select! {
                event = events.recv() => match event {
                    Some(Event::Connected) => connected = true,
                    Some(Event::Disconnected) => {
                        connected = false;
                        if let Some(session) = self.0.session.send_replace(None) {
                            session.ended.cancel();
                        }
                        report.waiting_for(NATS, format_args!("{hosts}: the connection broke"));
                    }
                    Some(fault @ (Event::ClientError(_) | Event::ServerError(_))) if !connected => {
                        report.waiting_for(NATS, format_args!("{hosts}: {fault}"));
                    }
                    Some(other) => {
                        tracing::warn!("NATS: {other}");
                        continue;
                    }
                    None => return,
                },
                () = self.0.check_layout.notified() => {}
                _ = config.changed() => {}
                () = tokio::time::sleep(ASK_PEERS_EVERY), if self.is_cluster() => {}
            }
            if !connected {
                continue;
            }
            match self.start_session().await {
                Ok(detail) => {
                    broker.set_detail(detail);
                    report.has(NATS);
                    let server = self.client().server_info();
                    let is_fragile = self.is_cluster() && peers::has_fragile_node(&servers, &server).await;
                    self.0.has_fragile_node.store(is_fragile, Ordering::Relaxed);
                    if is_fragile {
                        broker.set_problem(FRAGILE_CLUSTER);
                    } else {
                        broker.clear_problem();
                    }
                    backoff.reset();
                }
                Err(reason) => {
                    report.waiting_for(NATS, format_args!("{hosts}: {reason}"));
                    backoff.wait().await;
                    self.check_layout();
                }
            }
        }
    }

    fn is_cluster(&self) -> bool {
        self.process().config().broker.replicas > 1
    }

    /// Describes the server, or says why it will not do.
    async fn start_session(&self) -> Result<String, String> {
        let server = self.client().server_info();
        if !self.client().is_server_compatible(2, 10, 0) {
            return Err(format!(
                "version {} cannot sync each write; 2.10 or later is needed",
                server.version
            ));
        }
        if !server.jetstream {
            return Err("JetStream is not enabled".to_owned());
        }
        let broker = &self.process().config().broker;
        let layout = async {
            let state = Layout::ensure_state(self.jetstream(), broker).await?;
            if !self.is_ready() {
                pairing::check(self.process(), &state).await?;
            }
            Layout::ensure(self.jetstream(), broker, state).await
        };
        let layout = layout.await.map_err(|error| Causes(&error).to_string())?;
        if !self.is_ready() {
            self.0.session.send_replace(Some(Arc::new(Session::new(layout))));
        }
        let sync = match server.server_name.as_str() {
            PRIVATE_SERVER => "syncs each write",
            _ => "fsync unverified: it must run with `sync_interval: always`",
        };
        Ok(format!("NATS {}, {sync}", server.version))
    }
}

fn credentials_in(file: &Path) -> std::io::Result<ConnectOptions> {
    let text = std::fs::read_to_string(file)?;
    let seed = text.lines().map(str::trim).find(|line| line.starts_with("SU"));
    match seed.filter(|_| !text.contains("JWT-")) {
        Some(seed) => Ok(ConnectOptions::with_nkey(seed.to_owned())),
        None => ConnectOptions::with_credentials(&text),
    }
}

/// The client library reads no credentials from a URL. A user with no password is a token.
fn credentials(server: &ServerAddr) -> ConnectOptions {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    match (server.username().map(decode), server.password().map(decode)) {
        (Some(user), Some(password)) => ConnectOptions::with_user_and_password(user, password),
        (Some(token), None) => ConnectOptions::with_token(token),
        (None, _) => ConnectOptions::new(),
    }
}
