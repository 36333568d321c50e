//! A bound on how much the runs of a text repeat their marks.
//!
//! Yjs stores a mark once for its whole range, and a copy of the text has it on every run.

use crate::items::Weight;
use crate::layout::error::LayoutError;
use yfork_content::Marks;

/// What the marks of any run may weigh.
const BYTES_PER_RUN: usize = 2 << 10;
/// How often a text may repeat marks that weigh more.
const HEAVY_REPEATS: usize = 16;

#[derive(Default)]
pub struct MarkRepeats {
    runs: usize,
    total: usize,
    heaviest: usize,
}

impl MarkRepeats {
    /// Counts the marks of the text's next run.
    pub fn add(&mut self, marks: &Marks) -> Result<(), LayoutError> {
        let weight = marks.weight();
        (self.runs, self.total, self.heaviest) = (self.runs + 1, self.total + weight, self.heaviest.max(weight));
        let allowed = self.runs * BYTES_PER_RUN + self.heaviest * HEAVY_REPEATS;
        if self.total <= allowed { Ok(()) } else { Err(LayoutError::RepeatedMarks) }
    }
}
