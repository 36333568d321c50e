//! Yjs's shared types as they are stored, whatever editor wrote them, read alike from a Y.Doc and from a stored log.

mod live;
mod stored;
mod view;

pub use live::{LiveTypes, kind_of};
pub use stored::{attribute, format, read_format, read_value};
pub use view::{SharedTypes, TypeEntry, TypeKind};
