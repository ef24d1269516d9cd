//! Feeds a held link from the tables, a page at a time, between the lane's new batches.

use std::time::Duration;

use heptad_bus::{Error, Unit};
use heptad_proto::v1::{Place, ReadLaneRequest, Stored};
use heptad_runtime::client::{self, ClientError};
use heptad_runtime::{Causes, Service, failpoint};

use super::Owner;
use crate::budget::{LOOK_AGAIN, budget};
use crate::decision::{Outbox, decide};

const READ_WITHIN: Duration = Duration::from_secs(30);
const STORE_RETRY: Duration = Duration::from_secs(2);

impl Owner {
    /// Gives a page to each held link that has room, and says how long to wait before the next.
    pub(super) async fn catch_up(&mut self) -> Result<Duration, Error> {
        let mut wait = LOOK_AGAIN;
        for (link, fed_until) in self.holds.all() {
            let config = self.router.process.config();
            if !self.router.budgets.has_room(&self.router.bus, &link, budget(&config)).await? {
                continue;
            }
            self.seat.leave();
            match self.tenure.unless_ended(self.read_page(fed_until)).await {
                None => break,
                Some(Ok(page)) => {
                    self.tenure.part().clear_problem();
                    self.feed(&link, page).await?;
                    wait = Duration::ZERO;
                }
                Some(Err(error)) => {
                    self.tenure
                        .part()
                        .set_problem(format_args!("cannot catch up link {link}: {}", Causes(&error)));
                    return Ok(STORE_RETRY);
                }
            }
        }
        Ok(wait)
    }

    /// The hold ends only at the very end of the lane. Whatever is then still on the broker comes as a
    /// repeat, and whatever an earlier owner settles without feeding the link has been fed from here.
    async fn feed(&mut self, link: &str, page: Vec<Stored>) -> Result<(), Error> {
        if page.is_empty() {
            self.holds.release(&self.router.bus, link).await?;
            tracing::info!("link {link} has caught up with {}", self.lane);
            self.describe_holds();
            return Ok(());
        }
        self.take_turn().await;
        let (config, lane) = (self.router.process.config(), self.lane.key());
        let (mut outbox, mut fed_until, mut bytes) = (Outbox::default(), Place::default(), 0);
        tokio::task::block_in_place(|| {
            for stored in &page {
                // The rules may have changed since. Only a decision that is not recorded yet is made again.
                outbox.add(&lane, stored, &stored.routed.clone().unwrap_or_else(|| decide(&config, stored)));
                fed_until = stored.place.unwrap_or(fed_until);
                bytes += stored.body.len() as u64;
                if bytes > budget(&config) / 2 {
                    break;
                }
            }
        });
        self.seat.charge(page.len());
        outbox.0.retain(|held, _| held == link);
        self.queue(outbox).await?;
        failpoint("router.caught_up");
        self.holds.hold(&self.router.bus, link, fed_until).await
    }

    async fn read_page(&self, after: Place) -> Result<Vec<Stored>, ClientError> {
        let request = ReadLaneRequest { lane: self.lane.key(), after: Some(after) };
        let mut store = client::store(&self.router.process.config()).await?;
        match tokio::time::timeout(READ_WITHIN, store.read_lane(request)).await {
            Ok(Ok(page)) => Ok(page.into_inner().items),
            Ok(Err(status)) => {
                Err(ClientError::Refused { service: Service::Store, status: Box::new(status) })
            }
            Err(_) => Err(ClientError::Silent(Service::Store)),
        }
    }
}
