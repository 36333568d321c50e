//! Builds the content of a lifted element.

use super::ids::Derived;
use crate::items::{ItemId, TextRun, YChild, YElement, YText};
use crate::layout::error::LayoutError;
use crate::layout::repeats::MarkRepeats;
use yfork_content::{Attrs, Marks};

/// The children of one element so far. Each text is a stretch of one stored type, so a link's words are a text of
/// their own.
pub struct Lifting {
    children: Vec<YChild>,
    /// The id of the next text, unless the last one is still open.
    next_text: Option<ItemId>,
    repeats: MarkRepeats,
}

impl Lifting {
    pub fn new(element: ItemId) -> Self {
        Self { children: Vec::new(), next_text: Some(Derived::TextIn.of(element)), repeats: MarkRepeats::default() }
    }

    /// Ends the open text. The next one gets this id.
    pub fn begin_text(&mut self, id: ItemId) {
        self.next_text = Some(id);
    }

    pub fn letters(&mut self, start: ItemId, text: &str, marks: &Marks) -> Result<(), LayoutError> {
        if text.is_empty() {
            return Ok(());
        }
        self.repeats.add(marks)?;
        self.children.extend(self.next_text.take().map(|id| YChild::Text(YText { id, runs: Vec::new() })));
        if let Some(YChild::Text(YText { runs, .. })) = self.children.last_mut() {
            match runs.last_mut() {
                Some(last) if last.marks == *marks && last.last().plus(1) == start => last.text.push_str(text),
                _ => runs.push(TextRun { start, text: text.to_owned(), marks: marks.clone() }),
            }
        }
        Ok(())
    }

    pub fn element(&mut self, element: YElement) {
        self.begin_text(Derived::TextAfter.of(element.id));
        self.children.push(YChild::Element(element));
    }

    pub fn line_break(&mut self, id: ItemId) {
        self.element(YElement { id, name: "hardBreak".to_owned(), attrs: Attrs::new(), children: Vec::new() });
    }

    pub fn finish(self) -> Vec<YChild> {
        self.children
    }
}

/// The children of an element that has to hold blocks, with a paragraph around each stretch of those that are none.
pub fn in_paragraphs(holder: ItemId, children: Vec<YChild>, is_block: impl Fn(&YElement) -> bool) -> Vec<YChild> {
    let paragraph = |id| YElement { id, name: "paragraph".to_owned(), attrs: Attrs::new(), children: Vec::new() };
    let mut blocks: Vec<YElement> = Vec::new();
    for child in children {
        match (child, blocks.last_mut()) {
            (YChild::Element(block), _) if is_block(&block) => blocks.push(block),
            (child, Some(open)) if Derived::is_derived(open.id) => open.children.push(child),
            (child, last) => {
                let id = last.map_or(Derived::ParagraphIn.of(holder), |last| Derived::ParagraphAfter.of(last.id));
                blocks.push(YElement { children: vec![child], ..paragraph(id) });
            }
        }
    }
    if blocks.is_empty() {
        blocks.push(paragraph(Derived::ParagraphIn.of(holder)));
    }
    blocks.into_iter().map(YChild::Element).collect()
}
