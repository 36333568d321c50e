//! From the DOM to the editor's nodes.

mod factory;
mod flow;
mod lists;
mod marks;
mod math;
mod reader;
mod tables;

pub(crate) use flow::like;
pub(super) use reader::blocks;
