//! A SQLite file's tables: those of its format, and the counts that show when a row is lost.

use rusqlite::Connection;

use crate::store::error::StoreError;
use crate::store::sql::{Sql, params};
use crate::store::{format, tables};

/// Marks a file as a store: "yfrk".
const APPLICATION_ID: u32 = 0x7966_726b;

/// Lets a file give its free pages back. It takes effect on an empty file, or at the next `VACUUM`.
pub const SHRINKABLE: &str = "PRAGMA auto_vacuum = INCREMENTAL";

/// The format of a store's file, or zero for an empty file.
pub fn version(db: &Connection) -> Result<usize, StoreError> {
    if pragma(db, "schema_version")? > 0 && pragma(db, "application_id")? != APPLICATION_ID {
        return Err(StoreError::Foreign);
    }
    Ok(pragma(db, "user_version")? as usize)
}

pub fn pragma(db: &Connection, name: &str) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, name, |row| row.get::<_, i64>(0)).map(|value| value as u32)
}

/// The names of its tables, oldest first, each with its columns joined by commas.
pub fn catalogue(db: &dyn Sql) -> Result<Vec<(String, String)>, StoreError> {
    let select =
        "SELECT tables.name, (SELECT group_concat(name, ', ' ORDER BY cid) FROM pragma_table_info(tables.name))
        FROM sqlite_schema AS tables WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY tables.rowid";
    db.all(select, params![])
}

/// Runs in the caller's transaction.
pub fn migrate(db: &Connection, from: usize, to: usize) -> Result<(), StoreError> {
    format::migrate(db, from, to)?;
    if from < 2 && to >= 2 {
        count_rows(db)?;
    }
    if from != to {
        db.pragma_update(None, "application_id", APPLICATION_ID)?;
        db.pragma_update(None, "user_version", to as u32)?;
    }
    Ok(())
}

/// SQLite's pages have no checksums, so one wrong bit can hide a row. Triggers count each document's rows elsewhere.
fn count_rows(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(
        "CREATE TABLE row_counts (name TEXT, doc TEXT, total INTEGER NOT NULL, PRIMARY KEY (name, doc)) WITHOUT ROWID",
    )?;
    tables::ALL.iter().filter(|table| table.is_counted).map(|table| table.name).try_for_each(|table| {
        db.execute_batch(&format!(
            "INSERT INTO row_counts SELECT '{table}', doc, count(*) FROM {table} GROUP BY doc;
             CREATE TRIGGER {table}_added AFTER INSERT ON {table} BEGIN
               INSERT INTO row_counts VALUES ('{table}', new.doc, 1) ON CONFLICT DO UPDATE SET total = total + 1;
             END;
             CREATE TRIGGER {table}_removed AFTER DELETE ON {table} BEGIN
               UPDATE row_counts SET total = total - 1 WHERE name = '{table}' AND doc = old.doc;
               DELETE FROM row_counts WHERE name = '{table}' AND doc = old.doc AND total = 0;
             END;"
        ))
    })
}
