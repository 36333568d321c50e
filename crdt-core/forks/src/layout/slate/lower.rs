//! Turns nodes into Slate's stored elements.

use super::lift::{has_lines, is_bare, is_container};
use super::properties::{ID, TYPE, lift_attrs, link_mark, lower_attrs, lower_marks};
use super::spelling::Spelling;
use crate::items::{TextRun, YChild, YElement};
use crate::layout::editor_ids::random_id;
use crate::layout::embedded::{Derived, InlinePart, Lowering, Wrapping, inlines, wrapped};
use crate::layout::stored_type::{Form, NEW, StoredChild, StoredType};
use serde_json::Value;
use yfork_content::editor::slate::{CODE_LINE, known_type};
use yfork_content::{Attrs, Marks};

pub fn block(block: &YElement, lowering: &mut Lowering) -> StoredType {
    SlateWriter { spelling: Spelling::new(lowering.schema, lowering.examples), lowering }.element(block, None)
}

struct SlateWriter<'a, 'l> {
    spelling: Spelling<'l>,
    lowering: &'a mut Lowering<'l>,
}

impl SlateWriter<'_, '_> {
    /// A new element gets the type `kind`, if its place dictates one.
    fn element(&mut self, element: &YElement, kind: Option<&str>) -> StoredType {
        let old = self.lowering.origins.stored(element.id);
        let mut stored = self.head(old, &element.name, kind, &element.attrs);
        let (node, kind) = (element.name.as_str(), stored.string(TYPE));
        match &element.children[..] {
            _ if node == "codeBlock" && old.map_or_else(|| self.spelling.has_code_lines(kind), has_lines) => {
                self.lines(element, &mut stored);
            }
            // An element holds either text or blocks, so a second block moves bare text into a paragraph.
            [YChild::Element(line)]
                if is_container(node)
                    && line.name == "paragraph"
                    && line.attrs.is_empty()
                    && (line.id == NEW || Derived::is_derived(line.id))
                    && old.map_or_else(|| self.spelling.takes_bare_text(node, kind), is_bare) =>
            {
                self.content(&line.children, &mut stored);
            }
            _ if node == "listItem" => {
                for (index, inner) in element.elements().enumerate() {
                    let kind = self.spelling.item_text().filter(|_| index == 0 && inner.name == "paragraph");
                    stored.push(self.element(inner, kind));
                }
            }
            children => self.content(children, &mut stored),
        }
        stored
    }

    /// An element without its content.
    fn head(&mut self, old: Option<&StoredType>, node: &str, kind: Option<&str>, attrs: &Attrs) -> StoredType {
        let level = attrs.get("level").and_then(Value::as_u64);
        let head = |kind: &str, attrs: &Attrs| StoredType::new(Form::Text, lower_attrs(node, kind, attrs));
        let Some(old) = old else {
            let mut stored = head(kind.unwrap_or_else(|| self.spelling.kind(node, level)), attrs);
            let is_block = self.lowering.schema.has(node) && !self.lowering.schema.is_inline(node);
            if self.spelling.gives_ids() && node != "link" && is_block {
                stored.attrs.entry(ID[0].to_owned()).or_insert_with(|| random_id(&mut self.lowering.rng).into());
            }
            return stored;
        };
        let was = old.string(TYPE);
        let has_other_level = known_type(was).and_then(|it| it.level).is_some_and(|it| Some(it.into()) != level);
        old.changed(
            &head(was, &lift_attrs(old)),
            &head(if has_other_level { self.spelling.kind(node, level) } else { was }, attrs),
        )
    }

    fn content(&mut self, children: &[YChild], stored: &mut StoredType) {
        let content = inlines(children, &self.lowering.origins);
        for Wrapping { value, id, content } in wrapped(&content, "link", &self.lowering.origins, link_mark) {
            let Some(value) = value else {
                self.add(content, stored);
                continue;
            };
            let old = self.lowering.origins.stored(id);
            let mut attrs = old.map(lift_attrs).unwrap_or_default();
            attrs.insert("href".to_owned(), value["href"].clone());
            let mut link = self.head(old, "link", None, &attrs);
            self.add(content, &mut link);
            stored.push(link);
        }
    }

    fn add(&mut self, content: &[InlinePart], stored: &mut StoredType) {
        for inline in content {
            let old = match self.lowering.origins.place(inline.id()).map(|place| place.child()) {
                Some(StoredChild::Letters(run)) => run.marks.clone(),
                _ => Marks::new(),
            };
            match inline {
                InlinePart::Letters(run) => stored.push_letters(run.start, &run.text, &lower_marks(&run.marks, &old)),
                InlinePart::Element(inner) if inner.name == "hardBreak" => stored.push_letters(inner.id, "\n", &old),
                InlinePart::Element(inner) => stored.push(self.element(inner, None)),
            }
        }
    }

    /// A line stays in the element that held its first stored letter, or else in the one that its line break stood for.
    fn lines(&mut self, code: &YElement, stored: &mut StoredType) {
        let origins = &self.lowering.origins;
        let mut lines: Vec<(Option<&StoredType>, Vec<InlinePart>)> = vec![(None, Vec::new())];
        for inline in inlines(&code.children, origins) {
            let InlinePart::Letters(run) = &inline else { continue };
            let home = origins.stored(run.start).or_else(|| origins.around(run.start).next());
            let is_cut = run.start == NEW || origins.stored(run.start).is_some();
            let pieces = if is_cut { Vec::from_iter(run.text.split('\n')) } else { vec![run.text.as_str()] };
            for (index, text) in pieces.into_iter().enumerate() {
                lines.extend((index > 0).then(|| (None, Vec::new())));
                let Some((old, content)) = lines.last_mut() else { continue };
                *old = old.or(home.filter(|_| index == 0));
                content.push(InlinePart::Letters(TextRun { text: text.to_owned(), ..run.clone() }));
            }
        }
        let mut taken = NEW;
        for (old, content) in lines {
            let old = old.filter(|old| old.id != std::mem::replace(&mut taken, old.id));
            let mut line = old.map_or_else(|| self.head(None, CODE_LINE, None, &Attrs::new()), StoredType::head);
            self.add(&content, &mut line);
            stored.push(line);
        }
    }
}
