//! From a source in some format to valid nodes.

use super::fit::Fitter;
use super::html;
use super::limits::MAX_ITEMS;
use super::tally::{Dropped, Tally};
use super::{
    AttrsPool, Child, ContentError, Editor, Format, MAX_BLOCK_NODES, MAX_NODES, Marks, Node, Schema, Scope, Source,
    indented_lists, json, links, markdown, plain, viewer,
};
use serde_json::Value;
use std::borrow::Cow;

/// What [`read_blocks`] knows besides the source.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions<'a> {
    /// The block being replaced or added beside. Bare text takes its type, and a bare `<li>` its kind of list.
    pub context: Option<&'a Node>,
    /// The source is unfinished: a half-written tag, entity or delimiter is held back, and what is open is closed.
    pub partial: bool,
}

/// A document that was read.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The top node, which passes `schema`.
    pub doc: Node,
    /// The given schema, with the custom types that ProseMirror JSON brought.
    pub schema: Schema,
    /// What was left out or simplified.
    pub dropped: Vec<Dropped>,
}

/// Reads valid blocks with no ids. A finished source gives at least one.
///
/// Nodes have only the attributes that the source states or implies. Marks have all of theirs.
pub fn read_blocks(
    source: &str,
    format: Format,
    schema: &Schema,
    options: ReadOptions<'_>,
) -> Result<Vec<Node>, ContentError> {
    read_blocks_listing(source, format, schema, options).map(|(blocks, _)| blocks)
}

/// [`read_blocks`], and what it had to leave out or simplify.
pub fn read_blocks_listing(
    source: &str,
    format: Format,
    schema: &Schema,
    options: ReadOptions<'_>,
) -> Result<(Vec<Node>, Vec<Dropped>), ContentError> {
    let source = source.trim_start_matches('\u{feff}');
    let (format, source) = unfence(source, format, options);
    let mut tally = Tally::new(source);
    let mut blocks = match format {
        Format::Json if options.partial => Vec::new(),
        Format::Json => json::read_blocks(source, schema, &mut tally)?,
        _ => read_markup(source, format, schema, Scope::Block, options, &mut tally)?,
    };
    let dropped = tally.close()?;
    if blocks.is_empty() && !options.partial {
        if !dropped.is_empty() {
            let kinds: Vec<String> = dropped.into_iter().map(|dropped| dropped.what).collect();
            return Err(ContentError::Unsupported(kinds.join(", ")));
        }
        blocks = fit(vec![html::like(options.context, Node::new("paragraph"), schema)], schema, &mut Tally::new(""))?;
    }
    blocks.iter().try_for_each(|block| schema.check(block))?;
    Ok((blocks, dropped))
}

/// Reads a whole document, and lists what it had to leave out or simplify.
pub fn read_document<'a>(
    source: impl Into<Source<'a>>,
    format: Format,
    schema: &Schema,
) -> Result<Imported, ContentError> {
    let text = source.into().decode(format)?;
    let source = text.trim_start_matches('\u{feff}');
    if schema.editor() == Editor::Text {
        let block = plain::block([(&*plain::with_one_ending(source), &Marks::new())]);
        return Ok(Imported {
            doc: Node::with(schema.top_node(), [block]),
            schema: schema.clone(),
            dropped: Vec::new(),
        });
    }
    let (mut schema, mut tally) = (schema.clone(), Tally::new(source));
    let blocks = match format {
        Format::Json => json::read_document(source, &mut schema, &mut tally)?,
        _ => read_markup(source, format, &schema, Scope::Document, ReadOptions::default(), &mut tally)?,
    };
    let is_checked = format == Format::Json && !blocks.is_empty();
    Imported::new(blocks, is_checked, schema, tally)
}

impl Imported {
    /// `is_checked` says that the blocks are those of a document which has passed the schema.
    fn new(blocks: Vec<Node>, is_checked: bool, schema: Schema, tally: Tally) -> Result<Self, ContentError> {
        let (mut doc, dropped) = (schema.document(blocks), tally.close()?);
        let has_changed = viewer::prepare(&mut doc, &schema);
        if items(&doc, &schema) > MAX_ITEMS {
            return Err(ContentError::TooManyItems);
        }
        if has_changed || !is_checked {
            schema.check(&doc)?;
        }
        Ok(Self { doc, schema, dropped })
    }

    /// Simplifies the blocks that hold what `schema` lacks, as the custom types of ProseMirror JSON may be.
    pub fn within(self, schema: &Schema) -> Result<Self, ContentError> {
        if self.schema == *schema {
            return Ok(self);
        }
        let (mut blocks, mut tally) = (Vec::new(), Tally::continuing(self.dropped));
        for block in self.doc.into_blocks() {
            if schema.check(&block).is_ok() {
                blocks.push(block);
            } else {
                // The reader of HTML knows the plainer form of each type.
                let html = html::write([&block], &self.schema, Scope::Document);
                blocks.extend(read_markup(
                    &html,
                    Format::Html,
                    schema,
                    Scope::Document,
                    ReadOptions::default(),
                    &mut tally,
                )?);
            }
        }
        Self::new(blocks, false, schema.clone(), tally)
    }
}

fn read_markup(
    source: &str,
    format: Format,
    schema: &Schema,
    scope: Scope,
    options: ReadOptions<'_>,
    tally: &mut Tally,
) -> Result<Vec<Node>, ContentError> {
    let mut blocks = fit(read_unfitted(source, format, schema, scope, options, tally)?, schema, tally)?;
    if format == Format::Markdown || (format == Format::Text && scope == Scope::Document) {
        links::link_addresses(&mut blocks, schema, options.context, tally);
    }
    viewer::part_numbered_lists(&mut blocks, schema);
    if schema.has_indented_lists() {
        let states_paragraph = format == Format::Html && source.trim_start().starts_with("<p");
        blocks = indented_lists::flatten(blocks, options.context, states_paragraph, schema);
    }
    if blocks.iter().map(Node::count).sum::<usize>() > node_limit(scope) {
        return Err(ContentError::TooManyNodes(node_limit(scope)));
    }
    Ok(blocks)
}

fn node_limit(scope: Scope) -> usize {
    if scope == Scope::Block { MAX_BLOCK_NODES } else { MAX_NODES }
}

/// Nodes that have the editor's shape, but may not be valid.
pub(crate) fn read_unfitted(
    source: &str,
    format: Format,
    schema: &Schema,
    scope: Scope,
    options: ReadOptions<'_>,
    tally: &mut Tally,
) -> Result<Vec<Node>, ContentError> {
    let source = if format == Format::Html { source.into() } else { with_line_feeds(source) };
    let root = match format {
        Format::Html => html::parse(&source, options.partial)?,
        Format::Markdown => {
            markdown::check_size(&source, node_limit(scope))?;
            markdown::parse(&source, schema, scope, options.partial, tally)?
        }
        Format::Text => html::parse_text(&source)?,
        Format::Json | Format::Xml => return Err(ContentError::WriteOnlyFormat),
    };
    html::read(root, schema, scope, options.context, tally)
}

/// About how many items Yjs keeps `node` in: one for it, for each attribute and for each stretch of text, and then one
/// for each span and two for each mark.
fn items(node: &Node, schema: &Schema) -> usize {
    let of_child = |child: &Child| match child {
        Child::Element(inner) => items(inner, schema),
        Child::Text(span) => 1 + 2 * span.marks.len(),
    };
    let is_unset = |name: &String, default: Option<&Value>| {
        !node.attrs.contains_key(name)
            && (default.is_some_and(|it| !it.is_null()) || (name == "id" && schema.carries_id(&node.name)))
    };
    let types = schema.node(&node.name).into_iter().flat_map(|kind| &kind.attrs);
    let attrs = node.attrs.len() + types.filter(|(name, attr)| is_unset(name, attr.default.as_ref())).count();
    let has_text = node.children.iter().any(|child| matches!(child, Child::Text(_)));
    1 + attrs + usize::from(has_text) + node.children.iter().map(of_child).sum::<usize>()
}

fn fit(nodes: Vec<Node>, schema: &Schema, tally: &mut Tally) -> Result<Vec<Node>, ContentError> {
    Fitter { schema, tally, pool: AttrsPool::default() }.blocks(nodes)
}

fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// Takes off the code fence that models put around an answer. A fence around code stays, as Markdown.
pub(crate) fn unfence<'a>(source: &'a str, format: Format, options: ReadOptions<'_>) -> (Format, &'a str) {
    let trimmed = source.trim_start();
    if options.partial && "```".starts_with(trimmed) {
        return (format, "");
    }
    let fence = &trimmed[..trimmed.len() - trimmed.trim_start_matches('`').len()];
    if fence.len() < 3 || format == Format::Text {
        return (format, source);
    }
    let rest = &trimmed[fence.len()..];
    let (language, body) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len()));
    if options.partial && body.trim().is_empty() {
        return (format, "");
    }
    let wraps = match (format, language.to_ascii_lowercase().as_str()) {
        (Format::Html, "html") | (Format::Markdown, "markdown" | "md") | (Format::Json, _) => true,
        (Format::Html, "") => body.trim_start().starts_with('<'),
        _ => false,
    };
    match body.trim_end() {
        _ if !wraps => (Format::Markdown, source),
        text if options.partial && format == Format::Html => (format, text.trim_end_matches('`')),
        text => (format, text.strip_suffix(fence).unwrap_or(body)),
    }
}
