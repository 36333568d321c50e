//! The plain data that goes into and comes out of forks.

mod requests;
mod views;

pub use requests::*;
pub use views::*;
