//! The two gRPC services: one for operators, and one for agents with a ticket.

use std::sync::Arc;

use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::agent_service_server::{AgentService, AgentServiceServer};
use heptad_proto::v1::record_service_server::{RecordService, RecordServiceServer};
use heptad_proto::v1::*;
use heptad_runtime::Causes;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use super::credentials::{self, Agent};
use super::{
    Refusal, doubts, enrol, excerpts, export, merges, messages, operators, sightings, subscriptions, views,
    writes,
};
use crate::Store;
use crate::error::Fault;

const TICKET: &str = "heptad-ticket";

pub(crate) fn add_routes(routes: Routes, store: &Arc<Store>) -> Routes {
    routes
        .add_service(RecordServiceServer::new(Api(store.clone())))
        .add_service(AgentServiceServer::new(Api(store.clone())).max_decoding_message_size(MAX_GRPC_BYTES))
}

struct Api(Arc<Store>);

type Answer<T> = Result<Response<T>, Status>;

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let reason = Causes(&refusal).to_string();
        match refusal {
            Refusal::Invalid(_) => Status::invalid_argument(reason),
            Refusal::NotFound(_) => Status::not_found(reason),
            Refusal::Unauthenticated(_) => Status::unauthenticated(reason),
            Refusal::Denied(_) => Status::permission_denied(reason),
            Refusal::Stale => Status::aborted(reason),
            Refusal::Store(error) => match error.fault() {
                Fault::Refused(_) => Status::failed_precondition(reason),
                _ => Status::unavailable(reason),
            },
        }
    }
}

impl Api {
    async fn admit<T>(&self, request: Request<T>) -> Result<(Agent, T), Refusal> {
        let (metadata, _, message) = request.into_parts();
        let ticket = metadata.get(TICKET).map(|ticket| ticket.as_bytes());
        Ok((credentials::holder(&self.0, ticket).await?, message))
    }
}

#[tonic::async_trait]
impl RecordService for Api {
    async fn create_record(&self, request: Request<CreateRecordRequest>) -> Answer<CreateRecordResponse> {
        Ok(operators::create(&self.0, request.into_inner()).await?.into())
    }

    async fn list_records(&self, request: Request<ListRecordsRequest>) -> Answer<ListRecordsResponse> {
        Ok(views::list(&self.0, request.into_inner()).await?.into())
    }

    async fn get_record(&self, request: Request<GetRecordRequest>) -> Answer<GetRecordResponse> {
        Ok(views::get(&self.0, request.into_inner()).await?.into())
    }

    async fn export_record(&self, request: Request<ExportRecordRequest>) -> Answer<ExportRecordResponse> {
        let request = GetRecordRequest { record: request.into_inner().record, versions: false };
        let bundle = export::bundle(&views::get(&self.0, request).await?);
        Ok(ExportRecordResponse { bundle }.into())
    }

    async fn set_subscription(
        &self,
        request: Request<SetSubscriptionRequest>,
    ) -> Answer<SetSubscriptionResponse> {
        Ok(subscriptions::set(&self.0, request.into_inner()).await?.into())
    }

    async fn merge_records(&self, request: Request<MergeRecordsRequest>) -> Answer<MergeRecordsResponse> {
        Ok(merges::merge(&self.0, request.into_inner()).await?.into())
    }

    async fn unmerge_record(&self, request: Request<UnmergeRecordRequest>) -> Answer<UnmergeRecordResponse> {
        Ok(merges::unmerge(&self.0, request.into_inner()).await?.into())
    }

    async fn detach_identifier(
        &self,
        request: Request<DetachIdentifierRequest>,
    ) -> Answer<DetachIdentifierResponse> {
        Ok(operators::detach(&self.0, request.into_inner()).await?.into())
    }

    async fn list_doubts(&self, request: Request<ListDoubtsRequest>) -> Answer<ListDoubtsResponse> {
        Ok(doubts::list(&self.0, request.into_inner()).await?.into())
    }

    async fn settle_doubt(&self, request: Request<SettleDoubtRequest>) -> Answer<SettleDoubtResponse> {
        Ok(doubts::settle(&self.0, request.into_inner()).await?.into())
    }

    async fn enrol(&self, request: Request<EnrolRequest>) -> Answer<EnrolResponse> {
        Ok(enrol::enrol(&self.0, request.into_inner()).await?.into())
    }

    async fn register_agent(&self, request: Request<RegisterAgentRequest>) -> Answer<RegisterAgentResponse> {
        Ok(credentials::register(&self.0, request.into_inner()).await?.into())
    }

    async fn revoke_agent(&self, request: Request<RevokeAgentRequest>) -> Answer<RevokeAgentResponse> {
        credentials::revoke(&self.0, &request.into_inner().name).await?;
        Ok(RevokeAgentResponse {}.into())
    }

    async fn list_agents(&self, _: Request<ListAgentsRequest>) -> Answer<ListAgentsResponse> {
        Ok(credentials::list(&self.0).await?.into())
    }
}

#[tonic::async_trait]
impl AgentService for Api {
    async fn get_ticket(&self, request: Request<GetTicketRequest>) -> Answer<GetTicketResponse> {
        Ok(credentials::issue_ticket(&self.0, request.into_inner()).await?.into())
    }

    async fn list_subscribed(
        &self,
        request: Request<ListSubscribedRequest>,
    ) -> Answer<ListSubscribedResponse> {
        let (agent, request) = self.admit(request).await?;
        Ok(subscriptions::list(&self.0, &agent, request).await?.into())
    }

    async fn read_subscription(
        &self,
        request: Request<ReadSubscriptionRequest>,
    ) -> Answer<ReadSubscriptionResponse> {
        let (agent, request) = self.admit(request).await?;
        Ok(subscriptions::read(&self.0, &agent, request).await?.into())
    }

    async fn write_documents(
        &self,
        request: Request<WriteDocumentsRequest>,
    ) -> Answer<WriteDocumentsResponse> {
        let (agent, request) = self.admit(request).await?;
        Ok(writes::write(&self.0, &agent, request).await?.into())
    }

    async fn index_messages(&self, request: Request<IndexMessagesRequest>) -> Answer<IndexMessagesResponse> {
        let (_, request) = self.admit(request).await?;
        Ok(sightings::advance(&self.0, request).await?.into())
    }

    async fn read_messages(&self, request: Request<ReadMessagesRequest>) -> Answer<ReadMessagesResponse> {
        let (agent, request) = self.admit(request).await?;
        Ok(messages::read(&self.0, &agent, request).await?.into())
    }

    async fn read_excerpts(&self, request: Request<ReadExcerptsRequest>) -> Answer<ReadExcerptsResponse> {
        let (agent, request) = self.admit(request).await?;
        Ok(excerpts::read(&self.0, &agent, request).await?.into())
    }

    async fn save_excerpts(&self, request: Request<SaveExcerptsRequest>) -> Answer<SaveExcerptsResponse> {
        let (agent, request) = self.admit(request).await?;
        Ok(excerpts::save(&self.0, &agent, request).await?.into())
    }
}
