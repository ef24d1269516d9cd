//! Tokens, and the audit trail on its way to Postgres. Both are in the STATE bucket.

use std::collections::BTreeMap;

use heptad_access::{self as access, Principal, Registry};
use heptad_config::access::Rights;
use heptad_proto::time::now;
use heptad_proto::v1::shared_state_service_server::{SharedStateService, SharedStateServiceServer};
use heptad_proto::v1::token_service_server::{TokenService, TokenServiceServer};
use heptad_proto::v1::*;
use heptad_runtime::Causes;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use crate::{Bus, Error, Stream, Versioned};

const KEYRING: &str = "keyring";
const AUDIT: &str = "audit";
const ALERTS: &str = "alerts";

/// The keyring is one value, which must fit a broker entry.
const MAX_TOKENS: usize = 1000;

type Answer<T> = Result<Response<T>, Status>;

fn status(error: Error) -> Status {
    match error {
        Error::Conflict(_) => Status::aborted(error.to_string()),
        _ => Status::unavailable(Causes(&error).to_string()),
    }
}

impl Bus {
    /// The entries that Postgres does not have yet, by id.
    pub async fn pending_audit(&self) -> Result<BTreeMap<String, AuditEntry>, Error> {
        self.state().list(AUDIT).await
    }

    pub async fn settle_audit(&self, id: &str) -> Result<(), Error> {
        self.state().remove(&format!("{AUDIT}.{id}")).await
    }

    /// Applies `change`, anew if another replica was quicker.
    async fn change_keyring(
        &self,
        change: impl Fn(&mut Keyring) -> Result<(), Status>,
    ) -> Result<(), Status> {
        loop {
            let Versioned { value, revision } = self.state().get(KEYRING).await.map_err(status)?;
            let mut keyring: Keyring = value.unwrap_or_default();
            keyring.ended_sessions.retain(|_, expires_at| *expires_at > now());
            change(&mut keyring)?;
            match self.state().swap(KEYRING, &keyring, revision).await {
                Err(Error::Conflict(_)) => {}
                written => return written.map(drop).map_err(status),
            }
        }
    }
}

#[tonic::async_trait]
impl Registry for Bus {
    async fn keyring(&self) -> Result<Keyring, Status> {
        Ok(self.state().get(KEYRING).await.map_err(status)?.value.unwrap_or_default())
    }

    async fn record(&self, entry: AuditEntry) -> Result<(), Status> {
        self.state().put(&format!("{AUDIT}.{}", entry.id), &entry).await.map(drop).map_err(status)
    }

    fn add_routes(&self, routes: Routes) -> Routes {
        routes
            .add_service(TokenServiceServer::new(self.clone()))
            .add_service(SharedStateServiceServer::new(self.clone()))
    }
}

#[tonic::async_trait]
impl TokenService for Bus {
    async fn create_token(&self, request: Request<CreateTokenRequest>) -> Answer<CreateTokenResponse> {
        let created_by = request.extensions().get::<Principal>().map(|caller| caller.name());
        let CreateTokenRequest { name, role, expires_at, feeds, edit_rules } = request.into_inner();
        let created_by = created_by.unwrap_or_default();
        let token = Token { name, role, expires_at, created_at: now(), created_by, feeds, edit_rules };
        let is_plain = |c: char| c.is_alphanumeric() || "-_.@ ".contains(c);
        let name = &token.name;
        if !(1..=64).contains(&name.chars().count()) || !name.chars().all(is_plain) || name.trim() != name {
            return Err(Status::invalid_argument(
                "a token's name has 1 to 64 letters, digits, spaces or - _ . @",
            ));
        }
        if token.role() == Role::Unspecified {
            return Err(Status::invalid_argument("a token needs a role"));
        }
        let rights = Rights { role: token.role().word(), feeds: token.feeds.clone(), edit_rules };
        rights.check(&self.process().config()).map_err(Status::invalid_argument)?;
        let credential = format!("hpt_{}", access::random());
        self.change_keyring(|keyring| {
            if keyring.tokens.values().any(|other| is_named(other, name)) {
                return Err(Status::already_exists(format!("there is a token `{name}`; revoke it first")));
            }
            if keyring.tokens.len() >= MAX_TOKENS {
                return Err(Status::resource_exhausted(format!("an engine has {MAX_TOKENS} tokens at most")));
            }
            keyring.tokens.insert(access::hash(&credential), token.clone());
            Ok(())
        })
        .await?;
        Ok(Response::new(CreateTokenResponse { token: Some(token), credential }))
    }

    async fn list_tokens(&self, _: Request<ListTokensRequest>) -> Answer<ListTokensResponse> {
        let mut tokens: Vec<Token> = self.keyring().await?.tokens.into_values().collect();
        tokens.sort_by_key(|token| token.name.to_lowercase());
        Ok(Response::new(ListTokensResponse { tokens }))
    }

    async fn revoke_token(&self, request: Request<RevokeTokenRequest>) -> Answer<RevokeTokenResponse> {
        let name = request.into_inner().name;
        self.change_keyring(|keyring| {
            let revoked = keyring.tokens.extract_if(.., |_, token| is_named(token, &name)).next();
            revoked.map(drop).ok_or_else(|| Status::not_found(format!("there is no token `{name}`")))
        })
        .await?;
        Ok(Response::new(RevokeTokenResponse {}))
    }
}

fn is_named(token: &Token, name: &str) -> bool {
    token.name.to_lowercase() == name.to_lowercase()
}

#[tonic::async_trait]
impl SharedStateService for Bus {
    async fn read_keyring(&self, _: Request<ReadKeyringRequest>) -> Answer<Keyring> {
        self.keyring().await.map(Response::new)
    }

    async fn end_session(&self, request: Request<EndSessionRequest>) -> Answer<EndSessionResponse> {
        let EndSessionRequest { id, expires_at } = request.into_inner();
        self.change_keyring(|keyring| {
            keyring.ended_sessions.insert(id.clone(), expires_at);
            Ok(())
        })
        .await?;
        Ok(Response::new(EndSessionResponse {}))
    }

    async fn record_audit(&self, request: Request<AuditEntry>) -> Answer<RecordAuditResponse> {
        let registry = self.process().registry();
        registry.record(request.into_inner()).await.map(|()| Response::new(RecordAuditResponse {}))
    }

    async fn measure_streams(&self, _: Request<MeasureStreamsRequest>) -> Answer<MeasureStreamsResponse> {
        let mut streams = Vec::new();
        for stream in Stream::ALL {
            let usage = self.usage(stream).await.map_err(status)?;
            streams.push(StreamUsage {
                name: stream.to_string(),
                bytes: usage.bytes,
                max_bytes: usage.max_bytes,
            });
        }
        Ok(Response::new(MeasureStreamsResponse { streams }))
    }

    async fn read_alert_ledger(&self, _: Request<ReadAlertLedgerRequest>) -> Answer<VersionedAlertLedger> {
        let Versioned { value: ledger, revision } = self.state().get(ALERTS).await.map_err(status)?;
        Ok(Response::new(VersionedAlertLedger { ledger, revision }))
    }

    async fn swap_alert_ledger(
        &self,
        request: Request<VersionedAlertLedger>,
    ) -> Answer<SwapAlertLedgerResponse> {
        let VersionedAlertLedger { ledger, revision } = request.into_inner();
        self.state().swap(ALERTS, &ledger.unwrap_or_default(), revision).await.map_err(status)?;
        Ok(Response::new(SwapAlertLedgerResponse {}))
    }
}
