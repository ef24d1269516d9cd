//! Runs scripts against the real `state` and connections, and commits what they changed.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use heptad_client::services;
use heptad_config::Config;
use heptad_config::scripts::Connection;
use heptad_proto::v1::{
    CommitRunRequest, Outcome, ReadDecisionsRequest, ReadStateRequest, Routed, StateValue,
};
use heptad_rules::{Changes, Request, Unanswered, World, unknown_name};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tonic::Status;
use uuid::Uuid;

use super::web::Web;
use crate::database::pool::Database;

const STORE_WITHIN: Duration = Duration::from_secs(30);

/// The process's pools, by connection. One is replaced when its settings change.
static POOLS: LazyLock<Mutex<Pools>> = LazyLock::new(Mutex::default);

type Pools = HashMap<String, (Connection, Arc<Pool>)>;

enum Pool {
    Database(Database),
    Web(Web),
}

type Call = (Uuid, String, Request);

/// What some runs have read and changed, until that is committed.
#[derive(Default)]
pub struct Ledger {
    read: Changes,
    changes: Changes,
    /// Kept when the runs are made again after a conflict, so that no call is made twice for that.
    answers: HashMap<Call, Vec<Result<String, Unanswered>>>,
    asked: HashMap<Call, usize>,
}

struct Live {
    config: Arc<Config>,
    ledger: RefCell<Ledger>,
}

impl Ledger {
    /// `work` may block: the runtime's other tasks move to another thread meanwhile.
    pub fn run<T>(&mut self, config: &Arc<Config>, work: impl FnOnce(Rc<dyn World>) -> T) -> T {
        let live = Rc::new(Live { config: config.clone(), ledger: RefCell::new(std::mem::take(self)) });
        let result = tokio::task::block_in_place(|| work(live.clone()));
        *self = live.ledger.take();
        result
    }

    /// For runs that decide nothing on record. They are made again until their changes to `state` are committed.
    pub async fn run_and_commit<T>(
        config: &Arc<Config>,
        work: impl Fn(Rc<dyn World>) -> Result<T, String>,
    ) -> Result<T, String> {
        let mut ledger = Self::default();
        loop {
            let result = ledger.run(config, &work)?;
            if ledger.commit(config, Vec::new()).await? {
                return Ok(result);
            }
        }
    }

    /// False if `state` has changed since it was read, or a decision is on record already. The runs must then be made again.
    pub async fn commit(&mut self, config: &Config, outcomes: Vec<Outcome>) -> Result<bool, String> {
        let values =
            |values: Changes| Vec::from_iter(values.into_iter().map(|(key, json)| StateValue { key, json }));
        let request = CommitRunRequest {
            read: values(std::mem::take(&mut self.read)),
            changes: values(std::mem::take(&mut self.changes)),
            outcomes,
        };
        self.asked.clear();
        let is_empty = request.changes.is_empty() && request.outcomes.is_empty();
        let committed = is_empty
            || from_store(async { services::store(config).await?.commit_run(request).await })
                .await?
                .committed;
        if committed {
            self.answers.clear();
        }
        Ok(committed)
    }

    /// The decisions that are on record, by receipt id.
    pub async fn decisions(
        config: &Config,
        receipt_ids: Vec<String>,
    ) -> Result<BTreeMap<String, Routed>, String> {
        Ok(from_store(async {
            services::store(config).await?.read_decisions(ReadDecisionsRequest { receipt_ids }).await
        })
        .await?
        .decisions)
    }
}

async fn from_store<T>(call: impl Future<Output = Result<tonic::Response<T>, Status>>) -> Result<T, String> {
    let answer =
        tokio::time::timeout(STORE_WITHIN, Box::pin(call)).await.map_err(|_| "the store does not answer")?;
    answer
        .map(tonic::Response::into_inner)
        .map_err(|status| format!("the store cannot keep scripts' state: {}", status.message()))
}

impl World for Live {
    fn state(&self, key: &str) -> Result<Option<String>, String> {
        let mut ledger = self.ledger.borrow_mut();
        if let Some(known) = ledger.changes.get(key).or(ledger.read.get(key)) {
            return Ok(known.clone());
        }
        let call = async {
            services::store(&self.config).await?.read_state(ReadStateRequest { key: key.to_owned() }).await
        };
        let json = Handle::current().block_on(from_store(call))?.json;
        ledger.read.insert(key.to_owned(), json.clone());
        Ok(json)
    }

    fn keep(&self, changes: Changes) {
        self.ledger.borrow_mut().changes.extend(changes);
    }

    fn ask(&self, receipt: Uuid, connection: &str, request: &Request) -> Result<String, Unanswered> {
        let (Ledger { answers, asked, .. }, call) =
            (&mut *self.ledger.borrow_mut(), (receipt, connection.to_owned(), request.clone()));
        let (answers, asked) = (answers.entry(call.clone()).or_default(), asked.entry(call).or_default());
        if answers.len() <= *asked {
            match Handle::current().block_on(Box::pin(self.call(connection, request))) {
                Err(Unanswered::Down(reason)) => {
                    return Err(Unanswered::Down(format!("connection `{connection}` is down: {reason}")));
                }
                answer => answers.push(answer),
            }
        }
        *asked += 1;
        answers[*asked - 1].clone()
    }
}

impl Live {
    async fn call(&self, name: &str, request: &Request) -> Result<String, Unanswered> {
        let connections = &self.config.connections;
        let unknown = || {
            Unanswered::Refused(unknown_name(
                "connection",
                name,
                &Vec::from_iter(connections.keys().map(String::as_str)),
            ))
        };
        let pool = pool(name, connections.get(name).ok_or_else(unknown)?).map_err(Unanswered::Down)?;
        match (&*pool, request) {
            (Pool::Database(database), Request::Sql { statement, parameters }) => {
                database.run(statement, parameters).await
            }
            (Pool::Web(web), Request::Http { method, path, headers, body }) => {
                web.call(method, path, headers, body.as_deref()).await
            }
            (Pool::Database(_), _) => Err(Unanswered::Refused(format!("`{name}` is a database; use db()"))),
            (Pool::Web(_), _) => Err(Unanswered::Refused(format!("`{name}` is a web service; use http()"))),
        }
    }
}

fn pool(name: &str, settings: &Connection) -> Result<Arc<Pool>, String> {
    let mut pools = POOLS.lock();
    if let Some((_, pool)) = pools.get(name).filter(|(known, _)| known == settings) {
        return Ok(pool.clone());
    }
    let pool = Arc::new(match (&settings.database, &settings.http) {
        (Some(database), _) => Pool::Database(Database::new(database)),
        (None, http) => Pool::Web(Web::new(http.as_ref().ok_or("it has no address")?)?),
    });
    pools.insert(name.to_owned(), (settings.clone(), pool.clone()));
    Ok(pool)
}
