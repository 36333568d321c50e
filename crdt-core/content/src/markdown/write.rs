//! Blocks as Markdown. A block that Markdown has no form for is one line of HTML.

use super::inline::{TextPlace, image, line, longest_run, reading};
use super::{alert, front_matter};
use crate::editor::TypeNames;
use crate::{Child, ListKind, Node, Schema, Scope, TableRole, attrs, html, math, table};

/// CommonMark allows nine digits.
const MAX_START: u64 = 999_000_000;

pub(crate) fn write(mut blocks: &[&Node], schema: &Schema, scope: Scope) -> String {
    let mut writer = MarkdownWriter::new(schema, scope);
    if let Some(settings) = blocks.first().filter(|_| scope == Scope::Document).and_then(|first| settings(first)) {
        writer.out.push_str(settings);
        blocks = &blocks[1..];
    }
    writer.blocks(blocks, if writer.out.is_empty() { After::Nothing } else { After::Block });
    if scope == Scope::Document && !writer.out.is_empty() {
        writer.out.push('\n');
    }
    writer.out
}

/// Whether `node` is written as Markdown, where it is inside no HTML.
pub(crate) fn has_form(node: &Node, schema: &Schema, scope: Scope) -> bool {
    let writer = MarkdownWriter::new(schema, scope);
    match writer.names.kind_of(&node.name) {
        Some(_) => writer.list_of(&[node]).is_some(),
        None if schema.is_inline(&node.name) => node.name == "image",
        None if !schema.is_block_content(&node.name) || node.name == "paragraph" => true,
        None => writer.is_quote(node) || writer.leaf(node, TextPlace::Paragraph).is_some(),
    }
}

/// The text of a code block that an import made of front matter.
fn settings(block: &Node) -> Option<&str> {
    let code = block.content();
    let [Child::Text(span)] = code.children.as_slice() else { return None };
    let found = front_matter::find(&span.text).filter(|found| found.text == span.text && !found.text.contains('\r'))?;
    let is_settings = code.name == "codeBlock" && code.string("language") == Some(found.language);
    (is_settings && block.nested().next().is_none()).then_some(found.text)
}

/// What the blocks being written come after.
#[derive(Clone, Copy, PartialEq)]
enum After {
    Nothing,
    /// The `>` that opens a quote.
    QuoteSign,
    /// An item's own text.
    ItemText,
    Block,
}

struct MarkdownWriter<'a> {
    schema: &'a Schema,
    scope: Scope,
    names: &'static TypeNames,
    /// What each new line starts with, inside quotes and items.
    indent: String,
    out: String,
}

/// A list of either editor.
struct ListToWrite<'a> {
    /// The first number of a numbered list.
    start: Option<u64>,
    items: Vec<Item<'a>>,
}

struct Item<'a> {
    checked: Option<bool>,
    text: &'a Node,
    rest: Vec<&'a Node>,
}

impl<'a> MarkdownWriter<'a> {
    fn new(schema: &'a Schema, scope: Scope) -> Self {
        Self { schema, scope, names: schema.editor().names(), indent: String::new(), out: String::new() }
    }

    fn blocks(&mut self, mut blocks: &[&Node], mut after: After) {
        // Whether the list just written was numbered, and had the other marker. Equal neighbours would merge.
        let mut previous = None;
        while let Some(&block) = blocks.first() {
            let run;
            (run, blocks) = blocks.split_at(self.run_length(blocks));
            if self.is_spacing(block) {
                continue;
            }
            let list = self.list_of(run);
            let may_touch = list.as_ref().is_some_and(|list| {
                list.start.is_none_or(|start| start == 1) && !list.items[0].text.children.is_empty()
            });
            match after {
                After::Nothing | After::QuoteSign => {}
                After::ItemText if may_touch => self.newline(),
                _ => self.blank_line(),
            }
            let other_marker = list.as_ref().is_some_and(|list| previous == Some((list.start.is_some(), false)));
            match &list {
                Some(list) => self.list(list, other_marker),
                None if run.len() > 1 => self.html(run),
                None => {
                    self.block(block, if after == After::QuoteSign { TextPlace::Quote } else { TextPlace::Paragraph })
                }
            }
            previous = list.map(|list| (list.start.is_some(), other_marker));
            after = After::Block;
        }
    }

    /// An empty paragraph between the blocks of a file is not content.
    fn is_spacing(&self, block: &Node) -> bool {
        let is_empty = block.content().name == "paragraph" && block.content().children.is_empty();
        is_empty && block.nested().next().is_none() && self.scope == Scope::Document && self.indent.is_empty()
    }

    /// How many blocks at the start of `blocks` are the items of one list. Any other block stands alone.
    fn run_length(&self, blocks: &[&Node]) -> usize {
        let name = &blocks[0].content().name;
        let continues = |block: &&&Node| {
            block.content().name == *name && block.content().attrs.get("start").is_none_or(|start| start.is_null())
        };
        let is_item = self.names.has_flat_lists() && self.kind_of(blocks[0]).is_some();
        if is_item { 1 + blocks[1..].iter().take_while(continues).count() } else { 1 }
    }

    /// The kind of list that a block is or belongs to, if Markdown has it.
    fn kind_of(&self, block: &Node) -> Option<ListKind> {
        self.names.kind_of(&block.content().name).filter(|kind| *kind != ListKind::Toggles)
    }

    fn list_of<'n>(&self, blocks: &[&'n Node]) -> Option<ListToWrite<'n>> {
        let (head, kind, is_flat) = (blocks[0].content(), self.kind_of(blocks[0])?, self.names.has_flat_lists());
        let item = |block: &'n Node| {
            let (own, mut rest) = (block.content(), block.elements());
            let checked = (kind == ListKind::Tasks).then(|| own.is_checked());
            let item = if is_flat {
                Item { checked, text: own, rest: block.nested().collect() }
            } else {
                Item { checked, text: rest.next().filter(|first| first.name == "paragraph")?, rest: rest.collect() }
            };
            let may_be_empty = item.checked.is_none() && item.rest.is_empty();
            (has_text(item.text) || (may_be_empty && item.text.children.is_empty())).then_some(item)
        };
        let items: Option<Vec<Item<'n>>> =
            if is_flat { blocks.iter().copied().map(item).collect() } else { head.elements().map(item).collect() };
        let start = match head.attrs.get("start").filter(|start| !start.is_null()) {
            _ if kind != ListKind::Numbers => None,
            Some(start) => Some(start.as_u64().filter(|start| *start < MAX_START)?),
            None => Some(1),
        };
        Some(ListToWrite { start, items: items.filter(|items| !items.is_empty())? })
    }

    fn list(&mut self, list: &ListToWrite<'_>, other_marker: bool) {
        for (at, item) in (0..).zip(&list.items) {
            if at > 0 {
                self.newline();
            }
            let marker = match list.start {
                Some(start) => format!("{}{} ", start + at, if other_marker { ')' } else { '.' }),
                None => if other_marker { "* " } else { "- " }.to_owned(),
            };
            self.out.push_str(if item.text.children.is_empty() { marker.trim_end() } else { &marker });
            self.out.push_str(item.checked.map_or("", |checked| if checked { "[x] " } else { "[ ] " }));
            self.indented(&" ".repeat(marker.len()), |this| {
                this.lines(&line(item.text, TextPlace::Paragraph, this.schema, this.scope));
                this.blocks(&item.rest, After::ItemText);
            });
        }
    }

    /// Writes a block that is no list.
    fn block(&mut self, block: &Node, place: TextPlace) {
        let node = block.content();
        if self.is_quote(node) {
            self.quote(node);
        } else if let Some(markdown) = self.leaf(node, place) {
            self.lines(&markdown);
        } else {
            return self.html(&[block]);
        }
        // Markdown nests only under items, so other blocks' children follow them.
        self.blocks(&block.nested().collect::<Vec<_>>(), After::Block);
    }

    fn is_quote(&self, node: &Node) -> bool {
        let has_content = has_text(node) || !self.schema.is_textblock(&node.name);
        has_content && (node.name == self.names.quote || self.alert_kind(node).is_some())
    }

    /// The kind of an alert that is the editor's own node, if its marker says all that the node does.
    fn alert_kind(&self, node: &Node) -> Option<String> {
        let (_, attr) = alert::node_type(self.schema).filter(|(name, _)| *name == node.name)?;
        let kind = node.string(attr).filter(|kind| !kind.is_empty() && kind.bytes().all(|c| c.is_ascii_lowercase()))?;
        attrs::of_node(node, self.schema).iter().all(|(name, _)| *name == attr).then(|| kind.to_ascii_uppercase())
    }

    fn quote(&mut self, node: &Node) {
        self.out.push_str("> ");
        self.indented("> ", |this| {
            let kind = this.alert_kind(node);
            if let Some(kind) = &kind {
                this.out.extend(["[!", kind, "]"]);
            }
            let first = node.elements().next().filter(|first| first.name == "paragraph" && has_text(first));
            let is_text = this.schema.is_textblock(&node.name);
            // A paragraph goes on the line after a marker, and any other block after an empty one.
            let after = match kind {
                None => After::QuoteSign,
                Some(_) if is_text || first.is_some() => {
                    this.newline();
                    After::Nothing
                }
                Some(_) => After::Block,
            };
            if is_text {
                let place = if after == After::QuoteSign { TextPlace::Quote } else { TextPlace::Paragraph };
                this.lines(&line(node, place, this.schema, this.scope));
            } else {
                this.blocks(&node.elements().collect::<Vec<_>>(), after);
            }
        });
    }

    /// A block that holds no others, if Markdown has a form for it.
    fn leaf(&self, node: &Node, place: TextPlace) -> Option<String> {
        let text = |place| line(node, place, self.schema, self.scope);
        match node.name.as_str() {
            "paragraph" if has_text(node) => Some(text(place)),
            "heading" => {
                Some(format!("{} {}", "#".repeat(node.level()), text(TextPlace::Heading)).trim_ascii_end().to_owned())
            }
            name if name == self.names.rule => Some("---".to_owned()),
            "codeBlock" => self.code(node),
            "image" => image(node, self.schema),
            name if self.schema.is_table(name) => self.table(node),
            _ => self.math(node),
        }
    }

    fn math(&self, node: &Node) -> Option<String> {
        let tex = math::formula(node, self.schema)?;
        let markdown = format!("$$\n{tex}\n$$");
        let read = reading(&markdown, self.schema, self.scope)?;
        matches!(&read[..], [only] if math::formula(only.content(), self.schema) == Some(tex)).then_some(markdown)
    }

    fn code(&self, node: &Node) -> Option<String> {
        let stated = attrs::of_node(node, self.schema);
        let language = stated.iter().find(|(name, _)| *name == "language").and_then(|(_, language)| language.as_str());
        let language = language.unwrap_or_default();
        let mut code = String::new();
        for child in &node.children {
            let Child::Text(span) = child else { return None };
            code.push_str(&span.text);
        }
        if code.contains('\r') || !language.chars().all(|c| c.is_alphanumeric() || "+#-_./".contains(c)) {
            return None;
        }
        // Backticks around Markdown would be taken for a model's wrapping.
        let sign = if ["md", "markdown"].iter().any(|name| language.to_ascii_lowercase().starts_with(name)) {
            '~'
        } else {
            '`'
        };
        let fence = sign.to_string().repeat(longest_run(&code, sign).max(2) + 1);
        Some(format!("{fence}{language}\n{code}{}{fence}", if code.is_empty() { "" } else { "\n" }))
    }

    /// A table with one header row, no merged cells and one paragraph in each cell.
    fn table(&self, node: &Node) -> Option<String> {
        let header = node.elements().next().filter(|header| !header.children.is_empty())?;
        let alignments: Vec<Option<&str>> = header.elements().map(|cell| self.alignment(cell)).collect();
        let mut rows = Vec::new();
        for (y, row) in node.elements().enumerate() {
            let cell = |(cell, alignment): (&Node, &Option<&str>)| {
                let [Child::Element(text)] = cell.children.as_slice() else { return None };
                let is_simple = (self.schema.table_role(&cell.name) == Some(TableRole::HeaderCell)) == (y == 0)
                    && (table::span(cell, "colspan"), table::span(cell, "rowspan")) == (1, 1)
                    && self.alignment(cell) == *alignment
                    && text.name == self.names.cell_text;
                is_simple.then(|| line(text, TextPlace::Cell, self.schema, self.scope))
            };
            let cells = row.elements().zip(&alignments).map(cell).collect::<Option<Vec<_>>>()?;
            rows.push((row.children.len() == alignments.len()).then(|| format!("| {} |", cells.join(" | ")))?);
        }
        let rules = alignments.iter().map(|alignment| match *alignment {
            Some("left") => ":--",
            Some("center") => ":-:",
            Some("right") => "--:",
            _ => "---",
        });
        rows.insert(1, format!("| {} |", rules.collect::<Vec<_>>().join(" | ")));
        Some(rows.join("\n"))
    }

    fn alignment<'n>(&self, cell: &'n Node) -> Option<&'n str> {
        attrs::of_node(cell, self.schema)
            .into_iter()
            .find(|(name, _)| matches!(*name, "align" | "textAlignment"))?
            .1
            .as_str()
    }

    fn html(&mut self, blocks: &[&Node]) {
        let mut html = String::new();
        html::HtmlWriter { schema: self.schema, scope: self.scope, one_line: true, out: &mut html }
            .blocks(blocks.iter().copied());
        // Other tags would start a paragraph, in which Markdown goes on.
        let is_inline = ["<video", "<audio", "<img"].iter().any(|tag| html.starts_with(tag));
        self.out.extend(if is_inline { ["<div>", &html, "</div>"] } else { ["", &html, ""] });
    }

    fn indented(&mut self, by: &str, write: impl FnOnce(&mut Self)) {
        self.indent.push_str(by);
        write(self);
        self.indent.truncate(self.indent.len() - by.len());
    }

    fn lines(&mut self, text: &str) {
        if self.indent.is_empty() {
            return self.out.push_str(text);
        }
        for (at, line) in text.split('\n').enumerate() {
            if at > 0 {
                self.out.extend(["\n", if line.is_empty() { self.indent.trim_end() } else { &self.indent }]);
            }
            self.out.push_str(line);
        }
    }

    fn newline(&mut self) {
        self.out.extend(["\n", &self.indent]);
    }

    fn blank_line(&mut self) {
        self.out.extend(["\n", self.indent.trim_end()]);
        self.newline();
    }
}

/// Whether Markdown would see a paragraph here, and not nothing or a lone tag.
fn has_text(node: &Node) -> bool {
    node.child_names().any(|name| name != "hardBreak")
}
