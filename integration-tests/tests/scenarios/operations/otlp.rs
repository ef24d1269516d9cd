//! What a collector receives.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::Uri;
use heptad_integration_tests::{
    Engine, Message, Receiver, Sender, Service, eventually, eventually_eq, free_address,
};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use parking_lot::Mutex;
use prost::Message as _;
use tokio::net::TcpListener;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};

const PATIENT: &str = "PATIENT-4711";

/// Takes every signal by HTTP, and traces by gRPC too.
#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<(String, Bytes)>>>);

impl Collector {
    /// Returns the URLs for HTTP and for gRPC.
    async fn listen(&self) -> [String; 2] {
        let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (http, grpc) = (bind().await, bind().await);
        let urls = [&http, &grpc].map(|socket| format!("http://{}", socket.local_addr().unwrap()));
        let requests = self.0.clone();
        let keep = move |uri: Uri, body: Bytes| {
            requests.lock().push((uri.path().to_owned(), body));
            async {}
        };
        tokio::spawn(axum::serve(http, axum::Router::new().fallback(keep)).into_future());
        let traces = TraceServiceServer::new(self.clone());
        tokio::spawn(Server::builder().serve_with_incoming(traces, TcpIncoming::from(grpc)));
        urls
    }

    fn requests<T: prost::Message + Default>(&self, path: &str) -> Vec<T> {
        let requests = self.0.lock();
        requests
            .iter()
            .filter(|(to, _)| to == path)
            .map(|(_, body)| T::decode(body.clone()).unwrap())
            .collect()
    }

    /// Each with the name of its service.
    fn spans(&self) -> Vec<(String, Span)> {
        let mut spans = Vec::new();
        for group in self
            .requests::<ExportTraceServiceRequest>("/v1/traces")
            .into_iter()
            .flat_map(|r| r.resource_spans)
        {
            let service = text(&group.resource.unwrap().attributes, "service.name");
            spans.extend(
                group
                    .scope_spans
                    .into_iter()
                    .flat_map(|scope| scope.spans)
                    .map(|span| (service.clone(), span)),
            );
        }
        spans
    }

    /// The services reached from the span that accepted `receipt`, by way of children and links.
    fn follow(&self, receipt: &str) -> BTreeSet<String> {
        let mut rest = self.spans();
        let mut reached: Vec<_> =
            rest.extract_if(.., |(_, span)| text(&span.attributes, "receipts").contains(receipt)).collect();
        let mut services = BTreeSet::new();
        while let Some((service, from)) = reached.pop() {
            services.insert(service);
            reached.extend(rest.extract_if(.., |(_, span)| {
                (&span.trace_id, &span.parent_span_id) == (&from.trace_id, &from.span_id)
                    || span.links.iter().any(|link| link.span_id == from.span_id)
            }));
        }
        services
    }
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.0.lock().push(("/v1/traces".to_owned(), request.get_ref().encode_to_vec().into()));
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

fn text(attributes: &[KeyValue], key: &str) -> String {
    match attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
        Some(Value::StringValue(text)) => text,
        _ => String::new(),
    }
}

async fn engine(listen: SocketAddr, emr: &Receiver) -> Engine {
    Engine::new(&format!(
        "
        sources: {{ adt: {{ mllp: {{ listen: {listen} }} }} }}
        links: {{ emr: {{ mllp: {{ address: {} }} }} }}
        destinations: {{ all: {{ link: emr }} }}",
        emr.address()
    ))
    .await
}

fn messages() -> Vec<Message> {
    (0..20).map(|n| Message::adt(&format!("M{n}"), PATIENT)).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_message_can_be_followed_through_all_four_services() {
    let (collector, emr, listen) = (Collector::default(), Receiver::start().await, free_address());
    let [http, grpc] = collector.listen().await;
    let engine = engine(listen, &emr).await;
    let by_http = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*http),
        ("OTEL_BSP_SCHEDULE_DELAY", "100"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "300"),
    ];
    let by_grpc =
        [("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*grpc), ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "grpc")];
    engine.start_with(Service::Ingest, &by_http);
    // These are accepted one by one, and stored together.
    Sender::send_all(listen, &messages()).await;
    engine.start_with(Service::Store, &by_http);
    engine.start_with(Service::Router, &[&by_http[..], &by_grpc].concat());
    engine.start_with(Service::Scheduler, &by_http);
    emr.wait_for(messages().len()).await;

    let everywhere = BTreeSet::from(Service::ALL.map(|service| format!("heptad-{service}")));
    for receipt in engine.sql("SELECT id::text FROM heptad_receipts").await {
        eventually_eq("the services on its way", everywhere.clone(), async || collector.follow(&receipt))
            .await;
    }
    eventually("the end-to-end latency, and a log line", async || {
        let metrics = collector.requests::<ExportMetricsServiceRequest>("/v1/metrics");
        let logs = collector.requests::<ExportLogsServiceRequest>("/v1/logs");
        let found = [
            format!("{metrics:?}").contains("heptad.delivery.latency"),
            format!("{logs:?}").contains("serves gRPC"),
        ];
        if found == [true; 2] { Ok(()) } else { Err(found) }
    })
    .await;
    assert!(collector.0.lock().iter().all(|(_, body)| !String::from_utf8_lossy(body).contains(PATIENT)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_collector_that_never_answers_holds_up_neither_messages_nor_a_stop() {
    let (emr, listen) = (Receiver::start().await, free_address());
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let engine = engine(listen, &emr).await;
    // Whatever waited for one export would outlast the scenario's patience.
    let environment = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", &*url),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "600000"),
        ("OTEL_BSP_SCHEDULE_DELAY", "1"),
    ];
    let replicas = Service::ALL.map(|service| engine.start_with(service, &environment));

    Sender::send_all(listen, &messages()).await;
    assert_eq!(emr.wait_for(messages().len()).await, messages());
    replicas[0].stop().await;
}
