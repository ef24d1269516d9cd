//! An agent's calls to the store, with a ticket that is renewed as needed.

use std::time::Duration;

use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::agent_service_client::AgentServiceClient;
use heptad_proto::v1::*;
use heptad_runtime::Backoff;
use heptad_telemetry::trace::Trace;
use parking_lot::Mutex;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Code, Request, Response, Status};

const TICKET: &str = "heptad-ticket";
const ANSWER_WITHIN: Duration = Duration::from_secs(120);

/// How often a call is made while the store or its database is away.
const TRIES: usize = 8;

type Client = AgentServiceClient<Channel>;

/// The store's refusal of a call.
#[derive(Debug, thiserror::Error)]
#[error("the store: {}", .0.message())]
pub struct StoreError(Box<Status>);

impl StoreError {
    /// The gRPC status code.
    pub fn code(&self) -> Code {
        self.0.code()
    }
}

impl From<Status> for StoreError {
    fn from(status: Status) -> Self {
        Self(Box::new(status))
    }
}

/// An agent's connection to the store. It renews its ticket by itself.
pub struct Session {
    client: Client,
    credentials: GetTicketRequest,
    ticket: Mutex<AsciiMetadataValue>,
}

macro_rules! calls {
    ($($name:ident($request:ty) -> $response:ty;)*) => {$(
        /// The call of this name in `AgentService`.
        pub async fn $name(&self, request: $request) -> Result<$response, StoreError> {
            self.call(request, |mut client, request| async move { client.$name(request).await }).await
        }
    )*};
}

impl Session {
    /// `store` is a channel to the store's gRPC address.
    pub async fn open(store: Channel, agent: &str, secret: &str) -> Result<Self, StoreError> {
        let session = Self {
            client: Client::new(store).max_decoding_message_size(MAX_GRPC_BYTES),
            credentials: GetTicketRequest { agent: agent.to_owned(), secret: secret.to_owned() },
            ticket: Mutex::new(AsciiMetadataValue::from_static("")),
        };
        session.renew_ticket().await?;
        Ok(session)
    }

    calls! {
        list_subscribed(ListSubscribedRequest) -> ListSubscribedResponse;
        read_subscription(ReadSubscriptionRequest) -> ReadSubscriptionResponse;
        write_documents(WriteDocumentsRequest) -> WriteDocumentsResponse;
        index_messages(IndexMessagesRequest) -> IndexMessagesResponse;
        read_messages(ReadMessagesRequest) -> ReadMessagesResponse;
        read_excerpts(ReadExcerptsRequest) -> ReadExcerptsResponse;
        save_excerpts(SaveExcerptsRequest) -> SaveExcerptsResponse;
    }

    async fn renew_ticket(&self) -> Result<(), Status> {
        let ticket = self.client.clone().get_ticket(self.credentials.clone()).await?.into_inner().ticket;
        *self.ticket.lock() = ticket.parse().map_err(|_| Status::internal("its ticket is not text"))?;
        Ok(())
    }

    /// Any call may be repeated: a write that had in fact committed is then refused as stale.
    async fn call<In: Clone, Out, Sent>(
        &self,
        message: In,
        send: impl Fn(Client, Request<In>) -> Sent,
    ) -> Result<Out, StoreError>
    where
        Sent: Future<Output = Result<Response<Out>, Status>>,
    {
        let mut backoff = Backoff::default();
        let mut tries = 0;
        loop {
            tries += 1;
            let mut request = Request::new(message.clone());
            request.set_timeout(ANSWER_WITHIN);
            request.metadata_mut().insert(TICKET, self.ticket.lock().clone());
            if let Some(Ok(trace)) = Trace::current().header().map(|header| header.parse()) {
                request.metadata_mut().insert(Trace::HEADER, trace);
            }
            match send(self.client.clone(), request).await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) if tries == TRIES => return Err(status.into()),
                Err(status) => match status.code() {
                    Code::Unauthenticated => self.renew_ticket().await?,
                    // A connection that breaks during a call shows as UNKNOWN.
                    Code::Unavailable | Code::Unknown => backoff.wait().await,
                    _ => return Err(status.into()),
                },
            }
        }
    }
}
