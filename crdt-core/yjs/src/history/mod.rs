//! Reads a stored log of updates without building a Y.Doc, which takes several times as long.

mod fold;
mod past;
mod rewind;
#[cfg(test)]
mod tests;

pub use fold::{Folded, fold, fold_since, state_of};
pub use past::{Owner, Past, Piece};
pub use rewind::rewind;
