//! One connection, behind blocking calls. Statements without rows are pipelined: a commit of any size waits once.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use tokio::time::sleep;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Row, Statement};

use super::connection::{PgResult, PostgresConnection, block_on, failure};
use super::target::PostgresTarget;
use super::{dialect, probes};
use crate::store::error::{StoreError, unavailable};
use crate::store::sql::{Param, Sql, Value, Visit};

/// Starts a transaction that writes, whatever the database's default level is.
pub const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// The longest wait for any one answer, while PostgreSQL is at work on it.
const PATIENCE: Duration = Duration::from_secs(30);
/// The same in a transaction that goes through the whole store.
const LONG_PATIENCE: Duration = Duration::from_secs(6 * 3600);
/// The same for the first answer, before there is a process to ask about.
const GREETING_PATIENCE: Duration = Duration::from_secs(5);
/// The slowest link to the database that is not taken for a silent one.
const SLOWEST_BYTES_PER_SECOND: f64 = 200_000.0;
/// A statement this large may take seconds to send.
const LARGE_BYTES: usize = 1 << 20;
/// Past this many unanswered statements or bytes, the sender waits for the database to catch up.
const MAX_PIPELINED: (usize, usize) = (4096, 32 << 20);

/// Notices a dead peer in about ten seconds, and never acknowledges a commit before its fsync.
const SETTINGS: &str = "
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
";

pub struct PostgresSession {
    target: PostgresTarget,
    connection: PostgresConnection,
    /// The id of the database's process that serves it.
    process: u32,
    patience: Cell<Duration>,
    statements: RefCell<HashMap<String, Statement>>,
    /// The answers that have not been read, and the bytes that their statements took.
    pipelined: RefCell<(Vec<BoxFuture<'static, PgResult<u64>>>, usize)>,
}

impl PostgresSession {
    pub fn connect(target: &PostgresTarget) -> Result<Self, StoreError> {
        let connection = block_on(target.connect())?;
        let greeting = format!("{}; {SETTINGS}", probes::OWN_PROCESS);
        let process = wait(GREETING_PATIENCE, pending(), connection.ask(&greeting))?;
        Ok(Self {
            target: target.clone(),
            connection,
            process: process.and_then(|id| id.parse().ok()).unwrap_or_default(),
            patience: Cell::new(PATIENCE),
            statements: RefCell::default(),
            pipelined: RefCell::default(),
        })
    }

    pub fn is_open(&self) -> bool {
        !self.connection.client.is_closed()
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
        self.wait_after_sending(0, answer)
    }

    /// PostgreSQL looks idle while a statement is still on its way, so silence counts only once it must have arrived.
    fn wait_after_sending<T>(&self, bytes: usize, answer: impl Future<Output = PgResult<T>>) -> Result<T, StoreError> {
        let silence = async {
            sleep(Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_PER_SECOND)).await;
            probes::silence(&self.target, self.process).await;
        };
        wait(self.patience.get(), silence, answer)
    }

    fn catch_up(&self) -> Result<(), StoreError> {
        let (answers, bytes) = self.pipelined.take();
        answers.into_iter().try_for_each(|answer| self.wait_after_sending(bytes, answer).map(drop))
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
        let types = Vec::from_iter(types);
        let statement = self.wait(self.connection.client.prepare_typed(&dialect::statement(sql), &types))?;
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
        let (client, statement, values) = (self.connection.client.clone(), self.prepare(sql, params)?, owned(params));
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
        let size = params.iter().map(Param::size).sum();
        let mut rows =
            pin!(self.wait_after_sending(size, self.connection.client.query_raw(&statement, owned(params)))?);
        // PostgreSQL also looks idle while a row of unknown size is on its way here.
        while let Some(row) = wait(self.patience.get(), pending(), rows.next().map(Option::transpose))? {
            visit((0..row.len()).map(|index| value(&row, index)).collect::<PgResult<_>>().map_err(failure)?)?;
        }
        Ok(())
    }

    fn script(&self, sql: &str) -> Result<(), StoreError> {
        self.catch_up()?;
        self.wait(self.connection.client.batch_execute(&dialect::tables(sql)))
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

fn wait<T>(
    patience: Duration,
    silence: impl Future<Output = ()>,
    answer: impl Future<Output = PgResult<T>>,
) -> Result<T, StoreError> {
    block_on(async {
        tokio::select! {
            biased;
            answer = answer => answer.map_err(failure),
            () = silence => Err(unavailable("the connection to PostgreSQL has fallen silent")),
            () = sleep(patience) => Err(unavailable(format!("PostgreSQL did not answer in {patience:?}"))),
        }
    })
}
