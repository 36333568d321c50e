//! The forks of one document. The editing itself is [`yfork_forks`]; here are their owners, runs, viewers and storage.
//!
//! Only an accept makes the document wait for the disk. Other changes are queued, and only their replies wait.

mod audience;
mod hosted_fork;
mod hosted_forks;
pub mod permission;
pub mod requests;
pub mod state;
pub mod stored;
pub mod view;

pub use self::hosted_fork::HostedFork;
pub use self::hosted_forks::HostedForks;
