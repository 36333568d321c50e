//! HTML, in and out.
//!
//! On the way in, `parse` builds a DOM, `css` gives each element its style, `exports` rewrites the habits of Word and
//! other programs as plain HTML, `losses` lists the formatting that no node can hold, and `read` makes the editor's nodes.

mod attributes;
mod css;
mod dom;
mod escape;
mod exports;
mod losses;
mod parse;
mod read;
mod style;
mod tags;
#[cfg(test)]
mod tests;
mod write;

pub(super) use dom::Element;
pub(super) use escape::{escape, escape_reference, may_need_escape, plain_runs};
pub(super) use parse::{DomBuilder, declared_charset, parse, parse_text};
pub(super) use read::like;
pub(super) use write::{HtmlWriter, write};

use crate::tally::Tally;
use crate::{ContentError, Node, Schema, Scope};

/// Makes blocks of a DOM. They have the editor's shape, and `fit` then makes them valid.
pub(super) fn read(
    mut root: Element,
    schema: &Schema,
    scope: Scope,
    context: Option<&Node>,
    tally: &mut Tally,
) -> Result<Vec<Node>, ContentError> {
    let list_formats = css::apply(&root)?;
    exports::simplify(&mut root, &list_formats, tally)?;
    losses::list(&root, schema, scope, tally);
    Ok(read::blocks(&root, schema, scope, context, tally))
}
