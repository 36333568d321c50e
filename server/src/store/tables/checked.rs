//! Tables whose rows carry a checksum of all their values, which every read verifies.
//!
//! The checksum is the CRC-32 of a row's texts and blobs, plus the sum of its integers. So a statement can change an
//! integer and keep the checksum right without reading the row, and a row that was damaged before still fails after.

use std::sync::OnceLock;

use super::record;
use crate::store::error::{StoreError, damaged};
use crate::store::sql::{FromRow, FromValue, Param, Sql, Value, params};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Integer,
    Text,
    Blob,
    /// Records check themselves, so the row's checksum covers only the header of the first. Those before a damaged
    /// one can then still be trusted.
    Records,
}

pub struct CheckedTable {
    pub name: &'static str,
    /// The columns that the checksum covers. Rows are written and read in this order.
    columns: &'static [(&'static str, ColumnType)],
    /// The columns that name one row.
    key: &'static [&'static str],
    /// The column in which the database numbers rows as they are added.
    number: Option<&'static str>,
    /// Whether `row_counts` says how many rows each `doc` has, so that a lost row is noticed.
    pub is_counted: bool,
    /// Its usual statements, or their beginnings.
    insert: OnceLock<String>,
    insert_if_new: OnceLock<String>,
    put: OnceLock<String>,
    select: OnceLock<String>,
}

impl CheckedTable {
    pub const fn new(
        name: &'static str,
        key: &'static [&'static str],
        columns: &'static [(&'static str, ColumnType)],
    ) -> Self {
        Self {
            name,
            columns,
            key,
            number: None,
            is_counted: false,
            insert: OnceLock::new(),
            insert_if_new: OnceLock::new(),
            put: OnceLock::new(),
            select: OnceLock::new(),
        }
    }

    pub const fn numbered_by(mut self, column: &'static str) -> Self {
        self.number = Some(column);
        self
    }

    pub const fn counted(mut self) -> Self {
        self.is_counted = true;
        self
    }

    pub fn checksum(&self, values: &[Param]) -> i64 {
        let (mut crc, mut sum) = (crc32fast::Hasher::new(), 0_i64);
        for (value, (_, column_type)) in values.iter().zip(self.columns) {
            let (tag, bytes): (u64, &[u8]) = match *value {
                Param::Integer(Some(number)) => {
                    sum = sum.wrapping_add(number);
                    (1, &[])
                }
                Param::Text(Some(text)) => (2, text.as_bytes()),
                Param::Blob(Some(bytes)) if *column_type == ColumnType::Records => {
                    (3, &bytes[..bytes.len().min(record::HEADER_BYTES)])
                }
                Param::Blob(Some(bytes)) => (3, bytes),
                Param::Integer(None) | Param::Text(None) | Param::Blob(None) => (0, &[]),
            };
            crc.update(&((bytes.len() as u64) << 2 | tag).to_le_bytes());
            crc.update(bytes);
        }
        sum.wrapping_add(crc.finalize().into())
    }

    pub fn insert(&self, db: &dyn Sql, values: &[Param]) -> Result<(), StoreError> {
        db.execute(self.insert_statement(), &self.with_checksum(values))
    }

    /// Inserts the row, or takes an action such as `DO UPDATE` if its key is there.
    pub fn insert_or(&self, db: &dyn Sql, values: &[Param], action: &str) -> Result<(), StoreError> {
        db.execute(&self.upsert_statement(action), &self.with_checksum(values))
    }

    /// Inserts the row, unless its key is there.
    pub fn insert_if_new(&self, db: &dyn Sql, values: &[Param]) -> Result<(), StoreError> {
        db.execute(self.insert_if_new.get_or_init(|| self.upsert_statement("DO NOTHING")), &self.with_checksum(values))
    }

    /// Inserts the row, in place of any with its key.
    pub fn put(&self, db: &dyn Sql, values: &[Param]) -> Result<(), StoreError> {
        let put = self.put.get_or_init(|| {
            let others = self.names().filter(|name| !self.key.contains(name));
            let assignments = join(others.map(|name| format!("{name} = excluded.{name}")), ", ");
            self.upsert_statement(&format!("DO UPDATE SET {assignments}"))
        });
        db.execute(put, &self.with_checksum(values))
    }

    /// What follows `SET` to give integer columns the values of these expressions.
    pub fn set_integers(&self, changes: &[(&str, &str)]) -> String {
        let table = self.name;
        let assignments = join(changes.iter().map(|(column, value)| format!("{column} = {value}")), ", ");
        let difference = join(changes.iter().map(|(column, value)| format!("({value}) - {table}.{column}")), " + ");
        format!("{assignments}, checksum = {table}.checksum + {difference}")
    }

    /// Changes columns of any type in the rows that [`Self::rows`] gives for `by`, `rest` and `params`.
    pub fn update(
        &self,
        db: &dyn Sql,
        by: &[&str],
        rest: &str,
        params: &[Param],
        changes: &[(&str, Param)],
    ) -> Result<(), StoreError> {
        let changed = changes.iter().map(|(column, _)| *column).chain(["checksum"]);
        let (assignments, key) = (equations(changed, 1, ", "), equations(self.key, changes.len() + 2, " AND "));
        let update = format!("UPDATE {} SET {assignments} WHERE {key}", self.name);
        for row in self.rows(db, by, &format!("{rest} /* locked */"), params)? {
            let old = row.params();
            let checksum = row.checksum_with(changes);
            let values = changes.iter().map(|(_, value)| *value).chain([Param::Integer(Some(checksum))]);
            let key = self.key.iter().map(|column| old[self.place(column)]);
            db.execute(&update, &Vec::from_iter(values.chain(key)))?;
        }
        Ok(())
    }

    /// Gives every row the checksum of what it holds now. Only a migration may.
    pub fn write_checksums(&self, db: &dyn Sql) -> Result<(), StoreError> {
        let mut checksums = Vec::new();
        let select = format!("SELECT {}, {} FROM {}", self.selection(), self.key.join(", "), self.name);
        db.each(&select, params![], &mut |mut values| {
            let key = values.split_off(self.columns.len() + 1);
            checksums.push((self.checksum(&self.row(values).params()), key));
            Ok(())
        })?;
        let update = format!("UPDATE {} SET checksum = ?1 WHERE {}", self.name, equations(self.key, 2, " AND "));
        checksums.iter().try_for_each(|(checksum, key)| {
            let key = key.iter().map(|value| param(value, ColumnType::Text));
            db.execute(&update, &Vec::from_iter([Param::Integer(Some(*checksum))].into_iter().chain(key)))
        })
    }

    /// Visits the rows whose columns `by` equal the first parameters. `rest` may go on with `AND` or `ORDER BY`.
    pub fn each<'a>(
        &'a self,
        db: &dyn Sql,
        by: &[&str],
        rest: &str,
        params: &[Param],
        mut visit: impl FnMut(CheckedRow<'a>) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let condition: String = if by.is_empty() { "1 = 1".into() } else { equations(by, 1, " AND ") };
        let select = self.select.get_or_init(|| format!("SELECT {} FROM {} WHERE", self.selection(), self.name));
        db.each(&[select.as_str(), &condition, rest].join(" "), params, &mut |values| {
            let mut row = self.row(values);
            // A damaged index can lead to an intact row of another document.
            row.is_intact &= by.iter().zip(params).all(|(column, wanted)| row.param(self.place(column)) == *wanted);
            visit(row)
        })
    }

    /// The rows that [`Self::each`] visits, intact or not.
    pub fn rows(
        &self,
        db: &dyn Sql,
        by: &[&str],
        rest: &str,
        params: &[Param],
    ) -> Result<Vec<CheckedRow<'_>>, StoreError> {
        let mut rows = Vec::new();
        self.each(db, by, rest, params, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Fails if any of the rows is damaged.
    pub fn all<T: FromRow>(
        &self,
        db: &dyn Sql,
        by: &[&str],
        rest: &str,
        params: &[Param],
    ) -> Result<Vec<T>, StoreError> {
        self.rows(db, by, rest, params)?.into_iter().map(CheckedRow::decode).collect()
    }

    /// Leaves damaged rows out, for a read across documents that one of them must not stop.
    pub fn intact<T: FromRow>(
        &self,
        db: &dyn Sql,
        by: &[&str],
        rest: &str,
        params: &[Param],
    ) -> Result<Vec<T>, StoreError> {
        Ok(self.rows(db, by, rest, params)?.into_iter().filter_map(|row| row.decode().ok()).collect())
    }

    pub fn one<T: FromRow>(&self, db: &dyn Sql, by: &[&str], params: &[Param]) -> Result<Option<T>, StoreError> {
        Ok(self.all(db, by, "", params)?.pop())
    }

    /// Visits every row that can be read, and says whether that was all of them.
    pub fn each_readable(
        &self,
        db: &dyn Sql,
        mut visit: impl FnMut(CheckedRow) -> Result<(), StoreError>,
    ) -> Result<bool, StoreError> {
        db.each_readable(self.name, &self.selection(), self.number, &mut |values| visit(self.row(values)))
    }

    /// Fails if the document, or with `None` the whole table, should have another number of rows than `found` counts.
    pub fn require_count(
        &self,
        db: &dyn Sql,
        doc: Option<&str>,
        found: impl FnOnce() -> Result<Option<i64>, StoreError>,
    ) -> Result<(), StoreError> {
        if !db.counts_rows() {
            return Ok(());
        }
        let expected: Option<i64> = match doc {
            Some(doc) => db.one("SELECT total FROM row_counts WHERE doc = ?1 AND name = ?2", params![doc, self.name]),
            None => db.one("SELECT coalesce(sum(total), 0) FROM row_counts WHERE name = ?1", params![self.name]),
        }?;
        if expected.unwrap_or(0) == found()?.unwrap_or(0) { Ok(()) } else { Err(self.report("rows are missing")) }
    }

    /// Deletes all of a document's rows, and forgets any that it had lost.
    pub fn erase_document(&self, db: &dyn Sql, doc: &str) -> Result<(), StoreError> {
        db.execute(&format!("DELETE FROM {} WHERE doc = ?1", self.name), params![doc])?;
        if self.is_counted && db.counts_rows() {
            db.execute("DELETE FROM row_counts WHERE doc = ?1 AND name = ?2", params![doc, self.name])?;
        }
        Ok(())
    }

    fn report(&self, fault: &str) -> StoreError {
        tracing::error!(table = self.name, fault, "the store is damaged; run `yfork check`");
        damaged(format!("{fault} in the table {}", self.name))
    }

    fn row(&self, mut values: Vec<Value>) -> CheckedRow<'_> {
        let checksum = values.pop().and_then(i64::from_value);
        let mut row = CheckedRow { table: self, values, checksum: checksum.unwrap_or(0), is_intact: false };
        row.is_intact = checksum == Some(self.checksum(&row.params()));
        row
    }

    fn with_checksum<'a>(&self, values: &[Param<'a>]) -> Vec<Param<'a>> {
        debug_assert_eq!(values.len(), self.columns.len(), "{}", self.name);
        [values, &[Param::Integer(Some(self.checksum(values)))]].concat()
    }

    fn insert_statement(&self) -> &str {
        self.insert.get_or_init(|| {
            let places = join((1..=self.columns.len() + 1).map(|number| format!("?{number}")), ", ");
            format!("INSERT INTO {} ({}) VALUES ({places})", self.name, self.selection())
        })
    }

    fn upsert_statement(&self, action: &str) -> String {
        [self.insert_statement(), " ON CONFLICT (", &self.key.join(", "), ") ", action].concat()
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|(name, _)| *name).chain(["checksum"])
    }

    /// An expression for about the bytes that a row takes up, with its indexes.
    pub fn row_size(&self) -> String {
        let long = self.columns.iter().filter(|(_, column_type)| *column_type != ColumnType::Integer);
        join(long.map(|(name, _)| format!("coalesce(octet_length({name}), 0)")).chain(["100".into()]), " + ")
    }

    fn selection(&self) -> String {
        Vec::from_iter(self.names()).join(", ")
    }

    fn place(&self, column: &str) -> usize {
        self.names().position(|name| name == column).expect("the table has the column")
    }
}

pub struct CheckedRow<'a> {
    table: &'a CheckedTable,
    values: Vec<Value>,
    checksum: i64,
    pub is_intact: bool,
}

impl CheckedRow<'_> {
    pub fn decode<T: FromRow>(self) -> Result<T, StoreError> {
        if self.is_intact { T::from_row(self.values) } else { Err(self.table.report("a row fails its checksum")) }
    }

    /// One column, which may be wrong unless the row is intact. None if the table lacks it.
    pub fn unverified<T: FromValue>(&self, column: &str) -> Option<T> {
        let place = self.table.names().position(|name| name == column)?;
        T::from_value(self.values.get(place)?.clone())
    }

    /// Its checksum once these columns have changed. A damaged row still fails that.
    pub fn checksum_with(&self, changes: &[(&str, Param)]) -> i64 {
        let (table, old) = (self.table, self.params());
        let mut new = old.clone();
        changes.iter().for_each(|(column, value)| new[table.place(column)] = *value);
        self.checksum.wrapping_sub(table.checksum(&old)).wrapping_add(table.checksum(&new))
    }

    /// Adds the row to the same table of another database.
    pub fn copy_to(&self, db: &dyn Sql) -> Result<(), StoreError> {
        // A damaged index may have let a key in twice.
        self.table.insert_if_new(db, &self.params())
    }

    fn params(&self) -> Vec<Param<'_>> {
        (0..self.values.len()).map(|place| self.param(place)).collect()
    }

    fn param(&self, place: usize) -> Param<'_> {
        param(&self.values[place], self.table.columns[place].1)
    }
}

/// The column's type matters only to a null.
fn param(value: &Value, column_type: ColumnType) -> Param<'_> {
    value.as_param().unwrap_or(match column_type {
        ColumnType::Integer => Param::Integer(None),
        ColumnType::Text => Param::Text(None),
        ColumnType::Blob | ColumnType::Records => Param::Blob(None),
    })
}

/// Such as `doc = ?1 AND id = ?2`.
fn equations(columns: impl IntoIterator<Item = impl std::fmt::Display>, first: usize, separator: &str) -> String {
    join(columns.into_iter().zip(first..).map(|(column, number)| format!("{column} = ?{number}")), separator)
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    Vec::from_iter(parts).join(separator)
}
