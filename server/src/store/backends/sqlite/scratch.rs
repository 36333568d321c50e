//! A SQLite database for one piece of work. Its file has no name, so nothing is left however the process ends.

use std::fs::File;
use std::path::Path;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;
use tempfile::{NamedTempFile, TempPath};

use super::schema;
use crate::store::database::{Store, Work};
use crate::store::error::{StoreError, unavailable};
use crate::store::format;
use crate::store::sql::{Param, Sql, Value, params};
use crate::store::write::{Batch, Ticket};

pub struct Scratch {
    connection: Mutex<Connection>,
    file: File,
    /// Windows cannot remove the name of an open file, so there it goes last.
    _name: Option<TempPath>,
}

impl Scratch {
    /// Has the empty tables of a format.
    pub fn new(folder: &Path, version: usize) -> Result<Self, StoreError> {
        let cannot_write = |error| unavailable(format!("cannot write in {}: {error}", folder.display()));
        let (file, name) = NamedTempFile::new_in(folder).map_err(cannot_write)?.into_parts();
        let connection = Connection::open(&name)?;
        let _name = cfg!(windows).then_some(name);
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;")?;
        connection.execute_batch(schema::SHRINKABLE)?;
        connection.set_prepared_statement_cache_capacity(64);
        schema::migrate(&connection, 0, version)?;
        Ok(Self { connection: Mutex::new(connection), file, _name })
    }

    /// A copy of a database of an earlier format, brought up to date.
    pub fn migrated_copy(source: &dyn Sql, version: usize) -> Result<Self, StoreError> {
        let copy = Self::new(&std::env::temp_dir(), version)?;
        let mut connection = copy.connection();
        let db = connection.transaction()?;
        for (table, columns) in schema::catalogue(&*db)? {
            let places = vec!["?"; columns.split(',').count()].join(", ");
            let insert = format!("INSERT INTO {table} ({columns}) VALUES ({places})");
            source.each(&format!("SELECT {columns} FROM {table}"), params![], &mut |row| {
                Sql::execute(&*db, &insert, &Vec::from_iter(row.iter().map(untyped_param)))
            })?;
        }
        schema::migrate(&db, version, format::VERSION)?;
        db.commit()?;
        drop(connection);
        Ok(copy)
    }

    pub fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock()
    }

    /// Holds all that has been committed.
    pub fn file(&self) -> &File {
        &self.file
    }
}

impl Store for Scratch {
    fn commit(&self, _: &[&Batch]) -> Result<Vec<Ticket>, StoreError> {
        Err(unavailable("a temporary copy takes no edits"))
    }

    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError> {
        read(&*self.connection())
    }

    fn fill(&self, work: &mut Work) -> Result<(), StoreError> {
        let mut connection = self.connection();
        let db = connection.transaction()?;
        work(&*db)?;
        Ok(db.commit()?)
    }

    fn close(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

/// SQLite needs no type for a null.
fn untyped_param(value: &Value) -> Param<'_> {
    value.as_param().unwrap_or(Param::Blob(None))
}
