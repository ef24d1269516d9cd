//! `heptad verify`: the reconciler's check on demand, and its repairs.

use std::time::{Duration, Instant};

use heptad_proto::v1::verify_service_server::VerifyService;
use heptad_proto::v1::{
    DiscardRequest, RepairRequest, RepairResponse, ResendRequest, StateCount, Target, VerifyRequest,
    VerifyResponse,
};
use tonic::Request;

use super::notices;
use super::suspects::{self, Depth, Group, Suspects};
use crate::api::{Answer, Api, Refusal, answer, discard, resend};
use crate::{Error, Store};

const PROBE_WITHIN: Duration = Duration::from_secs(5);

#[tonic::async_trait]
impl VerifyService for Api {
    async fn verify(&self, request: Request<VerifyRequest>) -> Answer<VerifyResponse> {
        answer(verify(&self.0, request.into_inner()).await.map_err(Refusal::from))
    }

    async fn repair(&self, request: Request<RepairRequest>) -> Answer<RepairResponse> {
        answer(repair(&self.0, request.into_inner()).await)
    }
}

async fn investigate(store: &Store, depth: Depth) -> Result<Vec<Suspects>, Error> {
    store.pairing.ensure(store).await?;
    let (mut all, began) = (suspects::find(store, depth).await?, Instant::now());
    loop {
        suspects::follow(store, all.iter_mut().filter(|suspects| !suspects.is_judged())).await?;
        if all.iter().all(Suspects::is_judged) || began.elapsed() > PROBE_WITHIN {
            all.retain(|suspects| !suspects.is_cleared());
            return Ok(all);
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn verify(store: &Store, VerifyRequest { deep }: VerifyRequest) -> Result<VerifyResponse, Error> {
    let all = investigate(store, if deep { Depth::All } else { Depth::SinceLastCheck }).await?;
    let missing = all.iter().filter_map(Suspects::discrepancy);
    Ok(VerifyResponse {
        discrepancies: missing.chain(notices(store).await?.into_values()).collect(),
        under_way: all.iter().filter(|open| !open.is_judged()).map(|open| open.group.to_string()).collect(),
        counts: if deep { count_states(store).await? } else { Vec::new() },
    })
}

async fn count_states(store: &Store) -> Result<Vec<StateCount>, Error> {
    let mut transaction = store.database.readers().begin().await?;
    sqlx::raw_sql("SET LOCAL statement_timeout = 0").execute(&mut *transaction).await?;
    let query =
        "SELECT source, state, count(*) FROM heptad_journal GROUP BY source, state ORDER BY source, state";
    let rows: Vec<(String, String, i64)> = sqlx::query_as(query).fetch_all(&mut *transaction).await?;
    let count =
        |(source, state, count): (_, _, i64)| StateCount { source, state, receipts: count.cast_unsigned() };
    Ok(rows.into_iter().map(count).collect())
}

async fn repair(store: &Store, RepairRequest { dismiss }: RepairRequest) -> Result<RepairResponse, Refusal> {
    let mut response = RepairResponse::default();
    let mut depth = Depth::All;
    loop {
        let mut missing = investigate(store, depth).await?;
        missing.retain(Suspects::is_judged);
        if missing.is_empty() {
            break;
        }
        // What was routed is older than what was not.
        for suspects in missing.into_iter().rev() {
            response.discrepancies.extend(suspects.discrepancy());
            repair_group(store, &suspects, dismiss, &mut response).await?;
        }
        depth = Depth::SinceLastCheck;
    }
    let (ids, seen): (Vec<i64>, Vec<_>) = notices(store).await?.into_iter().unzip();
    let delete = sqlx::query("DELETE FROM heptad_notices WHERE id = ANY ($1)");
    delete.bind(ids).execute(&store.database.writers()).await?;
    response.discrepancies.extend(seen);
    Ok(response)
}

async fn repair_group(
    store: &Store,
    suspects: &Suspects,
    dismiss: bool,
    response: &mut RepairResponse,
) -> Result<(), Refusal> {
    let (targets, is_queue) = (suspects.targets(), matches!(suspects.group, Group::Queue { .. }));
    let count = targets.len() as u64;
    if is_queue {
        suspects.park(store).await?;
    } else {
        park_unrouted(store, suspects).await?;
    }
    if dismiss {
        discard(
            store,
            DiscardRequest { targets, reason: "missing, and dismissed by an operator".to_owned() },
        )
        .await?;
        response.discarded += count;
        return Ok(());
    }
    let preview = resend(store, ResendRequest { targets: targets.clone(), dry_run: true }).await?.resent;
    let in_order = targets.into_iter().zip(preview).filter(|(_, preview)| preview.later_delivered == 0);
    let targets: Vec<Target> = in_order.map(|(target, _)| target).collect();
    let resent = resend(store, ResendRequest { targets, dry_run: false }).await?.resent.len() as u64;
    (response.resent, response.parked) = (response.resent + resent, response.parked + count - resent);
    Ok(())
}

/// Gives each a parked copy without a destination, as the router does for a message that it cannot read.
async fn park_unrouted(store: &Store, suspects: &Suspects) -> Result<(), Error> {
    let park = sqlx::query(
        "WITH routed AS (
             INSERT INTO heptad_routings (receipt_id, routed_at, rules_version, unmatched)
             SELECT unnest($1::uuid[]), now(), '', false ON CONFLICT DO NOTHING RETURNING receipt_id)
         INSERT INTO heptad_deliveries (receipt_id, changed_at, part, state, destination, link, queue, detail, number)
         SELECT receipt_id, now(), 0, 'parked', '', '', '', 'it was missing from the broker, and never routed', -1 FROM routed",
    );
    park.bind(suspects.ids()).execute(&store.database.writers()).await?;
    Ok(())
}
