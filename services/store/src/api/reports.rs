//! Traffic for a period.

use heptad_config::Feeds;
use heptad_proto::v1::report_service_server::ReportService;
use heptad_proto::v1::{
    DestinationTraffic, Period, ReportTrafficRequest, ReportTrafficResponse, SourceTraffic,
};
use sqlx::Row;
use tonic::Request;

use super::{Answer, Api, Refusal, answer};
use crate::copy::{column, without_nul};
use crate::{Store, traffic};

const MAX_ROWS: usize = 200_000;

#[tonic::async_trait]
impl ReportService for Api {
    async fn report_traffic(&self, request: Request<ReportTrafficRequest>) -> Answer<ReportTrafficResponse> {
        answer(report(&self.0, &self.0.process.feeds_of(&request), request.get_ref()).await)
    }
}

async fn report(
    store: &Store,
    feeds: &Feeds,
    request: &ReportTrafficRequest,
) -> Result<ReportTrafficResponse, Refusal> {
    let pool = &store.database.readers();
    traffic::count_all_receipts(pool).await?;
    let period = match request.by() {
        Period::Unspecified => "",
        Period::Hour => "YYYY-MM-DD HH24:00",
        Period::Day => "YYYY-MM-DD",
        Period::Month => "YYYY-MM",
    };
    let names = column(&request.names, |name| without_nul(name).into_owned());
    let query = sqlx::query(
        "SELECT destination = '' AS is_source, coalesce(nullif(destination, ''), source) AS name,
             coalesce(to_char(hour, $1), '') AS period, sum(received)::bigint AS received, sum(duplicates)::bigint AS duplicates,
             sum(rejected)::bigint AS rejected, sum(resent)::bigint AS resent, sum(delivered)::bigint AS delivered,
             sum(parked)::bigint AS parked, sum(total_delay) / greatest(sum(delivered), 1)::float8 AS mean, max(longest_delay) AS longest
         FROM heptad_traffic
         WHERE hour > heptad_time($2) - interval '1 hour' AND ($3 = 0 OR hour < heptad_time($3))
           AND ($4::text[] IS NULL OR source = ANY ($4))
           AND ($5::text[] IS NULL OR source = ANY ($5) OR destination = ANY ($5))
         GROUP BY 1, 2, 3 ORDER BY 2, 3 LIMIT $6 + 1",
    );
    let query = query.bind(period).bind(request.since_at).bind(request.until_at).bind(feeds.sources());
    let rows = query
        .bind(store.process.config().feeds(&names).sources())
        .bind(MAX_ROWS as i64)
        .fetch_all(pool)
        .await?;
    if rows.len() > MAX_ROWS {
        return Err(Refusal::Invalid(format!(
            "a report has {MAX_ROWS} rows at most; ask for less time, or longer periods"
        )));
    }
    let mut report = ReportTrafficResponse::default();
    for row in rows {
        let (name, period) = (row.try_get("name")?, row.try_get("period")?);
        let count = |column| row.try_get(column).map(i64::cast_unsigned);
        let seconds = |column| row.try_get(column).map(|seconds: f64| (seconds * 1e3).round() / 1e3);
        if row.try_get("is_source")? {
            let (received, duplicates) = (count("received")?, count("duplicates")?);
            let (rejected, resent) = (count("rejected")?, count("resent")?);
            report.sources.push(SourceTraffic {
                source: name,
                period,
                received,
                duplicates,
                rejected,
                resent,
            });
        } else {
            report.destinations.push(DestinationTraffic {
                destination: name,
                period,
                delivered: count("delivered")?,
                parked: count("parked")?,
                mean_delay_seconds: seconds("mean")?,
                longest_delay_seconds: seconds("longest")?,
            });
        }
    }
    Ok(report)
}
