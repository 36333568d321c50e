//! The running server's way to the store.

mod announcer;
mod claim;
mod storage;
mod writer;

pub use self::storage::Storage;
