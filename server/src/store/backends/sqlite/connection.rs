//! `Sql` for a SQLite connection.

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, ffi, params_from_iter};

use crate::store::error::{StoreError, damaged, unavailable, unless_damaged};
use crate::store::sql::{FromRow, FromValue, Param, Sql, Value, Visit, params};

impl Sql for Connection {
    fn execute(&self, sql: &str, params: &[Param]) -> Result<(), StoreError> {
        self.prepare_cached(sql)?.execute(params_from_iter(params))?;
        Ok(())
    }

    fn each(&self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<(), StoreError> {
        let mut statement = self.prepare_cached(sql)?;
        let columns = statement.column_count();
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()? {
            let mut values = Vec::with_capacity(columns);
            for index in 0..columns {
                values.push(value(row.get_ref(index)?));
            }
            visit(values)?;
        }
        Ok(())
    }

    fn script(&self, sql: &str) -> Result<(), StoreError> {
        Ok(self.execute_batch(sql)?)
    }

    /// A damaged page ends a scan, so it starts again ever further on, until it is past that page.
    fn each_readable(
        &self,
        table: &str,
        columns: &str,
        _: Option<&str>,
        visit: &mut Visit,
    ) -> Result<bool, StoreError> {
        let select = format!("SELECT {columns}, rowid FROM {table}");
        let (mut last, mut skipped) = (0_i64, 0_i64);
        // The first scan does not search by number, so it also finds a row whose number is damaged.
        for attempt in 0.. {
            let (from, before) = (if attempt == 0 { "?1 = 0" } else { "rowid > ?1" }, last);
            let scan = self.each(&format!("{select} WHERE {from} ORDER BY rowid"), params![before], &mut |mut row| {
                last = last.max(row.pop().and_then(i64::from_value).unwrap_or(0));
                visit(row)
            });
            if unless_damaged(scan)?.is_some() {
                return Ok(attempt == 0);
            }
            let step = if last == before { 1 + skipped / 256 } else { 1 };
            skipped = if last == before { skipped.saturating_add(step) } else { 0 };
            let Some(next) = last.checked_add(step) else { break };
            last = next;
        }
        Ok(false)
    }

    fn structural_faults(&self) -> Result<Vec<String>, StoreError> {
        let mut faults = Vec::new();
        let checked = self.each("PRAGMA integrity_check(10)", params![], &mut |row| {
            let lines = String::from_row(row)?;
            faults.extend(lines.lines().filter(|line| *line != "ok" && !line.starts_with("***")).map(String::from));
            Ok(())
        });
        if unless_damaged(checked)?.is_none() {
            faults.push("a page of the file cannot be read".into());
        }
        Ok(faults)
    }

    fn counts_rows(&self) -> bool {
        true
    }
}

/// Keeps so many statements parsed. Without the setting, SQLite parses one with `LIMIT ?1` again at each use.
pub fn keep_statements(db: &Connection, count: usize) -> rusqlite::Result<()> {
    db.set_prepared_statement_cache_capacity(count);
    db.set_db_config(SQLITE_DBCONFIG_ENABLE_QPSG, true).map(drop)
}

/// How a transaction begins and ends. One that has met a damaged page cannot commit, even if it only read.
pub const READING: [&str; 2] = ["BEGIN", "ROLLBACK"];
pub const WRITING: [&str; 2] = ["BEGIN IMMEDIATE", "COMMIT"];

/// Rolls back if `work` fails or panics. Unlike rusqlite's transactions, it does not parse its statements each time.
pub fn in_transaction(
    db: &Connection,
    [begin, end]: [&str; 2],
    work: &mut dyn FnMut() -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    Sql::execute(db, begin, params![])?;
    let _unless_ended = Rollback(db);
    work().and_then(|()| Sql::execute(db, end, params![]))
}

struct Rollback<'a>(&'a Connection);

impl Drop for Rollback<'_> {
    fn drop(&mut self) {
        // Some errors end the transaction by themselves.
        if !self.0.is_autocommit() {
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Integer(number) => number.to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Blob(bytes) => bytes.to_sql(assign),
        }
    }
}

fn value(column: ValueRef) -> Value {
    match column {
        ValueRef::Null | ValueRef::Real(_) => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        // The strict check is many times quicker.
        ValueRef::Text(text) => {
            Value::Text(str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text).into(), String::from))
        }
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        let Some(cause) = error.sqlite_error() else { return unavailable(error) };
        // A quota, or a limit on the size of files, fails the write where a full disk says so.
        let is_full = cause.code == ErrorCode::DiskFull || cause.extended_code.get() == ffi::SQLITE_IOERR_WRITE;
        match cause.code {
            ErrorCode::DatabaseCorrupt => damaged(error),
            ErrorCode::NotADatabase => Self::Foreign,
            ErrorCode::ConstraintViolation | ErrorCode::TooBig => Self::Refused(error.to_string()),
            _ if is_full => Self::Refused(error.to_string()),
            _ => unavailable(error),
        }
    }
}
