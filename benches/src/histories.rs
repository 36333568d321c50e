//! Documents with a real past, and the keys that someone goes on to type in them.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use yfork_yjs::codec::block::{Block, Kind};
use yfork_yjs::codec::encode;
use yfork_yjs::guard::{Replica, UpdateLimits};
use yrs::{Any, ClientID, GetString, ID, Map, ReadTxn, StateVector, Text, Transact, TransactionMut, WriteTxn};
use yrs::{Xml, XmlElementPrelim, XmlFragment, XmlTextPrelim};

use crate::documents::PROSE;

const TEXT: &str = "text";
const SHAPES: &str = "shapes";
const BLOCKS: &str = "document-store";
/// Ids of five bytes, as most of Yjs's are.
const AUTHOR: u64 = 3_000_000_000;
const TYPIST: u64 = 3_000_000_001;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum History {
    /// The trace friendsforever_flat: two people's 26,000 edits of one text
    Friends,
    /// The trace seph-blog1: one person's 138,000 edits of a long post
    Blog,
    /// A map of 500 shapes, which were changed 20,000 times
    Whiteboard,
    /// A text in which 10,000 past clients each wrote a word
    Crowd,
    /// A BlockNote page of 500 blocks, with attributes, bold words and corrections
    Page,
}

/// A history, written out.
pub struct Sample {
    pub document: Vec<u8>,
    /// One update each.
    pub keys: Vec<Vec<u8>>,
    /// The state vector of a client that has the document and the first key.
    pub state: Vec<u8>,
}

impl History {
    /// The file that it replays, if it is a trace.
    pub fn trace(self) -> Option<&'static str> {
        match self {
            Self::Friends => Some("friendsforever_flat.json.gz"),
            Self::Blog => Some("seph-blog1.json.gz"),
            Self::Whiteboard | Self::Crowd | Self::Page => None,
        }
    }

    pub fn sample(self, traces: &Path, keys: usize) -> Result<Sample> {
        let (mut author, rng) = (Replica::new(AUTHOR), &mut StdRng::seed_from_u64(0));
        match self {
            Self::Friends | Self::Blog => replay(&traces.join(self.trace().unwrap_or_default()), &mut author)?,
            Self::Whiteboard => (0..20_000).for_each(|_| drop(author.edit(|txn| move_shape(txn, rng)))),
            Self::Crowd => crowd(&mut author, rng),
            Self::Page => (0..500).for_each(|_| drop(author.edit(|txn| add_block(txn, rng)))),
        }
        let document = as_yjs_writes_it(&author);
        let mut typist = Replica::load(TYPIST, UpdateLimits::default(), [&document[..]])?;
        let first = typist.edit(|txn| self.press(txn, 0, rng)).1;
        let state = typist.encode_state_vector();
        let later = (1..keys as u32).map(|number| typist.edit(|txn| self.press(txn, number, rng)).1);
        Ok(Sample { document, keys: [first].into_iter().chain(later).collect(), state })
    }

    fn press(self, txn: &mut TransactionMut, number: u32, rng: &mut StdRng) {
        match self {
            Self::Friends | Self::Blog | Self::Crowd => txn.get_or_insert_text(TEXT).insert(txn, 1_000 + number, "k"),
            Self::Whiteboard => move_shape(txn, rng),
            Self::Page => {
                let text = txn.get_or_insert_xml_fragment(BLOCKS).successors(txn).find_map(|it| it.into_xml_text());
                text.expect("the page has text").insert(txn, number, "k");
            }
        }
    }
}

/// With its items cut wherever someone edited, as a client uploads it.
fn as_yjs_writes_it(author: &Replica) -> Vec<u8> {
    author.doc().transact().encode_state_as_update_v1(&StateVector::default())
}

fn replay(file: &Path, author: &mut Replica) -> Result<()> {
    let unpacked = Command::new("gzip").arg("-dc").arg(file).output().context("cannot run gzip")?;
    ensure!(unpacked.status.success(), "cannot read {}: see benches/README.md", file.display());
    let trace: Value = serde_json::from_slice(&unpacked.stdout)?;
    let text = author.doc().get_or_insert_text(TEXT);
    for edit in trace["txns"].as_array().context("the trace has no edits")? {
        let patches: Vec<(u32, u32, String)> = serde_json::from_value(edit["patches"].clone())?;
        author.edit(|txn| {
            for (at, deleted, inserted) in patches {
                text.remove_range(txn, at, deleted);
                text.insert(txn, at, &inserted);
            }
        });
    }
    ensure!(trace["endContent"] == author.edit(|txn| text.get_string(txn)).0, "the trace ends in another text");
    Ok(())
}

/// As tldraw and Excalidraw do, it writes the shape's whole record again.
fn move_shape(txn: &mut TransactionMut, rng: &mut StdRng) {
    let id = format!("shape:{:016x}", rng.random_range(0..500u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let shape = json!({
        "id": id, "type": "geo", "x": rng.random::<f64>() * 4e3, "y": rng.random::<f64>() * 4e3, "rotation": 0,
        "props": {"geo": "rectangle", "w": rng.random_range(20..400), "h": 120, "color": "black", "text": &PROSE[..19]},
    });
    txn.get_or_insert_map(SHAPES).insert(txn, id, Any::from_json(&shape.to_string()).expect("it is JSON"));
}

fn crowd(author: &mut Replica, rng: &mut StdRng) {
    const CLIENTS: u32 = 10_000;
    author.edit(|txn| txn.get_or_insert_text(TEXT).push(txn, &" ".repeat(CLIENTS as usize + 1)));
    let space = |clock| Some(ID::new(ClientID::new(AUTHOR), clock));
    let words = (0..CLIENTS).zip(PROSE.split_whitespace().cycle()).map(|(at, word)| Block {
        origin: space(at),
        right_origin: space(at + 1),
        kind: Kind::Text,
        content: word.as_bytes().into(),
        ..Block::collected(ID::new(ClientID::new(rng.random::<u32>().into()), 0), word.len() as u32)
    });
    author.apply_one(&encode::update(&Vec::from_iter(words), &[]), |_, _| {});
}

fn add_block(txn: &mut TransactionMut, rng: &mut StdRng) {
    let root = txn.get_or_insert_xml_fragment(BLOCKS);
    let group = root.get(txn, 0).and_then(|group| group.into_xml_element());
    let group = group.unwrap_or_else(|| root.push_back(txn, XmlElementPrelim::empty("blockGroup")));
    let container = group.push_back(txn, XmlElementPrelim::empty("blockContainer"));
    container.insert_attribute(txn, "id", format!("{:036x}", rng.random::<u128>()));
    let paragraph = container.push_back(txn, XmlElementPrelim::empty("paragraph"));
    for (name, value) in [("textColor", "default"), ("backgroundColor", "default"), ("textAlignment", "left")] {
        paragraph.insert_attribute(txn, name, value);
    }
    let text = paragraph.push_back(txn, XmlTextPrelim::new(PROSE));
    text.format(txn, 4, 5, [("bold".into(), Any::Map(Default::default()))].into());
    for word in PROSE.split_inclusive(' ').take(3) {
        let at = rng.random_range(10..text.len(txn) - 4);
        text.remove_range(txn, at, 4);
        text.insert(txn, at, word);
    }
}
