//! Alerts: `conditions` finds what is wrong in a survey, `tracker` says when that starts and clears, and
//! `notifier` tells each of the `channels` once. No alert holds patient data.

mod certificates;
mod channels;
mod conditions;
mod notifier;
mod tracker;

use std::sync::Arc;

use heptad_config::Feeds;
use heptad_config::alerts::AlertKind;
use heptad_proto::v1::alert_service_server::AlertService;
use heptad_proto::v1::{Alert, ListAlertsRequest, ListAlertsResponse, TestAlertsRequest, TestAlertsResponse};
use heptad_runtime::Causes;
use opentelemetry::KeyValue;
use opentelemetry::metrics::ObservableGauge;
use tonic::{Request, Response, Status};

use self::channels::{Channel, Event};
pub use self::conditions::judge;
pub use self::notifier::notify;
pub use self::tracker::Tracker;
use crate::Console;

/// Every kind is reported, so that a cleared one reads 0.
pub fn measure(console: Arc<Console>) -> ObservableGauge<u64> {
    opentelemetry::global::meter("heptad")
        .u64_observable_gauge("heptad.alerts")
        .with_description("Alerts that have started and not cleared")
        .with_unit("{alert}")
        .with_callback(move |gauge| {
            let active = console.alerts.lock().active();
            for kind in AlertKind::ALL.iter().map(|kind| kind.name()) {
                let count = active.iter().filter(|alert| alert.kind == kind).count();
                gauge.observe(count as u64, &[KeyValue::new("kind", kind)]);
            }
        })
        .build()
}

/// What an alert is about, where that is a part of a feed.
pub enum Subject<'a> {
    Source(&'a str),
    Destination(&'a str),
    Link(&'a str),
    Other,
}

impl<'a> Subject<'a> {
    pub fn of(Alert { kind, subject, .. }: &'a Alert) -> Self {
        match &**kind {
            "source_down" | "source_silent" => Self::Source(subject),
            "destination_silent" => Self::Destination(subject),
            "link_down" => Self::Link(subject),
            _ => {
                let source =
                    subject.strip_prefix("source ").or(subject.strip_prefix("the incoming queue of "));
                let link = subject
                    .strip_prefix("link ")
                    .or_else(|| Some(subject.strip_prefix("queue ")?.split_once(" on ")?.1));
                source.map(Self::Source).or(link.map(Self::Link)).unwrap_or(Self::Other)
            }
        }
    }
}

/// Leaves out those about other feeds. What is about the whole engine concerns everybody.
pub fn within(mut alerts: Vec<Alert>, feeds: &Feeds) -> Vec<Alert> {
    alerts.retain(|alert| match Subject::of(alert) {
        Subject::Source(name) => feeds.has_source(name),
        Subject::Destination(name) => feeds.has_destination(name),
        Subject::Link(name) => feeds.has_link(name),
        Subject::Other => true,
    });
    alerts
}

pub struct Api(pub Arc<Console>);

#[tonic::async_trait]
impl AlertService for Api {
    async fn list_alerts(
        &self,
        request: Request<ListAlertsRequest>,
    ) -> Result<Response<ListAlertsResponse>, Status> {
        self.0.latest_survey().await;
        let alerts = within(self.0.alerts.lock().active(), &self.0.process.feeds_of(&request));
        Ok(Response::new(ListAlertsResponse { alerts }))
    }

    async fn test_alerts(
        &self,
        _: Request<TestAlertsRequest>,
    ) -> Result<Response<TestAlertsResponse>, Status> {
        let config = self.0.process.config();
        let alert = Alert {
            kind: "test".to_owned(),
            summary: "This is a test of Heptad's alerts".to_owned(),
            advice: "Nothing is wrong.".to_owned(),
            started_at: heptad_proto::time::now(),
            ..Alert::default()
        };
        let mut response = TestAlertsResponse::default();
        for channel in Channel::all(&config.alerts) {
            let sent = channel.send(Event::Test, &alert, &self.0.site.url(&config)).await;
            let failure = sent.err().map(|error| Causes(&error).to_string());
            response.failures.insert(channel.name().to_owned(), failure.unwrap_or_default());
        }
        Ok(Response::new(response))
    }
}
