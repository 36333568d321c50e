//! A copy of whole lines that remembers the Yjs item behind every character.

use crate::items::{ItemId, TextRun, Weight, units};
use std::ops::Range;

/// One line, or several with the line breaks between them. The last line's own break is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LineCopy {
    /// The id of the last line.
    pub line: ItemId,
    pub text: String,
    /// For each run of consecutive ids: its first byte in `text`, and its first id.
    starts: Vec<(usize, ItemId)>,
}

impl LineCopy {
    pub fn new(line: ItemId, runs: impl IntoIterator<Item = TextRun>) -> Self {
        let mut passage = Self { line, ..Self::default() };
        for run in runs {
            passage.starts.push((passage.text.len(), run.start));
            passage.text.push_str(&run.text);
        }
        passage
    }

    /// The runs of some bytes, each with its first id.
    pub fn runs(&self, bytes: Range<usize>) -> impl Iterator<Item = (ItemId, &str)> {
        let first = self.starts.partition_point(|(start, _)| *start <= bytes.start).saturating_sub(1);
        (first..self.starts.len()).map_while(move |index| {
            let (start, id) = self.starts[index];
            let end = self.starts.get(index + 1).map_or(self.text.len(), |(next, _)| *next);
            let part = start.max(bytes.start)..end.min(bytes.end);
            let id = id.plus(units(self.text.get(start..part.start)?));
            Some((id, self.text.get(part).filter(|text| !text.is_empty())?))
        })
    }

    pub fn all_runs(&self) -> impl Iterator<Item = (ItemId, &str)> {
        self.runs(0..self.text.len())
    }

    pub fn to_runs(&self) -> Vec<TextRun> {
        self.all_runs().map(text_run).collect()
    }

    /// The id of every UTF-16 unit in some bytes.
    pub fn ids(&self, bytes: Range<usize>) -> impl Iterator<Item = ItemId> {
        self.runs(bytes).flat_map(|(id, text)| (0..units(text)).map(move |offset| id.plus(offset)))
    }

    /// The unit that ends just before a byte.
    pub fn id_before(&self, byte: usize) -> Option<ItemId> {
        self.ids(self.text.floor_char_boundary(byte.checked_sub(1)?)..byte).last()
    }

    /// The unit that begins at a byte.
    pub fn id_at(&self, byte: usize) -> Option<ItemId> {
        self.ids(byte..self.text.ceil_char_boundary(byte + 1)).next()
    }

    /// Whether both have the same characters, however those are cut into runs.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.text == other.text && self.ids(0..self.text.len()).eq(other.ids(0..other.text.len()))
    }

    pub fn is_one_line(&self) -> bool {
        !self.text.contains('\n')
    }

    /// The bytes of each line, without its break.
    pub fn lines(&self) -> Vec<Range<usize>> {
        let (mut lines, mut start) = (Vec::new(), 0);
        for (end, _) in self.text.match_indices('\n') {
            lines.push(start..end - usize::from(self.text[start..end].ends_with('\r')));
            start = end + 1;
        }
        lines.push(start..self.text.len());
        lines
    }

    /// The id of the line that ends at a byte.
    pub fn line_ending_at(&self, end: usize) -> ItemId {
        self.text[end..].find('\n').and_then(|distance| self.id_at(end + distance)).unwrap_or(self.line)
    }

    /// Some of its lines.
    pub fn part(&self, bytes: Range<usize>) -> Self {
        Self::new(self.line_ending_at(bytes.end), self.runs(bytes).map(text_run))
    }

    /// The passage with each range of bytes replaced by a text whose first id is given.
    pub fn rewritten<'a>(&self, edits: impl IntoIterator<Item = (Range<usize>, ItemId, &'a str)>) -> Self {
        let (mut runs, mut done) = (Vec::new(), 0);
        for (bytes, id, text) in edits {
            runs.extend(self.runs(done..bytes.start).chain((!text.is_empty()).then_some((id, text))).map(text_run));
            done = bytes.end;
        }
        Self::new(self.line, runs.into_iter().chain(self.runs(done..self.text.len()).map(text_run)))
    }
}

fn text_run((start, text): (ItemId, &str)) -> TextRun {
    TextRun { start, text: text.to_owned(), marks: Default::default() }
}

impl Weight for LineCopy {
    fn weight(&self) -> usize {
        self.text.len() + size_of_val(&self.starts[..])
    }
}
