//! The embedded store: one SQLite file in the data folder.

mod commit_count;
mod connection;
pub mod schema;
mod scratch;
mod store;
mod writer;

pub use self::scratch::Scratch;
pub use self::store::Sqlite;
