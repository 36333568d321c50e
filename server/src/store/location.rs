//! Where the store is.

use std::sync::Arc;

use anyhow::{anyhow, bail};

use super::backends::postgres::Postgres;
use super::backends::sqlite::{Scratch, Sqlite};
use super::database::{Sharing, Store};
use super::error::StoreError;
use super::folder::DataFolder;
use super::format;
use crate::common::advice::Advise;

#[derive(Clone, Debug, clap::Args)]
pub struct StoreLocation {
    #[command(flatten)]
    pub data: DataFolder,

    /// PostgreSQL database to use in place of SQLite, such as postgres://user:password@host/yfork
    #[arg(long, env = "YFORK_POSTGRES", value_name = "URL", hide_env_values = true)]
    pub postgres: Option<String>,
}

impl StoreLocation {
    /// Opens or creates the store, and brings its format up to date. A reader gets a copy of an earlier format.
    pub fn open(&self, sharing: Sharing) -> anyhow::Result<Arc<dyn Store>> {
        let opened = match (&self.postgres, sharing) {
            (Some(url), Sharing::ReadOnly) => Postgres::open_to_read(url).and_then(up_to_date),
            (Some(url), _) => Postgres::open(url, sharing).map(share),
            (None, Sharing::ReadOnly) => {
                Sqlite::open_to_read(&self.data.path().join(Sqlite::FILE)).and_then(up_to_date)
            }
            (None, _) => Sqlite::open(self.data.create()?).map(share),
        };
        self.explain(opened, sharing)
    }

    /// Names the store in an error from opening it, and says what to do.
    pub fn explain<T>(&self, opened: Result<T, StoreError>, sharing: Sharing) -> anyhow::Result<T> {
        let (name, out_of_reach) = match (&self.postgres, format!("the data folder {}", self.data.path().display())) {
            (Some(_), _) => (
                "the PostgreSQL database".into(),
                "Check the URL in --postgres, that PostgreSQL is running, and that the database exists.",
            ),
            (None, name) if sharing == Sharing::ReadOnly => {
                (name, "Give the --data or --postgres that the server runs with, as the user that it runs as.")
            }
            (None, name) => (name, DataFolder::ADVICE),
        };
        let (cause, advice) = match opened {
            Ok(opened) => return Ok(opened),
            Err(StoreError::Unavailable(cause) | StoreError::Refused(cause)) => (cause, out_of_reach),
            Err(error @ StoreError::Locked) => {
                (error.to_string(), "Stop that server first, or name another store with --data or --postgres.")
            }
            Err(error @ StoreError::Foreign) => {
                (error.to_string(), "Name a yfork store or a new one with --data or --postgres, or restore a backup.")
            }
            Err(error @ StoreError::Damaged(_)) => {
                (error.to_string(), "Restore a backup, or run `yfork check --repair` to go on with what is intact.")
            }
            Err(error) => bail!("cannot open {name}: {error}"),
        };
        Err(anyhow!("cannot open {name}: {cause}")).advise(advice)
    }
}

fn share(store: impl Store) -> Arc<dyn Store> {
    Arc::new(store)
}

fn up_to_date((store, version): (impl Store, usize)) -> Result<Arc<dyn Store>, StoreError> {
    let store = share(store);
    if version == format::VERSION { Ok(store) } else { store.read(|db| Scratch::migrated_copy(db, version)).map(share) }
}
