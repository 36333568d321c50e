//! From a model's tool input to suggestions.
//!
//! `input` parses the bytes as they arrive, and `call` hands each operation to the `writer`. That looks up in `targets`
//! what the model had read, edits it as an `edited_block` inside the selection's `fence`, and suggests the difference.

mod by_hand;
mod call;
mod columns;
mod comment;
mod data;
mod edited_block;
mod fence;
mod fragment;
mod gathered;
mod input;
mod moves;
mod named;
mod part_editor;
mod replace;
mod splice;
mod targets;
mod writer;

pub(crate) use by_hand::replace_passages;
pub use call::CallReport;
pub(crate) use call::{CallProgress, Operator, ToolCall};
pub(crate) use comment::about_change;
pub use input::*;
pub(crate) use splice::with_plain_text;
pub(crate) use writer::WriteOptions;
