//! W3C trace context, carried in broker headers and gRPC metadata.

use std::collections::HashMap;

use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanContext, TraceContextExt};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

/// The span that sent a batch or made a call, if any did.
#[derive(Debug, Clone)]
pub struct Trace(SpanContext);

impl Trace {
    pub const HEADER: &str = "traceparent";

    pub fn current() -> Self {
        Self(Span::current().context().span().span_context().clone())
    }

    pub fn from_header(value: Option<&str>) -> Self {
        let headers: HashMap<String, String> =
            value.map(|value| (Self::HEADER.to_owned(), value.to_owned())).into_iter().collect();
        let context = TraceContextPropagator::new().extract_with_context(&Context::new(), &headers);
        Self(context.span().span_context().clone())
    }

    pub fn header(&self) -> Option<String> {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.context(), &mut headers);
        headers.remove(Self::HEADER)
    }

    /// Makes `span`, which has not been entered yet, a child of the first trace and links it to the rest.
    pub fn continue_in<'a>(span: &Span, traces: impl IntoIterator<Item = &'a Trace>) {
        let mut traces = traces.into_iter().filter(|trace| trace.0.is_valid());
        if let Some(parent) = traces.next() {
            // Fails only when tracing is off.
            let _ = span.set_parent(parent.context());
        }
        traces.for_each(|trace| span.add_link(trace.0.clone()));
    }

    fn context(&self) -> Context {
        Context::new().with_remote_span_context(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use tracing_subscriber::layer::SubscriberExt;

    use super::*;

    #[test]
    fn a_span_carries_on_the_trace_that_reached_it() {
        let sent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
        let spans = opentelemetry_sdk::trace::SdkTracerProvider::builder().build();
        let subscriber = tracing_subscriber::registry().with(crate::span_layer(&spans));
        let onward = tracing::subscriber::with_default(subscriber, || {
            let span = tracing::info_span!("hop");
            Trace::continue_in(&span, [&Trace::from_header(None), &Trace::from_header(Some(sent))]);
            span.in_scope(|| Trace::current().header()).unwrap()
        });
        assert_eq!(onward[..36], sent[..36]);
        assert_ne!(onward, sent);
    }
}
