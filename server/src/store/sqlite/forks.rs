//! The tables of forks, merges and answers.

use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use yfork_core::fork::Record;

use super::{Sqlite, execute};
use crate::DocName;
use crate::store::{Answer, Existence, ForkHeader, ForkStore, ForkWrite, StoreError, StoredForks, StoredMerge};

pub const TABLES: &str = "
    CREATE TABLE forks (
        id TEXT PRIMARY KEY,
        doc TEXT NOT NULL,
        owner TEXT NOT NULL,
        agent TEXT,
        is_open INTEGER NOT NULL,
        used_at INTEGER NOT NULL,
        state TEXT NOT NULL
    );
    CREATE INDEX forks_by_doc ON forks (doc, is_open);
    CREATE INDEX forks_by_owner ON forks (owner, is_open);
    CREATE INDEX forks_by_use ON forks (is_open, used_at);
    CREATE TABLE fork_records (
        doc TEXT NOT NULL,
        fork TEXT NOT NULL,
        key TEXT NOT NULL,
        checksum INTEGER NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (doc, fork, key)
    );
    CREATE TABLE fork_memories (fork TEXT PRIMARY KEY, memory TEXT NOT NULL);
    CREATE TABLE merges (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        doc TEXT NOT NULL,
        user TEXT NOT NULL,
        summary TEXT NOT NULL,
        record BLOB NOT NULL,
        yjs_update BLOB NOT NULL
    );
    CREATE INDEX merges_by_doc ON merges (doc);
    CREATE TABLE answers (
        key BLOB PRIMARY KEY,
        user TEXT NOT NULL,
        at INTEGER NOT NULL,
        target BLOB NOT NULL,
        body_hash BLOB,
        status INTEGER NOT NULL,
        fork TEXT,
        body TEXT NOT NULL
    );
    CREATE INDEX answers_by_time ON answers (at);
    CREATE INDEX answers_by_fork ON answers (fork);
";

pub fn apply(db: &Connection, write: &ForkWrite, now: i64) -> rusqlite::Result<()> {
    match write {
        ForkWrite::Put { header: ForkHeader { id, doc, owner, agent }, is_open, used_at, state } => {
            if !is_open {
                execute(db, "DELETE FROM fork_records WHERE doc = ? AND fork = ?", params![&**doc, id])?;
                execute(db, "DELETE FROM fork_memories WHERE fork = ?", [id])?;
            }
            let upsert = "INSERT INTO forks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                ON CONFLICT DO UPDATE SET is_open = ?5, used_at = ?6, state = ?7";
            execute(db, upsert, params![id, &**doc, owner, agent, is_open, used_at, state])
        }
        ForkWrite::Records { doc, records } => records.iter().try_for_each(|record| write_record(db, doc, record)),
        ForkWrite::Memory { fork, memory } => {
            execute(db, "INSERT OR REPLACE INTO fork_memories VALUES (?, ?)", [fork, memory])
        }
        ForkWrite::Merge { doc, id, user, merge: StoredMerge { summary, record, update } } => execute(
            db,
            "INSERT INTO merges VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            params![id, &**doc, user, summary, record, update],
        ),
        ForkWrite::Answer { key, user, answer: Answer { target, body_hash, status, body, fork } } => execute(
            db,
            "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![key, user, now, target, body_hash, status, fork, body],
        ),
        ForkWrite::Prune { closed_before, answered_before } => {
            execute(db, "DELETE FROM forks WHERE is_open = 0 AND used_at < ?", [closed_before])?;
            execute(db, "DELETE FROM answers WHERE at < ?", [answered_before])
        }
    }
}

fn write_record(db: &Connection, doc: &str, Record { fork, key, value }: &Record) -> rusqlite::Result<()> {
    match value {
        Some(value) => execute(
            db,
            "INSERT OR REPLACE INTO fork_records VALUES (?, ?, ?, ?, ?)",
            params![doc, fork, key, crc32fast::hash(value), value],
        ),
        None => execute(db, "DELETE FROM fork_records WHERE doc = ? AND fork = ? AND key = ?", [doc, fork, key]),
    }
}

pub fn erase_document(db: &Connection, doc: &str) -> rusqlite::Result<()> {
    let statements = [
        "DELETE FROM answers WHERE fork IN (SELECT id FROM forks WHERE doc = ?)",
        "DELETE FROM fork_memories WHERE fork IN (SELECT id FROM forks WHERE doc = ?)",
        "DELETE FROM fork_records WHERE doc = ?",
        "DELETE FROM forks WHERE doc = ?",
        "DELETE FROM merges WHERE doc = ?",
    ];
    statements.into_iter().try_for_each(|sql| execute(db, sql, [doc]))
}

impl ForkStore for Sqlite {
    fn header(&self, fork: &str) -> Result<Option<ForkHeader>, StoreError> {
        self.read(|db| one(db, "SELECT id, doc, owner, agent FROM forks WHERE id = ?", [fork], header))
    }

    fn state(&self, fork: &str) -> Result<Option<String>, StoreError> {
        self.read(|db| one(db, "SELECT state FROM forks WHERE id = ?", [fork], |row| row.get(0)))
    }

    fn memory(&self, fork: &str) -> Result<Option<String>, StoreError> {
        self.read(|db| one(db, "SELECT memory FROM fork_memories WHERE fork = ?", [fork], |row| row.get(0)))
    }

    fn open_of(&self, owner: &str) -> Result<Vec<ForkHeader>, StoreError> {
        let select = "SELECT id, doc, owner, agent FROM forks WHERE owner = ? AND is_open = 1 ORDER BY rowid";
        self.read(|db| all(db, select, [owner], header))
    }

    fn idle(&self, unused_since: i64) -> Result<Vec<ForkHeader>, StoreError> {
        let select = "SELECT id, doc, owner, agent FROM forks WHERE is_open = 1 AND used_at <= ?";
        self.read(|db| all(db, select, [unused_since], header))
    }

    fn in_document(&self, doc: &str) -> Result<StoredForks, StoreError> {
        self.read(|db| {
            let states = all(db, "SELECT state FROM forks WHERE doc = ? AND is_open = 1", [doc], |row| row.get(0))?;
            let select = "SELECT fork, key, checksum, CAST(value AS BLOB) FROM fork_records WHERE doc = ?";
            let records = all(db, select, [doc], |row| {
                let value: Vec<u8> = row.get(3)?;
                let is_intact = crc32fast::hash(&value) == row.get::<_, u32>(2)?;
                Ok(is_intact.then_some(Record { fork: row.get(0)?, key: row.get(1)?, value: Some(value) }))
            })?;
            let records = records.into_iter().collect::<Option<_>>();
            let records = records.ok_or_else(|| StoreError::Damaged("a fork's record fails its checksum".into()))?;
            Ok(StoredForks { states, records })
        })
    }

    fn merges(&self, doc: &str, after: Option<&str>, limit: usize) -> Result<(Existence, Vec<String>), StoreError> {
        let select = "SELECT summary FROM merges
            WHERE doc = ?1 AND number < iif(?2 IS NULL, 1 << 62, (SELECT number FROM merges WHERE id = ?2))
            ORDER BY number DESC LIMIT ?3";
        self.read(|db| {
            let existence = one(db, "SELECT deleted FROM documents WHERE name = ?", [doc], |row| {
                Ok(if row.get(0)? { Existence::Deleted } else { Existence::Present })
            })?;
            Ok((existence.unwrap_or_default(), all(db, select, params![doc, after, limit as i64], |row| row.get(0))?))
        })
    }

    fn merge(&self, doc: &str, id: &str) -> Result<Option<StoredMerge>, StoreError> {
        let select = "SELECT summary, record, yjs_update FROM merges WHERE doc = ? AND id = ?";
        let merge = |row: &Row| Ok(StoredMerge { summary: row.get(0)?, record: row.get(1)?, update: row.get(2)? });
        self.read(|db| one(db, select, [doc, id], merge))
    }

    fn answer(&self, key: &[u8]) -> Result<Option<Answer>, StoreError> {
        let answer = |row: &Row| {
            let (target, body_hash, status, body, fork) = row.try_into()?;
            Ok(Answer { target, body_hash, status, body, fork })
        };
        self.read(|db| {
            one(db, "SELECT target, body_hash, status, body, fork FROM answers WHERE key = ?", [key], answer)
        })
    }
}

fn header(row: &Row) -> rusqlite::Result<ForkHeader> {
    let doc = DocName::parse(row.get_ref(1)?.as_str()?)
        .map_err(|error| rusqlite::types::FromSqlError::Other(error.into()))?;
    Ok(ForkHeader { id: row.get(0)?, doc, owner: row.get(2)?, agent: row.get(3)? })
}

fn one<T>(
    db: &Connection,
    sql: &str,
    parameters: impl Params,
    read: impl FnOnce(&Row) -> rusqlite::Result<T>,
) -> Result<Option<T>, StoreError> {
    Ok(db.prepare_cached(sql)?.query_row(parameters, read).optional()?)
}

fn all<T>(
    db: &Connection,
    sql: &str,
    parameters: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>, StoreError> {
    Ok(db.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
}
