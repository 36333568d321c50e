//! Formulas, as the editor's node or else as TeX between dollar signs.

use super::factory::Factory;
use super::flow::Flow;
use crate::html::dom::Element;
use crate::{Marks, Node, math};

pub(super) fn formula<'a>(factory: &mut Factory<'a>, element: &Element, marks: &Marks, flow: &mut Flow<'a>) {
    let tex = element.attr("alttext").unwrap_or_default();
    let is_block = element.attr("display") == Some("block");
    if let Some(node) = formula_node(factory, tex, is_block) {
        return factory.place(node, flow);
    }
    if tex.is_empty() {
        return;
    }
    factory.tally.lose("formula (kept as TeX)");
    // A comment in TeX runs to the end of its line, so such a line must keep its end.
    let has_comment = tex.replace("\\%", "").contains('%');
    let line = if has_comment { tex.to_owned() } else { tex.split_ascii_whitespace().collect::<Vec<_>>().join(" ") };
    let sign = if is_block { "$$" } else { "$" };
    if is_block {
        factory.end_line(flow);
    }
    flow.text([sign, &line, sign].concat(), factory.tally.copy(marks));
    if is_block {
        factory.end_line(flow);
    }
}

fn formula_node(factory: &Factory<'_>, tex: &str, is_block: bool) -> Option<Node> {
    // An inline node is better than none for a formula on its own line.
    let kind = math::node_type(factory.schema, is_block).or_else(|| math::node_type(factory.schema, false))?;
    let mut node = Node::new(kind.name);
    match kind.attr {
        Some(attr) => _ = node.attrs.insert(attr.to_owned(), tex.into()),
        None => node.push_text(tex, &Marks::new()),
    }
    Some(node)
}
