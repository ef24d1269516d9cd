//! Notices a database that has gone back in time, as after a restore or the promotion of a standby that was behind.
//!
//! A lane's serial only rises. The broker keeps the last one that was committed, which the tables must have reached.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use heptad_bus::{Bus, Lane, Versioned};
use heptad_proto::v1::{HighWaterMarks, Place};
use parking_lot::Mutex;
use sqlx::PgConnection;

use crate::copy::column;
use crate::{Error, Store};

const KEY: &str = "high_water";
const PUBLISH_EVERY: Duration = Duration::from_secs(1);

/// What this replica has committed or heard of, by the lane's key.
#[derive(Default)]
pub(crate) struct HighWater {
    marks: Mutex<BTreeMap<String, Place>>,
    has_news: AtomicBool,
}

impl HighWater {
    pub fn of(&self, lane: &str) -> Place {
        self.marks.lock().get(lane).copied().unwrap_or_default()
    }

    /// `place` is committed.
    pub fn raise(&self, lane: &str, place: Place) {
        self.merge([(lane.to_owned(), place)]);
        self.has_news.store(true, Ordering::Relaxed);
    }

    /// For a database that is new, and so has lost nothing.
    pub async fn forget(&self, bus: &Bus) -> Result<(), heptad_bus::Error> {
        self.clear();
        bus.state().remove(KEY).await
    }

    pub fn clear(&self) {
        self.marks.lock().clear();
    }

    /// Takes in what other replicas have published, and gives the revision of that.
    pub async fn load(&self, bus: &Bus) -> Result<u64, heptad_bus::Error> {
        let Versioned { value, revision } = bus.state().get::<HighWaterMarks>(KEY).await?;
        self.merge(value.unwrap_or_default().lanes);
        Ok(revision)
    }

    pub async fn publish(&self, bus: &Bus) -> Result<(), heptad_bus::Error> {
        if !self.has_news.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        let publish = async {
            let revision = self.load(bus).await?;
            let lanes = self.marks.lock().clone();
            bus.state().swap(KEY, &HighWaterMarks { lanes }, revision).await.map(drop)
        };
        publish.await.inspect_err(|_| self.has_news.store(true, Ordering::Relaxed))
    }

    pub async fn keep_publishing(&self, bus: &Bus) -> Infallible {
        loop {
            tokio::time::sleep(PUBLISH_EVERY).await;
            let _ = self.publish(bus).await;
        }
    }

    /// A busy lane is compared at each commit. This is for the quiet ones.
    pub(super) async fn compare(&self, store: &Store) -> Result<(), Error> {
        self.load(&store.bus).await?;
        let marks = Vec::from_iter(self.marks.lock().clone());
        Ok(note_losses(&mut *store.database.writers().acquire().await?, &marks).await?)
    }

    fn merge(&self, news: impl IntoIterator<Item = (String, Place)>) {
        let mut marks = self.marks.lock();
        for (lane, place) in news {
            let mark = marks.entry(lane).or_default();
            *mark = place.max(*mark);
        }
    }
}

/// Brings each lane that is behind its mark up to it, and notes what lay between.
pub(crate) async fn note_losses(
    connection: &mut PgConnection,
    marks: &[(String, Place)],
) -> Result<(), sqlx::Error> {
    let name = |(key, _): &(String, Place)| Lane::from_key(key).map_or(key.clone(), |lane| lane.to_string());
    sqlx::query(
        "WITH behind AS (
             SELECT mark.*, coalesce(lanes.serial, 0) AS reached, lanes.stored_at AS reached_at
             FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[]) mark (key, name, serial, at)
             LEFT JOIN heptad_lanes lanes USING (key) WHERE coalesce(lanes.serial, 0) < mark.serial),
         raised AS (
             INSERT INTO heptad_lanes AS lanes (key, serial, stored_at) SELECT key, serial, heptad_time(at) FROM behind
             ON CONFLICT (key) DO UPDATE SET (serial, stored_at) = (excluded.serial, excluded.stored_at)
             WHERE lanes.serial < excluded.serial RETURNING key)
         INSERT INTO heptad_notices (subject, lost, summary)
         SELECT 'history of lane ' || name, serial - reached, concat(
             'the database went back in time, and lacks at least ', serial - reached, ' message(s) that were stored ',
             'after ' || date_trunc('second', nullif(reached_at, 'epoch')) || ' and ', 'up to ', heptad_time(at),
             '; take them from the archive folder or the sender')
         FROM behind JOIN raised USING (key)",
    )
    .bind(column(marks, |(key, _)| key.as_str()))
    .bind(column(marks, name))
    .bind(column(marks, |(_, place)| place.serial.cast_signed()))
    .bind(column(marks, |(_, place)| place.stored_at))
    .execute(connection)
    .await
    .map(drop)
}
