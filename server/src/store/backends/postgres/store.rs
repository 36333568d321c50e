//! Transactions, epochs, and commits whose answer was lost.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::probes::require_own_sessions;
use super::schema::StoreSchema;
use super::session::{BEGIN, PostgresSession};
use super::target::PostgresTarget;
use crate::store::database::{Sharing, Store, Work};
use crate::store::error::StoreError;
use crate::store::format;
use crate::store::sql::{Sql, params};
use crate::store::tables::appends::PendingRows;
use crate::store::tables::apply::apply_all;
use crate::store::write::{Batch, Ticket};

pub struct Postgres {
    target: PostgresTarget,
    schema: StoreSchema,
    sharing: Sharing,
    /// Names this process in `writers`, which tells what a commit did when its answer was lost.
    writer_id: i64,
    /// The last ticket that `writers` had for it after any reconnection.
    stored_until: Mutex<Ticket>,
    writer: Mutex<Option<PostgresSession>>,
    idle: Mutex<Vec<PostgresSession>>,
}

impl Postgres {
    /// Opens or creates the store, and brings its format up to date.
    pub fn open(url: &str, sharing: Sharing) -> Result<Self, StoreError> {
        let target = PostgresTarget::parse(url)?;
        require_own_sessions(&target)?;
        let schema = PostgresSession::connect(&target)?.long_transaction(StoreSchema::prepare)?;
        let store = Self::new(target, schema, sharing);
        store.write(|_| Ok(())).map(|()| store)
    }

    /// Opens a store that exists, even while servers have it. Also gives its format.
    pub fn open_to_read(url: &str) -> Result<(Self, usize), StoreError> {
        let target = PostgresTarget::parse(url)?;
        require_own_sessions(&target)?;
        let (schema, version) = StoreSchema::find(&PostgresSession::connect(&target)?)?;
        Ok((Self::new(target, schema, Sharing::ReadOnly), format::require_known(version)?))
    }

    fn new(target: PostgresTarget, schema: StoreSchema, sharing: Sharing) -> Self {
        Self {
            target,
            schema,
            sharing,
            writer_id: rand::random(),
            stored_until: Mutex::default(),
            writer: Mutex::default(),
            idle: Mutex::default(),
        }
    }

    /// Runs `work` on the writer's connection, which is made anew after any failure.
    fn write<T>(&self, work: impl FnOnce(&PostgresSession) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut writer = self.writer.lock();
        let session = writer.take().filter(PostgresSession::is_open).map_or_else(|| self.connect_writer(), Ok)?;
        let result = work(&session)?;
        *writer = Some(session);
        Ok(result)
    }

    fn connect(&self) -> Result<PostgresSession, StoreError> {
        let session = PostgresSession::connect(&self.target)?;
        self.schema.enter(&session).map(|()| session)
    }

    fn connect_writer(&self) -> Result<PostgresSession, StoreError> {
        // Whatever ended the writer's last connection may have silenced these too, or left them on a former primary.
        self.idle.lock().clear();
        let session = self.connect()?;
        self.end_last_writer(&session)?;
        // A frozen server must not keep the next home of its documents waiting for its row locks.
        session.script("SET idle_in_transaction_session_timeout = '2s'")?;
        let is_shared = self.sharing == Sharing::Cluster;
        self.schema.lock(&session, if is_shared { "pg_advisory_lock_shared" } else { "pg_advisory_lock" })?;
        // A later yfork may have migrated the store while this one had no connection.
        format::require_known(self.schema.version(&session)?)?;
        // This waits for a commit of the last connection that is still ending.
        let upsert = "INSERT INTO writers VALUES (?1, 0) ON CONFLICT (id) DO UPDATE SET id = ?1 RETURNING last_ticket";
        let last = session.transaction(BEGIN, |db| <dyn Sql>::one(db, upsert, params![self.writer_id]))?;
        *self.stored_until.lock() = Ticket(last.unwrap_or(0));
        Ok(session)
    }

    /// PostgreSQL may not have noticed that the last connection is gone, and would keep its locks.
    /// A writer's session holds a lock on `writer_id` only so that it can be found here.
    fn end_last_writer(&self, db: &dyn Sql) -> Result<(), StoreError> {
        let end = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1
            AND (CAST(classid AS BIGINT) << 32 | CAST(objid AS BIGINT)) = ?1";
        db.execute(end, params![self.writer_id])?;
        db.execute("SELECT pg_advisory_lock(?1)", params![self.writer_id])
    }

    /// Runs `work` on a connection beside the writer's, which is dropped after any failure.
    fn beside<T>(&self, work: impl FnOnce(&PostgresSession) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find(PostgresSession::is_open);
        let session = idle.map_or_else(|| self.connect(), Ok)?;
        let result = work(&session).inspect_err(|error| {
            // The others would each take as long to fail.
            if matches!(error, StoreError::Unavailable(_)) {
                self.idle.lock().clear();
            }
        })?;
        self.idle.lock().push(session);
        Ok(result)
    }

    fn store_batches(&self, db: &dyn Sql, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError> {
        let (stored, current) = (*self.stored_until.lock(), current_epochs(db, batches)?);
        let is_allowed = |batch: &&Batch| batch.epoch.as_ref().is_none_or(|epoch| current.contains(&epoch.number));
        let (allowed, fenced): (Vec<_>, Vec<_>) = batches.iter().copied().partition(is_allowed);
        let fresh = allowed.iter().filter(|batch| batch.ticket > stored);
        apply_all(db, fresh.flat_map(|batch| &batch.writes), &mut PendingRows::default())?;
        for epoch in allowed.iter().filter(|batch| batch.is_last).filter_map(|batch| batch.epoch.as_ref()) {
            db.execute("DELETE FROM epochs WHERE doc = ?1", params![epoch.doc])?;
        }
        let last = batches.iter().map(|batch| batch.ticket).max().unwrap_or_default();
        let note = "INSERT INTO writers VALUES (?1, ?2)
            ON CONFLICT (id) DO UPDATE SET last_ticket = greatest(writers.last_ticket, ?2)";
        db.execute(note, params![self.writer_id, last.0])?;
        Ok(fenced.iter().map(|batch| batch.ticket).collect())
    }
}

impl Store for Postgres {
    fn commit(&self, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError> {
        self.write(|session| session.transaction(BEGIN, |db| self.store_batches(db, batches)))
    }

    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError> {
        self.beside(|session| session.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", |db| read(db)))
    }

    fn fill(&self, work: &mut Work) -> Result<(), StoreError> {
        self.write(|session| session.long_transaction(|db| work(db)))
    }

    fn claim(&self, doc: &str) -> Result<Option<u64>, StoreError> {
        let upsert = "INSERT INTO epochs VALUES (?1, nextval('epoch_numbers'))
            ON CONFLICT (doc) DO UPDATE SET number = nextval('epoch_numbers') RETURNING number";
        self.beside(|session| <dyn Sql>::one(session, upsert, params![doc]))
    }

    fn close(&self) -> Result<(), StoreError> {
        let forget = "DELETE FROM writers WHERE id = ?1";
        self.write(|session| session.transaction(BEGIN, |db| db.execute(forget, params![self.writer_id])))
    }
}

/// The current epoch of each document that the batches write. Their rows stay locked until the transaction ends.
fn current_epochs(db: &dyn Sql, batches: &[&Batch]) -> Result<HashSet<u64>, StoreError> {
    let docs: HashSet<&str> = batches.iter().filter_map(|batch| Some(&*batch.epoch.as_ref()?.doc)).collect();
    if docs.is_empty() {
        return Ok(HashSet::new());
    }
    // No name holds a control character.
    let select = "SELECT number FROM epochs WHERE doc = ANY (string_to_array(?1, chr(10))) ORDER BY doc FOR SHARE";
    Ok(db.all(select, params![Vec::from_iter(docs).join("\n")])?.into_iter().collect())
}
