//! The little that the tables need of a database, so that each statement is written once for SQLite and PostgreSQL.
//!
//! Statements keep to what both understand: `?1` for a parameter, `ON CONFLICT (…) DO UPDATE` with `excluded`, `CASE`,
//! and 0 or 1 for a flag. A `SELECT` that ends in `/* locked */` locks its rows, and one that ends in `/* unlocked */`
//! also passes over those that another transaction has locked. A database with one writer reads both as comments.

use super::error::{StoreError, damaged};

/// An open transaction.
pub trait Sql {
    /// A failure may show only in a later call, or at the commit.
    fn execute(&self, sql: &str, params: &[Param]) -> Result<(), StoreError>;

    /// Gives `visit` each row as it arrives. It must not use this transaction.
    fn each(&self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<(), StoreError>;

    /// Runs several statements that have no parameters, with column types in SQLite's words.
    fn script(&self, sql: &str) -> Result<(), StoreError>;

    /// Gives `visit` the rows of a table, in the order of `number` if it has such a column. A database that can pass
    /// over rows that it cannot read does so, and answers false.
    fn each_readable(
        &self,
        table: &str,
        columns: &str,
        number: Option<&str>,
        visit: &mut Visit,
    ) -> Result<bool, StoreError> {
        let order = number.map(|number| format!("ORDER BY {number}")).unwrap_or_default();
        self.each(&format!("SELECT {columns} FROM {table} {order}"), &[], visit).map(|()| true)
    }

    /// What the database finds wrong with its own pages and indexes.
    fn structural_faults(&self) -> Result<Vec<String>, StoreError> {
        Ok(Vec::new())
    }

    /// Whether it keeps the table `row_counts` up to date, as a database without checksums of its own must.
    fn counts_rows(&self) -> bool {
        false
    }
}

pub type Visit<'a> = dyn FnMut(Vec<Value>) -> Result<(), StoreError> + 'a;

impl dyn Sql + '_ {
    /// The rows as tuples.
    pub fn all<T: FromRow>(&self, sql: &str, params: &[Param]) -> Result<Vec<T>, StoreError> {
        let mut rows = Vec::new();
        self.each(sql, params, &mut |row| T::from_row(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    pub fn one<T: FromRow>(&self, sql: &str, params: &[Param]) -> Result<Option<T>, StoreError> {
        Ok(self.all(sql, params)?.pop())
    }
}

/// A null has a type too, since PostgreSQL needs one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
    Blob(Option<&'a [u8]>),
}

impl Param<'_> {
    pub fn size(&self) -> usize {
        match self {
            Self::Integer(_) => size_of::<i64>(),
            Self::Text(text) => text.map_or(0, str::len),
            Self::Blob(bytes) => bytes.map_or(0, <[u8]>::len),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Null,
    Integer(i64),
    Text(String),
    Blob(Vec<u8>),
}

impl Value {
    /// None for a null, whose type only its column knows.
    pub fn as_param(&self) -> Option<Param<'_>> {
        match self {
            Self::Null => None,
            Self::Integer(number) => Some(Param::Integer(Some(*number))),
            Self::Text(text) => Some(Param::Text(Some(text))),
            Self::Blob(bytes) => Some(Param::Blob(Some(bytes))),
        }
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        &[$($crate::store::sql::ToParam::to_param(&$value)),*]
    };
}
pub(crate) use params;

pub trait ToParam {
    fn to_param(&self) -> Param<'_>;
}

macro_rules! to_param {
    ($($type:ty: $variant:ident($value:ident => $convert:expr);)*) => {$(
        impl ToParam for $type {
            fn to_param(&self) -> Param<'_> {
                Param::$variant(Some(self).map(|$value| $convert))
            }
        }

        impl ToParam for Option<$type> {
            fn to_param(&self) -> Param<'_> {
                Param::$variant(self.as_ref().map(|$value| $convert))
            }
        }
    )*};
}

to_param! {
    i64: Integer(number => *number);
    u32: Integer(number => i64::from(*number));
    u16: Integer(number => i64::from(*number));
    u64: Integer(number => i64::try_from(*number).unwrap_or(i64::MAX));
    usize: Integer(number => i64::try_from(*number).unwrap_or(i64::MAX));
    bool: Integer(flag => i64::from(*flag));
    String: Text(text => text.as_str());
    crate::common::DocName: Text(name => &**name);
    Vec<u8>: Blob(bytes => bytes.as_slice());
    bytes::Bytes: Blob(bytes => &**bytes);
}

impl ToParam for str {
    fn to_param(&self) -> Param<'_> {
        Param::Text(Some(self))
    }
}

impl ToParam for Option<&str> {
    fn to_param(&self) -> Param<'_> {
        Param::Text(*self)
    }
}

impl ToParam for [u8] {
    fn to_param(&self) -> Param<'_> {
        Param::Blob(Some(self))
    }
}

impl<T: ToParam + ?Sized> ToParam for &T {
    fn to_param(&self) -> Param<'_> {
        (**self).to_param()
    }
}

pub trait FromValue: Sized {
    /// None if the column holds something else.
    fn from_value(value: Value) -> Option<Self>;
}

macro_rules! from_value {
    ($($type:ty: $variant:ident($value:ident) => $convert:expr;)*) => {$(
        impl FromValue for $type {
            fn from_value(value: Value) -> Option<Self> {
                let Value::$variant($value) = value else { return None };
                $convert
            }
        }
    )*};
}

from_value! {
    i64: Integer(number) => Some(number);
    u64: Integer(number) => number.try_into().ok();
    u32: Integer(number) => number.try_into().ok();
    u16: Integer(number) => number.try_into().ok();
    bool: Integer(number) => Some(number != 0);
    String: Text(text) => Some(text);
    crate::common::DocName: Text(name) => name.try_into().ok();
    Vec<u8>: Blob(bytes) => Some(bytes);
    bytes::Bytes: Blob(bytes) => Some(bytes.into());
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// A tuple of a row's first columns, or its first column by itself.
pub trait FromRow: Sized {
    fn from_row(row: Vec<Value>) -> Result<Self, StoreError>;
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: Vec<Value>) -> Result<Self, StoreError> {
        column(&mut row.into_iter())
    }
}

macro_rules! from_row {
    ($(($($column:ident)*))*) => {$(
        impl<$($column: FromValue),*> FromRow for ($($column,)*) {
            fn from_row(row: Vec<Value>) -> Result<Self, StoreError> {
                let mut row = row.into_iter();
                Ok(($(column::<$column>(&mut row)?,)*))
            }
        }
    )*};
}

from_row! { (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H) }

fn column<T: FromValue>(row: &mut impl Iterator<Item = Value>) -> Result<T, StoreError> {
    row.next().and_then(T::from_value).ok_or_else(|| damaged("a column holds the wrong type"))
}
