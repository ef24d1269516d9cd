//! Microsoft SQL Server. No test runs against one, so this is kept thin.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use heptad_config::{DatabaseUrl, Dialect};
use heptad_formats::Value;
use percent_encoding::percent_decode_str;
use tiberius::{AuthMethod, Client, ColumnData, ColumnType, Config, EncryptionLevel, FromSql, Query, Row};
use tokio::net::TcpStream;
use tokio_util::compat::{Compat, TokioAsyncWriteCompatExt};

use super::columns::{self, Kind, Plan, Plans, spell};
use super::{Blame, Error, Output, Session, value_of};
use crate::socket;

pub struct SqlServer {
    client: Client<Compat<TcpStream>>,
    plans: Plans,
}

impl SqlServer {
    pub async fn connect(url: &DatabaseUrl) -> Result<Self, Error> {
        let address = url.address().ok_or_else(|| Error::new(Blame::Login, "`url` has no host"))?;
        let stream = socket::dial(&address).await.map_err(|failure| Error::new(Blame::Server, failure))?;
        let mut config = config(url)?;
        config.host(address.host());
        config.port(address.port());
        Ok(Self {
            client: Client::connect(config, stream.compat_write()).await.map_err(blame)?,
            plans: Plans::default(),
        })
    }

    async fn plan(&mut self, statement: &str) -> Result<Arc<Plan>, Error> {
        if let Some(plan) = self.plans.get(statement) {
            return Ok(plan);
        }
        let mut known = Vec::new();
        if let Some((names, query)) = columns::targets(Dialect::SqlServer, statement) {
            match self.kinds_in(query).await.map_err(blame) {
                Ok(kinds) => known.extend(names.into_iter().zip(kinds)),
                Err(error) if error.blame == Blame::Server => return Err(error),
                Err(_) => {}
            }
        }
        Ok(self.plans.keep(
            statement,
            columns::plan(Dialect::SqlServer, statement, &known, |number| format!("@P{number}")),
        ))
    }

    async fn kinds_in(&mut self, query: String) -> tiberius::Result<Vec<Kind>> {
        let mut answer = self.client.simple_query(query).await?;
        let kinds = answer
            .columns()
            .await?
            .into_iter()
            .flatten()
            .map(|column| kind_of(column.column_type()))
            .collect();
        answer.into_results().await.map(|_| kinds)
    }
}

#[async_trait::async_trait]
impl Session for SqlServer {
    async fn run<'a>(
        &'a mut self,
        statement: &str,
        values: &Value,
    ) -> Result<BoxStream<'a, Result<Output, Error>>, Error> {
        let plan = self.plan(statement).await?;
        let mut query = Query::new(plan.sql.clone());
        for (name, kind) in &plan.parameters {
            query.bind(spell(value_of(values, name)?, *kind));
        }
        // The driver gives either rows or counts.
        let words = Vec::from_iter(
            plan.sql.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_ascii_lowercase),
        );
        let changes =
            words.first().is_some_and(|verb| ["insert", "update", "delete", "merge"].contains(&&**verb));
        if changes && !words.iter().any(|word| word == "output") {
            let changed = query.execute(&mut self.client).await.map_err(blame)?.total();
            return Ok(stream::iter([Ok(Output::Changed(changed))]).boxed());
        }
        let rows = query.query(&mut self.client).await.map_err(blame)?.into_row_stream();
        Ok(rows.map(|row| row.and_then(|row| as_json(&row)).map(Output::Row).map_err(blame)).boxed())
    }

    async fn command(&mut self, sql: &'static str) -> Result<(), Error> {
        self.client.simple_query(sql).await.map_err(blame)?.into_results().await.map(drop).map_err(blame)
    }

    async fn check(&mut self, statement: &str) -> Result<(), Error> {
        let sql = self.plan(statement).await?.sql.clone();
        self.client
            .execute("EXEC sp_describe_undeclared_parameters @P1", &[&sql])
            .await
            .map(drop)
            .map_err(blame)
    }

    async fn begin(&mut self) -> Result<(), Error> {
        self.command("BEGIN TRANSACTION").await
    }

    /// Some errors end the transaction themselves.
    async fn roll_back(&mut self) -> Result<(), Error> {
        self.command("IF @@TRANCOUNT > 0 ROLLBACK").await
    }
}

fn config(url: &DatabaseUrl) -> Result<Config, Error> {
    let (url, mut config) = (url.expose(), Config::new());
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    config.application_name("heptad");
    config.authentication(AuthMethod::sql_server(
        decoded(url.username()),
        decoded(url.password().unwrap_or_default()),
    ));
    url.path()
        .strip_prefix('/')
        .filter(|name| !name.is_empty())
        .inspect(|name| config.database(decoded(name)));
    let (mut authority, mut trusts_any) = (None, false);
    for (key, value) in url.query_pairs() {
        match (&*key.to_ascii_lowercase().replace('_', ""), &*value.to_ascii_lowercase()) {
            ("database" | "databasename", _) => config.database(value),
            ("ca", _) => authority = Some(value),
            ("trustservercertificate", word) => trusts_any = word == "true",
            ("encrypt", "true") => config.encryption(EncryptionLevel::Required),
            ("encrypt", "false") => config.encryption(EncryptionLevel::NotSupported),
            _ => {
                return Err(Error::new(
                    Blame::Login,
                    "`url` has only the options encrypt, ca and trust_server_certificate",
                ));
            }
        }
    }
    match authority {
        Some(file) => config.trust_cert_ca(file),
        None if trusts_any => config.trust_cert(),
        None => {}
    }
    Ok(config)
}

fn kind_of(column: ColumnType) -> Kind {
    use ColumnType::*;
    match column {
        Datetime | Datetime2 | Datetime4 | Datetimen => Kind::DateTime,
        DatetimeOffsetn => Kind::Instant,
        Daten => Kind::Date,
        Timen => Kind::Time,
        BigChar | BigVarChar | NChar | NVarchar | Text | NText => Kind::Text,
        _ => Kind::Other,
    }
}

fn as_json(row: &Row) -> tiberius::Result<String> {
    fn literal(value: Option<impl ToString>) -> Value {
        value.map_or(Value::Null, |value| Value::Literal(value.to_string()))
    }
    fn text(value: Option<impl ToString>) -> Value {
        value.map_or(Value::Null, |value| Value::Text(value.to_string()))
    }
    let cell = |data: &ColumnData<'static>| -> tiberius::Result<Value> {
        Ok(match data {
            ColumnData::U8(number) => literal(*number),
            ColumnData::I16(number) => literal(*number),
            ColumnData::I32(number) => literal(*number),
            ColumnData::I64(number) => literal(*number),
            ColumnData::F32(number) => literal(*number),
            ColumnData::F64(number) => literal(*number),
            ColumnData::Bit(flag) => literal(*flag),
            ColumnData::Numeric(number) => {
                literal(number.map(|number| decimal(number.value(), number.scale().into())))
            }
            ColumnData::String(words) => text(words.as_ref()),
            ColumnData::Guid(id) => text(*id),
            ColumnData::Xml(xml) => text(xml.as_ref()),
            ColumnData::Binary(bytes) => text(bytes.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes))),
            ColumnData::Date(_) => text(NaiveDate::from_sql(data)?),
            ColumnData::Time(_) => text(NaiveTime::from_sql(data)?),
            ColumnData::DateTimeOffset(_) => {
                text(DateTime::<FixedOffset>::from_sql(data)?.map(|at| format!("{at:?}")))
            }
            // It counts in 300ths of a second, and takes back only three digits.
            ColumnData::DateTime(_) => {
                let rounded =
                    NaiveDateTime::from_sql(data)?.map(|at| chrono::SubsecRound::round_subsecs(at, 3));
                text(rounded.map(|at| format!("{at:?}")))
            }
            ColumnData::SmallDateTime(_) | ColumnData::DateTime2(_) => {
                text(NaiveDateTime::from_sql(data)?.map(|at| format!("{at:?}")))
            }
        })
    };
    let cells = row.cells().map(|(column, data)| Ok((column.name().to_owned(), cell(data)?)));
    Ok(Value::Object(cells.collect::<tiberius::Result<_>>()?).to_string())
}

/// The driver's own spelling is wrong below zero.
fn decimal(units: i128, scale: usize) -> String {
    let digits = format!("{:0>width$}", units.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}{}{fraction}", if units < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
}

/// By the numbers of "Database Engine events and errors". From severity 17 on, the server itself is in trouble.
fn blame(error: tiberius::error::Error) -> Error {
    use tiberius::error::Error::{Server, Tls};
    let Server(answer) = &error else {
        return Error::new(if matches!(error, Tls(_)) { Blame::Tls } else { Blame::Server }, error);
    };
    let blame = match (answer.code(), answer.class()) {
        (4060 | 18452 | 18456 | 18486..=18488, _) => Blame::Login,
        (229 | 230 | 262 | 297 | 916, _) => Blame::Permission,
        (1205 | 1222 | 3906 | 40501 | 40613, _) | (_, 17..) => Blame::Server,
        (201 | 207..=209 | 213 | 2812 | 8144, _) | (_, 15) => Blame::Statement,
        _ => Blame::Values,
    };
    Error::new(blame, answer.message())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_keeps_its_sign_and_its_digits() {
        assert_eq!(
            [(-5, 2), (1230, 2), (-7, 0)].map(|(units, scale)| decimal(units, scale)),
            ["-0.05", "12.30", "-7"]
        );
    }
}
