//! What a model is shown of a document: one line of JSON for each block, or for each item of a long block.

mod comments;
mod excerpt;
mod items;
mod line;
pub mod markup;
mod reader;
mod related;
mod target;

pub use self::comments::DraftComments;
pub use self::excerpt::{Excerpt, ExcerptFocus, quote};
pub use self::items::{BlockItem, LongBlock};
pub use self::line::{Line, prompt_json, section};
pub use self::reader::LineReader;
pub use self::target::{LineTarget, TargetSet};
