//! A Yjs document that is safe to feed with anyone's bytes. It knows no editor, and has no I/O, clock or runtime.
//!
//! | Module | Holds |
//! |---|---|
//! | [`codec`] | Reading and writing the bytes of an update. The guard, history and protocol build on it |
//! | [`copies`] | Where text went in an edit that replaced it with a copy |
//! | [`guard`] | The [`guard::Replica`]: a document that checks every update before yrs sees it |
//! | [`history`] | What can be read from a stored log without building the document |
//! | [`protocol`] | The messages of y-websocket and Hocuspocus |
//! | [`sequence`] | The characters of a root text, in which any is found at once |

pub mod codec;
pub mod copies;
pub mod guard;
pub mod history;
pub mod protocol;
pub mod sequence;
