//! A Yjs document that is safe to feed with anyone's bytes. It knows no editor, and has no I/O, clock or runtime.

pub mod replica;
pub mod wire;
