//! Measures Markdown before it is parsed. The parser builds its whole tree first, with an entry for each sign that could
//! be markup and for each cell that a short row lacks.

use crate::ContentError;
use crate::limits::MAX_COLUMNS;

/// A cell takes one sign for three nodes, and a link two for one.
const SIGNS_PER_NODE: usize = 2;

/// Refuses a source that has too many signs for `limit` nodes.
pub(crate) fn check(source: &str, limit: usize) -> Result<(), ContentError> {
    let (mut signs, mut columns) = (0, 0);
    for line in source.lines() {
        let text = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-+.)".contains(c));
        let markers = line[..line.len() - text.len()].split(' ').map(|marker| match marker.bytes().last() {
            Some(b'-' | b'+' | b'.' | b')') => 2 + marker.matches('>').count(),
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
        let inline = text.bytes().filter(|c| b"*_~`[]<&\\$=".contains(c)).count();
        // A cell holds a paragraph, so it is two nodes at least.
        let cells = bars.max(2 * SIGNS_PER_NODE * columns * usize::from(columns > 1));
        signs += usize::from(!line.is_empty()) + markers.sum::<usize>() + inline + cells;
        if signs > SIGNS_PER_NODE * limit {
            return Err(ContentError::TooManyNodes(limit));
        }
    }
    Ok(())
}
