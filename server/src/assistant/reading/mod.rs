//! What a model is shown of a document: one line of JSON for each block, or for each item of a long block.

mod items;
mod line;
pub mod markup;
mod opening;
mod reader;
mod related;
mod target;

pub use self::items::{Item, LongBlock};
pub use self::line::{Line, section};
pub use self::opening::{Focus, Opening, quote};
pub use self::reader::Reader;
pub use self::target::{Target, TargetSet};
