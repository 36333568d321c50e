//! The store's format. Its version is the number of migrations that have run.

mod to_format_2;

use super::error::StoreError;
use super::sql::{Sql, params};
use crate::common::clock;

type Migration = fn(&dyn Sql) -> Result<(), StoreError>;

/// Append only: what a released migration does never changes.
const MIGRATIONS: &[Migration] = &[|db| db.script(include_str!("1.sql")), to_format_2::migrate];

pub const VERSION: usize = MIGRATIONS.len();

/// Runs in the caller's transaction, so an interrupted migration leaves the store as it was.
pub fn migrate(db: &dyn Sql, from: usize, to: usize) -> Result<(), StoreError> {
    if (from, to) == (0, VERSION) {
        // SQLite parses all its tables again for each column that a migration adds.
        db.script(include_str!("present.sql"))?;
        return db.execute("INSERT INTO store_state VALUES (0, 0, ?1)", params![clock::now_millis()]);
    }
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

#[cfg(test)]
mod tests {
    use rusqlite::Connection;

    use super::*;

    /// The tables in their order and then the indexes, without comments and spaces.
    fn definitions(steps: &[(usize, usize)]) -> Vec<String> {
        let db: &dyn Sql = &Connection::open_in_memory().unwrap();
        steps.iter().for_each(|(from, to)| migrate(db, *from, *to).unwrap());
        let select = "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY iif(type = 'table', rowid, name)";
        let bare =
            |sql: String| sql.lines().filter(|line| !line.contains("--")).flat_map(str::split_whitespace).collect();
        db.all(select, params![]).unwrap().into_iter().map(bare).collect()
    }

    #[test]
    fn a_new_store_has_the_tables_of_a_migrated_one() {
        assert_eq!(definitions(&[(0, VERSION)]), definitions(&[(0, 1), (1, VERSION)]));
    }
}
