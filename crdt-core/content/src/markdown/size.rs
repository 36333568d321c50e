//! Measures Markdown before it is parsed. The parser builds its whole tree first, with an entry for each sign that could
//! be markup and for each cell that a short row lacks.

use crate::ContentError;
use crate::limits::{CELL_SIZE, MAX_COLUMNS};
use crate::tally::Tally;

/// A span that has a mark takes a sign at each end.
const SIGNS_PER_NODE: usize = 2;
/// What a cell or an item counts as: itself, its paragraph and its text.
const BLOCK_SIGNS: usize = 3 * SIGNS_PER_NODE;

static IS_INLINE_SIGN: [bool; 256] = {
    let (mut table, mut signs) = ([false; 256], b"*_~`[]<&\\$=".as_slice());
    while let [sign, rest @ ..] = signs {
        (table[*sign as usize], signs) = (true, rest);
    }
    table
};

/// Refuses a source that has too many signs for `limit` nodes, or far more missing cells than bytes.
pub(crate) fn check(source: &str, limit: usize) -> Result<(), ContentError> {
    let (mut signs, mut columns, mut missing_cells) = (0, 0_usize, 0);
    for line in source.lines() {
        let text = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-+.)".contains(c));
        let markers = line[..line.len() - text.len()].split(' ').map(|marker| match marker.bytes().last() {
            Some(b'-' | b'+' | b'.' | b')') => BLOCK_SIGNS - 1 + marker.matches('>').count(),
            _ => marker.matches('>').count(),
        });
        let bars = text.matches('|').count();
        if line.trim_start_matches([' ', '\t', '>']).is_empty() {
            columns = 0;
        } else if line.contains('-') && line.bytes().all(|c| b"|-: \t>".contains(&c)) {
            columns = columns.max(line.split('|').filter(|rule| rule.contains('-')).count());
        }
        if columns > MAX_COLUMNS {
            return Err(ContentError::TableTooWide);
        }
        missing_cells += columns.saturating_sub(bars + 1);
        let inline = text.bytes().map(|c| usize::from(IS_INLINE_SIGN[usize::from(c)])).sum::<usize>();
        let cells = bars.max(BLOCK_SIGNS * columns * usize::from(columns > 1));
        signs += usize::from(!line.is_empty()) + markers.sum::<usize>() + inline + cells;
        if signs > SIGNS_PER_NODE * limit {
            return Err(ContentError::TooManyNodes(limit));
        }
    }
    if Tally::new(source).spend(missing_cells * CELL_SIZE) { Ok(()) } else { Err(ContentError::TooLarge) }
}
