//! Finds a phrase in a block, for the `replace` operation.

use super::splice::FlatText;
use crate::error::OperationError;
use crate::parts::{PartIndex, PartTree, ROOT};
use rustc_hash::FxHashMap;

/// One place where a text has the phrase.
#[derive(Clone, Copy)]
pub struct PhraseMatch<T> {
    pub holder: T,
    /// In bytes.
    pub at: usize,
    is_whole_word: bool,
}

/// Finds the leaves that may hold a phrase without reading them all, once a block has been searched a few times.
#[derive(Default)]
pub struct PhraseIndex {
    searches: usize,
    /// The leaves that have, or once had, each run of three bytes.
    leaves: FxHashMap<[u8; 3], Vec<PartIndex>>,
}

impl PhraseIndex {
    /// So many searches cost about as much as building the index does.
    const PLAIN_SEARCHES: usize = 4;

    pub fn candidates(&mut self, tree: &mut PartTree, phrase: &str) -> Vec<PartIndex> {
        self.searches += 1;
        if self.searches <= Self::PLAIN_SEARCHES {
            return tree.leaves(ROOT);
        }
        let written = tree.take_written();
        for leaf in if self.searches == Self::PLAIN_SEARCHES + 1 { tree.leaves(ROOT) } else { written } {
            let text = tree.leaf(leaf).map(|node| FlatText::searchable(node, tree.schema()).text).unwrap_or_default();
            triples(&text).for_each(|triple| self.leaves.entry(triple).or_default().push(leaf));
        }
        let lists = triples(phrase).map(|triple| self.leaves.get(&triple).map_or(&[][..], Vec::as_slice));
        let Some(mut leaves) = lists.min_by_key(|leaves| leaves.len()).map(<[_]>::to_vec) else {
            return tree.leaves(ROOT);
        };
        leaves.sort_unstable();
        leaves.dedup();
        leaves.retain(|leaf| !tree.is_removed(*leaf) && tree.has_place(*leaf));
        leaves
    }
}

fn triples(text: &str) -> impl Iterator<Item = [u8; 3]> {
    text.as_bytes().windows(3).map(|bytes| [bytes[0], bytes[1], bytes[2]])
}

pub fn matches_in<T: Copy>(holder: T, text: &str, find: &str) -> Vec<PhraseMatch<T>> {
    let places = text.match_indices(find).map(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + find.len()..]);
        let is_whole_word = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        PhraseMatch { holder, at, is_whole_word }
    });
    places.collect()
}

impl<T> PhraseMatch<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> PhraseMatch<U> {
        PhraseMatch { holder: change(self.holder), at: self.at, is_whole_word: self.is_whole_word }
    }
}

/// The matches that are meant: all of them, the only one, or the only one that is a whole word.
pub fn choose<T>(
    mut matches: Vec<PhraseMatch<T>>,
    all: bool,
    place: &str,
) -> Result<Vec<PhraseMatch<T>>, OperationError> {
    let count = matches.len();
    if all || count < 2 {
        return Ok(matches);
    }
    matches.retain(|found| found.is_whole_word);
    if matches.len() == 1 {
        return Ok(matches);
    }
    Err(OperationError::Invalid(format!(
        "\"find\" is in the {place} {count} times; add the words around it, or set \"all\""
    )))
}

/// The markup with `find` changed. None if it does not hold it.
pub fn in_markup(mut markup: String, find: &str, with: &str, all: bool) -> Result<Option<String>, OperationError> {
    let matches = choose(matches_in((), &markup, find), all, "block")?;
    match matches[..] {
        [] => return Ok(None),
        [PhraseMatch { at, .. }] => markup.replace_range(at..at + find.len(), with),
        _ => markup = markup.replace(find, with),
    }
    Ok(Some(markup))
}
