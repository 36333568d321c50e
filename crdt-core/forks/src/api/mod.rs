//! The plain data that goes into and comes out of forks.

mod comments;
mod requests;
mod views;

pub use comments::*;
pub use requests::*;
pub use views::*;
