//! The store's gRPC service.

mod audit;
mod deliveries;
mod erase;
mod lanes;
mod page;
mod problems;
mod reports;
mod resend;
mod runs;
mod search;
mod show;
mod summary;
mod versions;

use std::sync::Arc;

use heptad_config::Feeds;
use heptad_config::schemas::Prefix;
use heptad_proto::v1::store_service_server::StoreService;
use heptad_proto::v1::*;
use heptad_runtime::Causes;
use sqlx::AssertSqlSafe;
use tonic::{Request, Response, Status};
use uuid::Uuid;

pub(crate) use self::deliveries::discard;
pub(crate) use self::resend::resend;
use crate::calls::FAILED;
use crate::error::Fault;
use crate::{Error, Store};

/// The most items in one answer or one command.
const MAX_ITEMS: usize = 1_000;

/// An answer stops taking bodies once it has this much.
const MAX_BODY_BYTES: usize = 16 << 20;

pub(crate) struct Api(pub Arc<Store>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error(transparent)]
    Store(#[from] Error),
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        Self::Store(error.into())
    }
}

pub(crate) type Answer<T> = Result<Response<T>, Status>;

pub(crate) fn answer<T>(result: Result<T, Refusal>) -> Answer<T> {
    result.map(Response::new).map_err(|refusal| match refusal {
        Refusal::Invalid(reason) => Status::invalid_argument(reason),
        Refusal::NotFound(reason) => Status::not_found(reason),
        Refusal::Store(error) => match error.fault() {
            Fault::Refused(reason) | Fault::Missing(reason) => Status::failed_precondition(reason),
            _ => Status::unavailable(Causes(&error).to_string()),
        },
    })
}

fn parse_id(text: &str) -> Result<Uuid, Refusal> {
    text.trim().parse().map_err(|_| Refusal::Invalid(format!("{text:?} is not an id; an id is a UUID")))
}

fn check_count(count: usize) -> Result<(), Refusal> {
    (count <= MAX_ITEMS)
        .then_some(())
        .ok_or_else(|| Refusal::Invalid(format!("one call takes {MAX_ITEMS} at most")))
}

/// To the caller, another feed's receipt is not there.
async fn require_own(store: &Store, feeds: &Feeds, targets: &[Target]) -> Result<(), Refusal> {
    let Some(sources) = feeds.sources() else { return Ok(()) };
    let ids: Vec<Uuid> =
        targets.iter().map(|target| parse_id(&target.receipt_id)).collect::<Result<_, _>>()?;
    let other = sqlx::query_scalar(
        "SELECT wanted FROM unnest($1::uuid[]) wanted
         WHERE NOT EXISTS (SELECT FROM heptad_receipts WHERE id = wanted AND source = ANY ($2)) LIMIT 1",
    );
    let other: Option<Uuid> = other.bind(ids).bind(sources).fetch_optional(&store.database.readers()).await?;
    other.map_or(Ok(()), |id| Err(Refusal::NotFound(format!("no receipt has the id {id}"))))
}

#[tonic::async_trait]
impl StoreService for Api {
    async fn search(&self, request: Request<SearchRequest>) -> Answer<SearchResponse> {
        answer(search::search(&self.0, &self.0.process.feeds_of(&request), request.into_inner()).await)
    }

    async fn show(&self, request: Request<ShowRequest>) -> Answer<ShowResponse> {
        answer(show::show(&self.0, &self.0.process.feeds_of(&request), request.into_inner()).await)
    }

    async fn resend(&self, request: Request<ResendRequest>) -> Answer<ResendResponse> {
        answer(require_own(&self.0, &self.0.process.feeds_of(&request), &request.get_ref().targets).await)?;
        answer(resend::resend(&self.0, request.into_inner()).await)
    }

    async fn list_deliveries(
        &self,
        request: Request<ListDeliveriesRequest>,
    ) -> Answer<ListDeliveriesResponse> {
        answer(deliveries::list(&self.0, &self.0.process.feeds_of(&request), request.into_inner()).await)
    }

    async fn discard(&self, request: Request<DiscardRequest>) -> Answer<DiscardResponse> {
        answer(require_own(&self.0, &self.0.process.feeds_of(&request), &request.get_ref().targets).await)?;
        answer(deliveries::discard(&self.0, request.into_inner()).await)
    }

    async fn read_state(&self, request: Request<ReadStateRequest>) -> Answer<ReadStateResponse> {
        answer(runs::read_state(&self.0, request.into_inner()).await)
    }

    async fn commit_run(&self, request: Request<CommitRunRequest>) -> Answer<CommitRunResponse> {
        answer(runs::commit(&self.0, request.into_inner()).await)
    }

    async fn read_decisions(&self, request: Request<ReadDecisionsRequest>) -> Answer<ReadDecisionsResponse> {
        answer(runs::read_decisions(&self.0, request.into_inner()).await)
    }

    async fn read_lane(&self, request: Request<ReadLaneRequest>) -> Answer<ReadLaneResponse> {
        answer(lanes::read(&self.0, request.into_inner()).await)
    }

    async fn call_again(&self, request: Request<CallAgainRequest>) -> Answer<CallAgainResponse> {
        answer(call_again(&self.0, request.into_inner()).await)
    }

    async fn erase(&self, request: Request<EraseRequest>) -> Answer<EraseResponse> {
        answer(erase::erase(&self.0, request.into_inner()).await)
    }
}

async fn call_again(store: &Store, request: CallAgainRequest) -> Result<CallAgainResponse, Refusal> {
    let schema = store.schemas.get(&Prefix::try_from(request.schema).map_err(Refusal::Invalid)?);
    if !store.has_after_load(&schema) {
        return Err(Refusal::Invalid(format!("schema {} has no `after_load`", schema.prefix)));
    }
    let ids: Vec<Uuid> = request.message_ids.iter().map(|id| parse_id(id)).collect::<Result<_, _>>()?;
    let statement = format!(
        "WITH again AS (
             UPDATE {} SET Processed = 0, StatusMessage = CASE WHEN Processed <> {FAILED} THEN StatusMessage END
             WHERE Loaded = 1 AND (MessageID = ANY ($2) OR cardinality($2) = 0 AND Processed = {FAILED})
             RETURNING MessageID, DateLoaded)
         INSERT INTO heptad_calls (schema, message_id) SELECT $1, MessageID FROM again ORDER BY DateLoaded",
        schema.data_table()
    );
    let query = sqlx::query(AssertSqlSafe(statement)).bind(schema.prefix.as_str()).bind(ids);
    Ok(CallAgainResponse { calls: query.execute(&store.database.readers()).await?.rows_affected() })
}
