//! One loaded document, with its clients and its forks.

mod arrival;
pub mod commands;
mod edits;
pub mod forks;
mod history;
mod inbound;
pub mod joining;
mod members;
mod pacing;
mod presence;
mod restoring;
pub mod room;
pub mod task;

pub use self::commands::{Command, Reply};
pub use self::inbound::{Inbound, Role};
pub use self::room::{Room, client_id, damaged, long_work, replica_of, require_present};
