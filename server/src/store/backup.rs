//! Backups. One is a SQLite file with the store's own tables, so it restores into either store.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use super::appends::Journal;
use super::sql::{Param, Sql, Value, params};
use super::{Sharing, StoreError, StoreLocation, format, sqlite};

/// Marks a file as a backup: "yfbk".
const APPLICATION_ID: u32 = 0x7966_626b;
/// The one table that a store lacks.
const SEAL: &str = "backup_seal";

/// How much a backup holds.
pub struct Contents {
    pub documents: u64,
    pub open_forks: u64,
}

/// Copies one consistent state of the store, which may be in use. `path` appears only once it is whole and on disk.
pub fn backup(location: &StoreLocation, path: &Path) -> anyhow::Result<Contents> {
    let is_free = fs::metadata(path).map_or(true, |found| found.is_file() && found.len() == 0);
    ensure!(is_free || open(path).is_ok(), "{} exists and is not an earlier backup", path.display());
    let store = location.open(Sharing::ReadOnly)?;
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let draft = NamedTempFile::new_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    let mut file = Connection::open(draft.path())?;
    file.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;")?;
    sqlite::migrate(&mut file)?;
    let copy = file.transaction()?;
    let tables = Table::all(&*copy)?;
    store.read(|db| tables.iter().try_for_each(|table| table.copy(db, &*copy)))?;
    // PostgreSQL keeps no journal.
    Journal::default().file(&*copy)?;
    copy.execute_batch(&format!("CREATE TABLE {SEAL} AS SELECT {} AS checksum", checksum(&*copy, &tables)?))?;
    copy.pragma_update(None, "application_id", APPLICATION_ID)?;
    copy.commit()?;
    let contents = Contents::of(&file)?;
    drop(file);
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(contents)
}

/// Fills an empty store, in one transaction.
pub fn restore(location: &StoreLocation, path: &Path) -> anyhow::Result<Contents> {
    let file = open(path).with_context(|| format!("cannot read the backup {}", path.display()))?;
    let tables = verify(&file).with_context(|| format!("cannot restore {}", path.display()))?;
    let store = location.open(Sharing::Alone)?;
    let is_empty =
        store.read(|db| tables.iter().try_fold(true, |is_empty, table| Ok(is_empty && table.is_empty(db)?)))?;
    ensure!(is_empty, "the store is not empty, and a restore never overwrites; name a new folder or database");
    store.fill(&mut |db| tables.iter().try_for_each(|table| table.copy(&file, db)))?;
    store.close()?;
    Ok(Contents::of(&file)?)
}

fn open(path: &Path) -> anyhow::Result<Connection> {
    ensure!(path.is_file(), "there is no such file");
    let file = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    match file.pragma_query_value(None, "application_id", |row| row.get(0)) {
        Ok(APPLICATION_ID) => Ok(file),
        _ => bail!("it is not a whole yfork backup"),
    }
}

/// Gives the tables to copy, which are this program's and not whatever the file claims.
fn verify(file: &Connection) -> anyhow::Result<Vec<Table>> {
    format::require_current(file.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)?;
    let mut model = Connection::open_in_memory()?;
    sqlite::migrate(&mut model)?;
    let tables = Table::all(&model)?;
    let sealed = <dyn Sql>::one(file, &format!("SELECT checksum FROM {SEAL}"), params![])?;
    ensure!(sealed == Some(checksum(file, &tables)?), "it is damaged: its checksum does not match");
    Ok(tables)
}

fn checksum(db: &dyn Sql, tables: &[Table]) -> Result<u32, StoreError> {
    let mut hasher = crc32fast::Hasher::new();
    let mut add = |value: Value| match value {
        Value::Null => hasher.update(&[0]),
        Value::Integer(number) => hasher.update(&number.to_le_bytes()),
        Value::Text(text) => hasher.update(text.as_bytes()),
        Value::Blob(bytes) => hasher.update(&bytes),
    };
    for table in tables {
        db.each(&format!("{} ORDER BY rowid", table.select()), params![], &mut |row| {
            row.into_iter().for_each(&mut add);
            Ok(())
        })?;
    }
    Ok(hasher.finalize())
}

impl Contents {
    fn of(db: &dyn Sql) -> Result<Self, StoreError> {
        let count =
            |rows| Ok::<_, StoreError>(db.one(&format!("SELECT count(*) FROM {rows}"), params![])?.unwrap_or(0));
        Ok(Self { documents: count("documents WHERE deleted = 0")?, open_forks: count("forks WHERE is_open = 1")? })
    }
}

struct Table {
    name: String,
    /// Names and types.
    columns: Vec<(String, String)>,
}

impl Table {
    /// Read from a SQLite database's own catalogue, so that no table can be forgotten.
    fn all(db: &dyn Sql) -> Result<Vec<Self>, StoreError> {
        let names =
            db.all("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'", params![])?;
        let table = |name: String| {
            Ok(Self { columns: db.all("SELECT name, type FROM pragma_table_info(?1)", params![name])?, name })
        };
        names.into_iter().map(table).collect()
    }

    fn column_names(&self) -> String {
        Vec::from_iter(self.columns.iter().map(|(name, _)| name.as_str())).join(", ")
    }

    fn select(&self) -> String {
        format!("SELECT {} FROM {}", self.column_names(), self.name)
    }

    fn is_empty(&self, db: &dyn Sql) -> Result<bool, StoreError> {
        Ok(db.one::<i64>(&format!("SELECT 1 FROM {} LIMIT 1", self.name), params![])?.is_none())
    }

    /// One row at a time, however large the table.
    fn copy(&self, from: &dyn Sql, to: &dyn Sql) -> Result<(), StoreError> {
        let places = Vec::from_iter((1..=self.columns.len()).map(|number| format!("?{number}"))).join(", ");
        let insert = format!("INSERT INTO {} ({}) VALUES ({places})", self.name, self.column_names());
        from.each(&self.select(), params![], &mut |row| {
            let params = row.iter().zip(&self.columns).map(|(value, (_, kind))| match (value, kind.as_str()) {
                (Value::Integer(number), _) => Param::Integer(Some(*number)),
                (Value::Text(text), _) => Param::Text(Some(text)),
                (Value::Blob(bytes), _) => Param::Blob(Some(bytes)),
                (Value::Null, "INTEGER") => Param::Integer(None),
                (Value::Null, "TEXT") => Param::Text(None),
                (Value::Null, _) => Param::Blob(None),
            });
            to.execute(&insert, &params.collect::<Vec<_>>())
        })
    }
}
