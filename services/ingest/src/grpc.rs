//! The gRPC face of ingest.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use heptad_access::{Need, Principal};
use heptad_config::{Config, Feeds};
use heptad_connectors::connection_test::{self, Place};
use heptad_connectors::screening::screen;
use heptad_connectors::source::{Arrival, Intake, Source};
use heptad_formats::{Format, Options};
use heptad_hl7::ReadOptions;
use heptad_proto::ReceiptId;
use heptad_proto::v1::ingest_service_server::IngestService;
use heptad_proto::v1::{
    EditRequest, HandOverRequest, HandOverResponse, ListSourcesRequest, ListSourcesResponse, Only,
    PauseSourceRequest, PauseSourceResponse, Role, SourceActivity, SubmitRequest, SubmitResponse, Submitted,
    TestSourceRequest, TestSourceResponse,
};
use heptad_runtime::Causes;
use tonic::{Request, Response, Status, Streaming};

use crate::{Ingest, hand_over};

/// How long a caller waits for a broker that is down or full.
const HOLD: Duration = Duration::from_secs(30);
/// How many requests of a stream may share a batch.
const GATHERED: usize = 256;
const MAX_ORIGIN_CHARS: usize = 512;
/// Takes submitted messages when the configuration has no source at all.
const IMPLICIT_SOURCE: &str = "send";

#[derive(Clone)]
pub struct Api(pub Arc<Ingest>);

/// One request, read and ready to publish.
struct Submission {
    source: Source,
    arrivals: Vec<Arrival>,
    response: SubmitResponse,
}

#[tonic::async_trait]
impl IngestService for Api {
    type SubmitStreamStream = BoxStream<'static, Result<SubmitResponse, Status>>;

    async fn submit(&self, request: Request<SubmitRequest>) -> Result<Response<SubmitResponse>, Status> {
        let caller = self.caller_of(&request);
        let Submission { source, arrivals, response } =
            self.read(request.into_inner(), &caller, None).await?;
        self.accept(&source, &arrivals, &mut 0).await?;
        Ok(Response::new(response))
    }

    async fn submit_stream(
        &self,
        request: Request<Streaming<SubmitRequest>>,
    ) -> Result<Response<Self::SubmitStreamStream>, Status> {
        let state = (self.clone(), self.caller_of(&request), request.into_inner().ready_chunks(GATHERED));
        let answers = stream::unfold(Some(state), |state| async move {
            let (api, caller, mut requests) = state?;
            let mut answers = Vec::new();
            let outcome = api.submit_all(requests.next().await?, &caller, &mut answers).await;
            let next = outcome.is_ok().then_some((api, caller, requests));
            Some((stream::iter(answers.into_iter().map(Ok).chain(outcome.err().map(Err))), next))
        });
        Ok(Response::new(answers.flatten().boxed()))
    }

    async fn edit(&self, request: Request<EditRequest>) -> Result<Response<Submitted>, Status> {
        let editor = request.extensions().get::<Principal>().map(Principal::name).unwrap_or_default();
        let (origin, caller) = (format!("edited by {editor}"), self.caller_of(&request));
        let EditRequest { replaces, source, body, charset, destination, format } = request.into_inner();
        let Submission { source, mut arrivals, mut response } = self
            .read(
                SubmitRequest { source, body, origin, charset, replaces },
                &caller,
                Some(Format::of_tag(&format)),
            )
            .await?;
        let [Arrival { receipt, .. }] = &mut arrivals[..] else {
            return Err(Status::invalid_argument(format!("an edit is one message, not {}", arrivals.len())));
        };
        if let Some(reason) = &receipt.rejection {
            return Err(Status::invalid_argument(format!("the message cannot be read: {reason}")));
        }
        if receipt.replaces.is_empty() {
            return Err(Status::invalid_argument("an edit names the receipt that it `replaces`"));
        }
        // It keeps its control id, and must neither overwrite the original nor be dropped as a repeat.
        receipt.check_duplicates = false;
        receipt.only = (!destination.is_empty()).then_some(Only { destination, part: None });
        self.accept(&source, &arrivals, &mut 0).await?;
        Ok(Response::new(response.receipts.remove(0)))
    }

    async fn list_sources(
        &self,
        request: Request<ListSourcesRequest>,
    ) -> Result<Response<ListSourcesResponse>, Status> {
        // A sender may put a patient in a file's name.
        let caller = request.extensions().get::<Principal>();
        let sees_origins = caller.is_some_and(|caller| caller.may(Need::OnFeeds(Role::Reader)));
        let (config, feeds) = (self.0.bus.process().config(), self.0.bus.process().feeds_of(&request));
        let sources =
            config.sources.iter().filter(|(name, _)| feeds.has_source(name)).map(|(name, source)| {
                let (kind, place) =
                    source.kind().map_or(("grpc", String::new()), |kind| (kind.name(), kind.address()));
                let (paused, seen) = (self.0.pauses.is_paused(name), self.0.activities.of(name).snapshot());
                let last_origin = if sees_origins { seen.last_origin } else { String::new() };
                SourceActivity {
                    name: name.clone(),
                    kind: kind.to_owned(),
                    place,
                    paused,
                    last_origin,
                    ..seen
                }
            });
        Ok(Response::new(ListSourcesResponse { sources: sources.collect() }))
    }

    async fn pause_source(
        &self,
        request: Request<PauseSourceRequest>,
    ) -> Result<Response<PauseSourceResponse>, Status> {
        self.caller_of(&request).require(&request.get_ref().source)?;
        let PauseSourceRequest { source, paused } = request.into_inner();
        let source = find(&self.0.bus.process().config(), &source)?;
        let set = self.0.pauses.set(&source.name, paused).await;
        set.map_err(|error| Status::unavailable(Causes(&error).to_string()))?;
        Ok(Response::new(PauseSourceResponse {}))
    }

    async fn test_source(
        &self,
        request: Request<TestSourceRequest>,
    ) -> Result<Response<TestSourceResponse>, Status> {
        self.caller_of(&request).require(&request.get_ref().source)?;
        let config = self.0.bus.process().config();
        let test = connection_test::of_source(&config, &request.get_ref().source, Place::Engine).await;
        Ok(Response::new(TestSourceResponse { test: Some(test.map_err(Status::not_found)?) }))
    }

    async fn hand_over(
        &self,
        request: Request<HandOverRequest>,
    ) -> Result<Response<HandOverResponse>, Status> {
        let HandOverRequest { source, items } = request.into_inner();
        let source = find(&self.0.bus.process().config(), &source)?;
        require_enabled(&source)?;
        let mut arrivals = Vec::from_iter(items.iter().flat_map(|item| hand_over::read(&source, item)));
        self.screen(&mut arrivals).await?;
        self.accept(&source, &arrivals, &mut 0).await?;
        Ok(Response::new(HandOverResponse {}))
    }
}

struct Caller {
    address: String,
    feeds: Feeds,
}

impl Caller {
    fn require(&self, source: &str) -> Result<(), Status> {
        self.feeds.require_source(source).map_err(|outside| Status::permission_denied(outside.to_string()))
    }

    /// Replacing a receipt closes it and takes over its variables.
    async fn require_receipt(&self, config: &Config, id: &str) -> Result<(), Status> {
        if id.is_empty() || self.feeds.are_all() {
            return Ok(());
        }
        self.require(&heptad_client::repair::journey(config, id).await?.0.source)
    }
}

impl Api {
    fn caller_of<T>(&self, request: &Request<T>) -> Caller {
        let address = request.remote_addr().map(|address| address.to_string()).unwrap_or_default();
        Caller { address, feeds: self.0.bus.process().feeds_of(request) }
    }

    /// Adds an answer for each request that was accepted, up to the first that was not.
    async fn submit_all(
        &self,
        requests: Vec<Result<SubmitRequest, Status>>,
        caller: &Caller,
        answers: &mut Vec<SubmitResponse>,
    ) -> Result<(), Status> {
        let mut submissions = Vec::new();
        let read = async {
            for request in requests {
                let request = request?;
                if !request.replaces.is_empty() {
                    return Err(Status::invalid_argument("`replaces` is for Submit, which is audited"));
                }
                submissions.push(self.read(request, caller, None).await?);
            }
            Ok(())
        };
        let read = read.await;
        for run in submissions.chunk_by(|one, next| one.source == next.source) {
            let arrivals: Vec<Arrival> =
                run.iter().flat_map(|submission| submission.arrivals.clone()).collect();
            let mut accepted = 0;
            let outcome = self.accept(&run[0].source, &arrivals, &mut accepted).await;
            answers.extend(run.iter().map_while(|submission| {
                accepted = accepted.checked_sub(submission.arrivals.len())?;
                Some(submission.response.clone())
            }));
            outcome?;
        }
        read
    }

    /// With `edited`, the body is one message of that format, as it is stored.
    async fn read(
        &self,
        request: SubmitRequest,
        caller: &Caller,
        edited: Option<Format>,
    ) -> Result<Submission, Status> {
        let config = self.0.bus.process().config();
        caller.require(&request.source)?;
        caller.require_receipt(&config, &request.replaces).await?;
        let mut source = find(&config, &request.source)?;
        if request.replaces.is_empty() {
            require_enabled(&source)?;
        }
        let options = source.settings.split_options();
        let read = ReadOptions {
            charset: optional("charset", &request.charset)?.or(options.read.charset),
            ..options.read
        };
        let options = edited.map_or(Options { read, ..options }, |format| Options::of_one(format, read));
        source.settings.format = options.format;
        let replaces: Option<ReceiptId> = optional("replaces", &request.replaces)?;
        let origin = if request.origin.is_empty() { &caller.address } else { &request.origin };
        let origin: String = origin.chars().filter(|c| !c.is_control()).take(MAX_ORIGIN_CHARS).collect();

        let arrival = |message| {
            let mut arrival = source.arrival(ReceiptId::fresh(), &origin, message);
            arrival.receipt.replaces = replaces.map(Into::into).unwrap_or_default();
            arrival
        };
        let mut arrivals = Vec::from_iter(source.read(&request.body, options).into_iter().map(arrival));
        self.screen(&mut arrivals).await?;
        let submitted = |Arrival { receipt, .. }: &Arrival| Submitted {
            receipt_id: ReceiptId::try_from(&receipt.id).map(|id| id.to_string()).unwrap_or_default(),
            rejection: receipt.rejection.clone(),
            warnings: receipt.warnings.clone(),
        };
        let response = SubmitResponse { receipts: arrivals.iter().map(submitted).collect() };
        Ok(Submission { source, arrivals, response })
    }

    async fn screen(&self, arrivals: &mut [Arrival]) -> Result<(), Status> {
        let held = tokio::time::timeout(HOLD, screen(&self.0.bus, arrivals)).await;
        held.map_err(|_| {
            Status::unavailable("a rule under `refuse` waits for a connection; see `heptad status`")
        })
    }

    async fn accept(
        &self,
        source: &Source,
        arrivals: &[Arrival],
        accepted: &mut usize,
    ) -> Result<(), Status> {
        if self.0.bus.process().shutdown().is_cancelled() {
            return Err(Status::unavailable("ingest is stopping"));
        }
        if self.0.pauses.is_paused(&source.name) {
            return Err(Status::unavailable(format!("source `{source}` is paused")));
        }
        let held = tokio::time::timeout(HOLD, self.0.accept(source, arrivals, accepted)).await;
        held.map_err(|_| Status::unavailable("the broker is down or full; see `heptad status`"))
    }
}

fn require_enabled(source: &Source) -> Result<(), Status> {
    let refusal = || Status::failed_precondition(format!("source `{source}` has `enabled: false`"));
    source.settings.enabled.then_some(()).ok_or_else(refusal)
}

fn optional<T: std::str::FromStr<Err: std::fmt::Display>>(
    field: &str,
    text: &str,
) -> Result<Option<T>, Status> {
    let parsed = (!text.is_empty()).then(|| text.parse()).transpose();
    parsed.map_err(|error| Status::invalid_argument(format!("`{field}`: {error}")))
}

fn find(config: &Config, name: &str) -> Result<Source, Status> {
    let sources = &config.sources;
    if sources.is_empty() && ["", IMPLICIT_SOURCE].contains(&name) {
        return Ok(Source { name: IMPLICIT_SOURCE.to_owned(), settings: Default::default() });
    }
    let only = sources.first_key_value().filter(|_| name.is_empty() && sources.len() == 1);
    if let Some((name, settings)) = sources.get_key_value(name).or(only) {
        return Ok(Source { name: name.clone(), settings: settings.clone() });
    }
    let known = sources.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    Err(match name {
        "" => Status::invalid_argument(format!("name a source, one of: {known}")),
        _ => Status::not_found(format!("there is no source `{name}`; the sources are: {known}")),
    })
}
