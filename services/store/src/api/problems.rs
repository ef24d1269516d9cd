//! What has gone wrong with messages, by cause and by source.

use std::collections::BTreeMap;

use heptad_config::Feeds;
use heptad_proto::v1::problem_service_server::ProblemService;
use heptad_proto::v1::{
    DestinationTally, ListProblemsRequest, ListProblemsResponse, Only, ProblemGroup, ProblemMessage,
    SourceTally, TallySourcesRequest, TallySourcesResponse, Target,
};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Row};
use tonic::Request;
use uuid::Uuid;

use super::{Answer, Api, MAX_ITEMS, Refusal, answer};
use crate::calls::{self, FAILED};
use crate::copy::without_nul;
use crate::{Store, records};

const DEFAULT_LIMIT: u32 = 5;

#[tonic::async_trait]
impl ProblemService for Api {
    async fn list_problems(&self, request: Request<ListProblemsRequest>) -> Answer<ListProblemsResponse> {
        answer(list(&self.0, &self.0.process.feeds_of(&request), request.into_inner()).await)
    }

    async fn tally_sources(&self, request: Request<TallySourcesRequest>) -> Answer<TallySourcesResponse> {
        let feeds = self.0.process.feeds_of(&request);
        let mut tallies = answer(tally(&self.0, request.into_inner()).await)?;
        tallies.get_mut().sources.retain(|tally| feeds.has_source(&tally.source));
        tallies.get_mut().destinations.retain(|name, _| feeds.has_destination(name));
        Ok(tallies)
    }
}

/// A row for each open problem. `kind` is a `ProblemKind`.
fn open_problems(store: &Store) -> String {
    let mut query = "
        SELECT CASE verdict WHEN 'rejected' THEN 1 ELSE 2 END AS kind, source AS place, reason, stored_at AS at,
            id, NULL::text AS destination, NULL::int AS part, control_id,
            concat_ws(' ', patient_id, patient_name) AS patient, source
        FROM heptad_receipts WHERE verdict IN ('rejected', 'parked') AND closed_as IS NULL
        UNION ALL
        SELECT CASE WHEN number < 0 THEN 3 ELSE 4 END, destination COLLATE \"default\", detail, stored_at,
            id, destination, part, control_id, concat_ws(' ', patient_id, patient_name), source
        FROM heptad_deliveries JOIN heptad_receipts ON id = receipt_id WHERE state = 'parked'"
        .to_owned();
    for (prefix, _) in store.process.config().schemas.iter().filter(|(_, schema)| schema.after_load.is_some())
    {
        query += &format!(
            " UNION ALL SELECT 5, '{prefix}', StatusMessage, DateLoaded, MessageID, NULL, NULL, MsgControl,
                  coalesce(PatientID, ''), Source FROM {} WHERE Processed = {FAILED}",
            store.schemas.get(prefix).data_table()
        );
    }
    query
}

async fn list(
    store: &Store,
    feeds: &Feeds,
    request: ListProblemsRequest,
) -> Result<ListProblemsResponse, Refusal> {
    let query = format!(
        r#"WITH problems AS (
               SELECT *, left(md5(concat_ws(' ', kind, place,
                   regexp_replace(left(reason, 300), '\w*\d\w*|''[^'']*''|"[^"]*"', '', 'g'))), 12) AS key
               FROM ({}) open WHERE $3::text[] IS NULL OR source = ANY ($3)),
           ranked AS (
               SELECT *, row_number() OVER (PARTITION BY key ORDER BY at, id, part) AS rank
               FROM problems WHERE $1 IN ('', key))
           SELECT key, kind, place, coalesce(min(reason) FILTER (WHERE rank = 1), '') AS cause, count(*),
               (sum(count(*)) OVER ())::bigint AS total,
               heptad_micros(min(at)) AS oldest, heptad_micros(max(at)) AS newest,
               array_agg((id, destination, part, coalesce(control_id, ''), patient, heptad_micros(at)) ORDER BY rank)
                   FILTER (WHERE rank <= $2) AS messages
           FROM ranked GROUP BY key, kind, place ORDER BY count DESC, key LIMIT 100"#,
        open_problems(store)
    );
    let limit = if request.limit == 0 { DEFAULT_LIMIT } else { request.limit.min(MAX_ITEMS as u32) };
    let query =
        sqlx::query(AssertSqlSafe(query)).bind(without_nul(request.key.trim())).bind(i64::from(limit));
    let rows = query.bind(feeds.sources()).fetch_all(&store.database.readers()).await?;
    let total = rows.first().map(|row| count(row, "total")).transpose()?.unwrap_or_default();
    Ok(ListProblemsResponse { groups: rows.iter().map(group).collect::<Result<_, _>>()?, total })
}

fn group(row: &PgRow) -> Result<ProblemGroup, sqlx::Error> {
    type Member = (Uuid, Option<String>, Option<i32>, String, String, i64);
    let message = |(id, destination, part, control_id, patient, happened_at): Member| {
        let only = destination.map(|destination| Only { destination, part: part.map(i32::cast_unsigned) });
        ProblemMessage {
            target: Some(Target { receipt_id: id.into(), only }),
            control_id,
            patient,
            happened_at,
        }
    };
    Ok(ProblemGroup {
        key: row.try_get("key")?,
        kind: row.try_get("kind")?,
        place: row.try_get("place")?,
        cause: row.try_get("cause")?,
        count: count(row, "count")?,
        oldest_at: row.try_get("oldest")?,
        newest_at: row.try_get("newest")?,
        messages: row.try_get::<Vec<Member>, _>("messages")?.into_iter().map(message).collect(),
    })
}

const RATE_OVER: std::time::Duration = std::time::Duration::from_secs(5);

/// The console asks every few seconds, so each part is read from an index.
async fn tally(store: &Store, request: TallySourcesRequest) -> Result<TallySourcesResponse, Refusal> {
    let query = sqlx::query(
        "SELECT source, coalesce(heptad_micros(max(accepted_at)), 0) AS last,
             count(*) FILTER (WHERE what = 'rejected') AS rejected,
             count(*) FILTER (WHERE what = 'parked') AS unstored,
             count(*) FILTER (WHERE what = 'unmatched') AS unmatched,
             count(*) FILTER (WHERE what = 'other_patient') AS reused,
             count(*) FILTER (WHERE what = 'recent') AS recent
         FROM (
             SELECT source, accepted_at, '' AS what FROM heptad_lanes lanes, LATERAL (
                 SELECT * FROM heptad_receipts WHERE lane = lanes.id ORDER BY stored_at DESC LIMIT 1) newest
             WHERE follows IS NULL
             UNION ALL
             SELECT source, NULL, verdict FROM heptad_receipts
             WHERE verdict IN ('rejected', 'parked') AND closed_as IS NULL
                OR verdict = 'other_patient' AND stored_at >= heptad_time($1)
             UNION ALL
             SELECT source, NULL, 'recent' FROM heptad_receipts
             WHERE stored_at > heptad_time($2) AND stored_at <= heptad_time($3)
             UNION ALL
             SELECT (SELECT source FROM heptad_receipts WHERE id = receipt_id), NULL, 'unmatched' FROM (
                 SELECT receipt_id FROM heptad_routings WHERE unmatched AND routed_at >= heptad_time($1)
                 ORDER BY routed_at DESC LIMIT 10000) recent) facts
         WHERE source IS NOT NULL GROUP BY source ORDER BY source",
    );
    let source = |row: PgRow| {
        Ok(SourceTally {
            source: row.try_get("source")?,
            last_accepted_at: row.try_get("last")?,
            rejected: count(&row, "rejected")?,
            unstored: count(&row, "unstored")?,
            unmatched: count(&row, "unmatched")?,
            reused_control_ids: count(&row, "reused")?,
            rate: count(&row, "recent")? as f64 / RATE_OVER.as_secs_f64(),
        })
    };
    let now = heptad_proto::time::now();
    let query = query.bind(request.since_at).bind(now - RATE_OVER.as_micros() as i64).bind(now);
    let sources = query.try_map(source).fetch_all(&store.database.readers()).await?;
    let doubts = records::count_doubts(&store.database.readers()).await?;
    let (failed_calls, destinations) = (calls::count_failed(store).await?, tally_destinations(store).await?);
    Ok(TallySourcesResponse { sources, doubts, failed_calls, destinations })
}

async fn tally_destinations(store: &Store) -> Result<BTreeMap<String, DestinationTally>, sqlx::Error> {
    let query = sqlx::query(
        "SELECT name, coalesce(heptad_micros(delivered_at), 0) AS last, coalesce(heptad_micros(oldest), 0) AS oldest,
                coalesce(queued, 0) AS queued, coalesce(parked, 0) AS parked
         FROM heptad_destinations FULL JOIN (
             SELECT destination AS name, count(*) FILTER (WHERE state = 'queued') AS queued,
                    count(*) FILTER (WHERE state = 'parked') AS parked,
                    min(changed_at) FILTER (WHERE state = 'queued') AS oldest
             FROM heptad_deliveries WHERE state <= 'parked' GROUP BY destination) open USING (name)",
    );
    let tally = |row: PgRow| {
        let (last_delivered_at, oldest_at) = (row.try_get("last")?, row.try_get("oldest")?);
        let (queued, parked) = (count(&row, "queued")?, count(&row, "parked")?);
        Ok((row.try_get("name")?, DestinationTally { last_delivered_at, queued, oldest_at, parked }))
    };
    Ok(query.try_map(tally).fetch_all(&store.database.readers()).await?.into_iter().collect())
}

fn count(row: &PgRow, column: &str) -> Result<u64, sqlx::Error> {
    row.try_get(column).map(i64::cast_unsigned)
}
