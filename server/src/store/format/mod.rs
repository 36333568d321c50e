//! The store's format. Its version is the number of migrations that have run.

mod to_format_2;

use super::error::StoreError;
use super::sql::Sql;

type Migration = fn(&dyn Sql) -> Result<(), StoreError>;

/// Append only: what a released migration does never changes.
const MIGRATIONS: &[Migration] = &[|db| db.script(include_str!("1.sql")), to_format_2::migrate];

pub const VERSION: usize = MIGRATIONS.len();

/// Runs in the caller's transaction, so an interrupted migration leaves the store as it was.
pub fn migrate(db: &dyn Sql, from: usize, to: usize) -> Result<(), StoreError> {
    let pending = MIGRATIONS.get(from..to).ok_or(StoreError::TooNew { found: from, known: VERSION })?;
    pending.iter().try_for_each(|migration| migration(db))
}

/// Fails unless a store of this version exists and can be read, if need be from a migrated copy.
pub fn require_known(found: usize) -> Result<usize, StoreError> {
    match found {
        0 => Err(StoreError::Foreign),
        1..=VERSION => Ok(found),
        _ => Err(StoreError::TooNew { found, known: VERSION }),
    }
}
