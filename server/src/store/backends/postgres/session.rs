//! One connection, behind blocking calls. Statements without rows are pipelined: a commit of any size waits once.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::error::Error;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::dialect;
use crate::store::error::{StoreError, damaged, unavailable};
use crate::store::sql::{Param, Sql, Value, Visit};

/// Starts a transaction that writes, whatever the database's default level is.
pub const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// The longest wait for any one answer.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same in a transaction that goes through the whole store.
const LONG_PATIENCE: Duration = Duration::from_secs(6 * 3600);
/// A statement this large may take seconds to send.
const LARGE_BYTES: usize = 1 << 20;
/// Past this many unanswered statements or bytes, the sender waits for the database to catch up.
const MAX_PIPELINED: (usize, usize) = (4096, 32 << 20);

/// Notices a dead peer in about ten seconds, and never acknowledges a commit before its fsync.
const SETTINGS: &str = "
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
";

/// Connections have a thread of their own, so that a busy server cannot delay its commits.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("yfork-postgres").enable_all().build();
    runtime.expect("a thread can be started")
});

type PgResult<T> = Result<T, tokio_postgres::Error>;

pub struct PostgresSession {
    client: Arc<Client>,
    connection: AbortHandle,
    patience: Cell<Duration>,
    statements: RefCell<HashMap<String, Statement>>,
    /// The answers that have not been read, and the bytes that their statements took.
    pipelined: RefCell<(Vec<BoxFuture<'static, PgResult<u64>>>, usize)>,
}

impl PostgresSession {
    pub fn connect(config: &Config, tls: MakeRustlsConnect) -> Result<Self, StoreError> {
        let (client, connection) = wait(PATIENCE, config.connect(tls))?;
        let connection = RUNTIME.spawn(connection).abort_handle();
        let session = Self {
            client: client.into(),
            connection,
            patience: Cell::new(PATIENCE),
            statements: RefCell::default(),
            pipelined: RefCell::default(),
        };
        session.script(SETTINGS).map(|()| session)
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_closed()
    }

    /// After an error the session must be dropped, which rolls back.
    pub fn transaction<T>(
        &self,
        begin: &str,
        work: impl FnOnce(&Self) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.execute(begin, &[])?;
        let result = work(self)?;
        self.execute("COMMIT", &[])?;
        self.catch_up().map(|()| result)
    }

    /// A transaction that is given all the time that it needs.
    pub fn long_transaction<T>(&self, work: impl FnOnce(&Self) -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.patience.set(LONG_PATIENCE);
        let result = self.transaction(BEGIN, |db| {
            db.script("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0")?;
            work(db)
        });
        self.patience.set(PATIENCE);
        result
    }

    fn wait<T>(&self, answer: impl Future<Output = PgResult<T>>) -> Result<T, StoreError> {
        wait(self.patience.get(), answer)
    }

    fn catch_up(&self) -> Result<(), StoreError> {
        self.pipelined.take().0.into_iter().try_for_each(|answer| self.wait(answer).map(drop))
    }

    fn prepare(&self, sql: &str, params: &[Param]) -> Result<Statement, StoreError> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        self.catch_up()?;
        let types = params.iter().map(|param| match param {
            Param::Integer(_) => Type::INT8,
            Param::Text(_) => Type::TEXT,
            Param::Blob(_) => Type::BYTEA,
        });
        let statement = self.wait(self.client.prepare_typed(&dialect::statement(sql), &types.collect::<Vec<_>>()))?;
        self.statements.borrow_mut().insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

impl Sql for PostgresSession {
    fn execute(&self, sql: &str, params: &[Param]) -> Result<(), StoreError> {
        let size = params.iter().map(Param::size).sum::<usize>();
        if size > LARGE_BYTES && self.patience.get() == PATIENCE {
            // PostgreSQL counts a transaction as idle until a whole statement has arrived.
            self.script(&format!("SET LOCAL idle_in_transaction_session_timeout = {}", PATIENCE.as_millis()))?;
        }
        let (client, statement, values) = (self.client.clone(), self.prepare(sql, params)?, owned(params));
        let mut answer = async move { client.execute_raw(&statement, values).await }.boxed();
        // The first poll sends it, which keeps the statements in order.
        if let Some(result) = answer.as_mut().now_or_never() {
            return self.catch_up().and(result.map(drop).map_err(failure));
        }
        let is_full = {
            let (answers, bytes) = &mut *self.pipelined.borrow_mut();
            answers.push(answer);
            *bytes += size;
            answers.len() > MAX_PIPELINED.0 || *bytes > MAX_PIPELINED.1
        };
        if is_full { self.catch_up() } else { Ok(()) }
    }

    fn each(&self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<(), StoreError> {
        let statement = self.prepare(sql, params)?;
        self.catch_up()?;
        let mut rows = pin!(self.wait(self.client.query_raw(&statement, owned(params)))?);
        while let Some(row) = self.wait(rows.next().map(Option::transpose))? {
            visit((0..row.len()).map(|index| value(&row, index)).collect::<PgResult<_>>().map_err(failure)?)?;
        }
        Ok(())
    }

    fn script(&self, sql: &str) -> Result<(), StoreError> {
        self.catch_up()?;
        self.wait(self.client.batch_execute(&dialect::tables(sql)))
    }
}

impl Drop for PostgresSession {
    /// A connection that waits for an answer would otherwise stay, with its locks.
    fn drop(&mut self) {
        self.connection.abort();
    }
}

fn owned(params: &[Param]) -> Vec<Box<dyn ToSql + Send + Sync>> {
    let own = |param: &Param| -> Box<dyn ToSql + Send + Sync> {
        match *param {
            Param::Integer(number) => Box::new(number),
            Param::Text(text) => Box::new(text.map(dialect::escape)),
            Param::Blob(bytes) => Box::new(bytes.map(Vec::from)),
        }
    };
    params.iter().map(own).collect()
}

fn value(row: &Row, index: usize) -> PgResult<Value> {
    let value = match *row.columns()[index].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(index)?.map(Value::Integer),
        Type::INT4 => row.try_get::<_, Option<i32>>(index)?.map(|number| Value::Integer(number.into())),
        Type::BOOL => row.try_get::<_, Option<bool>>(index)?.map(|flag| Value::Integer(flag.into())),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index)?.map(Value::Blob),
        _ => row.try_get::<_, Option<&str>>(index)?.map(|text| Value::Text(dialect::unescape(text))),
    };
    Ok(value.unwrap_or(Value::Null))
}

fn wait<T>(patience: Duration, answer: impl Future<Output = PgResult<T>>) -> Result<T, StoreError> {
    let timed = async { tokio::time::timeout(patience, answer).await };
    let answer = tokio::task::block_in_place(|| RUNTIME.block_on(timed));
    answer.map_err(|_| unavailable(format!("PostgreSQL did not answer in {patience:?}")))?.map_err(failure)
}

/// The errors that blame what was written: bad data, a constraint, a full disk, a size limit, or a trigger.
const REFUSALS: [&str; 5] = ["22", "23", "53100", "54", "P0"];

/// An error's detail may quote a row, so it is left out.
fn failure(error: tokio_postgres::Error) -> StoreError {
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
