//! Corrects known English misspellings, and leaves doubtful cases alone.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use yfork_content::{Child, Node};

use super::language::LanguageSigns;
use crate::common::embedded::unzip;

/// Stands in for inline code, so that a word touching it is not taken for prose.
const OPAQUE: char = '\u{fffc}';
/// Shorter words are too often abbreviations or units.
const MIN_LETTERS: usize = 3;
const MAX_ACRONYM_LETTERS: usize = 4;
/// The dictionary was made for identifiers, so it spells these corrections without their apostrophe.
const CONTRACTIONS: [&str; 3] = ["couldn't", "shouldn't", "wouldn't"];
/// A word with a capital that follows one of these is a name.
const TITLES: [&str; 12] = ["mr", "mrs", "ms", "mx", "miss", "dr", "prof", "professor", "sir", "madam", "mdm", "st"];
/// These have a capital anywhere in a sentence, and are often misspelt.
const DAYS_AND_MONTHS: [&str; 13] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
    "January",
    "February",
    "September",
    "October",
    "November",
    "December",
];

static CORRECTIONS: LazyLock<FxHashMap<&[u8], &str>> = LazyLock::new(|| {
    let lines = unzip(include_bytes!(concat!(env!("OUT_DIR"), "/misspellings.txt.gz"))).leak().lines();
    lines.filter_map(|line| line.split_once(' ')).map(|(wrong, right)| (wrong.as_bytes(), right)).collect()
});

/// What the rest of a document tells about a block.
#[derive(Default)]
pub struct DocumentClues {
    signs: LanguageSigns,
    /// Names that look like misspellings, so that they are known at the start of a sentence too.
    names: FxHashSet<String>,
}

impl DocumentClues {
    /// Tells whether the node may have a misspelling.
    pub fn take_in(&mut self, node: &Node, is_code: &impl Fn(&str) -> bool) -> bool {
        if is_code(&node.name) {
            return false;
        }
        let (prose, _) = prose_of(node);
        self.signs += LanguageSigns::of(&prose);
        let mut is_suspect = has_listed_word(&prose);
        if is_suspect {
            let is_sure_name =
                |word: &Word| word.is_name() && !word.begins_sentence && correction(word.text, true).is_some();
            self.names.extend(words_of(&prose).into_iter().filter(is_sure_name).map(|word| word.text.to_owned()));
        }
        node.elements().for_each(|child| is_suspect |= self.take_in(child, is_code));
        is_suspect
    }

    /// An identifier is a name too: respelling it in one line would break the others.
    pub fn take_in_identifiers(&mut self, code: &str) {
        let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        self.names.extend(words.filter(|word| correction(word, true).is_some()).map(str::to_owned));
    }
}

/// Corrects the node's text in place, at any depth, and gives each misspelling with its correction, in order.
pub fn correct(node: &mut Node, clues: &DocumentClues, is_code: &impl Fn(&str) -> bool) -> Vec<(String, String)> {
    if is_code(&node.name) {
        return Vec::new();
    }
    let (prose, starts) = prose_of(node);
    let mut made = Vec::new();
    // From the end, so that the earlier offsets stay right.
    for (word, correction) in corrections(&prose, clues).into_iter().rev() {
        let at = starts.partition_point(|start| *start <= word.start) - 1;
        let inside = word.start - starts[at]..word.end - starts[at];
        let next = starts.get(at + 1).copied().unwrap_or(prose.len());
        // A word in two styles has no right place for its correction.
        if let Child::Text(span) = &mut node.children[at]
            && word.end <= next
        {
            span.text.replace_range(inside, &correction);
            made.push((prose[word].to_owned(), correction.to_string()));
        }
    }
    made.reverse();
    for child in &mut node.children {
        if let Child::Element(element) = child {
            made.extend(correct(element, clues, is_code));
        }
    }
    made
}

/// Whether any word is in the dictionary, wherever it stands. Most prose has none, and needs no closer look.
fn has_listed_word(prose: &str) -> bool {
    let lower = prose.to_ascii_lowercase();
    let is_listed = |word: &[u8]| word.len() >= MIN_LETTERS && CORRECTIONS.contains_key(word);
    lower.as_bytes().split(|byte| !byte.is_ascii_lowercase()).any(is_listed)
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

/// A word of prose, and what stands around it.
struct Word<'a> {
    text: &'a str,
    start: usize,
    begins_sentence: bool,
    follows_title: bool,
    /// The next word has a capital too, with only a space between them.
    precedes_capital: bool,
    /// A neighbour is all in capitals.
    is_shouted: bool,
}

impl Word<'_> {
    /// Whether its place gives it away as a name. A capital tells nothing at the start of a sentence.
    fn is_name(&self) -> bool {
        let has_capital = self.text.starts_with(char::is_uppercase);
        let stands_out = !in_capitals(self.text) && (!self.begins_sentence || self.precedes_capital);
        has_capital && (self.follows_title || stands_out)
    }
}

fn words_of(prose: &str) -> Vec<Word<'_>> {
    let texts: Vec<&str> = plain_words(prose).filter(|text| !text.is_empty()).collect();
    let start_of = |text: &str| text.as_ptr().addr() - prose.as_ptr().addr();
    let words = texts.iter().enumerate().map(|(at, &text)| {
        let (start, previous, next) = (start_of(text), texts[..at].last(), texts.get(at + 1));
        let before = prose[..start].trim_end_matches(|c: char| c.is_whitespace() || "\"'“”‘’„«»()[]*".contains(c));
        let is_title = |word: &&str| {
            TITLES.contains(&word.to_lowercase().as_str()) && before.trim_end_matches('.').ends_with(*word)
        };
        let is_initial = |word: &&str| {
            word.len() == 1 && word.starts_with(char::is_uppercase) && before.ends_with(&format!("{word}."))
        };
        let follows_title = previous.is_some_and(|word| is_title(word) || is_initial(word));
        let is_capitalised = |word: &&str| word.starts_with(char::is_uppercase) && !in_capitals(word) && *word != "I";
        Word {
            text,
            start,
            begins_sentence: !follows_title && (before.is_empty() || before.ends_with(['.', '!', '?'])),
            follows_title,
            precedes_capital: next
                .is_some_and(|next| is_capitalised(next) && &prose[start + text.len()..start_of(next)] == " "),
            is_shouted: previous.into_iter().chain(next).any(|word| in_capitals(word)),
        }
    });
    words.collect()
}

fn corrections(prose: &str, clues: &DocumentClues) -> Vec<(Range<usize>, String)> {
    let words = words_of(prose);
    let sentences = Vec::from_iter(words.chunk_by(|_, next| !next.begins_sentence));
    let signs_of = |words: &[Word]| LanguageSigns::of(&Vec::from_iter(words.iter().map(|word| word.text)).join(" "));
    let is_block_english = signs_of(&words).is_english().or(clues.signs.is_english()).unwrap_or(true);
    let english = sentences.into_iter().filter(|sentence| signs_of(sentence).is_english().unwrap_or(is_block_english));
    let corrected = english.flatten().filter_map(|word| {
        let correction = correction(word.text, word.is_shouted)?;
        let is_name = word.is_name() || clues.names.contains(word.text);
        (!is_name || DAYS_AND_MONTHS.contains(&correction.as_str()))
            .then(|| (word.start..word.start + word.text.len(), correction))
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
    let only = *CORRECTIONS.get(word.to_ascii_lowercase().as_bytes())?;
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
        let (mut clues, is_code) = (DocumentClues::default(), |name: &str| name == "codeBlock");
        let is_suspect = clues.take_in(&node, &is_code);
        let changed = !correct(&mut node, &clues, &is_code).is_empty();
        assert_eq!(changed, node != before);
        assert!(is_suspect || !changed);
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
        check("It is on Wendesday. Voici un exemple.", "It is on Wednesday. Voici un exemple.");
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
            "Mr Teh met Dr. Teh, J. Teh and Alice Teh. Teh left.",
            "Teh Wei Ming has the map.",
            "Voici un exemple de notre adresse.",
            "Saya minum teh dengan gula.",
        ] {
            check(text, text);
        }
    }

    #[test]
    fn the_quick_look_sees_every_word_that_can_be_corrected() {
        let words = CORRECTIONS.keys().map(|word| str::from_utf8(word).unwrap());
        for word in words.filter(|word| plain_words(word).eq([*word]) && correction(word, true).is_some()) {
            assert!(has_listed_word(word), "{word}");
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
