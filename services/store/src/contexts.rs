//! Keeps what came along with some messages, so that routing from the tables, or again, gives the same.

use foldhash::HashMap;
use heptad_proto::ReceiptId;
use heptad_proto::v1::{Context, Question};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::copy::{Micros, Rows};

pub(crate) fn rows<'a>(contexts: impl Iterator<Item = (Uuid, &'a Context)>) -> Rows {
    let mut rows = Rows::new("heptad_contexts", "receipt_id, variables, parent, answered_by, expires_at");
    for (id, Context { variables, parent, question }) in contexts {
        rows.row()
            .add(id)
            .add(Some(&**variables).filter(|json| !json.is_empty()))
            .add(Uuid::from_slice(parent).ok());
        rows.add(question.as_ref().map(|it| &*it.destination))
            .add(question.as_ref().map(|it| Micros(it.expires_at)));
    }
    rows
}

pub(crate) async fn read(
    connection: &mut PgConnection,
    receipts: &[Uuid],
) -> Result<HashMap<Uuid, Context>, sqlx::Error> {
    type Row = (Uuid, Option<String>, Option<Uuid>, Option<String>, Option<i64>);
    if receipts.is_empty() {
        return Ok(HashMap::default());
    }
    let query = "SELECT receipt_id, variables, parent, answered_by, heptad_micros(expires_at)
                 FROM heptad_contexts WHERE receipt_id = ANY ($1)";
    let rows: Vec<Row> = sqlx::query_as(query).bind(receipts).fetch_all(connection).await?;
    let context = |(id, variables, parent, answered_by, expires_at): Row| {
        let question =
            answered_by.zip(expires_at).map(|(destination, expires_at)| Question { destination, expires_at });
        let parent = parent.map(|id| ReceiptId(id).into()).unwrap_or_default();
        (id, Context { variables: variables.unwrap_or_default(), parent, question })
    };
    Ok(rows.into_iter().map(context).collect())
}
