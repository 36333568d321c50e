//! The store's format. Its version is the number of migrations that have run.

use rusqlite::Connection;

use crate::store::StoreError;

/// Append only: a released migration never changes.
const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE documents (
        name TEXT PRIMARY KEY,
        updated_at INTEGER NOT NULL,
        deleted INTEGER NOT NULL,
        retired_clients BLOB NOT NULL,
        schema TEXT
    );
    CREATE TABLE log (id INTEGER PRIMARY KEY, doc TEXT NOT NULL, records BLOB NOT NULL);
    CREATE INDEX log_by_doc ON log (doc);
    CREATE TABLE journal (id INTEGER PRIMARY KEY, doc TEXT NOT NULL, at INTEGER NOT NULL, record BLOB NOT NULL);
    CREATE TABLE revocations (user TEXT NOT NULL, doc TEXT NOT NULL, until INTEGER NOT NULL, PRIMARY KEY (user, doc));
",
    super::forks::TABLES,
    "CREATE TABLE spending (user TEXT PRIMARY KEY, day INTEGER NOT NULL, tokens INTEGER NOT NULL);",
];

/// Gives the version that it found.
pub fn run(connection: &mut Connection) -> Result<usize, StoreError> {
    let db = connection.transaction()?;
    let found = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    let pending = MIGRATIONS.get(found..).ok_or(StoreError::TooNew { found, known: MIGRATIONS.len() })?;
    for migration in pending {
        db.execute_batch(migration)?;
    }
    if !pending.is_empty() {
        stamp(&db)?;
    }
    db.commit()?;
    Ok(found)
}

/// Writes the current version.
pub fn stamp(db: &Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "user_version", MIGRATIONS.len() as u32)
}
