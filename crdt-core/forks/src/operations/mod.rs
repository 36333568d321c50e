//! From a model's tool input to suggestions.
//!
//! `input` parses the bytes as they arrive, and `call` hands each operation to the `writer`. That looks up in `targets`
//! what the model had read, and suggests the difference.

mod call;
mod data;
mod input;
mod replace;
mod splice;
mod targets;
mod writer;

pub use call::CallReport;
pub(crate) use call::{Operator, ToolCall};
pub use input::*;
pub(crate) use splice::with_plain_text;
