//! The blocks of a long document that share rare words with a request. They often spare the model a search.

use std::cmp::Reverse;
use std::collections::HashSet;

use yfork_forks::{ReadQuery, Start};

use super::line::{Line, fitting};
use super::reader::LineReader;
use crate::common::ApiError;

/// Each term costs one search of the document.
const MAX_TERMS: usize = 12;
/// A term that is in more blocks than this tells nothing about the place.
const MAX_MATCHES: usize = 12;

/// The best matches that fit `budget`, less those that are `shown` already.
pub async fn find(
    reader: &LineReader<'_>,
    request: &str,
    shown: &[Line],
    budget: usize,
) -> Result<Vec<Line>, ApiError> {
    let shown: HashSet<_> = shown.iter().map(|line| line.target.id()).collect();
    let mut scored: Vec<(f64, Line)> = Vec::new();
    for term in terms(request) {
        let query = ReadQuery { find: Some(term), limit: MAX_MATCHES, ..reader.query(Start::Top, usize::MAX) };
        let page = reader.read(query, None).await?;
        if page.next.is_some() || page.lines.len() > MAX_MATCHES {
            continue;
        }
        let weight = 1.0 / page.lines.len() as f64;
        for line in page.lines.into_iter().filter(|line| !shown.contains(&line.target.id())) {
            match scored.iter_mut().find(|(_, known)| known.target == line.target) {
                Some((score, _)) => *score += weight,
                None => scored.push((weight, line)),
            }
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut lines = Vec::from_iter(scored.into_iter().map(|(_, line)| line).filter(|line| line.size() <= budget));
    lines.truncate(fitting(&lines, budget));
    Ok(lines)
}

/// Numbers first, then the longest words. Scripts that have no spaces are searched by pairs of characters.
fn terms(request: &str) -> Vec<String> {
    let is_number = |word: &str| word.contains(|c: char| c.is_ascii_digit());
    let mut terms = Vec::new();
    for word in request.split(|c: char| !c.is_alphanumeric()) {
        let letters = Vec::from_iter(word.to_lowercase().chars());
        if letters.iter().any(|letter| ('\u{3040}'..='\u{9fff}').contains(letter)) {
            terms.extend(letters.windows(2).map(String::from_iter));
        } else if letters.len() > 3 || is_number(word) {
            terms.push(String::from_iter(letters));
        }
    }
    let mut seen = HashSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    terms.sort_by_key(|term| Reverse((is_number(term), term.len())));
    terms.truncate(MAX_TERMS);
    terms
}
