//! Private drafts: who may reach them, their runs, their review and their storage.
//!
//! The editing itself is [`yfork_core::fork`]. A document's task holds its open forks in [`Drafts`], and everything
//! else reaches one through a [`ForkHandle`], which checks the caller and sends plain-data commands.

mod command;
mod erasure;
mod error;
mod events;
mod expiry;
mod handle;
mod history;
mod host;
mod notices;
mod opening;
mod operations;
mod review;
mod routes;
mod run;
mod state;
mod view;

pub use self::command::{AcceptRequest, CallOptions, Command, Reply, RunEnd, RunStart};
pub use self::expiry::expire_idle_forks;
pub use self::handle::{ForkHandle, peek};
pub use self::host::Drafts;
pub use self::notices::Notices;
pub use self::opening::{NewFork, create, list};
pub use self::routes::routes;
pub use self::run::{Applied, GATHER_TIME, Run};
pub use self::view::{Accepted, CallEnd, Fork, ForkStatus, OperationResult, Outcome, RunError, RunView};

/// An id that nobody can guess.
fn new_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
