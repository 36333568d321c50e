//! Aligns words that are still arriving, so that the preview only grows.
//!
//! The ordinary diff revises itself as text arrives. This one reads left to right, never takes a decision back, and
//! holds back words that may yet turn out to be the old text.

use super::align::{AlignedStretch, push_stretch};
use rustc_hash::FxHashMap;

/// This many words in a row, spaces counted, show that the writer is back on the old text.
const REJOIN_WORDS: usize = 5;
/// Only the nearest places of a common word are tried, which keeps the work linear.
const CANDIDATES: usize = 32;

enum Next {
    /// The word is the old word at this index.
    Rejoins(usize),
    Undecided,
    New,
}

/// The stretches cover a prefix of both sides; the rest of the old side is unchanged.
pub fn align(old: &[&str], new: &[&str]) -> Vec<AlignedStretch> {
    let mut places: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    old.iter().enumerate().for_each(|(index, word)| places.entry(word).or_default().push(index));
    let mut stretches: Vec<AlignedStretch> = Vec::new();
    let mut at = 0;
    for index in 0..new.len() {
        let in_step = stretches.last().is_none_or(|last| last.equal);
        let unfinished = index + 1 == new.len();
        let next = match old.get(at) {
            Some(word) if in_step && unfinished && word.starts_with(new[index]) => Next::Undecided,
            Some(word) if in_step && *word == new[index] => Next::Rejoins(at),
            _ => look_ahead(old, at, &new[index..], &places),
        };
        match next {
            Next::Undecided => break,
            Next::New => {
                push_stretch(&mut stretches, AlignedStretch { equal: false, old: at..at, new: index..index + 1 })
            }
            Next::Rejoins(place) => {
                push_stretch(&mut stretches, AlignedStretch { equal: false, old: at..place, new: index..index });
                push_stretch(
                    &mut stretches,
                    AlignedStretch { equal: true, old: place..place + 1, new: index..index + 1 },
                );
                at = place + 1;
            }
        }
    }
    stretches
}

fn look_ahead(old: &[&str], at: usize, rest: &[&str], places: &FxHashMap<&str, Vec<usize>>) -> Next {
    // The last word may be unfinished, so it only has to begin an old word.
    let Some((last, finished)) = rest.split_last() else { return Next::Undecided };
    let Some(first) = finished.first() else {
        return if old[at..].iter().any(|word| word.starts_with(last)) { Next::Undecided } else { Next::New };
    };
    let places = places.get(first).map_or(&[][..], Vec::as_slice);
    for &place in places[places.partition_point(|&place| place < at)..].iter().take(CANDIDATES) {
        let agreed = old[place..].iter().zip(finished).take(REJOIN_WORDS).take_while(|(a, b)| a == b).count();
        if agreed == REJOIN_WORDS {
            return Next::Rejoins(place);
        }
        if agreed == finished.len() && old.get(place + agreed).is_some_and(|word| word.starts_with(last)) {
            return Next::Undecided;
        }
    }
    Next::New
}
