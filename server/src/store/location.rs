//! Where the store is.

use std::sync::Arc;

use anyhow::Context;

use super::{Postgres, Sqlite, Store};
use crate::config::DataFolder;

#[derive(Clone, Debug, clap::Args)]
pub struct StoreLocation {
    #[command(flatten)]
    pub data: DataFolder,

    /// PostgreSQL database to use in place of SQLite, such as postgres://user:password@host/yfork
    #[arg(long, env = "YFORK_POSTGRES", value_name = "URL", hide_env_values = true)]
    pub postgres: Option<String>,
}

/// Who else may have the store open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// No other writer.
    Alone,
    /// The other nodes of a cluster.
    Cluster,
    /// Anyone, since this process only reads. The store must exist and be up to date.
    ReadOnly,
}

impl StoreLocation {
    /// Opens or creates the store, and brings its format up to date.
    pub fn open(&self, sharing: Sharing) -> anyhow::Result<Arc<dyn Store>> {
        if let Some(url) = self.postgres.as_deref().filter(|url| !url.is_empty()) {
            return Ok(Arc::new(Postgres::open(url, sharing).context("cannot open the database (--postgres)")?));
        }
        let folder = self.data.path();
        let store = match sharing {
            Sharing::ReadOnly => Sqlite::open_to_read(&folder.join(Sqlite::FILE)),
            _ => Sqlite::open(self.data.create()?),
        };
        Ok(Arc::new(store.with_context(|| format!("cannot open the data folder {}", folder.display()))?))
    }
}
