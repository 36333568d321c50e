//! The simulation's text: paragraphs of one-character words.

use std::collections::BTreeSet;

use yfork_yjs::guard::Replica;
use yrs::types::text::YChange;
use yrs::{ReadTxn, Text, Transact, XmlFragment, XmlOut, XmlTextRef};

pub const FRAGMENT: &str = "default";

const FIRST_TYPED: u32 = 0x4e00;
const FIRST_SUGGESTED: u32 = 0x6000;
const WORDS_PER_FORK: u32 = 0x100;

pub type WordSet = BTreeSet<char>;

pub fn typed_word(number: usize) -> char {
    char::from_u32(FIRST_TYPED + number as u32).unwrap()
}

pub fn suggested_word(fork: usize, number: usize) -> char {
    char::from_u32(FIRST_SUGGESTED + fork as u32 * WORDS_PER_FORK + number as u32).unwrap()
}

/// The fork in which a word was suggested. None for a word that a person typed.
pub fn fork_of(word: char) -> Option<usize> {
    u32::from(word).checked_sub(FIRST_SUGGESTED).map(|offset| (offset / WORDS_PER_FORK) as usize)
}

/// The words in text or in HTML.
pub fn words_in(text: &str) -> WordSet {
    text.chars().filter(|letter| !letter.is_ascii()).collect()
}

/// What an editor shows.
#[derive(Default)]
pub struct Screen {
    /// Each run of text, with its Yjs type.
    pub texts: Vec<(XmlTextRef, String)>,
    pub has_marks: bool,
}

impl Screen {
    /// Checks that the document fits the schema: paragraphs that hold only text.
    pub fn of(replica: &Replica) -> Self {
        let (txn, mut screen) = (replica.doc().transact(), Self::default());
        let Some(root) = txn.get_xml_fragment(FRAGMENT) else { return screen };
        for block in root.children(&txn) {
            let paragraph = block.into_xml_element().filter(|element| &**element.tag() == "paragraph");
            for child in paragraph.expect("valid at every frame: a block is not a paragraph").children(&txn) {
                let XmlOut::Text(text) = child else { panic!("valid at every frame: a paragraph holds an element") };
                let runs = text.diff(&txn, YChange::identity);
                screen.has_marks |= runs.iter().any(|run| run.attributes.as_ref().is_some_and(|it| !it.is_empty()));
                screen.texts.push((text, runs.into_iter().map(|run| run.insert.to_string(&txn)).collect()));
            }
        }
        screen
    }

    pub fn text(&self) -> String {
        self.texts.iter().flat_map(|(_, text)| [text.as_str(), "\n"]).collect()
    }

    pub fn words(&self) -> WordSet {
        words_in(&self.text())
    }
}
