//! The documents and keystrokes of a run, made before it starts. They are shaped as Tiptap writes them.

use anyhow::{Result, ensure};
use rand::RngExt;
use rand::rngs::StdRng;
use yfork_yjs::guard::{Replica, UpdateLimits};
use yfork_yjs::protocol::presence;
use yrs::updates::decoder::Decode;
use yrs::{Doc, GetString, ReadTxn, Text, Transact, TransactionMut, Update, WriteTxn};
use yrs::{XmlElementPrelim, XmlFragment, XmlTextPrelim, XmlTextRef};

const FRAGMENT: &str = "default";
pub const PROSE: &str = "the quick brown fox jumps over the lazy dog while five boxing wizards jump quickly ";

/// How a typist moves through the text.
#[derive(Clone, Copy)]
pub struct Habit {
    /// After so many keys it goes back to the start of its paragraph.
    keys_in_a_row: u32,
    /// One key in so many replaces the one before it.
    keys_per_typo: u32,
}

impl Habit {
    /// Leaves few items behind, so that the document stays small.
    pub const STEADY: Self = Self { keys_in_a_row: 500, keys_per_typo: u32::MAX };
    /// Leaves a long history.
    pub const REVISING: Self = Self { keys_in_a_row: 60, keys_per_typo: 15 };
}

/// What one client will type.
pub struct Script {
    pub client: u64,
    /// One update for each key, each of one clock.
    pub keys: Vec<Vec<u8>>,
}

impl Script {
    /// Types at the start of the `paragraph`th paragraph of `document`.
    pub fn new(document: &[u8], paragraph: usize, keys: usize, habit: Habit, rng: &mut StdRng) -> Result<Self> {
        let client = rng.random::<u32>().into();
        let mut writer = Replica::load(client, UpdateLimits::default(), [document])?;
        let root = writer.doc().get_or_insert_xml_fragment(FRAGMENT);
        let text = root.successors(&writer.doc().transact()).filter_map(|node| node.into_xml_text()).nth(paragraph);
        let text = text.expect("each typist has a paragraph");
        let mut caret = 0;
        let mut press = |txn: &mut TransactionMut, letter: &str, number: u32| {
            if number.is_multiple_of(habit.keys_in_a_row) {
                caret = 0;
            } else if number.is_multiple_of(habit.keys_per_typo) {
                caret -= 1;
                text.remove_range(txn, caret, 1);
            }
            text.insert(txn, caret, letter);
            caret += 1;
        };
        let letters = PROSE.split_inclusive(|_| true).cycle().zip(0..).take(keys);
        let keys = letters.map(|(letter, number)| writer.edit(|txn| press(txn, letter, number)).1).collect();
        Ok(Self { client, keys })
    }

    /// The presence that y-prosemirror sends after a key. Its clock is the number of keys typed.
    pub fn cursor(&self, key: usize) -> Vec<u8> {
        let client = self.client;
        let at = format!(
            r#"{{"type":{{"client":{client},"clock":1}},"tname":null,"item":{{"client":{client},"clock":{key}}},"assoc":0}}"#
        );
        let state = format!(
            r##"{{"user":{{"name":"User {client}","color":"#30bced"}},"cursor":{{"anchor":{at},"head":{at}}}}}"##
        );
        presence::encode([presence::PresenceEntry { client, clock: key as u64 + 1, state: Some(&state) }])
    }
}

fn add_paragraph(txn: &mut TransactionMut, text: &str) -> XmlTextRef {
    let paragraph = txn.get_or_insert_xml_fragment(FRAGMENT).push_front(txn, XmlElementPrelim::empty("paragraph"));
    paragraph.push_back(txn, XmlTextPrelim::new(text))
}

/// A new document of so many lines.
pub fn short(paragraphs: usize, rng: &mut StdRng) -> Replica {
    let mut author = Replica::new(rng.random::<u32>().into());
    author.edit(|txn| (0..paragraphs).for_each(|_| _ = add_paragraph(txn, PROSE)));
    author
}

/// A document of about `bytes`, in which each paragraph was revised many times.
pub fn revised(bytes: usize, rng: &mut StdRng) -> Replica {
    let (mut author, mut written) = (short(1, rng), 0);
    while written < bytes {
        let (_, update) = author.edit(|txn| {
            let text = add_paragraph(txn, &PROSE.repeat(3));
            for word in PROSE.split_inclusive(' ').take(8) {
                let at = rng.random_range(0..text.len(txn) - 4);
                text.remove_range(txn, at, 4);
                text.insert(txn, at, word);
            }
        });
        written += update.len();
    }
    author
}

/// The content that a client with these updates shows, read by plain yrs.
pub fn read(updates: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<String> {
    let doc = Doc::new();
    let mut txn = doc.transact_mut();
    for update in updates {
        txn.apply_update(Update::decode_v1(update.as_ref())?)?;
    }
    ensure!(!txn.has_missing_updates(), "a client waits for a missing update");
    Ok(txn.get_or_insert_xml_fragment(FRAGMENT).get_string(&txn))
}
