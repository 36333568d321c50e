//! What a change of plain text stores.

use crate::api::SuggestionKind;
use crate::change::placement::Order;
use crate::items::{ItemId, Weight};
use crate::shared::LineCopy;
use std::ops::Range;

/// All new text here breaks its lines with `\n`. It gets the document's own line ending when it is drawn or written.
#[derive(Clone, Debug, PartialEq)]
pub enum Splice {
    /// Changes words and line breaks inside some lines. The edits are in order, and do not touch.
    Rewrite {
        seen: LineCopy,
        edits: Vec<LineEdit>,
    },
    Insert(LineDrop),
    Remove(LineCopy),
    Move(LineCopy, LineDrop),
}

/// What takes the place of some bytes of a passage.
#[derive(Clone, Debug, PartialEq)]
pub struct LineEdit {
    pub bytes: Range<usize>,
    pub text: String,
}

/// New whole lines, and where they go.
#[derive(Clone, Debug, PartialEq)]
pub struct LineDrop {
    /// Without the last line's break.
    pub text: String,
    /// The line that they follow, or none at the top.
    pub below: Option<ItemId>,
    /// Among the others that follow the same line.
    pub order: Order,
    /// Some units of the lines that the writer named. The place is gone once all of these are.
    pub beside: Vec<ItemId>,
}

impl Splice {
    pub fn kind(&self) -> SuggestionKind {
        match self {
            Self::Rewrite { .. } => SuggestionKind::Update,
            Self::Insert(_) => SuggestionKind::Add,
            Self::Remove(_) => SuggestionKind::Delete,
            Self::Move(..) => SuggestionKind::Move,
        }
    }

    /// The shared lines that it changes, as its writer saw them.
    pub fn seen(&self) -> Option<&LineCopy> {
        match self {
            Self::Rewrite { seen, .. } | Self::Remove(seen) | Self::Move(seen, _) => Some(seen),
            Self::Insert(_) => None,
        }
    }

    pub fn dropped(&self) -> Option<&LineDrop> {
        match self {
            Self::Insert(drop) | Self::Move(_, drop) => Some(drop),
            Self::Rewrite { .. } | Self::Remove(_) => None,
        }
    }

    pub fn dropped_mut(&mut self) -> Option<&mut LineDrop> {
        match self {
            Self::Insert(drop) | Self::Move(_, drop) => Some(drop),
            Self::Rewrite { .. } | Self::Remove(_) => None,
        }
    }

    /// The line that it changes, or else the one that it follows.
    pub fn line(&self) -> Option<ItemId> {
        self.seen().map(|seen| seen.line).or_else(|| self.dropped()?.below)
    }

    /// Whether it makes a block that is no line of the shared text, and so goes by the suggestion's own name for it.
    pub fn has_own_block(&self) -> bool {
        self.dropped().is_some() || matches!(self, Self::Rewrite { seen, .. } if !seen.is_one_line())
    }

    /// The units by which it is looked up. While it is pending, each line that it changes holds one of them.
    pub fn anchors(&self) -> Vec<ItemId> {
        let mut anchors = Vec::from_iter(self.dropped().map(|drop| drop.below.unwrap_or_default()));
        let Some(seen) = self.seen() else { return anchors };
        anchors.extend(seen.id_at(0).into_iter().chain([seen.line]));
        anchors.extend(seen.text.match_indices('\n').filter_map(|(at, _)| seen.id_at(at)));
        if let Self::Rewrite { edits, .. } = self {
            let around = |LineEdit { bytes, .. }: &LineEdit| {
                [seen.id_before(bytes.start), seen.id_at(bytes.start), seen.id_before(bytes.end), seen.id_at(bytes.end)]
            };
            anchors.extend(edits.iter().flat_map(around).flatten());
        }
        anchors
    }

    /// Its whole lines without it, and with it.
    pub fn lines(&self) -> (Option<String>, Option<String>) {
        let after = match self {
            Self::Rewrite { seen, edits } => Some(with_edits(&seen.text, 0..seen.text.len(), edits)),
            _ => self.dropped().map(|drop| drop.text.clone()),
        };
        (self.seen().map(|seen| with_line_feeds(&seen.text)), after)
    }

    /// The bytes from its first edit to its last.
    pub fn reach(edits: &[LineEdit]) -> Range<usize> {
        edits.first().zip(edits.last()).map(|(first, last)| first.bytes.start..last.bytes.end).unwrap_or_default()
    }

    /// Like [`Self::lines`], from the first word that differs to the last.
    pub fn texts(&self) -> (String, String) {
        if let Self::Rewrite { seen, edits } = self {
            let reach = Self::reach(edits);
            return (with_line_feeds(&seen.text[reach.clone()]), with_edits(&seen.text, reach, edits));
        }
        let (before, after) = self.lines();
        (before.unwrap_or_default(), after.unwrap_or_default())
    }
}

impl Weight for Splice {
    fn weight(&self) -> usize {
        /// An edit, with the places of its anchors in the fork's index.
        const EDIT_WEIGHT: usize = 400;
        let edits = if let Self::Rewrite { edits, .. } = self { &edits[..] } else { &[] };
        let new = edits.iter().map(|edit| &edit.text).chain(self.dropped().map(|drop| &drop.text));
        let seen = self.seen().map_or(0, |seen| seen.weight() + seen.text.matches('\n').count() * EDIT_WEIGHT / 4);
        size_of::<Self>() + seen + new.map(|text| EDIT_WEIGHT + text.len()).sum::<usize>()
    }
}

pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Some bytes of a text, with the edits that lie in them.
pub fn with_edits(text: &str, bytes: Range<usize>, edits: &[LineEdit]) -> String {
    let (mut result, mut done) = (String::new(), bytes.start);
    for edit in edits {
        result += &with_line_feeds(&text[done..edit.bytes.start]);
        result += &edit.text;
        done = edit.bytes.end;
    }
    result + &with_line_feeds(&text[done..bytes.end])
}
