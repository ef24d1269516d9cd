//! Tells each channel once when an alert starts, and once when it clears.
//!
//! The ledger on the broker names the one console that sends, and what each channel has been told. While
//! the ledger is out of reach, as when NATS itself is down, that console goes on from memory. A crash
//! between a notice and its entry repeats the notice.

use std::time::Duration;

use heptad_client::services::{self, promptly};
use heptad_config::Config;
use heptad_proto::time::{ago, now};
use heptad_proto::v1::Component;
use heptad_proto::v1::{Alert, AlertLedger, Announced, ReadAlertLedgerRequest, VersionedAlertLedger};
use heptad_runtime::Causes;
use tonic::{Code, Status};

use super::channels::{Channel, Event};
use crate::Console;

const RENEW_EVERY: Duration = Duration::from_secs(10);
/// Longer than a round in which every channel times out.
const LAPSES_AFTER: Duration = Duration::from_secs(60);
/// In the ledger as if it were a channel, so that an alert keeps its age through a restart.
const CONSOLE: &str = "console";
const LEAVE_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    /// The ledger has never been read.
    Unknown,
    Mine,
    Others,
}

struct Notifier<'a> {
    console: &'a Console,
    turn: Turn,
    announced: Vec<Announced>,
}

pub async fn notify(console: &Console) {
    let mut notifier = Notifier { console, turn: Turn::Unknown, announced: Vec::new() };
    let (shutdown, mut surveys) = (console.process.shutdown(), console.survey.subscribe());
    while shutdown.run_until_cancelled(surveys.changed()).await.is_some() {
        let config = console.process.config();
        let was = notifier.turn;
        shutdown.run_until_cancelled(notifier.settle(&config, console.process.instance())).await;
        // What was adopted just now is judged by the next survey first.
        if notifier.turn == was && was != Turn::Others {
            notifier.tell_all(&config).await;
        }
    }
    if notifier.turn == Turn::Mine {
        let _ = tokio::time::timeout(LEAVE_WITHIN, notifier.settle(&console.process.config(), "")).await;
    }
}

impl Notifier<'_> {
    /// Takes, renews or gives up the turn, and writes down what has been told.
    async fn settle(&mut self, config: &Config, holder: &str) -> Result<(), Status> {
        let (mut shared, _) = services::shared(config).await?;
        let VersionedAlertLedger { ledger, revision } =
            promptly(shared.read_alert_ledger(ReadAlertLedgerRequest {})).await?;
        let ledger = ledger.unwrap_or_default();
        let is_mine = ledger.notifier == self.console.process.instance();
        if !is_mine && !ledger.notifier.is_empty() && ledger.renewed_at > ago(LAPSES_AFTER) {
            self.turn = Turn::Others;
            self.announced = ledger.announced;
            return Ok(());
        }
        if !is_mine {
            if self.turn == Turn::Others {
                self.announced.clear();
            }
            self.adopt(&ledger.announced);
        }
        if ledger.notifier != holder
            || ledger.announced != self.announced
            || ledger.renewed_at < ago(RENEW_EVERY)
        {
            let ledger = AlertLedger {
                notifier: holder.to_owned(),
                renewed_at: now(),
                announced: self.announced.clone(),
            };
            let swapped =
                promptly(shared.swap_alert_ledger(VersionedAlertLedger { ledger: Some(ledger), revision }))
                    .await;
            if swapped.as_ref().is_err_and(|status| status.code() == Code::Aborted) {
                self.turn = Turn::Others;
            }
            swapped?;
        }
        self.turn = Turn::Mine;
        Ok(())
    }

    fn adopt(&mut self, earlier: &[Announced]) {
        for told in earlier {
            let Some(alert) = &told.alert else { continue };
            self.console.alerts.lock().adopt(alert, now(), self.console.process.report());
            if !self.told(&told.channel).any(|known| is_same(known, alert)) {
                self.announced.push(told.clone());
            }
        }
    }

    async fn tell_all(&mut self, config: &Config) {
        let channels = Channel::all(&config.alerts);
        let is_configured = |name: &str| channels.iter().any(|channel| channel.name() == name);
        self.announced.retain(|told| is_configured(&told.channel));
        let active = self.console.alerts.lock().active().into_iter();
        let without_figures = |Alert { kind, subject, started_at, .. }| {
            let summary = format!("{kind} ({subject})");
            Announced {
                channel: CONSOLE.to_owned(),
                alert: Some(Alert { kind, subject, started_at, summary, ..Alert::default() }),
            }
        };
        self.announced.extend(active.map(without_figures));
        self.console.alerts.lock().failed_channels.retain(|name, _| is_configured(name));
        for channel in &channels {
            self.tell(config, channel).await;
        }
    }

    /// Stops at the first failure. The rest is tried again after the next survey.
    async fn tell(&mut self, config: &Config, channel: &Channel<'_>) {
        let (name, process) = (channel.name(), &self.console.process);
        while let Some((event, alert)) = self.next_notice(name).filter(|_| !process.shutdown().is_cancelled())
        {
            if let Err(error) = channel.send(event, &alert, &self.console.site.url(config)).await {
                let mut tracker = self.console.alerts.lock();
                let new = || (String::new(), process.report().part(Component::AlertChannel, name));
                let (why, part) = tracker.failed_channels.entry(name).or_insert_with(new);
                *why = Causes(&error).to_string();
                return part.set_problem(why);
            }
            self.announced.retain(|told| {
                told.channel != name || !told.alert.iter().any(|known| is_same(known, &alert))
            });
            if event == Event::Started {
                self.announced.push(Announced { channel: name.to_owned(), alert: Some(alert) });
            }
            self.console.alerts.lock().failed_channels.remove(name);
            if self.settle(config, process.instance()).await.is_ok() && self.turn == Turn::Others {
                return;
            }
        }
    }

    fn next_notice(&self, channel: &str) -> Option<(Event, Alert)> {
        let active = self.console.alerts.lock().active();
        let started = active.iter().find(|alert| !self.told(channel).any(|told| is_same(told, alert)));
        let cleared = || self.told(channel).find(|told| !active.iter().any(|alert| is_same(told, alert)));
        let notice =
            started.map(|alert| (Event::Started, alert)).or_else(|| Some((Event::Cleared, cleared()?)));
        notice.filter(|_| self.turn != Turn::Others).map(|(event, alert)| (event, alert.clone()))
    }

    fn told(&self, channel: &str) -> impl Iterator<Item = &Alert> {
        self.announced
            .iter()
            .filter(move |told| told.channel == channel)
            .filter_map(|told| told.alert.as_ref())
    }
}

fn is_same(one: &Alert, other: &Alert) -> bool {
    (&one.kind, &one.subject) == (&other.kind, &other.subject)
}
