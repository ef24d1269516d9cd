//! The operators' gRPC service. It reads and writes only shared state, so any replica will do.

pub mod gauges;
mod incoming;
mod list;
mod steer;

use heptad_bus::Bus;
use heptad_connectors::connection_test::{self, Place};
use heptad_proto::v1::scheduler_service_server::SchedulerService;
use heptad_proto::v1::{
    Direction, ListQueuesRequest, ListQueuesResponse, SetPriorityRequest, SetPriorityResponse, SteerRequest,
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
    Outside(#[from] heptad_config::OutsideFeeds),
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
            Refusal::Outside(_) => Self::permission_denied(text),
            Refusal::Bus(_) => Self::unavailable(text),
        }
    }
}

#[tonic::async_trait]
impl SchedulerService for Api {
    async fn list_queues(
        &self,
        request: Request<ListQueuesRequest>,
    ) -> Result<Response<ListQueuesResponse>, Status> {
        let (feeds, mut listed) = (self.bus.process().feeds_of(&request), list::list(&self.bus).await?);
        heptad_client::survey::keep_queues(&mut listed, &feeds);
        Ok(Response::new(listed))
    }

    async fn set_priority(
        &self,
        request: Request<SetPriorityRequest>,
    ) -> Result<Response<SetPriorityResponse>, Status> {
        let (feeds, asked) = (self.bus.process().feeds_of(&request), request.get_ref());
        match asked.direction() {
            Direction::In => feeds.require_source(&asked.name).map_err(Refusal::from)?,
            _ => feeds.require_own_link(&asked.link).map_err(Refusal::from)?,
        }
        steer::set_priority(&self.bus, request.into_inner()).await?;
        Ok(Response::new(SetPriorityResponse {}))
    }

    async fn steer(&self, request: Request<SteerRequest>) -> Result<Response<SteerResponse>, Status> {
        let (feeds, asked) = (self.bus.process().feeds_of(&request), request.get_ref());
        feeds.require_own_link(&asked.link).map_err(Refusal::from)?;
        Ok(Response::new(steer::steer(&self.bus, request.into_inner()).await?))
    }

    async fn test_link(
        &self,
        request: Request<TestLinkRequest>,
    ) -> Result<Response<TestLinkResponse>, Status> {
        self.bus
            .process()
            .feeds_of(&request)
            .require_own_link(&request.get_ref().link)
            .map_err(Refusal::from)?;
        let config = self.bus.process().config();
        let test = connection_test::of_link(&config, &request.get_ref().link, Place::Engine).await;
        Ok(Response::new(TestLinkResponse { test: Some(test.map_err(Refusal::Unknown)?) }))
    }
}
