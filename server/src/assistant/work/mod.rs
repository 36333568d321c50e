//! A run with a model.
//!
//! A *step* is one model call. An *exchange* is the steps about one stretch of the document, until its edits apply. A long
//! job is cut into *parts*, each with exchanges of its own.

mod edit;
mod exchange;
mod job;
mod parts;
mod plan;
mod question;
mod shown;
mod step;
mod writer;

pub use self::edit::edit;
pub use self::job::{Brief, Halt, RunJob};
pub use self::question::answer;
