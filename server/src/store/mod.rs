//! What is kept on disk. A [`Store`] is a database, and [`Storage`] puts group commit in front of one.
//!
//! Each module uses only those below it:
//!
//! | Module | Owns |
//! |---|---|
//! | `maintenance` | Backup, restore, check and repair |
//! | `queue` | The running server's reads, and its group commit |
//! | `location`, `folder` | Which store the settings name |
//! | `backends` | One folder for each database. A new store goes here, and is named in `location` |
//! | `inspection` | Finding damage, and copying what is intact |
//! | `format` | The tables of each format, and the migrations between them |
//! | `database` | The trait of a backend's transactions, and the list of reads |
//! | `tables` | Every read and write, written once in SQL that all backends understand |
//! | `sql` | The trait of a backend's connections |
//! | `write`, `values`, `authorship`, `error` | Plain data |

mod authorship;
mod backends;
mod database;
mod error;
mod folder;
mod format;
mod inspection;
mod location;
mod maintenance;
mod queue;
pub mod sql;
mod tables;
#[cfg(test)]
mod tests;
mod values;
mod write;

pub use self::authorship::{Author, AuthoredItems, AuthorsRead, Authorship};
pub use self::backends::sqlite::Sqlite;
#[cfg(test)]
pub use self::database::Work;
pub use self::database::{Sharing, Store};
pub use self::error::{StoreError, damaged};
pub use self::folder::DataFolder;
pub use self::inspection::Damage;
pub use self::location::StoreLocation;
pub use self::maintenance::{Inventory, backup, check, repair, restore};
pub use self::queue::Storage;
pub use self::values::*;
pub use self::write::*;
