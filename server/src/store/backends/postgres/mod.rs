//! The PostgreSQL store, for one server or for a cluster.

mod dialect;
mod schema;
mod session;
mod store;
mod target;

pub use self::store::Postgres;
