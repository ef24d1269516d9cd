//! Keeps each version of the rules that has run.

use heptad_access::Principal;
use heptad_proto::v1::rule_service_server::RuleService;
use heptad_proto::v1::{
    ClaimVersionRequest, ClaimVersionResponse, GetVersionRequest, ListVersionsRequest, ListVersionsResponse,
    RecordVersionResponse, RuleVersion,
};
use sqlx::PgConnection;
use tonic::Request;

use super::{Answer, Api, MAX_ITEMS, Refusal, answer};
use crate::Store;
use crate::copy::without_nul;

#[tonic::async_trait]
impl RuleService for Api {
    async fn list_versions(&self, _: Request<ListVersionsRequest>) -> Answer<ListVersionsResponse> {
        answer(list(&self.0, None).await.map(|versions| ListVersionsResponse { versions }))
    }

    async fn get_version(&self, request: Request<GetVersionRequest>) -> Answer<RuleVersion> {
        answer(get(&self.0, &without_nul(request.get_ref().version.trim())).await)
    }

    async fn claim_version(&self, request: Request<ClaimVersionRequest>) -> Answer<ClaimVersionResponse> {
        let author = request.extensions().get::<Principal>().map(Principal::name);
        answer(claim(&self.0, &without_nul(&request.get_ref().version), author).await)
    }

    async fn record_version(&self, request: Request<RuleVersion>) -> Answer<RecordVersionResponse> {
        answer(record(&self.0, request.into_inner()).await)
    }
}

async fn list(store: &Store, only: Option<&str>) -> Result<Vec<RuleVersion>, Refusal> {
    let query = sqlx::query_as(
        "SELECT version, heptad_micros(started_at), coalesce(author, ''), coalesce(previous, '')
         FROM (SELECT *, lag(version) OVER (ORDER BY id) AS previous FROM heptad_rule_versions) versions
         WHERE version = coalesce($1, version) ORDER BY id DESC LIMIT $2",
    );
    let rows = query.bind(only).bind(MAX_ITEMS as i64).fetch_all(&store.database.readers()).await?;
    let version = |(version, started_at, author, previous)| RuleVersion {
        version,
        started_at,
        author,
        previous,
        ..RuleVersion::default()
    };
    Ok(rows.into_iter().map(version).collect())
}

async fn get(store: &Store, version: &str) -> Result<RuleVersion, Refusal> {
    let texts = sqlx::query_as(
        "SELECT name, text FROM heptad_rule_contents JOIN heptad_rule_texts USING (digest) WHERE version = $1",
    );
    let texts: Vec<(String, String)> = texts.bind(version).fetch_all(&store.database.readers()).await?;
    let found = list(store, Some(version)).await?.into_iter().next().filter(|_| !texts.is_empty());
    let found = found
        .ok_or_else(|| Refusal::NotFound(format!("no version `{version}` of the rules is on record")))?;
    Ok(RuleVersion { texts: texts.into_iter().collect(), ..found })
}

/// It waits for the router, so that nobody can put a version on record that never ran.
async fn claim(
    store: &Store,
    version: &str,
    author: Option<String>,
) -> Result<ClaimVersionResponse, Refusal> {
    let claim = sqlx::query(
        "UPDATE heptad_rule_versions SET author = coalesce(author, $2)
         WHERE version = $1 AND id = (SELECT max(id) FROM heptad_rule_versions)",
    );
    match claim.bind(version).bind(author).execute(&store.database.readers()).await?.rows_affected() {
        0 => Err(Refusal::NotFound(format!("the router has not taken up version `{version}`"))),
        _ => Ok(ClaimVersionResponse {}),
    }
}

/// Each router tells of a version, and does so again at each start.
async fn record(store: &Store, version: RuleVersion) -> Result<RecordVersionResponse, Refusal> {
    let mut transaction = store.database.readers().begin().await?;
    sqlx::query("SELECT pg_advisory_xact_lock('heptad_rule_versions'::regclass::oid::bigint)")
        .execute(&mut *transaction)
        .await?;
    let insert = sqlx::query(
        "INSERT INTO heptad_rule_versions (version, started_at) SELECT $1, heptad_time($2)
         WHERE $1 IS DISTINCT FROM (SELECT version FROM heptad_rule_versions ORDER BY id DESC LIMIT 1)",
    );
    insert.bind(&version.version).bind(version.started_at).execute(&mut *transaction).await?;
    keep_texts(&mut transaction, &version).await?;
    transaction.commit().await?;
    Ok(RecordVersionResponse {})
}

/// Comments and layout may change within a version. The latest are kept.
async fn keep_texts(connection: &mut PgConnection, version: &RuleVersion) -> Result<(), sqlx::Error> {
    let keep = sqlx::query(
        "WITH given AS (SELECT name, text, sha256(convert_to(text, 'UTF8')) AS digest FROM unnest($2::text[], $3::text[]) given (name, text)),
         texts AS (INSERT INTO heptad_rule_texts SELECT digest, text FROM given ON CONFLICT DO NOTHING),
         gone AS (DELETE FROM heptad_rule_contents WHERE version = $1 AND name <> ALL ($2))
         INSERT INTO heptad_rule_contents AS old SELECT $1, name, digest FROM given
         ON CONFLICT (version, name) DO UPDATE SET digest = excluded.digest WHERE old.digest <> excluded.digest",
    );
    let (names, texts): (Vec<_>, Vec<_>) =
        version.texts.iter().map(|(name, text)| (without_nul(name), without_nul(text))).unzip();
    keep.bind(&version.version).bind(names).bind(texts).execute(connection).await.map(drop)
}
