//! The bytes of a Yjs update in the v1 encoding: a strict reader that trusts nothing, and a writer.

pub mod block;
pub(crate) mod cuts;
pub mod deletions;
pub mod encode;
mod error;
pub(crate) mod folded;
pub mod json;
mod reader;
pub(crate) mod scan;
pub(crate) mod value;

pub use error::DecodeError;
pub use folded::only_folded;
pub use reader::Reader;
pub(crate) use value::ANY_DEPTH;
