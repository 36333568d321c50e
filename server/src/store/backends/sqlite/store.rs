//! The store's file, with its readers and its one writer.

use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE as KEEP_WAL_AT_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::commit_count::CrashTraces;
use super::connection::{READING, in_transaction, keep_statements};
use super::schema;
use super::writer::FileWriter;
use crate::store::database::{Store, Work};
use crate::store::error::{StoreError, unavailable};
use crate::store::format;
use crate::store::inspection::{Damage, inspect};
use crate::store::write::{Batch, Ticket};

pub struct Sqlite {
    path: PathBuf,
    idle_readers: Mutex<Vec<Connection>>,
    /// None if the store was opened to be read.
    writer: Option<Mutex<FileWriter>>,
}

impl Sqlite {
    pub const FILE: &str = "yfork.sqlite";

    /// Opens or creates the store in `folder`, and brings its format up to date.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join(Self::FILE);
        let mut writer = FileWriter::open(&path, Err)?;
        if let Err(error) = writer.make_shrinkable() {
            tracing::warn!(%error, "cannot rewrite the store's file, so it keeps unused space until the next start");
        }
        // The log may hold drafts that were erased before a crash.
        let _ = writer.empty_wal();
        Ok(Self { path, idle_readers: Mutex::default(), writer: Some(Mutex::new(writer)) })
    }

    /// Opens a store's file, even while a server has it. Also gives its format.
    pub fn open_to_read(path: &Path) -> Result<(Self, usize), StoreError> {
        if !path.is_file() {
            return Err(unavailable("there is no store there"));
        }
        let traces = CrashTraces::beside(path);
        let connection = open_even_if_read_only(path, &traces)?;
        let version = format::require_known(schema::version(&connection)?)?;
        if version >= 2 {
            traces.require_all_commits(&connection)?;
        }
        Ok((Self { path: path.into(), idle_readers: Mutex::new(vec![connection]), writer: None }, version))
    }

    /// Rebuilds the store from what is intact, if anything is not, and gives the damage that it found.
    pub fn repair(folder: &Path) -> Result<Vec<Damage>, StoreError> {
        let mut found = Vec::new();
        let mut writer = FileWriter::open(&folder.join(Self::FILE), |error| match error {
            StoreError::Damaged(what) => {
                found.push(Damage { doc: None, what });
                Ok(())
            }
            other => Err(other),
        })?;
        if !found.is_empty() || !inspect(&writer.connection, None)?.is_empty() {
            found.append(&mut writer.rebuild()?);
        }
        writer.close().map(|()| found)
    }

    fn writer(&self) -> Result<MutexGuard<'_, FileWriter>, StoreError> {
        self.writer.as_ref().map(Mutex::lock).ok_or_else(|| unavailable("it was opened only to be read"))
    }
}

impl Store for Sqlite {
    fn commit(&self, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError> {
        self.writer()?.commit(batches).map(|()| Vec::new())
    }

    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError> {
        let idle = self.idle_readers.lock().pop();
        let connection = idle.map_or_else(|| open_reader(&self.path), Ok)?;
        let result = in_transaction(&connection, READING, &mut || read(&connection));
        self.idle_readers.lock().push(connection);
        result
    }

    fn fill(&self, work: &mut Work) -> Result<(), StoreError> {
        self.writer()?.transact(|db, _| work(db))
    }

    fn has_epochs(&self) -> bool {
        false
    }

    /// Secure deletion has overwritten the rows, but the write-ahead log still has their pages as they were.
    fn purge(&self) -> Result<bool, StoreError> {
        self.writer()?.empty_wal()
    }

    fn shrink(&self) -> Result<bool, StoreError> {
        self.writer()?.shrink()
    }

    fn close(&self) -> Result<(), StoreError> {
        self.writer()?.close()
    }
}

/// A reader needs SQLite's files beside the store, which it cannot make in a folder that it may not write, such as a
/// mounted snapshot. With no write-ahead log there, no server is running, and the file can be read by itself.
fn open_even_if_read_only(path: &Path, traces: &CrashTraces) -> rusqlite::Result<Connection> {
    let opened = open_reader(path).and_then(|connection| {
        connection.set_db_config(KEEP_WAL_AT_CLOSE, traces.has_wal)?;
        schema::pragma(&connection, "schema_version").map(|_| connection)
    });
    let cause = opened.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
    if traces.has_wal || !matches!(cause, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) {
        return opened;
    }
    let file = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    open_reader(Path::new(&format!("file:{file}?immutable=1")))
}

fn open_reader(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
    // Every commit empties a reader's cache, so a large one would only cost memory.
    connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -256;")?;
    keep_statements(&connection, 32)?;
    Ok(connection)
}
