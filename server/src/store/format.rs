//! The store's format. Its version is the number of migrations that have run.

use super::StoreError;

/// Append only: a released migration never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

pub const VERSION: usize = MIGRATIONS.len();

/// The migrations that bring a store of the version `found` up to date.
pub fn pending(found: usize) -> Result<&'static [&'static str], StoreError> {
    MIGRATIONS.get(found..).ok_or(StoreError::TooNew { found, known: VERSION })
}

/// Whether the table is the store's, and not another program's in the same database.
pub fn has_table(name: &str) -> bool {
    MIGRATIONS.iter().any(|migration| migration.contains(&format!("CREATE TABLE {name} (")))
}

/// For a reader, which cannot migrate.
pub fn require_current(found: usize) -> Result<(), StoreError> {
    match pending(found)? {
        [] => Ok(()),
        _ if found == 0 => Err(StoreError::Foreign),
        _ => Err(StoreError::TooOld { found, known: VERSION }),
    }
}
