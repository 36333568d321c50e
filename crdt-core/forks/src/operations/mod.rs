//! From a model's tool input to suggestions.
//!
//! `input` parses the bytes as they arrive, and `call` hands each operation to the `writer`. That looks up in `targets`
//! what the model had read, and suggests the difference.

mod by_hand;
mod call;
mod comment;
mod data;
mod input;
mod replace;
mod splice;
mod targets;
mod writer;

pub(crate) use by_hand::replace_passages;
pub use call::CallReport;
pub(crate) use call::{Operator, ToolCall};
pub(crate) use comment::about_change;
pub use input::*;
pub(crate) use splice::with_plain_text;
pub(crate) use writer::WriteOptions;
