//! Finds the rewritten words in an answer about a selection inside one text.
//!
//! A writer gives all of the text, only the selected words, or those with a little of what is around them.

use std::ops::Range;

use crate::change::align;
use crate::items::is_letter;

/// A side of the selection that has fewer words than this may have been rewritten, where a longer one was left out.
const FEW_WORDS: usize = 3;

/// Where an answer has the new words.
#[derive(Debug, PartialEq)]
pub struct Found {
    /// The bytes of the old text that they replace.
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Whether the answer repeats the text before the selection, and the text after it, changed or not.
    pub repeats: [bool; 2],
}

/// `selected` is a range of bytes in `old`.
pub fn find_rewrite(old: &str, selected: Range<usize>, answer: &str) -> Found {
    let (before, after) = (&old[..selected.start], &old[selected.end..]);
    // Deleting a word takes one of the spaces beside it.
    for (before, after) in [(before, after), (before.trim_end(), after.trim_start())] {
        if answer.strip_prefix(before).is_some_and(|rest| rest.ends_with(after)) && has_words(&[before, after].concat())
        {
            let new = before.len()..answer.len() - after.len();
            return Found { old: before.len()..old.len() - after.len(), new, repeats: [true; 2] };
        }
    }
    let [old_back, answer_back] = [old, answer].map(|text| String::from_iter(text.chars().rev()));
    let sides = [LeadingText::of(old, before.len(), answer), LeadingText::of(&old_back, after.len(), &answer_back)];
    let (matched, outside) = (sides[0].matched + sides[1].matched, sides[0].words + sides[1].words);
    let [all, inside, given] = [old, &old[selected.clone()], answer].map(|text| words(text).len());
    let is_whole = matched * 2 > outside || (matched * 4 > outside && given.abs_diff(all) < given.abs_diff(inside));
    let repeats =
        sides.each_ref().map(|side| is_whole && side.words > 0 && (side.matched > 0 || side.words < FEW_WORDS));
    let [head, tail] = [0, 1].map(|at| if repeats[at] { sides[at].end } else { sides[at].overlap });
    let mut new = head..(answer.len() - tail).max(head);
    // A double click also selects the space after a word, which the answer leaves out.
    let mut kept = selected;
    if !new.is_empty() {
        let (from, to) = (&old[kept.clone()], &answer[new.clone()]);
        [(&mut kept, from), (&mut new, to)].into_iter().for_each(|(range, text)| *range = trimmed(range.start, text));
    }
    Found { old: kept, new, repeats }
}

fn trimmed(start: usize, text: &str) -> Range<usize> {
    let start = start + text.len() - text.trim_start().len();
    start..start + text.trim().len()
}

fn has_words(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

/// The text before a selection, as an answer has it.
struct LeadingText {
    words: usize,
    matched: usize,
    /// Where it ends in an answer that holds all of it.
    end: usize,
    /// Where it ends in an answer that holds only its last words.
    overlap: usize,
}

impl LeadingText {
    fn of(old: &str, length: usize, answer: &str) -> Self {
        let (old_words, new_words) = (words(old), words(answer));
        let count = old_words.partition_point(|word| word.end <= length);
        let keys =
            |text: &str, words: &[Range<usize>]| Vec::from_iter(words.iter().map(|it| letters(&text[it.clone()])));
        let stretches = align(&keys(old, &old_words), &keys(answer, &new_words));
        let pairs = stretches.into_iter().filter(|it| it.equal).flat_map(|it| it.old.zip(it.new));
        let (own, later): (Vec<_>, Vec<_>) = pairs.partition(|(old, _)| *old < count);
        // Its last words may have been changed, and are then taken to be as many as they were.
        let taken = own.last().map_or(count, |(old, new)| new + count - old);
        let taken = taken.min(later.first().map_or(new_words.len(), |(_, new)| *new));
        let end = new_words[..taken].last().map_or(0, |word| word.end);
        let gap = &old[old_words[..count].last().map_or(0, |word| word.end)..length];
        let gap = match &answer[end..] {
            rest if rest.starts_with(gap) => gap.len(),
            rest => rest.find(char::is_alphanumeric).unwrap_or(rest.len()),
        };
        let starts = old[..length].char_indices().map(|(at, _)| at).filter(|at| {
            let tail = &old[*at..length];
            let is_between_words =
                |text: &str, at: usize| !(text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter));
            answer.starts_with(tail)
                && is_between_words(old, *at)
                && is_between_words(answer, tail.len())
                && !old[length..].starts_with(tail)
        });
        Self { words: count, matched: own.len(), end: end + gap, overlap: starts.min().map_or(0, |at| length - at) }
    }
}

/// In a script without spaces, each character counts as one.
fn words(text: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    for (at, value) in text.char_indices().filter(|(_, value)| value.is_alphanumeric()) {
        match words.last_mut() {
            Some(last) if is_letter(value) && text[..at].ends_with(is_letter) => last.end = at + value.len_utf8(),
            _ => words.push(at..at + value.len_utf8()),
        }
    }
    words
}

/// A word's letters in no order, by which most misspellings match their corrections.
fn letters(word: &str) -> Vec<char> {
    let mut letters = Vec::from_iter(word.chars().flat_map(char::to_lowercase));
    letters.sort_unstable();
    letters.dedup();
    letters
}

#[cfg(test)]
mod tests {
    use super::find_rewrite;

    #[test]
    fn the_selected_words_are_replaced_whatever_else_the_answer_holds() {
        for (marked, answer, expected) in [
            ("We met in [the old shed] on Monday.", "We met in the loft on Monday.", "We met in the loft on Monday."),
            ("We met in [the old shed] on Monday.", "a loft", "We met in a loft on Monday."),
            ("We met in [the old shed] on Monday.", "in a loft on", "We met in a loft on Monday."),
            ("We met in [the old shed] on Monday.", "We sat in a loft on Friday.", "We met in a loft on Monday."),
            ("We met in the [old ]shed on Monday.", "new", "We met in the new shed on Monday."),
            ("We met in the [old] shed on Monday.", "We met in the shed on Monday.", "We met in the shed on Monday."),
            ("We met on [Monday].", "Friday.", "We met on Friday."),
            ("Teh cat [sta] on teh mat.", "The cat sat on the mat.", "Teh cat sat on teh mat."),
            ("The cat. [It sat on the mat.]", "The animal sat.", "The cat. The animal sat."),
            ("One is here. [Two is there.] Three is gone.", "Two is away.", "One is here. Two is away. Three is gone."),
            ("[Hello there]!", "Hi!", "Hi!"),
            ("今日は[晴れ]です。", "雨", "今日は雨です。"),
        ] {
            let (start, old) = (marked.find('[').unwrap(), marked.replace(['[', ']'], ""));
            let found = find_rewrite(&old, start..marked.find(']').unwrap() - 1, answer);
            assert_eq!([&old[..found.old.start], &answer[found.new], &old[found.old.end..]].concat(), expected);
        }
    }
}
