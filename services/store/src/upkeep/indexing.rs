//! Gives stored messages the search terms that they lack: after an upgrade, or when `search.fields` has grown.

use std::time::{Duration, Instant};

use heptad_hl7::{Message, Path};
use heptad_runtime::Part;
use sqlx::PgConnection;
use uuid::Uuid;

use super::{STEP_BYTES, STEP_MESSAGES};
use crate::copy::column;
use crate::{Error, Store, bodies, terms};

/// By then, every replica has read a changed configuration.
const FOLLOWED_WITHIN: Duration = Duration::from_secs(3);

/// Runs until it is dropped, or Postgres is away. It goes from the newest message to the oldest.
pub(crate) async fn index(store: &Store, fields: &[Path], part: &Part) -> Result<(), Error> {
    tokio::time::sleep(FOLLOWED_WITHIN).await;
    let note = sqlx::query(
        "UPDATE heptad_indexing SET fields = $1, due_before = CASE WHEN fields @> $1 THEN due_before ELSE now() END
         WHERE fields <> $1",
    );
    note.bind(column(fields, Path::to_string)).execute(&store.database.readers()).await?;
    part.clear_problem();
    loop {
        let began = Instant::now();
        let Some(reached) = step(store, fields).await? else { break };
        part.set_detail(format_args!(
            "has come back to {:.0}",
            heptad_proto::time::timestamp(reached).unwrap_or_default()
        ));
        // Live traffic keeps at least half of the time.
        tokio::time::sleep(began.elapsed()).await;
    }
    part.set_detail("");
    std::future::pending().await
}

/// The site's fields by which every stored message can be found.
pub(crate) async fn indexed_fields(connection: &mut PgConnection) -> Result<Vec<String>, sqlx::Error> {
    let query = sqlx::query_scalar("SELECT unnest(fields) FROM heptad_indexing WHERE due_before IS NULL");
    query.fetch_all(connection).await
}

/// Says how far back it has come, unless it is done.
async fn step(store: &Store, fields: &[Path]) -> Result<Option<i64>, Error> {
    let mut transaction = store.database.readers().begin().await?;
    let due = sqlx::query_as(
        "SELECT id, heptad_micros(stored_at), charset, size FROM heptad_receipts
         WHERE stored_at < (SELECT due_before FROM heptad_indexing) AND format IS NULL
         ORDER BY stored_at DESC FETCH FIRST ($1) ROWS WITH TIES",
    );
    let mut due: Vec<(Uuid, i64, String, i32)> = due.bind(STEP_MESSAGES).fetch_all(&mut *transaction).await?;
    let reached = due[..bodies::count_within(due.iter().map(|(.., size)| *size), STEP_BYTES)]
        .last()
        .map(|(_, at, ..)| *at);
    due.retain(|(_, at, ..)| Some(*at) >= reached);

    let bodies = bodies::fetch(store, &mut transaction, &column(&due, |(id, ..)| *id)).await?;
    let (mut ids, mut found) = (Vec::new(), Vec::new());
    for (id, _, charset, _) in &due {
        let text = bodies::joined(bodies.get(id).map_or(&[], |body| body), charset);
        found.extend(Message::parse(&text).iter().flat_map(|message| terms::of_message(message, fields)));
        ids.resize(found.len(), *id);
    }
    let add = sqlx::query(
        "WITH marked AS (UPDATE heptad_indexing SET due_before = heptad_time($3))
         UPDATE heptad_receipts receipt SET terms = array(SELECT DISTINCT unnest(receipt.terms || new.terms))
         FROM (SELECT id, array_agg(term) AS terms FROM unnest($1::uuid[], $2::bigint[]) found (id, term) GROUP BY id) new
         WHERE receipt.id = new.id AND NOT coalesce(receipt.terms @> new.terms, false)",
    );
    add.bind(ids).bind(found).bind(reached).execute(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(reached)
}
