//! HTML, in and out.

mod attributes;
mod containers;
mod dom;
mod escape;
mod flow;
mod marks;
mod read;
mod tags;
mod tokens;
mod write;

pub(super) use dom::{Element, MAX_TAG_DEPTH};
pub(super) use escape::{escape, escape_reference};
pub(super) use flow::like;
pub(super) use read::read;
pub(super) use tokens::{MAX_ATTRIBUTES, Parser, parse};
pub(super) use write::{Writer, write};
