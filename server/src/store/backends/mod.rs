//! The databases. Each implements `Sql` for its connections, and `Store` for its transactions.

pub mod postgres;
pub mod sqlite;
