//! Random valid blocks, full of what HTML and Markdown treat specially.

use super::*;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "word", "Two words", "é", "灯台", "👩‍🔬", "1", "1.", "2)", " ", " ", " ", "  ", "\u{a0}", "\u{2003}", "\t", "\n", "\n\n", "\r",
    "\u{c}", "\u{85}", "\u{feff}", "\u{fffc}", "*", "**", "_", "__", "~", "~~", "`", "```", "[", "]", "[ ]", "(", ")", "!", "#", "-", "---",
    "+", "=", ">", "<", "<b>", "</p>", "<!--", "&", "&amp;", "&#32;", "|", ":", "\\", "\"", "'", ".", ",", "。", "http://a.b",
    "$", "$$", "$x$", "$5", "\\(", "\\)", "\\pi", "[[", "]]", "[[a|b]]", "[^1]", "[^1]: ", "[!NOTE]", "==", "^", "：",
];

pub struct Generator {
    rng: SmallRng,
    schema: Schema,
}

impl Generator {
    pub fn new(seed: u64, schema: &Schema) -> Self {
        Self { rng: SmallRng::seed_from_u64(seed), schema: schema.clone() }
    }

    pub fn block(&mut self, depth: usize) -> Node {
        match self.schema.editor() {
            BlockNote => {
                let mut container = Node::with(CONTAINER, [self.blocknote()]);
                if depth > 0 && self.rng.random_ratio(1, 3) {
                    container.push(Child::Element(Node::with(GROUP, self.some(|this| this.block(depth - 1)))));
                }
                container
            }
            _ => self.tiptap(depth),
        }
    }

    fn tiptap(&mut self, depth: usize) -> Node {
        match self.rng.random_range(0..if depth == 0 { 6 } else { 12 }) {
            0 => self.textblock("heading"),
            1 => self.textblock("codeBlock"),
            2 => {
                let name = self.pick(&["horizontalRule", "image"]);
                self.node(name, [])
            }
            3..6 => self.textblock("paragraph"),
            6 | 7 => {
                let children = self.some(|this| this.tiptap(depth - 1));
                self.node(
                    if children.iter().all(|child| child.name == "paragraph") { "callout" } else { "blockquote" },
                    children,
                )
            }
            8 => self
                .table(|this| if this.rng.random_ratio(1, 6) { this.tiptap(0) } else { this.textblock("paragraph") }),
            _ => {
                let (list, item) =
                    self.pick(&[("bulletList", "listItem"), ("orderedList", "listItem"), ("taskList", "taskItem")]);
                let items = self.some(|this| {
                    let mut children = vec![this.textblock("paragraph")];
                    children.extend(this.some(|this| this.tiptap(depth - 1)).into_iter().skip(1));
                    this.node(item, children)
                });
                self.node(list, items)
            }
        }
    }

    fn blocknote(&mut self) -> Node {
        let schema = self.schema.clone();
        let names: Vec<&str> =
            schema.node_names().filter(|name| *name != GROUP && schema.is_block_content(name)).collect();
        match self.pick(&names) {
            "table" => self.table(|this| this.textblock("tableParagraph")),
            name if schema.is_textblock(name) => self.textblock(name),
            name => self.node(name, []),
        }
    }

    fn table(&mut self, content: fn(&mut Self) -> Node) -> Node {
        let (width, mut header) = (self.rng.random_range(1..3), self.rng.random_ratio(3, 4));
        let rows = self.some(|this| {
            let name = if std::mem::take(&mut header) { "tableHeader" } else { "tableCell" };
            Node::with("tableRow", (0..width).map(|_| Node::with(name, [content(this)])))
        });
        self.node("table", rows)
    }

    fn textblock(&mut self, name: &str) -> Node {
        let mut node = self.node(name, []);
        for _ in 0..self.rng.random_range(0..6) {
            if !self.schema.is_code(name) && self.rng.random_ratio(1, 6) {
                let name = self.pick(&["hardBreak", "hardBreak", "mention"]);
                node.push(Child::Element(self.node(name, [])));
            } else {
                let (text, marks) = (self.text(), self.marks(name));
                node.push_text(&text, &marks);
            }
        }
        node
    }

    fn marks(&mut self, parent: &str) -> Marks {
        let mut marks = Marks::new();
        for key in [
            "bold",
            "italic",
            "strike",
            "underline",
            "code",
            "link",
            "textColor",
            "comment--AAAAAAAA",
            "comment--BBBBBBBB",
        ] {
            let fits =
                self.schema.allows_mark(parent, key) && !marks.keys().any(|other| self.schema.excludes(key, other));
            if fits && self.rng.random_ratio(1, if key.len() < 7 { 4 } else { 12 }) {
                let mut value = match key {
                    "link" if self.schema.editor() == Tiptap && self.rng.random() => {
                        json!({"href": self.text(), "title": self.text(), "target": self.pick(&[Some("_blank"), None])})
                    }
                    "link" => json!({"href": self.text()}),
                    "textColor" => json!({"stringValue": self.text()}),
                    _ if key.starts_with("comment") => json!({"threadId": key}),
                    _ => json!({}),
                };
                self.schema.complete_mark(key, &mut value);
                marks.insert(key.to_owned(), value);
            }
        }
        marks
    }

    fn node(&mut self, name: &str, children: impl IntoIterator<Item = Node>) -> Node {
        let mut node = Node::with(name, children);
        let schema = self.schema.clone();
        for attr in schema.node(name).unwrap().attrs.keys().filter(|attr| *attr != "id") {
            let value: Value = match attr.as_str() {
                _ if self.rng.random() => continue,
                "level" | "start" => self.rng.random_range(1..=6).into(),
                "width" | "previewWidth" => self.rng.random_range(1.0..900.0).into(),
                "checked" | "showPreview" | "isToggleable" => self.rng.random::<bool>().into(),
                "type" => self.pick(&["a", "I"]).into(),
                "textAlignment" => self.pick(&["center", "justify", "odd"]).into(),
                "tone" | "user" => self.pick(&[&json!(7), &json!("7"), &json!({"a": [null]})]).clone(),
                _ => self.text().into(),
            };
            node.attrs.insert(attr.clone(), value);
        }
        node
    }

    fn text(&mut self) -> String {
        self.some(|this| this.pick(PIECES)).concat()
    }

    fn some<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.random_range(1..4)).map(|_| make(self)).collect()
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        *options.choose(&mut self.rng).unwrap()
    }
}
