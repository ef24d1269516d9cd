//! The console: pages for people, and alerts for when nobody is looking.
//!
//! It reaches the other services by gRPC alone, and keeps nothing of its own. `survey` asks them how
//! they are; `alerts` judges that; `web` lets people in, and `pages` calls the services with their
//! credential, so that the services check and audit the person and not the console.

mod alerts;
mod history;
mod pages;
mod registry;
mod web;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use heptad_access::Guard;
use heptad_client::survey::Survey;
use heptad_proto::v1::Component;
use heptad_proto::v1::alert_service_server::AlertServiceServer;
use heptad_runtime::secret;
use heptad_runtime::{Process, ServeError};
use parking_lot::Mutex;
use tokio::sync::watch;
use tonic::service::Routes;

use crate::alerts::Tracker;
use crate::history::History;
pub use crate::web::{Route, routes};

const SURVEY_EVERY: Duration = Duration::from_secs(2);
const SURVEY_AT_LEAST_EVERY: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen for the console on {address}")]
    Listen { address: String, source: io::Error },
    #[error("cannot use `console.tls`")]
    Tls(#[from] heptad_tls::TlsError),
    #[error(transparent)]
    Serve(#[from] ServeError),
}

/// What all of the service's tasks share.
struct Console {
    process: Process,
    guard: Guard,
    site: web::Site,
    started_at: i64,
    /// `None` until the first one is in.
    survey: watch::Sender<Option<Arc<Survey>>>,
    history: Mutex<History>,
    alerts: Mutex<Tracker>,
}

/// Runs until shutdown, whichever other services are there.
pub async fn run(process: Process) -> Result<(), Error> {
    process.set_registry(registry::Remote(process.clone()));
    let config = process.config();
    let listener = web::Listener::bind(&config.console).await?;
    let console = Arc::new(Console {
        guard: process.guard().map_err(ServeError::from)?,
        process: process.clone(),
        site: web::Site::new(&listener),
        started_at: heptad_proto::time::now(),
        survey: watch::Sender::new(None),
        history: Mutex::default(),
        alerts: Mutex::default(),
    });
    let url = console.site.url(&config);
    let _in_status = process.report().part(Component::Console, &url);
    tracing::info!(
        "the console is at {url} ; sign in with the secret in {}, or with a token from `heptad tokens create`",
        secret::whereabouts(&config)
    );
    let _gauge = alerts::measure(console.clone());

    let work = async {
        let watching = process.shutdown().run_until_cancelled(console.keep_watch());
        tokio::join!(listener.serve(console.clone()), watching, alerts::notify(&console));
    };
    let routes = Routes::new(AlertServiceServer::new(alerts::Api(console.clone())));
    Ok(process.serve(routes, || async { Some(0) }, work).await?)
}

impl Console {
    async fn keep_watch(&self) {
        loop {
            let (began, config) = (Instant::now(), self.process.config());
            let survey = Survey::take(&config).await;
            let findings = alerts::judge(&config, &survey, self.started_at);
            self.history.lock().add(&survey);
            self.alerts.lock().update(findings, &config.alerts, survey.taken_at, self.process.report());
            self.survey.send_replace(Some(Arc::new(survey)));
            // An engine that is slow to answer is busy, and is asked less often.
            tokio::time::sleep((began.elapsed() * 4).clamp(SURVEY_EVERY, SURVEY_AT_LEAST_EVERY)).await;
        }
    }

    async fn latest_survey(&self) -> Arc<Survey> {
        let mut surveys = self.survey.subscribe();
        let latest = surveys.wait_for(Option::is_some).await.ok().and_then(|survey| survey.clone());
        latest.expect("the console keeps the sender")
    }
}
