//! Each schema's tables, which grow to fit the messages.

mod catalog;
mod column;
mod growth;
mod standard;
mod views;

use std::collections::HashMap;
use std::sync::Arc;

use heptad_config::schemas::Prefix;
use heptad_hl7::SegmentName;
use parking_lot::Mutex;
use sqlx::PgPool;

pub(crate) use self::catalog::{Catalog, ColumnType, Needs, Placement};
pub(crate) use self::column::Column;
use crate::Error;
use crate::load::DepthLimit;

/// The schemas that this process has met.
#[derive(Default)]
pub(crate) struct Schemas(Mutex<HashMap<Prefix, Arc<Schema>>>);

impl Schemas {
    pub fn get(&self, prefix: &Prefix) -> Arc<Schema> {
        let new = || {
            Arc::new(Schema {
                prefix: prefix.clone(),
                catalog: Mutex::default(),
                growing: tokio::sync::Mutex::default(),
                depth_limit: DepthLimit::default(),
            })
        };
        self.0.lock().entry(prefix.clone()).or_insert_with(new).clone()
    }

    pub fn forget_catalogs(&self) {
        self.0.lock().values().for_each(|schema| schema.forget_catalog());
    }
}

/// One set of tables. Its names are safe in SQL, since a prefix and a segment's name are letters and digits.
pub(crate) struct Schema {
    pub prefix: Prefix,
    /// Unknown until the tables have been looked at. Other replicas may have added to it since.
    catalog: Mutex<Option<Arc<Catalog>>>,
    growing: tokio::sync::Mutex<()>,
    pub depth_limit: DepthLimit,
}

impl Schema {
    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.catalog.lock().clone()
    }

    /// For when a table or column turns out to be missing.
    pub fn forget_catalog(&self) {
        *self.catalog.lock() = None;
    }

    /// Reads the catalog anew if `error` may come from a table that has changed since, and says whether one has.
    pub async fn forget_if_changed(&self, pool: &PgPool, error: &Error) -> bool {
        let check = async {
            let catalog = self.catalog().ok_or(Error::StaleCatalog)?;
            catalog.confirm(&mut *pool.acquire().await?, &catalog.table_names()).await
        };
        let may_have = matches!(error, Error::StaleCatalog | Error::Postgres(sqlx::Error::Database(_)));
        if !may_have || !matches!(check.await, Err(Error::StaleCatalog)) {
            return false;
        }
        self.forget_catalog();
        matches!(self.grow(pool, &Needs::default()).await, Ok(_) | Err(Error::Retyped(_)))
    }

    /// Those that are no segment's.
    pub fn own_tables(&self) -> [String; 3] {
        [self.data_table(), self.history_table(), self.manifest_table()]
    }

    pub fn data_table(&self) -> String {
        format!("{}_HL7Data", self.prefix)
    }

    pub fn history_table(&self) -> String {
        format!("{}_HL7History", self.prefix)
    }

    pub fn manifest_table(&self) -> String {
        format!("{}_MessageManifest", self.prefix)
    }

    /// `table` counts from 0, which is `_A`.
    pub fn segment_table(&self, segment: SegmentName, table: u8) -> String {
        format!("{}_Segment_{segment}_{}", self.prefix, char::from(b'A' + table))
    }
}
