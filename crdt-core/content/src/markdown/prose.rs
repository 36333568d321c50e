//! Finds the parts of a Markdown source that are running text, as against code, tags and the targets of links.

use super::events::events;
use super::syntax::{CODE, FENCED, HIDDEN};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Tag, TagEnd};
use std::ops::Range;

pub(super) struct Prose {
    /// The source, byte for byte, with a control character in place of each byte that is no running text.
    pub view: String,
    /// The inline content of each paragraph, heading, item and cell.
    pub blocks: Vec<TextBlock>,
}

pub(super) struct TextBlock {
    pub range: Range<usize>,
    pub is_cell: bool,
}

impl Prose {
    pub fn of(source: &str) -> Self {
        let (mut view, mut blocks) = (source.as_bytes().to_vec(), Vec::<TextBlock>::new());
        let (mut is_open, mut is_cell, mut in_code, mut last_end) = (false, false, false, 0);
        for (event, range) in events(source) {
            let (hidden, with) = match &event {
                Event::Code(_) => (range.clone(), CODE),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => (range.clone(), FENCED),
                Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => (range.clone(), HIDDEN),
                Event::Start(Tag::Link { link_type: LinkType::Inline | LinkType::Reference, .. }) => {
                    (range.start..range.start + 1, HIDDEN)
                }
                // The text of the other links is also their target or their label.
                Event::Start(Tag::Link { .. }) => (range.clone(), HIDDEN),
                Event::End(TagEnd::Link) => (last_end.clamp(range.start, range.end)..range.end, HIDDEN),
                _ => (0..0, HIDDEN),
            };
            view.get_mut(hidden).unwrap_or_default().fill(with as u8);
            last_end = if matches!(event, Event::Start(_)) { range.start } else { range.end };
            match blocks.last_mut() {
                _ if in_code || !is_inline(&event) => {
                    is_open = false;
                    is_cell = matches!(event, Event::Start(Tag::TableCell));
                    in_code = matches!(event, Event::Start(Tag::CodeBlock(_)) | Event::Text(_));
                }
                Some(block) if is_open => block.range.end = block.range.end.max(range.end),
                _ => {
                    let escape = usize::from(source.as_bytes()[..range.start].ends_with(b"\\"));
                    blocks.push(TextBlock { range: range.start - escape..range.end, is_cell });
                    is_open = true;
                }
            }
        }
        Self { view: String::from_utf8(view).unwrap_or_else(|_| source.to_owned()), blocks }
    }
}

fn is_inline(event: &Event<'_>) -> bool {
    let is_span = |tag: TagEnd| {
        matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
    };
    match event {
        Event::Start(tag) => is_span(tag.to_end()),
        Event::End(tag) => is_span(*tag),
        Event::Html(_) | Event::Rule | Event::TaskListMarker(_) => false,
        _ => true,
    }
}
