//! Every word arrives, and what changes its meaning or formatting is listed in `dropped`.
//!
//! Pages are generated in the spellings of many programs, together with what a reader of each word would see.

use super::*;
use crate::{Child, ListKind, Node};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeSet;

/// What is true of a word, such as `bold`, `heading` or `numbers@2` for its item in a list inside a list.
type Traits = BTreeSet<String>;

/// A trait, the tag and the CSS that give it, the CSS that takes it off, and a word of the line that lists its loss.
const FORMATS: [(&str, &str, &str, &str, &str); 7] = [
    ("bold", "strong", "font-weight:700", "font-weight:normal", "bold"),
    ("italic", "i", "font-style:italic", "font-style:normal", "italic"),
    ("strike", "del", "text-decoration:line-through", "", "strike"),
    ("underline", "u", "text-decoration-line:underline", "", "underline"),
    ("superscript", "sup", "vertical-align:super", "", "superscript"),
    ("red", "font color=red", "color:red", "color:black;margin:0", "textColor"),
    ("big", "big", "font-size:40px", "", "font size"),
];

struct Page {
    rng: StdRng,
    sheet: String,
    body: String,
    words: Vec<Traits>,
}

impl Page {
    fn generate(seed: u64) -> Self {
        let mut page =
            Self { rng: StdRng::seed_from_u64(seed), sheet: String::new(), body: "<p>".into(), words: Vec::new() };
        // Plain text is the most of a page, so that another size stands out.
        (0..100).for_each(|_| page.body += "plain ");
        (0..4).for_each(|_| page.block(&Traits::new(), 0));
        page
    }

    fn with(traits: &Traits, more: &str) -> Traits {
        traits.iter().cloned().chain([more.to_owned()]).collect()
    }

    /// The attribute that gives an element `css`, in one of the ways that programs have.
    fn styled(&mut self, css: &str) -> String {
        let name = format!("c{}", self.sheet.len());
        let (selector, attr) = match self.rng.random_range(0..4) {
            0 => return format!(" STYLE='{css}'"),
            1 => (format!(".{name}"), "class"),
            2 => (format!("h6, body *.{name}"), "class"),
            _ => (format!("#{name}"), "id"),
        };
        self.sheet += &format!("{selector} {{\r\n mso-x:\"}}\"; {css}; }}\n");
        format!(" {attr}={name}")
    }

    fn inline(&mut self, traits: &Traits, depth: usize) {
        for _ in 0..self.rng.random_range(1..3) {
            let (name, tag, on, off, _) = *FORMATS.choose(&mut self.rng).unwrap();
            let (opening, inside) = match self.rng.random_range(0..if depth < 3 { 5 } else { 1 }) {
                1 => (tag.to_owned(), Self::with(traits, name)),
                2 => ("span".to_owned() + &self.styled(on), Self::with(traits, name)),
                3 if !off.is_empty() => {
                    ("span".to_owned() + &self.styled(off), traits.iter().filter(|it| *it != name).cloned().collect())
                }
                _ => {
                    let gap = [" ", "\n", "<br>", "</br>", " <!-- x --> ", "&nbsp;"].choose(&mut self.rng).unwrap();
                    self.body += &format!("w{}{gap}", self.words.len());
                    self.words.push(traits.clone());
                    continue;
                }
            };
            self.body += &format!("<{opening}>");
            self.inline(&inside, depth + 1);
            self.body += &format!("</{}>", opening.split(' ').next().unwrap());
        }
    }

    fn block(&mut self, traits: &Traits, depth: usize) {
        let (open, close, inside) = match self.rng.random_range(0..if depth < 2 { 9 } else { 2 }) {
            0 => ("<p>".to_owned(), *["", "</p>"].choose(&mut self.rng).unwrap(), traits.clone()),
            1 => ("<P dir=rtl>".to_owned(), "</P>", Self::with(traits, "rtl")),
            2 => ("<h2>".to_owned(), "</h2>", Self::with(traits, "heading")),
            3 => (format!("<p{}>", self.styled("text-align:center")), "</p>", Self::with(traits, "center")),
            4 => ("<table><tr><td>".to_owned(), "</table>", Self::with(traits, "table")),
            5 | 6 => return self.list(traits),
            _ => {
                let (name, _, css, ..) = FORMATS[self.rng.random_range(0..4)];
                let attr = self.styled(css);
                self.body += &format!("<div{attr}>");
                (0..2).for_each(|_| self.block(&Self::with(traits, name), depth + 1));
                return self.body += "</div>";
            }
        };
        self.body += &open;
        self.inline(&inside, 0);
        self.body += close;
    }

    fn list(&mut self, traits: &Traits) {
        let (program, mut level) = (self.rng.random_range(0..3), 0);
        for number in 1..self.rng.random_range(2..6) {
            level = if program == 2 { 1 } else { self.rng.random_range(1..=level + 1) };
            let is_on = self.rng.random_bool(0.5);
            let (kind, tag, marker) =
                if is_on { ("Numbers", "ol", format!("{number}.")) } else { ("Bullets", "ul", "o".into()) };
            let (open, close, kind) = match program {
                0 => (
                    format!(
                        "<p style='mso-list:l0 level{level} lfo1'><span style='mso-list:Ignore'>{marker}&nbsp;</span>"
                    ),
                    "</p>\n".into(),
                    kind,
                ),
                1 => (format!("<{tag} class=lst-kix_a-{}><li>", level - 1), format!("</{tag}>"), kind),
                _ => {
                    let (state, kind) = if is_on { ("on", "Done") } else { ("off", "Tasks") };
                    (
                        format!("<ul class=to-do-list><li><div class='checkbox checkbox-{state}'></div> "),
                        "</ul>".into(),
                        kind,
                    )
                }
            };
            self.body += &open;
            self.inline(&Self::with(traits, &format!("{kind}@{level}")), 1);
            self.body += &close;
        }
        self.body += "<hr>";
    }
}

/// Each numbered word in `node`, with what the editor shows of it.
fn read_words(node: &Node, schema: &Schema, mut traits: Traits, mut level: usize, words: &mut Vec<(usize, Traits)>) {
    let (names, content) = (schema.editor().names(), node.content());
    if names.container.is_none_or(|container| node.name == container)
        && let Some(kind) = names.kind_of(&content.name)
    {
        level += 1;
        traits.retain(|name| !name.contains('@'));
        traits.insert(format!("{kind:?}@{level}"));
    }
    if node.is_checked() && traits.remove(&format!("{:?}@{level}", ListKind::Tasks)) {
        traits.insert(format!("Done@{level}"));
    }
    traits.extend(["heading", "table"].into_iter().filter(|name| node.name == *name).map(str::to_owned));
    traits.extend(
        node.attrs
            .values()
            .filter_map(Value::as_str)
            .filter(|value| ["rtl", "center"].contains(value))
            .map(str::to_owned),
    );
    for child in &node.children {
        match child {
            Child::Element(inner) => read_words(inner, schema, traits.clone(), level, words),
            Child::Text(span) => {
                let of_mark = |(key, value): (&String, &Value)| match key.as_str() {
                    "textColor" => vec!["red".to_owned()],
                    "textStyle" => [("color", "red"), ("fontSize", "big")]
                        .iter()
                        .filter(|it| !value[it.0].is_null())
                        .map(|it| it.1.into())
                        .collect(),
                    _ => vec![key.clone()],
                };
                let traits: Traits = span.marks.iter().flat_map(of_mark).chain(traits.clone()).collect();
                let numbered = span.text.split_whitespace().filter(|word| *word != "plain");
                words.extend(
                    numbered.map(|word| (word[1..].parse().unwrap_or_else(|_| panic!("{word:?}")), traits.clone())),
                );
            }
        }
    }
}

/// Whether a line of `dropped` accounts for a word that lost or gained the trait `name`.
fn is_listed(name: &str, expected: &Traits, imported: &Imported) -> bool {
    let word = match name {
        "rtl" => "right-to-left",
        "center" => "alignment",
        "table" => "table",
        // The size of a heading, or of raised text, goes with its type.
        "big" if expected.contains("heading") || expected.contains("superscript") => return true,
        _ if expected.contains("Tasks@1") || expected.contains("Done@1") => {
            if name.contains('@') {
                "task"
            } else {
                name
            }
        }
        _ => name,
    };
    let word = FORMATS.iter().find(|format| format.0 == word).map_or(word, |format| format.4);
    imported.dropped.iter().any(|dropped| dropped.what.contains(word))
}

#[test]
fn every_word_arrives_and_every_change_is_listed() {
    let schemas = [Schema::stock(Tiptap), Schema::stock(BlockNote), extended_tiptap()];
    for seed in 0..if std::env::var_os("YFORK_SLOW").is_some() { 30_000 } else { 400 } {
        let page = Page::generate(seed);
        let source = format!("<html><head><style>{}</style></head><body>{}", page.sheet, page.body);
        for (at, schema) in schemas.iter().enumerate() {
            let imported = import(&source, schema).unwrap();
            let mut words = Vec::new();
            read_words(&imported.doc, schema, Traits::new(), 0, &mut words);
            let label = || {
                format!("seed {seed}, schema {at}: {source}\n{}\n{:?}", shown(&imported), imported.dropped)
                    .replace("plain ", "")
            };
            assert!(words.iter().map(|(number, _)| *number).eq(0..page.words.len()), "{}", label());
            for ((number, got), expected) in words.iter().zip(&page.words) {
                let unlisted: Vec<_> =
                    got.symmetric_difference(expected).filter(|name| !is_listed(name, expected, &imported)).collect();
                assert!(unlisted.is_empty(), "w{number} differs in {unlisted:?}; {}", label());
            }
            // This editor has a place for everything, so listing a loss is no way out.
            assert!(at < 2 || imported.dropped.is_empty(), "{}", label());
        }
    }
}
