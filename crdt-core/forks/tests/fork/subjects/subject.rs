//! One layout, as the laws drive it.

use crate::model::Model;
use crate::world::{World, resolve};
use rand::rngs::StdRng;
use serde_json::Value;
use std::collections::BTreeSet;
use std::panic::RefUnwindSafe;
use yfork_content::Node;
use yfork_forks::{BlockView, ForkOptions};
use yrs::{Doc, IdSet, Out, ReadTxn, Snapshot, Text, TransactionMut};

/// Characters, each by its client and its clock.
pub type CharacterIds = BTreeSet<(u64, u32)>;

pub trait Subject: RefUnwindSafe {
    /// A random document as a Yjs update, and what opens a fork of it even if it is empty.
    fn document(&self, model: &mut Model) -> (Vec<u8>, ForkOptions);

    /// A random operation on blocks that were read. Its new text holds a [`Model::own_word`].
    fn operation(&self, model: &mut Model, blocks: &[BlockView]) -> Value {
        model.operation(blocks)
    }

    /// Makes one random edit, as the editor's binding would write it. `word` is new to the document.
    fn edit(&self, world: &mut World, rng: &mut StdRng, word: &str);

    /// A document's characters, leaving out those that the named changes strike.
    fn characters(&self, doc: &Doc, fragment: &str, striking: &[String]) -> CharacterIds;

    /// A document without what depends on which suggestions are accepted together.
    fn comparable(&self, world: &World, doc: &Node) -> String;

    /// Whether an accept may change the `after` of another suggestion, though not its changes.
    fn shares_blocks(&self) -> bool {
        false
    }

    /// The document that the review shows if these changes are accepted, and no others.
    fn shown_with(&self, world: &mut World, accepted: &[String]) -> Node {
        resolve(&world.view(), &|id| accepted.iter().any(|it| it == id))
    }

    /// What a read shows, without what an accept may change about it.
    fn preview(&self, world: &mut World) -> String {
        world.preview()
    }
}

/// The characters of one text that `counts`, leaving out those that the named changes strike.
pub fn unstruck(
    txn: &mut TransactionMut,
    text: &impl Text,
    striking: &[String],
    counts: fn(u16) -> bool,
) -> CharacterIds {
    let (everything, mut ids) = (Snapshot::new(txn.state_vector(), IdSet::new()), CharacterIds::new());
    for chunk in text.diff_range(txn, Some(&everything), Some(&Snapshot::default()), |change| change.id) {
        let mark = chunk.attributes.and_then(|marks| Some(marks.get("deletion")?.to_string()));
        if matches!(chunk.insert, Out::Any(_))
            && mark.is_none_or(|mark| !striking.iter().any(|id| mark.contains(id.as_str())))
        {
            let (start, text) = (chunk.ychange.unwrap(), chunk.insert.to_string(txn));
            let counted = (start.clock..).zip(text.encode_utf16()).filter(|(_, unit)| counts(*unit));
            ids.extend(counted.map(|(clock, _)| (start.client.get(), clock)));
        }
    }
    ids
}
