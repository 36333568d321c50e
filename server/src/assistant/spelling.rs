//! The proofreader that needs no model. It corrects known English misspellings and leaves doubtful cases alone.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use yfork_content::{Child, Node};

/// Stands in for inline code, so that a word touching it is not taken for prose.
const OPAQUE: char = '\u{fffc}';
/// Shorter words are too often abbreviations or units.
const MIN_LETTERS: usize = 3;
const MAX_ACRONYM_LETTERS: usize = 4;
/// The dictionary was made for identifiers, so it spells these corrections without their apostrophe.
const CONTRACTIONS: [&str; 3] = ["couldn't", "shouldn't", "wouldn't"];

static CORRECTIONS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!(concat!(env!("OUT_DIR"), "/misspellings.txt")).lines();
    lines.filter_map(|line| line.split_once(' ')).collect()
});

/// Corrects the node's text in place, at any depth, and says whether it changed.
pub fn correct(node: &mut Node, is_code: &impl Fn(&str) -> bool) -> bool {
    if is_code(&node.name) {
        return false;
    }
    let (prose, starts) = prose_of(node);
    let mut changed = false;
    // From the end, so that the earlier offsets stay right.
    for (word, correction) in corrections(&prose).into_iter().rev() {
        let at = starts.partition_point(|start| *start <= word.start) - 1;
        let inside = word.start - starts[at]..word.end - starts[at];
        let next = starts.get(at + 1).copied().unwrap_or(prose.len());
        // A word in two styles has no right place for its correction.
        if let Child::Text(span) = &mut node.children[at]
            && word.end <= next
        {
            span.text.replace_range(inside, &correction);
            changed = true;
        }
    }
    for child in &mut node.children {
        if let Child::Element(element) = child {
            changed |= correct(element, is_code);
        }
    }
    changed
}

/// The node's own text, and where each child starts in it.
fn prose_of(node: &Node) -> (String, Vec<usize>) {
    let mut prose = String::new();
    let mut starts = Vec::with_capacity(node.children.len());
    for child in &node.children {
        starts.push(prose.len());
        match child {
            Child::Text(span) if span.marks.keys().any(|mark| mark == "code") => prose.push(OPAQUE),
            Child::Text(span) => prose.push_str(&span.text),
            Child::Element(_) => prose.push(' '),
        }
    }
    (prose, starts)
}

fn corrections(prose: &str) -> Vec<(Range<usize>, String)> {
    let words: Vec<&str> = plain_words(prose).collect();
    let is_capitals = |at: Option<usize>| at.and_then(|at| words.get(at)).is_some_and(|word| in_capitals(word));
    let corrected = words.iter().enumerate().filter_map(|(at, word)| {
        let shouted = is_capitals(at.checked_sub(1)) || is_capitals(Some(at + 1));
        let start = word.as_ptr().addr() - prose.as_ptr().addr();
        Some((start..start + word.len(), correction(word, shouted)?))
    });
    corrected.collect()
}

/// The words outside backticks that are no part of a URL, address, path or identifier.
fn plain_words(prose: &str) -> impl Iterator<Item = &str> {
    let is_break = |c: char| c.is_whitespace() || "—–…".contains(c);
    let tokens = prose.split('`').step_by(2).flat_map(move |part| part.split(is_break));
    tokens
        .map(|token| token.trim_start_matches(|c| "\"'“‘„«([*¿¡".contains(c)))
        .map(|token| token.trim_end_matches(|c| "\"'”’»)]*.,;:!?".contains(c)))
        .filter(|token| !token.starts_with('-') && token.chars().all(|c| c.is_alphabetic() || "-'’".contains(c)))
        .flat_map(|token| token.split('-'))
        .map(|word| word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word))
}

fn in_capitals(word: &str) -> bool {
    word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// The word's only correction, in the word's letter case. `shouted` means that a neighbour is in capitals.
fn correction(word: &str, shouted: bool) -> Option<String> {
    if word.len() < MIN_LETTERS || !word.is_ascii() {
        return None;
    }
    let only = *CORRECTIONS.get(word.to_ascii_lowercase().as_str())?;
    let only = CONTRACTIONS.into_iter().find(|spelled| spelled.replace('\'', "") == only).unwrap_or(only);
    let (first, rest) = word.split_at(1);
    if in_capitals(word) {
        (shouted || word.len() > MAX_ACRONYM_LETTERS).then(|| only.to_uppercase())
    } else if rest.contains(char::is_uppercase) {
        None
    } else if first.contains(char::is_uppercase) {
        let mut letters = only.chars();
        Some(letters.next()?.to_uppercase().chain(letters).collect())
    } else {
        Some(only.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use yfork_content::Marks;

    /// A node of text runs, each with a mark or "".
    fn node(name: &str, runs: &[(&str, &str)]) -> Node {
        let mut node = Node::new(name);
        for (text, mark) in runs {
            let marks: Marks = [(mark.to_string(), json!({}))].into_iter().filter(|_| !mark.is_empty()).collect();
            node.push_text(text, &marks);
        }
        node
    }

    fn corrected(mut node: Node) -> Node {
        let before = node.clone();
        let changed = correct(&mut node, &|name| name == "codeBlock");
        assert_eq!(changed, node != before);
        node
    }

    #[track_caller]
    fn check(text: &str, expected: &str) {
        assert_eq!(corrected(node("paragraph", &[(text, "")])), node("paragraph", &[(expected, "")]));
    }

    #[test]
    fn corrects_words_and_keeps_their_case() {
        check("Teh cat, teh dog. RECIEVE it. TEH END", "The cat, the dog. RECEIVE it. THE END");
        check(
            "“Wierd”—a (seperate) well-recieved goverment's 🎉 teh",
            "“Weird”—a (separate) well-received government's 🎉 the",
        );
        check("I shoulndt", "I shouldn't");
    }

    #[test]
    fn leaves_doubtful_words_alone() {
        for text in [
            "wich one",
            "my HSA plan",
            "the colour of the organisation",
            "https://example.com/teh?recieve=1 www.teh.org teh@example.com",
            "/usr/teh teh.rs teh_value tehValue TEh teh() --seperate #teh @teh teh2",
            "run `recieve teh mail` now",
            "tehé doesn't",
        ] {
            check(text, text);
        }
    }

    #[test]
    fn leaves_code_alone() {
        let block = node("codeBlock", &[("teh", "")]);
        assert_eq!(corrected(block.clone()), block);
        let inline = |word| {
            node("paragraph", &[("teh", "code"), (" ", ""), (word, "bold"), (" ", ""), ("x", "code"), ("teh", "")])
        };
        assert_eq!(corrected(inline("teh")), inline("the"));
    }

    #[test]
    fn reads_a_word_across_its_styles() {
        let split = node("paragraph", &[("teh", "bold"), ("ran and t", ""), ("eh", "italic")]);
        assert_eq!(corrected(split.clone()), split);
    }

    #[test]
    fn descends_into_lists() {
        let item =
            |text| Node { children: vec![Child::Element(node("paragraph", &[(text, "")]))], ..Node::new("listItem") };
        assert_eq!(corrected(item("recieve")), item("receive"));
    }
}
