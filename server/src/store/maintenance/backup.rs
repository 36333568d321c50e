//! Backups. One is a SQLite file with the store's own tables, so it restores into either store.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use rusqlite::{Connection, OpenFlags};

use super::inventory::Inventory;
use super::publish::{folder_of, publish, with_suffix};
use crate::store::backends::sqlite::{Scratch, schema};
use crate::store::database::{Sharing, Store};
use crate::store::error::StoreError;
use crate::store::inspection::inspect;
use crate::store::location::StoreLocation;
use crate::store::sql::{Sql, Value, params};
use crate::store::{format, tables};

/// Marks a file as a backup: "yfbk".
const APPLICATION_ID: u32 = 0x7966_626b;
/// The one table that a store lacks. It holds a checksum of all the others.
const SEAL: &str = "backup_seal";

/// Copies one consistent state of the store, which may be in use, and gives the path that it wrote.
///
/// Of a damaged store it copies what is intact. That never replaces an earlier backup at `path`, and goes beside it.
pub fn backup(location: &StoreLocation, path: &Path) -> anyhow::Result<(Inventory, PathBuf)> {
    ensure!(folder_of(path).is_dir(), "cannot write {}: its folder does not exist", path.display());
    let has_earlier = holds_a_backup(path)?;
    let store = location.open(Sharing::ReadOnly)?;
    let (copy, mut damage) = (Scratch::new(folder_of(path), format::VERSION)?, Vec::new());
    copy.fill(&mut |copy| store.read(|db| inspect(db, Some(copy))).map(|found| damage = found))?;
    let file = copy.connection();
    let tables = schema::catalogue(&*file)?;
    file.execute_batch(&format!("CREATE TABLE {SEAL} AS SELECT {} AS checksum", checksum(&*file, &tables)?))?;
    file.pragma_update(None, "application_id", APPLICATION_ID)?;
    let path = if has_earlier && !damage.is_empty() { with_suffix(path, ".partial") } else { path.into() };
    holds_a_backup(&path)?;
    publish(copy.file(), &path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok((Inventory::of(&*file, damage)?, path))
}

/// Fills an empty store, in one transaction.
pub fn restore(location: &StoreLocation, path: &Path) -> anyhow::Result<Inventory> {
    let file = open(path).with_context(|| format!("cannot read the backup {}", path.display()))?;
    let version = verify(&file).with_context(|| format!("cannot restore {}", path.display()))?;
    if version == format::VERSION {
        fill(location, &file)
    } else {
        fill(location, &*Scratch::migrated_copy(&file, version)?.connection())
    }
}

fn fill(location: &StoreLocation, backup: &dyn Sql) -> anyhow::Result<Inventory> {
    let store = location.open(Sharing::Alone)?;
    for table in tables::ALL {
        let row = store.read(|db| db.one::<i64>(&format!("SELECT 1 FROM {} LIMIT 1", table.name), params![]))?;
        if row.is_some() {
            store.close()?;
            bail!("the store is not empty, and a restore never overwrites; name a new folder or database");
        }
    }
    let mut damage = Vec::new();
    store.fill(&mut |db| inspect(backup, Some(db)).map(|found| damage = found))?;
    store.close()?;
    Ok(Inventory::of(backup, damage)?)
}

/// Fails if `path` holds anything else.
fn holds_a_backup(path: &Path) -> anyhow::Result<bool> {
    let is_free = fs::metadata(path).map_or(true, |found| found.is_file() && found.len() == 0);
    ensure!(is_free || open(path).is_ok(), "{} exists and is not an earlier backup", path.display());
    Ok(!is_free)
}

fn open(path: &Path) -> anyhow::Result<Connection> {
    ensure!(path.is_file(), "there is no such file");
    let file = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    match schema::pragma(&file, "application_id") {
        Ok(APPLICATION_ID) => Ok(file),
        _ => bail!("it is not a whole yfork backup"),
    }
}

/// Gives its format. The tables that are checked are that format's, and not whatever the file claims.
fn verify(file: &Connection) -> anyhow::Result<usize> {
    let version = format::require_known(schema::pragma(file, "user_version")? as usize)?;
    let model = Connection::open_in_memory()?;
    schema::migrate(&model, 0, version)?;
    let sealed = <dyn Sql>::one(file, &format!("SELECT checksum FROM {SEAL}"), params![])?;
    ensure!(sealed == Some(checksum(file, &schema::catalogue(&model)?)?), "it is damaged: its checksum does not match");
    Ok(version)
}

fn checksum(db: &dyn Sql, tables: &[(String, String)]) -> Result<u32, StoreError> {
    let mut hasher = crc32fast::Hasher::new();
    let mut add = |value: Value| match value {
        Value::Null => hasher.update(&[0]),
        Value::Integer(number) => hasher.update(&number.to_le_bytes()),
        Value::Text(text) => hasher.update(text.as_bytes()),
        Value::Blob(bytes) => hasher.update(&bytes),
    };
    for (table, columns) in tables {
        // Without an index, rows come in the order in which the table holds them.
        db.each(&format!("SELECT {columns} FROM {table} NOT INDEXED"), params![], &mut |row| {
            row.into_iter().for_each(&mut add);
            Ok(())
        })?;
    }
    Ok(hasher.finalize())
}
