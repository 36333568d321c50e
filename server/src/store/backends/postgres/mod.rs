//! The PostgreSQL store, for one server or for a cluster.

mod connection;
mod dialect;
mod probes;
mod schema;
mod session;
mod store;
mod target;
mod tls;

pub use self::store::Postgres;
