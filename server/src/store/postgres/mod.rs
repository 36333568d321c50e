//! The PostgreSQL store, for one server or for a cluster.

mod dialect;
mod session;
mod target;

use std::collections::HashSet;

use parking_lot::Mutex;

use self::session::Session;
use self::target::Target;
use super::appends::Gathered;
use super::sql::{Sql, params};
use super::{Batch, Sharing, Store, StoreError, Ticket, Work, format, unavailable, writes};

/// What only this store needs. A backup leaves it out.
const OWN_TABLES: &str = "
    CREATE TABLE store_format (version INTEGER NOT NULL);
    INSERT INTO store_format VALUES (0);
    CREATE SEQUENCE epoch_numbers;
    CREATE TABLE epochs (doc TEXT PRIMARY KEY, number INTEGER NOT NULL);
    CREATE TABLE writers (id INTEGER PRIMARY KEY, last_ticket INTEGER NOT NULL);
";

/// The first halves of two advisory locks. The second is the schema, so that one database can hold several stores.
const IN_USE_LOCK: i64 = 0x7966_726b;
const MIGRATION_LOCK: i64 = IN_USE_LOCK + 1;

pub struct Postgres {
    target: Target,
    sharing: Sharing,
    /// Names this process in `writers`, which tells what a commit did when its answer was lost.
    writer_id: i64,
    writer: Mutex<Option<Session>>,
    idle: Mutex<Vec<Session>>,
}

impl Postgres {
    pub fn open(url: &str, sharing: Sharing) -> Result<Self, StoreError> {
        let (target, writer_id) = (Target::parse(url)?, rand::random());
        let store = Self { target, sharing, writer_id, writer: Mutex::default(), idle: Mutex::default() };
        if sharing == Sharing::ReadOnly {
            store.snapshot(&mut |db| format::require_current(version(db)?))?;
        } else {
            store.write(|db, _| migrate(db))?;
        }
        Ok(store)
    }

    /// Runs a transaction on the writer's connection, which is made anew after any failure. `work` is told if it was.
    fn write<T>(&self, work: impl FnOnce(&Session, bool) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut writer = self.writer.lock();
        let kept = writer.take().filter(Session::is_open);
        let is_reconnected = kept.is_none();
        let session = kept.map_or_else(|| self.connect_writer(), Ok)?;
        let result = session.transaction("BEGIN ISOLATION LEVEL READ COMMITTED", |db| work(db, is_reconnected))?;
        *writer = Some(session);
        Ok(result)
    }

    fn connect_writer(&self) -> Result<Session, StoreError> {
        let session = self.target.connect()?;
        // A frozen server must not keep the next home of its documents waiting for its row locks.
        session.script("SET idle_in_transaction_session_timeout = '2s'")?;
        // The session of a server that was just killed may take a moment to go.
        session.script("SET lock_timeout = '2s'")?;
        let shared = if self.sharing == Sharing::Cluster { "_shared" } else { "" };
        session.script(&format!("SELECT pg_advisory_lock{shared}({IN_USE_LOCK}, hashtext(current_schema()))"))?;
        session.script("RESET lock_timeout")?;
        Ok(session)
    }

    /// Runs `work` on a connection beside the writer's, which is dropped after any failure.
    fn beside<T>(&self, work: impl FnOnce(&Session) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find(Session::is_open);
        let session = idle.map_or_else(|| self.target.connect(), Ok)?;
        let result = work(&session)?;
        self.idle.lock().push(session);
        Ok(result)
    }

    /// The last ticket that this process has stored. It waits for a commit that is still ending.
    fn stored_until(&self, db: &dyn Sql) -> Result<Ticket, StoreError> {
        let upsert = "INSERT INTO writers VALUES (?1, 0) ON CONFLICT (id) DO UPDATE SET id = ?1 RETURNING last_ticket";
        Ok(Ticket(db.one(upsert, params![self.writer_id])?.unwrap_or(0)))
    }
}

impl Store for Postgres {
    fn commit(&self, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError> {
        self.write(|db, is_reconnected| {
            let stored = if is_reconnected { self.stored_until(db)? } else { Ticket::default() };
            let current = current_epochs(db, batches)?;
            let is_allowed = |batch: &&Batch| batch.epoch.as_ref().is_none_or(|epoch| current.contains(&epoch.number));
            let (allowed, fenced): (Vec<_>, Vec<_>) = batches.iter().copied().partition(is_allowed);
            let fresh = allowed.iter().filter(|batch| batch.ticket > stored);
            writes::apply_all(db, fresh.flat_map(|batch| &batch.writes), &mut Gathered::default())?;
            for epoch in allowed.iter().filter(|batch| batch.is_last).filter_map(|batch| batch.epoch.as_ref()) {
                db.execute("DELETE FROM epochs WHERE doc = ?1", params![epoch.doc])?;
            }
            let last = batches.iter().map(|batch| batch.ticket).max().unwrap_or_default().0 as i64;
            let note = "INSERT INTO writers VALUES (?1, ?2)
                ON CONFLICT (id) DO UPDATE SET last_ticket = greatest(writers.last_ticket, ?2)";
            db.execute(note, params![self.writer_id, last])?;
            Ok(fenced.iter().map(|batch| batch.ticket).collect())
        })
    }

    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError> {
        self.beside(|session| session.transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", |db| read(db)))
    }

    fn fill(&self, work: &mut Work) -> Result<(), StoreError> {
        self.write(|db, _| {
            db.script("SET LOCAL idle_in_transaction_session_timeout = 0")?;
            work(db)?;
            continue_numbering(db)
        })
    }

    fn claim(&self, doc: &str) -> Result<Option<u64>, StoreError> {
        let upsert = "INSERT INTO epochs VALUES (?1, nextval('epoch_numbers'))
            ON CONFLICT (doc) DO UPDATE SET number = nextval('epoch_numbers') RETURNING number";
        self.beside(|session| <dyn Sql>::one(session, upsert, params![doc]))
    }

    fn close(&self) -> Result<(), StoreError> {
        self.write(|db, _| db.execute("DELETE FROM writers WHERE id = ?1", params![self.writer_id]))
    }
}

/// The numbers of the batches' documents' epochs. The row locks keep them so until the transaction ends.
fn current_epochs(db: &dyn Sql, batches: &[&Batch]) -> Result<HashSet<u64>, StoreError> {
    let docs: HashSet<&str> = batches.iter().filter_map(|batch| Some(&*batch.epoch.as_ref()?.doc)).collect();
    if docs.is_empty() {
        return Ok(HashSet::new());
    }
    // No name holds a control character.
    let select = "SELECT number FROM epochs WHERE doc = ANY (string_to_array(?1, chr(10))) ORDER BY doc FOR SHARE";
    Ok(db.all(select, params![Vec::from_iter(docs).join("\n")])?.into_iter().collect())
}

/// Makes every column that numbers itself go on from its highest number.
fn continue_numbering(db: &dyn Sql) -> Result<(), StoreError> {
    let numbered = "SELECT CAST(table_name AS TEXT), CAST(column_name AS TEXT) FROM information_schema.columns
        WHERE table_schema = current_schema() AND is_identity = 'YES'";
    let columns = db.all::<(String, String)>(numbered, params![])?;
    for (table, column) in columns.iter().filter(|(table, _)| format::has_table(table)) {
        let set = format!("SELECT setval(pg_get_serial_sequence(?1, ?2), max({column})) FROM {table}");
        db.execute(&set, params![table, column])?;
    }
    Ok(())
}

/// Nodes that start together take turns.
fn migrate(db: &Session) -> Result<(), StoreError> {
    db.script(&format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK}, hashtext(current_schema()))"))?;
    // Any other encoding would refuse some users' text, and so hold up every write after it.
    let encoding = "SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')";
    if <dyn Sql>::one(db, encoding, params![])? != Some(true) {
        return Err(unavailable("the database's encoding must be UTF8"));
    }
    let found = version(db)?;
    for migration in (found == 0).then_some(&OWN_TABLES).into_iter().chain(format::pending(found)?) {
        db.script(&dialect::tables(migration))?;
    }
    db.execute("UPDATE store_format SET version = ?1 WHERE version < ?1", params![format::VERSION])
}

/// Zero for an empty database.
fn version(db: &dyn Sql) -> Result<usize, StoreError> {
    let exists = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'store_format'";
    if db.one(exists, params![])? != Some(true) {
        return Ok(0);
    }
    Ok(db.one::<u32>("SELECT version FROM store_format", params![])?.ok_or(StoreError::Foreign)? as usize)
}
