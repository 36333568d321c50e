//! A root of plain text as its forks see it. Its blocks are its lines.

mod followed;
mod line_copy;
mod lines;

pub use followed::FollowedTexts;
pub use line_copy::LineCopy;
pub use lines::{LAST_LINE, Lines};
