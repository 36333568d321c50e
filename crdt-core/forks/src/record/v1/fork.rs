//! The records of one fork in format 1.

use super::copies::BlockCopies;
use super::forms::{V1Anchor, V1Element, V1Id, V1Node, V1Origin};
use crate::api::{Status, SuggestionKind};
use crate::change::{Action, Beyond, BlockAnchor, Change, ChangeId, Differ, Fingerprint, Order, Placement, SeenBlock};
use crate::error::ForkError;
use crate::fork::{
    BlockRead, BlockReads, Cursor, Focus, ForkSchema, OpenFork, ReadMoments, Selected, Settled, Suggestion,
};
use crate::items::YElement;
use crate::layout::Root;
use crate::record::json::{damaged, decode};
use crate::shared::Moment;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;
use yfork_content::{Editor, Schema};

#[derive(Deserialize)]
struct V1Head {
    layout: V1Layout,
    schema: Schema,
    guessed: bool,
    focus: V1Focus,
    reads: V1Reads,
}

#[derive(Deserialize)]
struct V1Layout {
    fragment: String,
    editor: Editor,
}

#[derive(Deserialize)]
struct V1Focus {
    selected: Option<Vec<String>>,
    selected_text: Option<String>,
    cursor: Option<String>,
    text_before_cursor: Option<String>,
}

#[derive(Deserialize)]
struct V1Reads {
    opened: Moment,
    recent: Vec<Moment>,
    forgotten: usize,
}

#[derive(Deserialize)]
struct V1Seen {
    states: Vec<V1Sighting>,
    short: Option<String>,
}

#[derive(Deserialize)]
struct V1Sighting {
    since: Moment,
    mark: Moment,
    item: V1Id,
}

#[derive(Deserialize)]
struct V1Settled {
    number: u64,
    kind: SuggestionKind,
    block: String,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct V1Suggestion {
    id: String,
    number: u64,
    block: String,
    change: V1Change,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum V1Change {
    Update { base: V1Element, proposal: V1Node },
    Add { node: V1Node, place: V1Place },
    Delete { from: V1Origin },
    Move { from: V1Origin, node: V1Node, place: V1Place },
}

#[derive(Deserialize)]
struct V1Place {
    anchor: V1Anchor,
    witness: V1Witness,
    order: Vec<i64>,
}

#[derive(Deserialize)]
struct V1Witness {
    editor_id: Option<String>,
    runs: Vec<(V1Id, u32)>,
}

/// A fork whose suggestions have yet to become changes. That needs the moments of all the document's forks.
pub struct V1Fork {
    pub fork: OpenFork,
    live: Vec<V1Suggestion>,
    /// Those that a retry would bring back.
    replaced: Vec<V1Suggestion>,
}

impl V1Fork {
    pub fn read(id: &str, mut records: BTreeMap<String, Vec<u8>>) -> Result<Self, ForkError> {
        let head = records.remove("head").ok_or_else(|| damaged("head"))?;
        let V1Head { layout: V1Layout { fragment, editor }, schema, guessed, focus, reads } = decode("head", &head)?;
        let selected =
            focus.selected.map(|blocks| Selected { blocks, text: focus.selected_text, ..Selected::default() });
        let focus =
            Focus::new(selected, focus.cursor.map(|block| Cursor { block, text_before: focus.text_before_cursor }));
        let moments = ReadMoments { opened: reads.opened, recent: reads.recent.into(), forgotten: reads.forgotten };
        let mut fork =
            OpenFork::new(id, Root { fragment, editor }, None, ForkSchema::new(schema, guessed), focus, moments);
        let (mut live, mut replaced) = (Vec::new(), Vec::new());
        for (key, value) in records {
            match key.split_once('/').unwrap_or((&key, "")) {
                ("suggestion", _) => live.push(decode(&key, &value)?),
                ("replaced", _) => replaced.push(decode(&key, &value)?),
                ("retry", _) => fork.retry.set(decode(&key, &value)?),
                ("seen", block) => {
                    let V1Seen { states, short } = decode(&key, &value)?;
                    let state =
                        |it: V1Sighting| BlockRead { since: it.since, at: Some(it.mark), block: it.item.into() };
                    fork.reads.restore(
                        block,
                        BlockReads { states: states.into_iter().map(state).collect(), short_id: short.map(Into::into) },
                    );
                }
                ("settled", name) => {
                    let V1Settled { number, kind, block, status } = decode(&key, &value)?;
                    let changes = status.map(|status| (ChangeId::FIRST, status)).into_iter().collect();
                    fork.suggestions.restore_settled(name, Settled { number, kind, block, status, changes });
                }
                _ => return Err(damaged(&key)),
            }
        }
        Ok(Self { fork, live, replaced })
    }

    /// A block of which no copy matches has not changed since its writer saw it, so that was as good as `now`.
    pub fn upgrade(self, copies: &BlockCopies, now: Moment) -> OpenFork {
        let Self { mut fork, live, replaced } = self;
        let schema = fork.schema.get().clone();
        live.into_iter().filter_map(|it| it.upgrade(&schema, copies, now)).for_each(|it| fork.suggestions.restore(it));
        replaced
            .into_iter()
            .filter_map(|it| it.upgrade(&schema, copies, now))
            .for_each(|it| fork.retry.note_gone(it, None));
        fork
    }
}

impl V1Suggestion {
    fn upgrade(self, schema: &Schema, copies: &BlockCopies, now: Moment) -> Option<Suggestion> {
        let placement = |V1Place { anchor, witness, order }| {
            let runs = witness.runs.into_iter().map(|(start, units)| (start.into(), units)).collect();
            let (anchor, fingerprint) = (BlockAnchor::from(anchor), Fingerprint { editor_id: witness.editor_id, runs });
            let seen_at = anchor.block().and_then(|block| copies.moment_of(block, &fingerprint)).unwrap_or(now);
            Placement { anchor, order: Order(order), fingerprint, seen_at, beyond: Beyond::Unknown }
        };
        let changes = match self.change {
            V1Change::Update { base, proposal } => {
                let block = YElement::from(base);
                let patch = Differ::exact(schema).diff(&block.to_node(), &proposal.into());
                let at = copies.moment_of(block.id, &Fingerprint::of(&block)).unwrap_or(now);
                Change::all_in(patch, &Arc::new(SeenBlock { block, at }), schema)
            }
            V1Change::Add { node, place } => {
                vec![Change::only(Action::Add { node: node.into(), to: placement(place) })]
            }
            V1Change::Delete { from } => vec![Change::only(Action::Delete { from: from.into() })],
            V1Change::Move { from, node, place } => {
                vec![Change::only(Action::Move { from: from.into(), node: node.into(), to: placement(place) })]
            }
        };
        let mut suggestion = Suggestion::new(self.id, self.block, changes)?;
        suggestion.number = self.number;
        Some(suggestion)
    }
}
