//! Feeds a held link from the tables, a page at a time, between the lane's new batches.

use std::time::Duration;

use heptad_bus::{Error, Unit};
use heptad_client::{self as client, ClientError};
use heptad_proto::v1::{Place, ReadLaneRequest, Stored};
use heptad_runtime::{Causes, Service, failpoint};

use super::Owner;
use crate::budget::{LOOK_AGAIN, budget};
use crate::decision::Outbox;

const READ_WITHIN: Duration = Duration::from_secs(30);
const STORE_RETRY: Duration = Duration::from_secs(2);

impl Owner {
    /// Gives a page to each held link that has room, and says how long to wait before the next.
    pub(super) async fn catch_up(&mut self) -> Result<Duration, Error> {
        let mut wait = LOOK_AGAIN;
        for (link, fed_until) in self.holds.all() {
            let has_room = self.router.budgets.has_room(&self.router.bus, &link, self.portion()).await?;
            if !has_room || self.waits_for_old_name(&link).await? {
                continue;
            }
            self.slot.leave();
            match self.lease.unless_ended(self.read_page(fed_until)).await {
                None => break,
                Some(Ok(page)) => {
                    self.lease.part().clear_problem();
                    if let Err(outage) = Box::pin(self.feed(&link, page)).await? {
                        self.lease.part().set_problem(format_args!("cannot catch up link {link}: {outage}"));
                        return Ok(STORE_RETRY);
                    }
                    wait = Duration::ZERO;
                }
                Some(Err(error)) => {
                    self.lease
                        .part()
                        .set_problem(format_args!("cannot catch up link {link}: {}", Causes(&error)));
                    return Ok(STORE_RETRY);
                }
            }
        }
        Ok(wait)
    }

    /// After the broker lost its data, routes what the tables have and the router never saw.
    pub(super) async fn route_from_tables(&mut self) -> Result<(), Error> {
        while let Some(after) = self.holds.unrouted_after {
            self.slot.leave();
            match self.lease.unless_ended(self.read_page(after)).await.ok_or(Error::Interrupted)? {
                Ok(mut page) => {
                    self.lease.part().clear_problem();
                    let last = page.last().and_then(|stored| stored.place);
                    page.retain(|stored| stored.routed.is_none());
                    self.route_batch(page).await?;
                    self.report().await?;
                    self.routed = self.routed.max(last);
                    self.holds.unrouted_after = last;
                    self.holds.save(&self.router.bus).await?;
                }
                Err(error) => {
                    self.lease
                        .part()
                        .set_problem(format_args!("cannot read its backlog: {}", Causes(&error)));
                    self.lease.unless_ended(tokio::time::sleep(STORE_RETRY)).await;
                }
            }
        }
        Ok(())
    }

    /// The hold ends only at the very end of the lane. Whatever is then still on the broker comes as a
    /// repeat, and whatever an earlier owner settles without feeding the link has been fed from here.
    async fn feed(&mut self, link: &str, page: Vec<Stored>) -> Result<Result<(), String>, Error> {
        if page.is_empty() {
            self.holds.release(&self.router.bus, link).await?;
            tracing::info!("link {link} has caught up with {}", self.lane);
            self.describe_holds();
            return Ok(Ok(()));
        }
        let (policy, lane) = (self.policy(None).await?, self.lane.key());
        let decisions = match self.decide(&policy, &page).await {
            Ok(decisions) => decisions,
            Err(outage) => return Ok(Err(outage)),
        };
        let (mut outbox, mut fed_until, mut fed, mut bytes) = (Outbox::default(), Place::default(), 0, 0);
        let portion = self.portion();
        tokio::task::block_in_place(|| {
            for (stored, mut routed) in page.into_iter().zip(decisions) {
                routed.copies.retain(|copy| copy.link == link);
                bytes += routed
                    .copies
                    .iter()
                    .map(|copy| copy.body.as_ref().unwrap_or(&stored.body).len() as u64)
                    .sum::<u64>();
                if bytes > portion && fed > 0 {
                    break;
                }
                outbox.add(&lane, &stored, &routed);
                (fed_until, fed) = (stored.place.unwrap_or(fed_until), fed + 1);
            }
        });
        self.slot.charge(fed);
        self.queue(outbox, self.lane.goes_ahead()).await?;
        failpoint("router.caught_up");
        self.holds.hold(&self.router.bus, link, fed_until).await.map(Ok)
    }

    /// The most that one turn gives a held link, unless a single message is larger.
    fn portion(&self) -> u64 {
        budget(&self.router.process.config()) / 2
    }

    async fn read_page(&self, after: Place) -> Result<Vec<Stored>, ClientError> {
        // What lies past one portion would only be read and decided again.
        let request =
            ReadLaneRequest { lane: self.lane.key(), after: Some(after), max_bytes: self.portion() };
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
