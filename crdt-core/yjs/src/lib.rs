//! A Yjs document that is safe to feed with anyone's bytes. It knows no editor, and has no I/O, clock or runtime.
//!
//! | Module | Holds |
//! |---|---|
//! | [`codec`] | Reading and writing the bytes of an update. The other three build on it |
//! | [`guard`] | The [`guard::Replica`]: a document that checks every update before yrs sees it |
//! | [`history`] | What can be read from a stored log without building the document |
//! | [`protocol`] | The messages of y-websocket and Hocuspocus |

pub mod codec;
pub mod guard;
pub mod history;
pub mod protocol;
