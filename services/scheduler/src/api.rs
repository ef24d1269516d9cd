//! The operators' gRPC service. It reads and writes only shared state, so any replica will do.

pub mod gauges;
mod incoming;
mod list;
mod steer;

use heptad_bus::Bus;
use heptad_connectors::connection_test::{self, Place};
use heptad_proto::v1::scheduler_service_server::SchedulerService;
use heptad_proto::v1::{
    ListQueuesRequest, ListQueuesResponse, SetPriorityRequest, SetPriorityResponse, SteerRequest,
    SteerResponse, TestLinkRequest, TestLinkResponse,
};
use heptad_runtime::Causes;
use tonic::{Request, Response, Status};

pub struct Api {
    pub bus: Bus,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("{0}")]
    Unknown(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotNow(String),
    #[error(transparent)]
    Bus(#[from] heptad_bus::Error),
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let text = Causes(&refusal).to_string();
        match refusal {
            Refusal::Unknown(_) => Self::not_found(text),
            Refusal::Invalid(_) => Self::invalid_argument(text),
            Refusal::NotNow(_) => Self::failed_precondition(text),
            Refusal::Bus(_) => Self::unavailable(text),
        }
    }
}

#[tonic::async_trait]
impl SchedulerService for Api {
    async fn list_queues(
        &self,
        _: Request<ListQueuesRequest>,
    ) -> Result<Response<ListQueuesResponse>, Status> {
        Ok(Response::new(list::list(&self.bus).await?))
    }

    async fn set_priority(
        &self,
        request: Request<SetPriorityRequest>,
    ) -> Result<Response<SetPriorityResponse>, Status> {
        steer::set_priority(&self.bus, request.into_inner()).await?;
        Ok(Response::new(SetPriorityResponse {}))
    }

    async fn steer(&self, request: Request<SteerRequest>) -> Result<Response<SteerResponse>, Status> {
        Ok(Response::new(steer::steer(&self.bus, request.into_inner()).await?))
    }

    async fn test_link(
        &self,
        request: Request<TestLinkRequest>,
    ) -> Result<Response<TestLinkResponse>, Status> {
        let config = self.bus.process().config();
        let test = connection_test::of_link(&config, &request.get_ref().link, Place::Engine).await;
        Ok(Response::new(TestLinkResponse { test: Some(test.map_err(Refusal::Unknown)?) }))
    }
}
