//! The store: loads each receipt into Postgres once, hands it on, and records what becomes of it.
//!
//! It alone writes to the database. `load` is the path that messages take; `tables` grows the tables
//! to fit them; `upkeep` finishes what had to wait; `api` answers questions.

mod api;
mod audit;
mod bodies;
mod calls;
mod contexts;
mod copy;
mod database;
mod error;
mod health;
mod load;
mod outcomes;
mod reconciler;
mod records;
mod removal;
mod tables;
mod terms;
mod traffic;
mod upkeep;
mod work;

use std::sync::Arc;

use heptad_bus::Bus;
use heptad_proto::MAX_GRPC_BYTES;
use heptad_proto::v1::audit_service_server::AuditServiceServer;
use heptad_proto::v1::problem_service_server::ProblemServiceServer;
use heptad_proto::v1::report_service_server::ReportServiceServer;
use heptad_proto::v1::rule_service_server::RuleServiceServer;
use heptad_proto::v1::store_service_server::StoreServiceServer;
use heptad_proto::v1::verify_service_server::VerifyServiceServer;
use heptad_runtime::Process;
use tokio_util::task::AbortOnDropHandle;
use tonic::service::Routes;

use crate::database::Database;
pub use crate::database::SESSION_SETTINGS;
pub use crate::error::Error;
use crate::health::Health;
use crate::load::{Admission, Express};
use crate::reconciler::{HighWater, Pairing};
use crate::tables::{Schema, Schemas};

/// What all of the service's tasks share.
struct Store {
    process: Process,
    bus: Bus,
    database: Database,
    schemas: Schemas,
    admission: Admission,
    express: Express,
    marks: HighWater,
    pairing: Pairing,
}

impl Store {
    fn has_after_load(&self, schema: &Schema) -> bool {
        self.process
            .config()
            .schemas
            .get(&schema.prefix)
            .is_some_and(|settings| settings.after_load.is_some())
    }

    /// The schema that a row of the engine's own tables names.
    fn schema_named(&self, prefix: String) -> Result<Arc<Schema>, Error> {
        Ok(self.schemas.get(&prefix.try_into().map_err(Error::Unsuitable)?))
    }
}

/// Runs until shutdown. It waits out every failure of a server, but refuses a database it cannot use.
pub async fn run(process: Process) -> Result<(), Error> {
    let bus = Bus::open(&process).await?;
    let (express, offers) = Express::new();
    let store = Arc::new(Store {
        process: process.clone(),
        database: Database::new(&process.servers().database_url)?,
        schemas: Schemas::default(),
        admission: Admission::new(&bus),
        marks: HighWater::default(),
        pairing: Pairing::default(),
        express,
        bus,
    });
    let _express = AbortOnDropHandle::new(tokio::spawn(offers.serve(store.clone())));
    let api = StoreServiceServer::new(api::Api(store.clone())).max_decoding_message_size(MAX_GRPC_BYTES);
    let routes = records::add_routes(Routes::new(api), &store)
        .add_service(VerifyServiceServer::new(api::Api(store.clone())))
        .add_service(AuditServiceServer::new(api::Api(store.clone())))
        .add_service(ReportServiceServer::new(api::Api(store.clone())))
        .add_service(
            RuleServiceServer::new(api::Api(store.clone())).max_decoding_message_size(MAX_GRPC_BYTES),
        )
        .add_service(ProblemServiceServer::new(api::Api(store.clone())));
    process.set_registry(audit::EitherServer(store.clone()));
    let health = Arc::new(Health::new(store.clone()));

    let mut outcome = Ok(());
    let work = async {
        let Some(prepared) = process.shutdown().run_until_cancelled(health.prepare()).await else { return };
        outcome = prepared;
        if outcome.is_ok() {
            tokio::select! {
                () = work::share(&store) => drop(store.marks.publish(&store.bus).await),
                never = store.marks.keep_publishing(&store.bus) => match never {},
                error = health.watch() => outcome = Err(error),
            }
        }
    };
    let backlog = {
        let health = health.clone();
        move || health.clone().backlog()
    };
    process.serve(routes, backlog, work).await?;
    outcome
}
