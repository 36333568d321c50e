//! The proofreader, which needs no model.

mod language;
mod lines;
mod run;
mod spelling;

pub use self::run::{NAME, run};
