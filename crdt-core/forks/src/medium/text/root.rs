//! One root of plain text: as it is now, and as its lines were at a moment.

use crate::items::{ItemId, YText};
use crate::layout::{Root, Shallow};
use crate::shared::{Common, LineCopy, Lines, Moment};
use std::cell::Ref;
use yfork_yjs::sequence::Sequence;
use yrs::Doc;

pub struct PlainText<'a> {
    pub(super) doc: &'a Doc,
    pub(super) common: &'a Common,
    sequence: Ref<'a, Sequence>,
}

impl<'a> PlainText<'a> {
    pub fn new(doc: &'a Doc, root: &Root, common: &'a Common) -> Self {
        Self { doc, common, sequence: common.texts.get(doc, &root.fragment) }
    }

    pub(super) fn lines(&self) -> Lines<'_> {
        Lines(&self.sequence)
    }

    /// The line that has this id now.
    pub(super) fn line(&self, line: ItemId) -> Option<LineCopy> {
        self.lines().end_of(line).map(|end| self.lines().passage(end..end))
    }

    /// A line as it was at a moment, unless that is forgotten or there was no such line.
    pub(super) fn line_at(&self, line: ItemId, moment: Moment) -> Option<LineCopy> {
        let snapshots = Some(&self.common.snapshots).filter(|snapshots| !snapshots.is_forgotten(line, moment))?;
        match snapshots.unchanged_until(line, moment).and_then(|_| snapshots.part_at(line, line, moment, || None)) {
            Some(Shallow::Text(YText { runs, .. })) => Some(LineCopy::new(line, runs)),
            _ => self.line(line),
        }
    }
}
