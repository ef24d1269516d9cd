//! Partners' databases, as sources, links and scripts' connections.
//!
//! Values are always bound, and go as text. Rows come back as JSON.

mod columns;
pub(crate) mod link;
mod mysql;
pub(crate) mod pool;
mod postgres;
pub(crate) mod source;
mod sql_server;

use std::time::Duration;

use futures::TryStreamExt;
use futures::stream::BoxStream;
use heptad_config::{DatabaseUrl, Dialect};
use heptad_formats::Value;
use heptad_proto::v1::Step;
use tokio::time::timeout;

use crate::connection_test::Failure;
use crate::socket::{self, CONNECT_WITHIN};

/// One connection. After a deadline or [`Blame::Server`], drop it.
#[async_trait::async_trait]
trait Session: Send {
    /// `values` is an object for `:name`, or a list for `$1`.
    async fn run<'a>(
        &'a mut self,
        statement: &str,
        values: &Value,
    ) -> Result<BoxStream<'a, Result<Output, Error>>, Error>;

    /// SQL of our own, without values.
    async fn command(&mut self, sql: &'static str) -> Result<(), Error>;

    /// Has the server check a statement and the rights that it needs, and run nothing.
    async fn check(&mut self, statement: &str) -> Result<(), Error>;

    async fn begin(&mut self) -> Result<(), Error> {
        self.command("BEGIN").await
    }

    async fn roll_back(&mut self) -> Result<(), Error> {
        self.command("ROLLBACK").await
    }

    /// Gives how many rows it changed or found.
    async fn execute(&mut self, statement: &str, values: &Value) -> Result<u64, Error> {
        let count = async |(found, changed): (u64, u64), output| match output {
            Output::Row(_) => Ok((found + 1, changed)),
            Output::Changed(count) => Ok((found, changed + count)),
        };
        let (found, changed) = self.run(statement, values).await?.try_fold((0, 0), count).await?;
        Ok(found.max(changed))
    }
}

enum Output {
    /// As a JSON object.
    Row(String),
    Changed(u64),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
struct Error {
    blame: Blame,
    /// It may quote a value only with [`Blame::Values`].
    text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Blame {
    /// A constraint, a type or a trigger refused them. Others may do.
    Values,
    Statement,
    Permission,
    Login,
    Tls,
    /// It is away, full or busy.
    Server,
}

impl Error {
    fn new(blame: Blame, text: impl ToString) -> Self {
        Self { blame, text: text.to_string() }
    }

    /// For a failure that is not the server's own answer.
    fn of_driver(error: &sqlx::Error) -> Self {
        match error {
            sqlx::Error::Tls(_) => Self::new(Blame::Tls, error),
            sqlx::Error::Io(cause) if cause.kind() == std::io::ErrorKind::InvalidData => {
                Self::new(Blame::Tls, error)
            }
            sqlx::Error::Configuration(_) => Self::new(Blame::Login, "an option in `url` cannot be used"),
            sqlx::Error::ColumnDecode { index, .. } => {
                Self::new(Blame::Statement, format!("column {index} cannot be read"))
            }
            _ => Self::new(Blame::Server, error),
        }
    }

    /// Fit for logs and status.
    fn summary(&self) -> &str {
        if self.blame == Blame::Values { "the database refused a value" } else { &self.text }
    }
}

/// With `limit`, the server too gives up on a statement that takes longer, where it can.
async fn connect(url: &DatabaseUrl, limit: Option<Duration>) -> Result<Box<dyn Session>, Error> {
    let connect = async {
        Ok::<Box<dyn Session>, _>(match url.dialect() {
            Dialect::Postgres => Box::new(postgres::Postgres::connect(url, limit).await?),
            Dialect::MySql => Box::new(mysql::MySql::connect(url).await?),
            Dialect::SqlServer => Box::new(sql_server::SqlServer::connect(url).await?),
        })
    };
    in_time(limit.map_or(CONNECT_WITHIN, |limit| limit.min(CONNECT_WITHIN)), Box::pin(connect)).await.map_err(
        |error| Error {
            blame: if matches!(error.blame, Blame::Tls | Blame::Server) { error.blame } else { Blame::Login },
            text: format!("cannot connect to {url}: {}", error.text),
        },
    )
}

async fn in_time<T>(limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(limit, work)
        .await
        .unwrap_or_else(|_| Err(Error::new(Blame::Server, format_args!("no answer within {limit:?}"))))
}

/// Each statement with its values, in one transaction. A failure comes with how many had gone well.
async fn transact(session: &mut dyn Session, work: &[(&str, &Value)]) -> Result<Vec<u64>, (usize, Error)> {
    session.begin().await.map_err(|error| (0, error))?;
    let mut counts = Vec::new();
    for (statement, values) in work {
        match session.execute(statement, values).await {
            Ok(count) => counts.push(count),
            Err(error) => {
                let undone = session.roll_back().await;
                return Err((
                    counts.len(),
                    undone.err().filter(|_| error.blame != Blame::Server).unwrap_or(error),
                ));
            }
        }
    }
    session.command("COMMIT").await.map_err(|error| (work.len(), error))?;
    Ok(counts)
}

/// A name is found in any letter case, unless that is ambiguous.
fn value_of<'v>(values: &'v Value, name: &str) -> Result<&'v Value, Error> {
    let found = match values {
        Value::Object(entries) => {
            let alike = Vec::from_iter(entries.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name)));
            alike.iter().find(|(key, _)| key == name || alike.len() == 1).map(|(_, value)| value)
        }
        Value::List(items) => name.parse::<usize>().ok().and_then(|number| items.get(number.checked_sub(1)?)),
        _ => None,
    };
    found.ok_or_else(|| Error::new(Blame::Statement, format_args!("the parameter `{name}` is not given")))
}

pub(crate) async fn test(url: &DatabaseUrl, statements: Vec<String>) -> Result<(), Failure> {
    if let Some(address) = url.address() {
        socket::dial(&address).await?;
    }
    let step = |error: &Error| if error.blame == Blame::Tls { Step::Tls } else { Step::Login };
    let mut session =
        connect(url, Some(CONNECT_WITHIN)).await.map_err(|error| Failure::new(step(&error), error.text))?;
    for statement in statements {
        // It was given no values, so its words quote none.
        in_time(CONNECT_WITHIN, session.check(&statement))
            .await
            .map_err(|error| Failure::new(Step::Permission, error.text))?;
    }
    Ok(())
}
