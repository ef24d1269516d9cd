//! Measures the streams for as long as metrics are exported.

use std::time::{Duration, SystemTime};

use heptad_runtime::Service;
use heptad_telemetry::metrics::{self, Gauge, Reading};

use crate::error::Doing;
use crate::{Bus, Error, Stream, Usage};

const MEASURE_EVERY: Duration = Duration::from_secs(5);

/// Takes the age of the oldest batch too.
type Figure = fn(Usage, Duration) -> f64;

/// Each replica of a stream's writer and reader measures it, so the figures outlive either service.
fn streams_of(service: Service) -> &'static [Stream] {
    match service {
        Service::Ingest => &[Stream::Received],
        Service::Store => &[Stream::Received, Stream::Stored, Stream::Outcomes],
        Service::Router => &[Stream::Stored, Stream::Queued],
        _ => &[Stream::Queued, Stream::Outcomes],
    }
}

impl Bus {
    pub(crate) async fn measure_streams_for_metrics(self) {
        if !metrics::is_enabled() {
            return;
        }
        let gauges: [(Gauge, Figure); 4] = [
            (Gauge::new("heptad.stream.backlog", "{batch}", "Unsettled batches"), |usage, _| {
                usage.entries as f64
            }),
            (Gauge::new("heptad.stream.usage", "By", "Their size"), |usage, _| usage.bytes as f64),
            (Gauge::new("heptad.stream.limit", "By", "The stream's budget"), |usage, _| {
                usage.max_bytes as f64
            }),
            (Gauge::new("heptad.stream.age", "s", "The age of the oldest batch"), |_, age| age.as_secs_f64()),
        ];
        loop {
            let mut measured = Vec::new();
            for &stream in streams_of(self.process().service()) {
                if let Ok((usage, age)) = tokio::try_join!(self.usage(stream), self.age(stream)) {
                    measured.push((stream.name(), usage, age));
                }
            }
            for (gauge, value) in &gauges {
                gauge.set(
                    measured
                        .iter()
                        .map(|&(name, usage, age)| Reading::new(value(usage, age), &[("stream", name)])),
                );
            }
            self.ready().await;
            tokio::time::sleep(MEASURE_EVERY).await;
        }
    }

    async fn age(&self, stream: Stream) -> Result<Duration, Error> {
        let session = self.session()?;
        let describe =
            async { session.layout.place(stream).entries.get_info().await.doing("describe a stream") };
        let state = session.run(describe).await?.state;
        let oldest = (state.messages > 0).then(|| SystemTime::from(state.first_timestamp));
        Ok(oldest.and_then(|oldest| oldest.elapsed().ok()).unwrap_or_default())
    }
}
