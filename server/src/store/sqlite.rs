//! The embedded store: one SQLite file in the data folder.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OpenFlags, ToSql, TransactionBehavior, params_from_iter};

use super::appends::Journal;
use super::sql::{Param, Sql, Value, Visit};
use super::{Batch, Store, StoreError, Ticket, Work, format, unavailable, writes};

/// Marks a file as a store: "yfrk".
const APPLICATION_ID: u32 = 0x7966_726b;

pub struct Sqlite {
    path: PathBuf,
    writer: Mutex<Writer>,
    idle_readers: Mutex<Vec<Connection>>,
    /// Last, so that it outlives the connections.
    _folder_lock: Option<FolderLock>,
}

/// The system releases the lock when the process ends, however it ends.
struct FolderLock(File);

impl Drop for FolderLock {
    /// Closing is not enough: a child process that is just starting shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

struct Writer {
    connection: Connection,
    journal: Journal,
}

impl Sqlite {
    pub const FILE: &str = "yfork.sqlite";

    /// Opens or creates the store in `folder`, and brings its format up to date.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let folder_lock = File::create(folder.join("lock")).map_err(unavailable)?;
        folder_lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Locked,
            TryLockError::Error(error) => unavailable(error),
        })?;
        let path = folder.join(Self::FILE);
        let mut connection = Connection::open(&path)?;
        // FULL makes every commit an fsync. Secure deletion keeps rejected drafts out of free pages.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;",
        )?;
        connection.set_prepared_statement_cache_capacity(64);
        migrate(&mut connection)?;
        let writer = Mutex::new(Writer { journal: Journal::measure(&connection)?, connection });
        Ok(Self { path, writer, idle_readers: Mutex::default(), _folder_lock: Some(FolderLock(folder_lock)) })
    }

    /// Opens a store's file, even while a server has it.
    pub fn open_to_read(path: &Path) -> Result<Self, StoreError> {
        if !path.is_file() {
            return Err(unavailable("there is no store there"));
        }
        let connection = open_reader(path)?;
        format::require_current(version(&connection)?)?;
        let writer = Mutex::new(Writer { journal: Journal::default(), connection });
        Ok(Self { path: path.into(), writer, idle_readers: Mutex::default(), _folder_lock: None })
    }
}

impl Store for Sqlite {
    fn commit(&self, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError> {
        let writer = &mut *self.writer.lock();
        let db = writer.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut journal = writer.journal;
        writes::apply_all(&*db, batches.iter().flat_map(|batch| &batch.writes), &mut journal)?;
        if batches.iter().all(|batch| batch.writes.is_empty()) {
            stamp(&db)?;
        }
        db.commit()?;
        writer.journal = journal;
        Ok(Vec::new())
    }

    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError> {
        let idle = self.idle_readers.lock().pop();
        let mut connection = idle.map_or_else(|| open_reader(&self.path), Ok)?;
        let result = read(&*connection.transaction()?);
        self.idle_readers.lock().push(connection);
        result
    }

    fn fill(&self, work: &mut Work) -> Result<(), StoreError> {
        let writer = &mut *self.writer.lock();
        let db = writer.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        work(&*db)?;
        Ok(db.commit()?)
    }

    /// Empties the write-ahead log, so that the one file holds everything, and erased text is nowhere.
    fn close(&self) -> Result<(), StoreError> {
        Ok(self.writer.lock().connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }
}

fn open_reader(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    // Every commit empties a reader's cache, so a large one would only cost memory.
    connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -256;")?;
    Ok(connection)
}

pub(super) fn migrate(connection: &mut Connection) -> Result<(), StoreError> {
    let db = connection.transaction()?;
    for migration in format::pending(version(&db)?)? {
        db.execute_batch(migration)?;
        stamp(&db)?;
    }
    Ok(db.commit()?)
}

/// Zero for an empty file.
fn version(db: &Connection) -> Result<usize, StoreError> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    if pragma("schema_version")? > 0 && pragma("application_id")? != APPLICATION_ID {
        return Err(StoreError::Foreign);
    }
    Ok(pragma("user_version")? as usize)
}

fn stamp(db: &Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    db.pragma_update(None, "user_version", format::VERSION as u32)
}

impl Sql for Connection {
    fn execute(&self, sql: &str, params: &[Param]) -> Result<(), StoreError> {
        self.prepare_cached(sql)?.execute(params_from_iter(params))?;
        Ok(())
    }

    fn each(&self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<(), StoreError> {
        let mut statement = self.prepare_cached(sql)?;
        let columns = statement.column_count();
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()? {
            visit((0..columns).map(|index| row.get_ref(index).map(value)).collect::<Result<_, _>>()?)?;
        }
        Ok(())
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Integer(number) => number.to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Blob(bytes) => bytes.to_sql(assign),
        }
    }
}

fn value(column: ValueRef) -> Value {
    match column {
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt) => Self::Damaged(error.to_string()),
            Some(rusqlite::ErrorCode::NotADatabase) => Self::Foreign,
            _ => unavailable(error),
        }
    }
}
