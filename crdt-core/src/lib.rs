//! The parts of yfork that need no I/O, clock or runtime.

pub mod content;
pub mod fork;
pub mod operations;
pub mod replica;
pub mod wire;
pub mod ydoc;
