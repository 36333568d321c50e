//! Plain text: one Y.Text whose blocks are its lines.
//!
//! Each suggestion is one hunk, and so one change. `judge` says which are pending, `rows` shows the text with them,
//! and `pieces` turns them into the strikes and insertions that the marks and an accept share.

mod accept;
mod comments;
mod contract;
mod focus;
mod judge;
mod page;
mod pieces;
mod review;
mod root;
mod rows;
mod search;
mod targets;
mod writer;

pub use root::PlainText;
