//! From a source in some format to valid nodes.

use super::fit::Fitter;
use super::html::{self, Element};
use super::ledger::{Dropped, Ledger};
use super::{Format, Node, Schema, SchemaError, Scope, json, markdown, table};
use std::borrow::Cow;

/// The deepest nesting of nodes that is read.
pub const MAX_DEPTH: usize = 60;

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

/// Why a source cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ContentError {
    /// The bytes are not UTF-8 from this offset on.
    #[error("the content is not UTF-8 text (byte {0}); save it as UTF-8")]
    NotUtf8(usize),
    /// The source is not ProseMirror JSON.
    #[error("the content is not ProseMirror JSON: {0}")]
    Json(String),
    /// The JSON has the other editor's layout.
    #[error("the JSON was written by another editor than the one named")]
    WrongEditor,
    /// The content breaks the schema in a way that cannot be repaired.
    #[error(transparent)]
    Schema(#[from] SchemaError),
    /// Nothing is left once what the editor cannot hold is dropped.
    #[error("the editor can hold none of this content: {0}")]
    Unsupported(String),
    /// The format is only written.
    #[error("XML is only for reading; write HTML or Markdown")]
    WriteOnlyFormat,
    /// Tags or nodes nest too deep.
    #[error(
        "the content nests too deep: the limit is {MAX_DEPTH} levels of nodes, and {} of tags",
        html::MAX_TAG_DEPTH
    )]
    TooDeep,
    /// One tag has too many attributes.
    #[error("a tag has more than {} attributes; write a less-than sign as &lt;", html::MAX_ATTRIBUTES)]
    TooManyAttributes,
    /// A table has too many columns.
    #[error("a table has more than {} columns", table::MAX_COLUMNS)]
    TableTooWide,
    /// Repeated marks or missing table cells would take far more memory than the source.
    #[error("the content grows to many times its size, through very long links or very uneven table rows")]
    TooLarge,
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
    let source = source.trim_start_matches('\u{feff}');
    let (format, source) = unfence(source, format, options);
    let mut ledger = Ledger::new(source);
    let mut blocks = match format {
        Format::Json if options.partial => Vec::new(),
        Format::Json => json::read_blocks(source, schema, &mut ledger)?,
        _ => read_markup(source, format, schema, Scope::Block, options, &mut ledger)?,
    };
    let dropped = ledger.close()?;
    if blocks.is_empty() && !options.partial {
        if !dropped.is_empty() {
            let kinds: Vec<String> = dropped.into_iter().map(|dropped| dropped.what).collect();
            return Err(ContentError::Unsupported(kinds.join(", ")));
        }
        blocks = Fitter { schema, ledger: &mut Ledger::new("") }.blocks(vec![html::like(
            options.context,
            Node::new("paragraph"),
            schema,
        )])?;
    }
    blocks.iter().try_for_each(|block| schema.check(block))?;
    Ok(blocks)
}

/// Reads a whole document, and lists what it had to leave out or simplify.
pub fn read_document(bytes: &[u8], format: Format, schema: &Schema) -> Result<Imported, ContentError> {
    let source = str::from_utf8(bytes).map_err(|error| ContentError::NotUtf8(error.valid_up_to()))?;
    let mut source = source.trim_start_matches('\u{feff}');
    // UTF-16 without a byte order mark is valid UTF-8, with every other byte zero.
    if let Some(at) = source.bytes().take(2).position(|byte| byte == 0) {
        return Err(ContentError::NotUtf8(at));
    }
    let (mut schema, mut ledger) = (schema.clone(), Ledger::new(source));
    if let Some(body) = markdown::after_front_matter(source).filter(|_| format == Format::Markdown) {
        ledger.lose("front matter");
        source = body;
    }
    let blocks = match format {
        Format::Json => json::read_document(source, &mut schema, &mut ledger)?,
        _ => read_markup(source, format, &schema, Scope::Document, ReadOptions::default(), &mut ledger)?,
    };
    let doc = schema.document(blocks);
    let dropped = ledger.close()?;
    schema.check(&doc)?;
    Ok(Imported { doc, schema, dropped })
}

fn read_markup(
    source: &str,
    format: Format,
    schema: &Schema,
    scope: Scope,
    options: ReadOptions<'_>,
    ledger: &mut Ledger,
) -> Result<Vec<Node>, ContentError> {
    let root = match format {
        Format::Html => html::parse(source, options.partial)?,
        Format::Markdown => markdown::parse(&with_line_feeds(source), options.partial)?,
        Format::Text => Element::of_text(&with_line_feeds(source)),
        Format::Json | Format::Xml => return Err(ContentError::WriteOnlyFormat),
    };
    let nodes = html::read(&root, schema, scope, options.context, ledger);
    Fitter { schema, ledger }.blocks(nodes)
}

fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// Takes off the code fence that models put around an answer. A fence around code stays, as Markdown.
fn unfence<'a>(source: &'a str, format: Format, options: ReadOptions<'_>) -> (Format, &'a str) {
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
