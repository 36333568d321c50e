//! The embedded store: one SQLite file in the data folder.

mod documents;
mod forks;
mod migrations;
#[cfg(test)]
mod tests;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior, params};

use self::documents::Journal;
use super::{ForkStore, ListQuery, Listed, Revocation, Store, StoreError, StoredDocument, Write};
use crate::clock;

pub struct Sqlite {
    /// Whether `open` created the store.
    pub is_new: bool,
    path: PathBuf,
    writer: Mutex<Writer>,
    idle_readers: Mutex<Vec<Connection>>,
    /// The system releases the lock when the process ends, however it ends.
    _folder_lock: File,
}

struct Writer {
    connection: Connection,
    journal: Journal,
}

impl Sqlite {
    /// Opens or creates the store in `folder`, and brings its format up to date.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let folder_lock = File::create(folder.join("lock")).map_err(unavailable)?;
        folder_lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Locked,
            TryLockError::Error(error) => unavailable(error),
        })?;
        let path = folder.join("yfork.sqlite");
        let mut connection = Connection::open(&path)?;
        // FULL makes every commit an fsync. Secure deletion keeps rejected drafts out of free pages.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;",
        )?;
        connection.set_prepared_statement_cache_capacity(64);
        let is_new = migrations::run(&mut connection)? == 0;
        let writer = Writer { journal: Journal::measure(&connection)?, connection };
        Ok(Self { is_new, path, writer: Mutex::new(writer), idle_readers: Mutex::default(), _folder_lock: folder_lock })
    }

    /// Runs `read` on one consistent state of the database, beside the writer.
    fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let idle = lock(&self.idle_readers).pop();
        let mut connection = idle.map_or_else(|| self.open_reader(), Ok)?;
        let result = read(&*connection.transaction()?);
        lock(&self.idle_readers).push(connection);
        result
    }

    fn open_reader(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.path)?;
        // Every commit empties a reader's cache, so a large one would only cost memory.
        connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -256;")?;
        Ok(connection)
    }
}

impl Store for Sqlite {
    fn commit(&self, writes: &[&Write]) -> Result<(), StoreError> {
        let writer = &mut *lock(&self.writer);
        let db = writer.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut journal = writer.journal;
        let now = clock::now_millis();
        for write in writes {
            apply(&db, write, &mut journal, now)?;
        }
        if writes.is_empty() {
            migrations::stamp(&db)?;
        }
        journal.file_if_full(&db)?;
        db.commit()?;
        writer.journal = journal;
        Ok(())
    }

    /// Empties the write-ahead log, so that the one file holds everything, and erased text is nowhere.
    fn close(&self) -> Result<(), StoreError> {
        Ok(lock(&self.writer).connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    fn document(&self, doc: &str) -> Result<StoredDocument, StoreError> {
        self.read(|db| documents::load(db, doc))
    }

    fn list(&self, query: &ListQuery) -> Result<Vec<Listed>, StoreError> {
        self.read(|db| Ok(documents::list(db, query)?))
    }

    fn forks(&self) -> &dyn ForkStore {
        self
    }

    fn tokens_spent(&self, user: &str, day: u32) -> Result<u64, StoreError> {
        let select = "SELECT coalesce(sum(tokens), 0) FROM spending WHERE user = ?1 AND day = ?2";
        self.read(|db| Ok(db.query_row(select, params![user, day], |row| row.get::<_, i64>(0))?.unsigned_abs()))
    }

    fn revocations(&self) -> Result<Vec<Revocation>, StoreError> {
        self.read(|db| {
            let mut select = db.prepare("SELECT user, nullif(doc, ''), until FROM revocations")?;
            let rows = select.query_map([], |row| {
                let until = Duration::from_millis(row.get::<_, i64>(2)?.unsigned_abs());
                Ok(Revocation { user: row.get(0)?, doc: row.get(1)?, until })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }
}

fn apply(db: &Connection, write: &Write, journal: &mut Journal, now: i64) -> rusqlite::Result<()> {
    match write {
        Write::Create { doc, retired } => documents::reset(db, doc, false, retired, now),
        Write::Append { doc, update } => journal.append(db, doc, update, now),
        Write::Compact { doc, snapshot } => documents::compact(db, doc, snapshot),
        Write::Schema { doc, schema } => {
            execute(db, "UPDATE documents SET schema = ?2 WHERE name = ?1", params![&**doc, schema])
        }
        Write::Delete { doc, retired } => {
            documents::erase_log(db, doc)?;
            forks::erase_document(db, doc)?;
            documents::reset(db, doc, true, retired, now)
        }
        Write::Fork(write) => forks::apply(db, write, now),
        Write::Spend { user, day, tokens } => execute(
            db,
            "INSERT INTO spending VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET tokens = iif(day = ?2, tokens, 0) + ?3, day = ?2",
            params![user, day, tokens],
        ),
        Write::Revoke(Revocation { user, doc, until }) => execute(
            db,
            "INSERT INTO revocations VALUES (?1, coalesce(?2, ''), ?3) ON CONFLICT DO UPDATE SET until = max(until, ?3)",
            params![user, doc, until.as_millis() as i64],
        ),
    }
}

fn execute(db: &Connection, sql: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<()> {
    db.prepare_cached(sql)?.execute(parameters).map(drop)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt) => Self::Damaged(error.to_string()),
            _ => unavailable(error),
        }
    }
}
