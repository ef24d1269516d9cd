//! Stores a batch whose first try failed, whatever the reason.

use heptad_proto::v1::Stored;
use heptad_runtime::{Backoff, Causes};

use super::lane::LaneWork;
use super::transaction::{Intent, Open};
use super::{Batch, Depth, Incoming};
use crate::Error;
use crate::error::Fault;

impl LaneWork {
    /// Waits out outages, writes less while a user's lock is in the way, and parks what Postgres refuses,
    /// which it finds by halving. It fails only when the lease ends, or a receipt itself is refused.
    pub(super) async fn retry(&self, batch: &Batch) -> Result<Vec<Stored>, Error> {
        let mut stored = Vec::new();
        let mut parts = vec![&batch.messages[..]];
        while let Some(part) = parts.pop() {
            match self.persist(batch, part, None).await? {
                Ok(done) => stored.extend(done),
                Err(_) if part.len() > 1 => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                Err(reason) => {
                    tracing::warn!("Postgres refused receipt {}, which is parked", part[0].id);
                    let reason = format!("Postgres refused it: {reason}");
                    stored.extend(
                        self.persist(batch, part, Some(&reason)).await?.map_err(|_| Error::Unparkable)?,
                    );
                }
            }
        }
        self.lease.part().clear_problem();
        Ok(stored)
    }

    /// Tries until the messages are stored, or Postgres gives a reason against one of them.
    async fn persist(
        &self,
        batch: &Batch,
        messages: &[Incoming],
        park_because: Option<&str>,
    ) -> Result<Result<Vec<Stored>, String>, Error> {
        let (database, schema) = (&self.store.database, &batch.schema);
        let mut depth = schema.depth_limit.get();
        let mut looked_again = false;
        let mut backoff = Backoff::default();
        loop {
            let attempt = async {
                let intent = park_because.map_or(Intent::Load(depth), |reason| Intent::Park { reason });
                if matches!(intent, Intent::Load(Depth::Cells)) {
                    schema.grow(&database.writers(), &batch.needs).await?;
                }
                let now = self.clock.reserve(messages.len());
                Open::begin(&self.store, &self.id, batch, messages, intent, now)
                    .await?
                    .commit(&self.store)
                    .await
            };
            let error = match database.in_time(attempt).await {
                Ok(stored) => return Ok(Ok(stored)),
                Err(error) if self.lease.is_over() => return Err(error),
                Err(error) => error,
            };
            match error.fault() {
                _ if schema.forget_if_changed(&database.writers(), &error).await => depth = Depth::Cells,
                Fault::Race => {}
                Fault::Locked if database.evict_frozen().await? => {}
                Fault::Locked if depth > Depth::Receipt => {
                    depth = depth.shallower();
                    schema.depth_limit.set(depth);
                }
                Fault::Missing(_) if !looked_again => {
                    looked_again = true;
                    depth = Depth::Cells;
                    schema.forget_catalog();
                }
                Fault::Missing(reason) | Fault::Refused(reason) => return Ok(Err(reason)),
                Fault::Outage | Fault::Locked => {
                    self.lease.part().set_problem(format_args!("waiting: {}", Causes(&error)));
                    self.lease.unless_ended(backoff.wait()).await;
                }
            }
        }
    }
}
