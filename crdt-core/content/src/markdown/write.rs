//! Blocks as Markdown. A block that Markdown has no form for is one line of HTML.

use super::inline::{Place, image, line, longest_run};
use crate::{CONTAINER, Child, Editor, Node, Schema, Scope, attrs, html, table};

/// CommonMark allows nine digits.
const MAX_START: u64 = 999_000_000;

pub(crate) fn write<'a>(blocks: impl IntoIterator<Item = &'a Node>, schema: &Schema, scope: Scope) -> String {
    let mut writer = Writer { schema, scope, editor: schema.editor(), indent: String::new(), out: String::new() };
    // Spacing is not content in a Markdown file.
    let is_spacing = |block: &&Node| {
        block.content().name == "paragraph" && block.content().children.is_empty() && block.nested().next().is_none()
    };
    writer.blocks(
        &blocks.into_iter().filter(|block| scope == Scope::Block || !is_spacing(block)).collect::<Vec<_>>(),
        false,
    );
    if scope == Scope::Document && !writer.out.is_empty() {
        writer.out.push('\n');
    }
    writer.out
}

struct Writer<'a> {
    schema: &'a Schema,
    scope: Scope,
    editor: Editor,
    /// What each new line starts with, inside quotes and items.
    indent: String,
    out: String,
}

/// A list of either editor.
struct List<'a> {
    /// The first number of a numbered list.
    start: Option<u64>,
    items: Vec<Item<'a>>,
}

struct Item<'a> {
    checked: Option<bool>,
    text: &'a Node,
    rest: Vec<&'a Node>,
}

impl Writer<'_> {
    /// `in_item` says that the blocks follow an item's own text.
    fn blocks(&mut self, mut blocks: &[&Node], in_item: bool) {
        let mut first = true;
        // Whether the list just written was numbered, and had the other marker. Equal neighbours would merge.
        let mut previous = None;
        while let Some(&block) = blocks.first() {
            let used = self.run_length(blocks);
            let list = self.list_of(&blocks[..used]);
            let may_touch = list.as_ref().is_some_and(|list| {
                list.start.is_none_or(|start| start == 1) && !list.items[0].text.children.is_empty()
            });
            match (first, in_item) {
                (true, false) => {}
                (true, true) if may_touch => self.newline(),
                _ => self.blank_line(),
            }
            let other_marker = list.as_ref().is_some_and(|list| previous == Some((list.start.is_some(), false)));
            match &list {
                Some(list) => self.list(list, other_marker),
                None if used > 1 => self.html(&blocks[..used]),
                None => self.block(block),
            }
            previous = list.map(|list| (list.start.is_some(), other_marker));
            (first, blocks) = (false, &blocks[used..]);
        }
    }

    /// How many BlockNote items at the start of `blocks` form one list. Any other block stands alone.
    fn run_length(&self, blocks: &[&Node]) -> usize {
        let name = &blocks[0].content().name;
        let continues = |block: &&&Node| {
            block.content().name == *name && block.content().attrs.get("start").is_none_or(|start| start.is_null())
        };
        if self.is_item(name) { 1 + blocks[1..].iter().take_while(continues).count() } else { 1 }
    }

    fn is_item(&self, name: &str) -> bool {
        self.editor == Editor::BlockNote && matches!(name, "bulletListItem" | "numberedListItem" | "checkListItem")
    }

    fn list_of<'n>(&self, blocks: &[&'n Node]) -> Option<List<'n>> {
        let head = blocks[0].content();
        let item = |block: &'n Node| {
            let (own, mut rest) = (block.content(), block.elements());
            let checked = matches!(own.name.as_str(), "taskItem" | "checkListItem").then(|| own.is_checked());
            let item = match self.editor {
                Editor::BlockNote => Item { checked, text: own, rest: block.nested().collect() },
                Editor::Tiptap => {
                    Item { checked, text: rest.next().filter(|first| first.name == "paragraph")?, rest: rest.collect() }
                }
            };
            let may_be_empty = item.checked.is_none() && item.rest.is_empty();
            (has_text(item.text) || (may_be_empty && item.text.children.is_empty())).then_some(item)
        };
        let items: Vec<Item<'n>> = match head.name.as_str() {
            name if self.is_item(name) => blocks.iter().copied().map(item).collect::<Option<_>>()?,
            "bulletList" | "orderedList" | "taskList" if self.editor == Editor::Tiptap => {
                head.elements().map(item).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let start = match head.attrs.get("start").filter(|start| !start.is_null()) {
            _ if !matches!(head.name.as_str(), "orderedList" | "numberedListItem") => None,
            Some(start) => Some(start.as_u64().filter(|start| *start < MAX_START)?),
            None => Some(1),
        };
        (!items.is_empty()).then_some(List { start, items })
    }

    fn list(&mut self, list: &List<'_>, other_marker: bool) {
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
                this.lines(&line(item.text, Place::Paragraph, this.schema, this.scope));
                this.blocks(&item.rest, true);
            });
        }
    }

    /// Writes a block that is no list.
    fn block(&mut self, block: &Node) {
        let node = block.content();
        let text = |place| line(node, place, self.schema, self.scope);
        let markdown = match (node.name.as_str(), self.editor) {
            ("paragraph", _) if has_text(node) => Some(text(Place::Paragraph)),
            ("heading", _) => {
                Some(format!("{} {}", "#".repeat(node.level()), text(Place::Heading)).trim_ascii_end().to_owned())
            }
            ("quote", Editor::BlockNote) if has_text(node) => {
                Some(format!("> {}", text(Place::Paragraph).replace('\n', "\n> ")))
            }
            ("blockquote", Editor::Tiptap) => {
                self.out.push_str("> ");
                self.indented("> ", |this| this.blocks(&node.elements().collect::<Vec<_>>(), false));
                return;
            }
            ("horizontalRule", Editor::Tiptap) | ("divider", Editor::BlockNote) => Some("---".to_owned()),
            ("codeBlock", _) => self.code(node),
            ("image", _) => image(node, self.schema),
            ("table", _) => self.table(node),
            _ => None,
        };
        let Some(markdown) = markdown else { return self.html(&[block]) };
        self.lines(&markdown);
        // Markdown nests only under items, so other blocks' children follow them.
        if block.name == CONTAINER && block.nested().next().is_some() {
            self.blank_line();
            self.blocks(&block.nested().collect::<Vec<_>>(), false);
        }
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
                let is_simple = (cell.name == "tableHeader") == (y == 0)
                    && (table::span(cell, "colspan"), table::span(cell, "rowspan")) == (1, 1)
                    && self.alignment(cell) == *alignment
                    && matches!(text.name.as_str(), "paragraph" | "tableParagraph");
                is_simple.then(|| line(text, Place::Cell, self.schema, self.scope))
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
        html::Writer { schema: self.schema, scope: self.scope, one_line: true, out: &mut html }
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
