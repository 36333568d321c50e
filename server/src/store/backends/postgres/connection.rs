//! One connection to PostgreSQL, and the thread that drives it.

use std::error::Error;
use std::sync::{Arc, LazyLock};

use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use crate::store::error::{StoreError, damaged, unavailable};

/// Connections have a thread of their own, so that a busy server cannot delay its commits.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("yfork-postgres").enable_all().build();
    runtime.expect("a thread can be started")
});

pub type PgResult<T> = Result<T, tokio_postgres::Error>;

pub struct PostgresConnection {
    pub client: Arc<Client>,
    /// A connection that waits for an answer would otherwise outlive its client, with its locks.
    _task: AbortOnDropHandle<PgResult<()>>,
}

impl PostgresConnection {
    pub async fn open(config: &Config, tls: MakeRustlsConnect) -> PgResult<Self> {
        let (client, connection) = config.connect(tls).await?;
        Ok(Self { client: client.into(), _task: AbortOnDropHandle::new(RUNTIME.spawn(connection)) })
    }

    /// The first value that the statements give. It prepares nothing, so it leaves no trace in a pooled session.
    pub async fn ask(&self, sql: &str) -> PgResult<Option<String>> {
        let value = |message: &SimpleQueryMessage| match message {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(String::from),
            _ => None,
        };
        Ok(self.client.simple_query(sql).await?.iter().find_map(value))
    }
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| RUNTIME.block_on(work))
}

/// The errors that blame what was written: bad data, a constraint, a full disk, a size limit, or a trigger.
const REFUSALS: [&str; 5] = ["22", "23", "53100", "54", "P0"];

/// An error's detail may quote a row, so it is left out.
pub fn failure(error: tokio_postgres::Error) -> StoreError {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) if *refusal.code() == SqlState::LOCK_NOT_AVAILABLE => StoreError::Locked,
        (Some(refusal), _) if [SqlState::DATA_CORRUPTED, SqlState::INDEX_CORRUPTED].contains(refusal.code()) => {
            damaged(refusal.message())
        }
        (Some(refusal), _) if REFUSALS.iter().any(|class| refusal.code().code().starts_with(class)) => {
            StoreError::Refused(refusal.message().into())
        }
        (Some(refusal), _) => unavailable(refusal.message()),
        (None, Some(cause)) => unavailable(format!("{error}: {cause}")),
        (None, None) => unavailable(error),
    }
}
