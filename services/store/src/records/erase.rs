//! The part of erasing a patient that concerns their record.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::Turn;
use crate::{Error, Store};

/// Removes the record that has this identifier, with those merged with it and all their documents. Returns
/// what is out of reach, in words. A number that leaves open which record is meant removes none.
pub(crate) async fn erase(
    store: &Store,
    number: &str,
    authority: Option<&str>,
    dry_run: bool,
) -> Result<Vec<String>, Error> {
    let mut transaction = Turn::Identities.take(store).await?;
    let holders: Vec<(Uuid, String)> = sqlx::query_as(
        "SELECT family, authority FROM heptad_identifiers JOIN heptad_records ON id = record_id WHERE value = $1",
    )
    .bind(number)
    .fetch_all(&mut *transaction)
    .await?;
    let meant = holders.iter().filter(|(_, given_by)| authority.is_none_or(|wanted| wanted == given_by));
    let mut meant: BTreeSet<Uuid> = meant.map(|(family, _)| *family).collect();
    let erased = meant.pop_first().filter(|_| meant.is_empty());

    let mut out_of_reach: Vec<String> = (holders.iter().filter(|(family, _)| Some(*family) != erased))
        .map(|(family, authority)| {
            format!("record {family}, which has that id under the authority `{authority}`")
        })
        .collect();
    if let Some(family) = erased {
        out_of_reach
            .push(format!("what the outside sources of record {family} hold; the record itself goes"));
        if !dry_run {
            sqlx::query("DELETE FROM heptad_records WHERE family = $1")
                .bind(family)
                .execute(&mut *transaction)
                .await?;
            transaction.commit().await?;
        }
    }
    Ok(out_of_reach)
}
