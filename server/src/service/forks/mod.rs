//! The way to forks. Routes and the assistant hold a [`ForkHandle`], which checks the caller and sends commands to
//! the fork's document.

mod expiry;
pub mod handle;
pub mod listing;
pub mod merges;
pub mod opening;
mod run;

pub use self::expiry::expire_idle_forks;
pub use self::handle::{ForkHandle, peek};
pub use self::listing::list;
pub use self::opening::{NewFork, create};
pub use self::run::{Applied, Run};
pub use crate::document::forks::permission::{ForkAction, Standing};
pub use crate::document::forks::requests::{CallOptions, RunEnd, RunStart};
pub use crate::document::forks::view::{
    AppToolCall, BlockReference, CallEnd, Outcome, RunError, RunNews, RunProgress, RunView, ToolState,
};
