//! Where the store is.

use std::sync::Arc;

use anyhow::{anyhow, bail};

use super::{DataFolder, Postgres, Sqlite, Store, StoreError};
use crate::common::advice::Advise;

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
        if let Some(url) = &self.postgres {
            let advice = "Check the URL in --postgres, that PostgreSQL is running, and that the database exists.";
            return share(Postgres::open(url, sharing), "the PostgreSQL database", advice);
        }
        let name = format!("the data folder {}", self.data.path().display());
        if sharing == Sharing::ReadOnly {
            let advice = "Give the --data or --postgres that the server runs with, as the user that it runs as.";
            return share(Sqlite::open_to_read(&self.data.path().join(Sqlite::FILE)), &name, advice);
        }
        share(Sqlite::open(self.data.create()?), &name, DataFolder::ADVICE)
    }
}

/// `advice` is for a store that is out of reach.
fn share(opened: Result<impl Store, StoreError>, name: &str, advice: &str) -> anyhow::Result<Arc<dyn Store>> {
    let (cause, advice) = match opened {
        Ok(store) => return Ok(Arc::new(store)),
        Err(StoreError::Unavailable(cause)) => (cause, advice),
        Err(error @ StoreError::Locked) => {
            (error.to_string(), "Stop that server first, or name another store with --data or --postgres.")
        }
        Err(error @ (StoreError::Foreign | StoreError::Damaged(_))) => {
            (error.to_string(), "Name a yfork store or a new one with --data or --postgres, or restore a backup.")
        }
        Err(error) => bail!("cannot open {name}: {error}"),
    };
    Err(anyhow!("cannot open {name}: {cause}")).advise(advice)
}
