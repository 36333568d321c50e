//! Finding a store's damage, and clearing it away.

use super::inventory::Inventory;
use crate::store::backends::sqlite::{Scratch, Sqlite};
use crate::store::database::{Sharing, Store};
use crate::store::inspection::{Damage, inspect};
use crate::store::location::StoreLocation;
use crate::store::{format, tables};

/// Reads one consistent state of the store, which may be in use.
pub fn check(location: &StoreLocation) -> anyhow::Result<Inventory> {
    Ok(location.open(Sharing::ReadOnly)?.read(|db| Inventory::of(db, inspect(db, None)?))?)
}

/// Leaves the store with what is intact of it, and gives the damage that it had. No server may be using it.
pub fn repair(location: &StoreLocation) -> anyhow::Result<Vec<Damage>> {
    if location.postgres.is_none() && location.data.path().join(Sqlite::FILE).is_file() {
        return location.explain(Sqlite::repair(location.data.path()), Sharing::Alone);
    }
    // This also fails if there is no store, where opening it to write would make one.
    if check(location)?.damage.is_empty() {
        return Ok(Vec::new());
    }
    let store = location.open(Sharing::Alone)?;
    let (intact, mut found) = (Scratch::new(&std::env::temp_dir(), format::VERSION)?, Vec::new());
    intact.fill(&mut |copy| store.read(|db| inspect(db, Some(copy))).map(|damage| found = damage))?;
    store.fill(&mut |db| {
        tables::ALL.iter().try_for_each(|table| db.script(&format!("DELETE FROM {}", table.name)))?;
        inspect(&*intact.connection(), Some(db)).map(drop)
    })?;
    store.close()?;
    Ok(found)
}
