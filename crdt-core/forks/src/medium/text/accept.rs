//! Accepts changes of plain text. Every write names its neighbours by id, so none walks the text.

use super::judge::{Judge, splice_of};
use super::pieces::{PieceRole, pieces};
use super::root::PlainText;
use crate::accept::{Choice, Inverse};
use crate::api::{AcceptOptions, ItemRange, OnConflict, Status};
use crate::change::{Action, Change, LineDrop, LineEdit, Order, Splice, standing_for, with_line_feeds};
use crate::error::ForkError;
use crate::fork::{BlockRead, OpenFork, parse_name};
use crate::items::{ItemId, ItemLog, ItemSlot, ItemToken, SlotParent, TextRun, units};
use crate::layout::ITEM_BYTES;
use crate::medium::contract::{Merging, Preparation};
use crate::shared::{Common, LAST_LINE, LineCopy, Lines};
use std::collections::HashMap;
use yfork_yjs::sequence::UnitPlace;
use yrs::updates::decoder::Decode;
use yrs::{BranchID, Doc, ReadTxn, TransactionMut, Update};

struct TextMerging {
    root: [BranchID; 1],
    /// Each accepted suggestion, with its change over the lines as they are before the write.
    accepted: Vec<(String, Splice)>,
    writes: Vec<TextWrite>,
    /// The pending suggestions that put lines somewhere, accepted or not, in order. Each has the line above it.
    drops: Vec<(String, Option<ItemId>)>,
    /// The suggestion that writes in an empty last line, with the line above that.
    last_line: Option<(String, Option<ItemId>)>,
}

struct TextWrite {
    /// The index of its suggestion.
    owner: usize,
    role: PieceRole,
    struck: Vec<TextRun>,
    slot: ItemSlot,
    text: String,
    /// The id of the text, once it is written.
    id: ItemId,
}

pub fn prepare(judge: Judge, names: Vec<String>, options: &AcceptOptions) -> Result<Preparation, ForkError> {
    let (suggestions, lines, root) = (&judge.fork.suggestions, judge.lines(), &judge.fork.root.fragment);
    let plot = |id: &str| suggestions.get(id).and_then(|it| Some((it, judge.plot(it).ok()?)));
    let (accepted, skipped): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| plot(parse_name(name).0).is_some());
    if options.on_conflict == OnConflict::Fail && !skipped.is_empty() {
        return Err(ForkError::Stale(skipped));
    }
    let plotted = Vec::from_iter(Choice::changes(suggestions, &accepted).iter().filter_map(|(id, _)| plot(id)));
    let writes = pieces(&plotted, lines, true).into_iter().map(|piece| {
        let left = lines.before(piece.struck.end);
        let right = lines.0.id(lines.0.following(left.unwrap_or(UnitPlace::START))).map(Into::into);
        let slot =
            ItemSlot { parent: SlotParent::Root(root.as_str().into()), left: left.map(|at| lines.id(at)), right };
        let struck = lines.runs(piece.struck);
        TextWrite { owner: piece.owner, role: piece.role, struck, slot, text: piece.text, id: ItemId::default() }
    });
    let today = plotted.iter().filter_map(|(it, plot)| Some((it.id.clone(), plot.to_splice(splice_of(it)?, lines))));
    let drops = judge.drops().into_iter().filter_map(|(it, plot)| Some((it.id.clone(), plot.dropped?.0.above)));
    let in_last = lines.is_blank(UnitPlace::END).then(|| judge.pending_in(UnitPlace::END..UnitPlace::END).pop());
    let in_last =
        in_last.flatten().filter(|(it, _)| splice_of(it).and_then(Splice::seen).is_some_and(|it| it.text.is_empty()));
    let merging = TextMerging {
        last_line: in_last.map(|(it, _)| (it.id.clone(), lines.before(UnitPlace::END).map(|end| lines.id(end)))),
        root: [BranchID::Root(root.as_str().into())],
        accepted: today.collect(),
        writes: writes.collect(),
        drops: drops.map(|(id, above)| (id, above.map(|end| lines.id(end)))).collect(),
    };
    Ok(Preparation { accepted, skipped, merging: (!plotted.is_empty()).then(|| Box::new(merging) as _) })
}

impl Merging for TextMerging {
    fn touched(&self) -> &[BranchID] {
        &self.root
    }

    fn growth(&self) -> usize {
        let added: usize = self.writes.iter().map(|write| ITEM_BYTES + write.text.len()).sum();
        added.saturating_sub(self.writes.iter().flat_map(|write| &write.struck).map(|run| run.text.len()).sum())
    }

    fn write(&mut self, txn: &mut TransactionMut) {
        let (mut log, mut last) = (ItemLog::new(txn.doc().client_id().get(), txn.store().get_local_state()), None);
        for TextWrite { struck, slot, text, id, .. } in &mut self.writes {
            struck.iter().for_each(|run| log.delete(run.start, run.units()));
            *id = log.next_id();
            if !text.is_empty() {
                let left = last.filter(|(gap, _)| *gap == slot.left).map(|(_, unit)| unit).or(slot.left);
                last = Some((slot.left, log.open(ItemSlot { left, ..slot.clone() }, &ItemToken::Chars(text.clone()))));
            }
        }
        let update = Update::decode_v1(&log.encode_all()).expect("the log writes valid updates");
        txn.apply_update(update).expect("every neighbour is in the document");
    }

    fn settle(self: Box<Self>, fork: &mut OpenFork, doc: &Doc, common: &Common) -> Inverse {
        let text = PlainText::new(doc, &fork.root, common);
        let (lines, mut inverse, mut arrived) = (text.lines(), Inverse::default(), HashMap::new());
        let mut writes = vec![Vec::new(); self.accepted.len()];
        self.writes.iter().for_each(|write| writes[write.owner].push(write));
        for ((id, splice), writes) in self.accepted.iter().zip(writes) {
            let Some(suggestion) = fork.suggestions.get(id) else { continue };
            let (name, inverted) = (suggestion.block.clone(), invert(splice, &writes, lines));
            let saw_today =
                splice_of(suggestion).and_then(Splice::seen).map(|it| &it.text) == splice.seen().map(|it| &it.text);
            inverse.is_amended |= !suggestion.amended.is_empty();
            let texts = writes.iter().filter(|write| !write.text.is_empty());
            let texts = texts.map(|write| ItemRange { first: write.id, last: write.id.plus(units(&write.text) - 1) });
            inverse.texts.push((id.clone(), texts.collect()));
            let written = inverted.as_ref().and_then(Splice::seen).and_then(|it| standing_for(it, lines));
            inverse.blocks.push(written.as_ref().map_or_else(|| name.clone(), |it| it.line.spell()));
            if let Some(written) = written.filter(|_| !matches!(splice, Splice::Remove(_))) {
                adopt(fork, &name, &written, (saw_today && written.is_one_line()).then(|| common.snapshots.now()));
                arrived.insert(id, written);
            }
            inverse.suggestions.extend(inverted.map(|it| vec![Change::only(Action::Lines(Box::new(it)))]));
            fork.suggestions.remove(id, Some(Status::Accepted));
        }
        // Lines that were put below the empty last line have given it a line break, and with that another id.
        if let Some((id, above)) = &self.last_line
            && let Some(Splice::Rewrite { edits, .. }) = fork.suggestions.get(id).and_then(splice_of)
            && !lines.is_blank(UnitPlace::END)
        {
            let below = |end: UnitPlace| lines.end_below(end).filter(|end| lines.is_blank(*end));
            let start = above.and_then(|line| lines.place(line)).unwrap_or(UnitPlace::START);
            if let Some(end) = std::iter::successors(Some(start), |end| lines.end_below(*end)).find_map(below) {
                let splice = Splice::Rewrite { seen: lines.passage(end..end), edits: edits.clone() };
                fork.suggestions.revise(id, |it| Change { action: Action::Lines(splice.clone().into()), ..it });
            }
        }
        keep_places(&self.drops, &arrived, fork, lines);
        fork.commit();
        inverse
    }
}

/// The change that takes back one that has just been written.
fn invert(splice: &Splice, writes: &[&TextWrite], lines: Lines) -> Option<Splice> {
    if let Splice::Rewrite { seen, edits } = splice {
        let pairs = || edits.iter().zip(writes);
        let now = seen.rewritten(pairs().map(|(edit, write)| (edit.bytes.clone(), write.id, write.text.as_str())));
        let (mut added, mut removed) = (0, 0);
        let edits = pairs().map(|(LineEdit { bytes, .. }, write)| {
            let start = bytes.start + added - removed;
            (added, removed) = (added + write.text.len(), removed + bytes.len());
            LineEdit { bytes: start..start + write.text.len(), text: with_line_feeds(&seen.text[bytes.clone()]) }
        });
        return Some(Splice::Rewrite { seen: now, edits: edits.collect() });
    }
    let (taken, put): (Vec<&TextWrite>, _) = writes.iter().partition(|write| write.role == PieceRole::Taken);
    let back = splice.seen().zip(taken.first().and_then(|write| write.struck.first())).map(|(seen, first)| LineDrop {
        text: with_line_feeds(&seen.text),
        below: Some(first.start),
        order: Order::nth(0),
        beside: Vec::new(),
    });
    match (put.first().and_then(|write| written_lines(write, lines)), back) {
        (Some(written), Some(back)) => Some(Splice::Move(written, back)),
        (Some(written), None) => Some(Splice::Remove(written)),
        // A last line that went without a line break comes back without one.
        (None, Some(back)) if splice.seen()?.line == LAST_LINE && lines.is_blank(UnitPlace::END) => {
            let seen = lines.passage(UnitPlace::END..UnitPlace::END);
            Some(Splice::Rewrite { seen, edits: vec![LineEdit { bytes: 0..0, text: back.text }] })
        }
        (None, back) => back.map(Splice::Insert),
    }
}

/// The whole lines that a write has put in.
fn written_lines(write: &TextWrite, lines: Lines) -> Option<LineCopy> {
    let first = lines.place(write.id)?;
    let last = lines.place(write.id.plus(units(&write.text).checked_sub(1)?))?;
    Some(match write.role {
        PieceRole::TrailingLines => lines.passage(lines.0.following(lines.end(first))..lines.0.following(last)),
        PieceRole::LastLines => lines.passage(first..lines.0.following(last)),
        _ => lines.passage(first..last),
    })
}

/// Lets later operations reach what an accept wrote, by the id that they know. Unless `known` gives the moment at which
/// the writer knows it, it must be read again before a rewrite.
fn adopt(fork: &mut OpenFork, id: &str, written: &LineCopy, known: Option<u64>) {
    fork.reads.note_state(id, 0, BlockRead { since: 0, at: known, block: written.line });
    if fork.focus.selected().is_some() {
        written.lines().into_iter().for_each(|line| fork.focus.extend(written.line_ending_at(line.end).spell()));
    }
}

/// Ties the new lines that stay in the fork to lines that the accept has left, in the order in which they were shown.
fn keep_places(
    drops: &[(String, Option<ItemId>)],
    arrived: &HashMap<&String, LineCopy>,
    fork: &mut OpenFork,
    lines: Lines,
) {
    let above = |written: &LineCopy| {
        let first = lines.place(written.id_at(0).unwrap_or(written.line))?;
        lines.end_above(first).map(|end| lines.id(end))
    };
    let left_of = |line: ItemId| lines.before(lines.0.following(lines.place(line)?)).map(|at| lines.id(lines.end(at)));
    let mut counts: HashMap<Option<ItemId>, usize> = HashMap::new();
    for group in drops.chunk_by(|a, b| a.1 == b.1) {
        let first = group.iter().find_map(|(id, _)| arrived.get(id));
        let stays = |line: &ItemId| *line == LAST_LINE || lines.live(*line).is_some();
        let mut below = first.map_or_else(|| group[0].1.filter(stays).or_else(|| left_of(group[0].1?)), above);
        for (id, _) in group {
            below = arrived.get(id).map_or(below, |written| Some(written.line));
            let Some(mut splice) = fork.suggestions.get(id).and_then(splice_of).cloned() else { continue };
            let Some(drop) = splice.dropped_mut() else { continue };
            let (old, count) = (drop.clone(), counts.entry(below).or_default());
            (drop.below, drop.order) = (below, Order::nth(*count));
            *count += 1;
            drop.beside.retain(|unit| lines.live(*unit).is_some());
            if *drop != old {
                fork.suggestions.revise(id, |it| Change { action: Action::Lines(Box::new(splice.clone())), ..it });
            }
        }
    }
}
