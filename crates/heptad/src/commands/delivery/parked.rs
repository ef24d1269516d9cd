//! Lists, resends and discards parked messages, which the store keeps.

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use heptad_client::repair;
use heptad_client::{self as client, Connection};
use heptad_proto::v1::store_service_client::StoreServiceClient;
use heptad_proto::v1::{
    Delivery, DeliveryState, DiscardRequest, DiscardResponse, ListDeliveriesRequest, Only, ResendResponse,
    Target,
};

use super::listing::age;
use super::{Scope, refusal};
use crate::commands::out_of_order::OutOfOrder;
use crate::invocation::Invocation;
use crate::output::{Table, counted};

/// The most that the store takes or gives in one call.
const PAGE: usize = 1000;

type Store = StoreServiceClient<Connection>;

#[derive(Args)]
pub struct List<S: Args> {
    #[command(flatten)]
    scope: S,
    /// The most to show
    #[arg(long, default_value_t = 100)]
    limit: usize,
}

#[derive(Args)]
pub struct Resend<S: Args> {
    #[command(flatten)]
    scope: S,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    out_of_order: OutOfOrder,
}

#[derive(Args)]
pub struct Discard<S: Args> {
    #[command(flatten)]
    scope: S,
    #[command(flatten)]
    choice: Choice,
    /// Why; it is kept with each message
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    reason: String,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Choice {
    /// Receipt ids, MessageIDs or control ids
    #[arg(long = "id", value_name = "ID", num_args = 1.., value_parser = NonEmptyStringValueParser::new())]
    ids: Vec<String>,
    /// Every parked message there
    #[arg(long)]
    all: bool,
}

pub(super) async fn list(arguments: List<impl Args + Into<Scope>>, invocation: &Invocation) -> Result<()> {
    let mut store = client::store(&invocation.addresses()?).await?;
    let (parked, total) = fetch(&mut store, arguments.scope.into(), arguments.limit).await?;
    invocation.answer(&parked, |parked| {
        let mut table = Table::new(["RECEIPT", "CONTROL ID", "LINK", "QUEUE", "PARKED FOR", "WHY"]);
        for copy in parked {
            table.row([
                &copy.receipt_id,
                &copy.control_id,
                &copy.link,
                &copy.queue,
                &age(copy.changed_at),
                &copy.detail,
            ]);
        }
        match total.saturating_sub(parked.len()) {
            0 if table.is_empty() => "Nothing is parked there.".to_owned(),
            0 => table.to_string(),
            more => format!("{table}… and {more} more; raise --limit to see them"),
        }
    })
}

pub(super) async fn resend(
    arguments: Resend<impl Args + Into<Scope>>,
    invocation: &Invocation,
) -> Result<()> {
    let config = invocation.addresses()?;
    let targets =
        arguments.choice.targets(&mut client::store(&config).await?, arguments.scope.into()).await?;
    let retried =
        repair::resend(&config, targets, &arguments.out_of_order.consent()).await.map_err(refusal)?;
    OutOfOrder::report(&retried)?;
    invocation.answer(&ResendResponse { resent: retried.resent.clone() }, |_| retried.summary())
}

pub(super) async fn discard(
    arguments: Discard<impl Args + Into<Scope>>,
    invocation: &Invocation,
) -> Result<()> {
    let mut store = client::store(&invocation.addresses()?).await?;
    let mut answer = DiscardResponse::default();
    for targets in arguments.choice.targets(&mut store, arguments.scope.into()).await?.chunks(PAGE) {
        let request = DiscardRequest { targets: targets.to_vec(), reason: arguments.reason.clone() };
        answer.discarded += store.discard(request).await.map_err(refusal)?.into_inner().discarded;
    }
    invocation
        .answer(&answer, |answer| format!("Discarded {}.", counted(answer.discarded as usize, "message")))
}

impl Choice {
    /// Oldest first. Each id must name one message, so that a slip touches nothing.
    async fn targets(&self, store: &mut Store, scope: Scope) -> Result<Vec<Target>> {
        let (parked, _) = fetch(store, scope, usize::MAX).await?;
        let names = |copy: &Delivery, id: &str| {
            copy.control_id == id
                || [&copy.receipt_id, &copy.message_id].iter().any(|own| own.eq_ignore_ascii_case(id))
        };
        for id in &self.ids {
            let mut named = parked.iter().filter(|copy| names(copy, id));
            let Some(first) = named.next() else { bail!("no message `{id}` is parked there") };
            if named.any(|other| other.receipt_id != first.receipt_id) {
                bail!("several parked messages have the id `{id}`; name one by its receipt");
            }
        }
        if parked.is_empty() {
            bail!("nothing is parked there");
        }
        let chosen = parked.into_iter().filter(|copy| self.all || self.ids.iter().any(|id| names(copy, id)));
        let target = |copy: Delivery| Target {
            receipt_id: copy.receipt_id,
            only: Some(Only { destination: copy.destination, part: Some(copy.part) }),
        };
        Ok(chosen.map(target).collect())
    }
}

/// Up to `limit` parked copies, and how many there are.
async fn fetch(
    store: &mut Store,
    Scope { link, queue }: Scope,
    limit: usize,
) -> Result<(Vec<Delivery>, usize)> {
    let state = DeliveryState::Parked.into();
    let mut request =
        ListDeliveriesRequest { link, queue, state, limit: limit.min(PAGE) as u32, ..Default::default() };
    let mut parked = Vec::new();
    loop {
        let answer = store.list_deliveries(request.clone()).await.map_err(refusal)?.into_inner();
        parked.extend(answer.deliveries);
        if answer.next_page.is_empty() || parked.len() >= limit {
            parked.truncate(limit);
            return Ok((parked, answer.counts.iter().map(|count| count.count as usize).sum()));
        }
        request.page = answer.next_page;
    }
}
