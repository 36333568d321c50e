//! The records of one fork.

use super::changes::StoredChanges;
use super::comments::{COMMENT, read_comment, save_comments};
use super::content::StoredId;
use super::lists::StoredLists;
use crate::api::{SelectionPlace, Status, SuggestionKind};
use crate::change::ChangeId;
use crate::error::ForkError;
use crate::fork::{
    BlockRead, BlockReads, Bounds, Cursor, Focus, ForkSchema, Guest, OpenFork, ReadMoments, Selected, Settled,
    Suggestion, UnsavedReads,
};
use crate::layout::Root;
use crate::record::json::{damaged, decode};
use crate::record::pending::PendingRecords;
use crate::shared::Moment;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use yfork_content::{Editor, Schema};

const FORMAT: u32 = 2;

const HEADER: &str = "fork";
const SCHEMA: &str = "schema";
const FOCUS: &str = "focus";
/// The moments of its reads.
const READS: &str = "reads";
/// The JSON arrays that the latest read showed rearranged.
const LISTS: &str = "lists";
/// The number of the last suggestion before the latest prompt.
const RETRY: &str = "retry";
/// Followed by a number from 0: blocks that were first shown together, each with what was shown of it.
const SHOWN: &str = "shown";
/// Followed by a block's id: what reads have shown of it, in place of its entry above.
const READ: &str = "read";
/// Followed by a suggestion's id.
const SUGGESTION: &str = "suggestion";
/// Followed by a block's id: the suggestion that a retry would bring back.
const REPLACED: &str = "replaced";

#[derive(Serialize, Deserialize)]
struct StoredHeader {
    format: u32,
    fragment: String,
    editor: Editor,
    reader: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredSchema {
    schema: Schema,
    guessed: bool,
}

/// The text before a selection, which occurrence it is, and its cells.
type StoredPlace = (String, usize, Option<[[u32; 2]; 2]>);

#[derive(Serialize, Deserialize)]
struct StoredFocus {
    selected: Option<Vec<String>>,
    text: Option<String>,
    place: Option<StoredPlace>,
    /// Its block, and the text before it.
    cursor: Option<(String, Option<String>)>,
    #[serde(default)]
    parts: Vec<String>,
    /// What the selection leaves out of its blocks: whole leaves, the runs before it, and the runs after it.
    #[serde(default)]
    outside: (Vec<StoredId>, StoredRanges, StoredRanges),
}

/// Each is its first item and its length.
type StoredRanges = Vec<(StoredId, u32)>;

#[derive(Serialize, Deserialize)]
struct StoredMoments {
    opened: Moment,
    recent: Vec<Moment>,
    forgotten: usize,
}

#[derive(Serialize, Deserialize)]
struct StoredReads {
    /// For each state: the first read that showed it, a moment at which it held, and the block.
    states: Vec<(Moment, Option<Moment>, StoredId)>,
    short: Option<String>,
}

impl From<&BlockReads> for StoredReads {
    fn from(BlockReads { states, short_id }: &BlockReads) -> Self {
        let states = states.iter().map(|state| (state.since, state.at, (&state.block).into())).collect();
        Self { states, short: short_id.as_deref().map(str::to_owned) }
    }
}

impl From<StoredReads> for BlockReads {
    fn from(StoredReads { states, short }: StoredReads) -> Self {
        let states = states.into_iter().map(|(since, at, block)| BlockRead { since, at, block: block.into() });
        Self { states: states.collect(), short_id: short.map(Into::into) }
    }
}

/// For each settled change: its number, its revision and its status.
type StoredStatuses = Vec<(u32, u32, Status)>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredSuggestion {
    Live {
        id: String,
        number: u64,
        block: String,
        changes: StoredChanges,
        settled: StoredStatuses,
        amended: Vec<u32>,
        /// For each guest: its number here, its home, the home's number, and its number there.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        guests: Vec<(u32, String, u64, u32)>,
    },
    Settled {
        number: u64,
        kind: SuggestionKind,
        block: String,
        status: Option<Status>,
        changes: StoredStatuses,
    },
}

fn key(kind: &str, id: &str) -> String {
    format!("{kind}/{id}")
}

/// Stores what never changes about a fork.
pub fn save_header(OpenFork { id, root, reader, .. }: &OpenFork, records: &mut PendingRecords) {
    let header =
        StoredHeader { format: FORMAT, fragment: root.fragment.clone(), editor: root.editor, reader: reader.clone() };
    records.set(id, HEADER, Some(header));
}

/// Stores the parts of a fork that have changed since the last call.
pub fn save_fork(
    OpenFork { id, schema, focus, reads, suggestions, retry, comments, .. }: &mut OpenFork,
    records: &mut PendingRecords,
) {
    save_comments(id, comments, records);
    if let Some((schema, guessed)) = schema.take_unsaved() {
        records.set(id, SCHEMA, Some(StoredSchema { schema: schema.clone(), guessed }));
    }
    if focus.take_unsaved() {
        records.set(id, FOCUS, Some(StoredFocus::from(&*focus)));
    }
    if let Some(&ReadMoments { opened, ref recent, forgotten }) = reads.take_unsaved_moments() {
        records.set(id, READS, Some(StoredMoments { opened, recent: recent.iter().copied().collect(), forgotten }));
    }
    if let Some(lists) = reads.take_unsaved_lists() {
        records.set(id, LISTS, lists.map(StoredLists::from));
    }
    for unsaved in reads.take_unsaved() {
        match unsaved {
            UnsavedReads::Group(number, blocks) => {
                let blocks = Vec::from_iter(blocks.into_iter().map(|(block, reads)| (block, StoredReads::from(reads))));
                records.set(id, key(SHOWN, &number.to_string()), Some(blocks));
            }
            UnsavedReads::Single(block, reads) => records.set(id, key(READ, block), Some(StoredReads::from(reads))),
        }
    }
    let unsaved = suggestions.take_unsaved();
    // An operation that is still arriving may have displaced one that was only just made.
    let displaced: HashMap<_, _> =
        suggestions.displaced().take_while(|_| !unsaved.is_empty()).map(|it| (&it.id, it)).collect();
    for name in &unsaved {
        let live = suggestions.get(name).or(displaced.get(name).copied()).map(StoredSuggestion::from);
        records.set(id, key(SUGGESTION, name), live.or_else(|| suggestions.settled().get(name).map(Into::into)));
    }
    if let Some(number) = retry.take_unsaved_number() {
        records.set(id, RETRY, Some(number));
    }
    for (earlier, block) in retry.take_unsaved() {
        records.set(id, key(REPLACED, &block), earlier.map(StoredSuggestion::from));
    }
}

pub fn is_format_2(records: &BTreeMap<String, Vec<u8>>) -> bool {
    records.contains_key(HEADER)
}

/// Restores a fork from all its records, by key.
pub fn read_fork(id: &str, mut records: BTreeMap<String, Vec<u8>>) -> Result<OpenFork, ForkError> {
    let StoredHeader { format, fragment, editor, reader } = take(&mut records, HEADER)?;
    if format != FORMAT {
        return Err(damaged(HEADER));
    }
    let StoredSchema { schema, guessed } = take(&mut records, SCHEMA)?;
    let StoredMoments { opened, recent, forgotten } = take(&mut records, READS)?;
    let (focus, moments) =
        (take::<StoredFocus>(&mut records, FOCUS)?, ReadMoments { opened, recent: recent.into(), forgotten });
    let mut fork =
        OpenFork::new(id, Root { fragment, editor }, reader, ForkSchema::new(schema, guessed), focus.into(), moments);
    if records.contains_key(LISTS) {
        fork.reads.restore_lists(take::<StoredLists>(&mut records, LISTS)?.into());
    }
    if records.contains_key(RETRY) {
        fork.retry.set(take(&mut records, RETRY)?);
    }
    let (mut shown, mut next_group) = (HashMap::<String, (usize, StoredReads)>::new(), 0);
    for (key, value) in records {
        match key.split_once('/').ok_or_else(|| damaged(&key))? {
            (READ, block) => _ = shown.insert(block.to_owned(), (usize::MAX, decode(&key, &value)?)),
            (SHOWN, number) => {
                let number = number.parse::<u32>().map_err(|_| damaged(&key))? as usize;
                next_group = next_group.max(number + 1);
                for (block, reads) in decode::<Vec<(String, _)>>(&key, &value)? {
                    if shown.get(&block).is_none_or(|(other, _)| *other < number) {
                        shown.insert(block, (number, reads));
                    }
                }
            }
            (SUGGESTION, name) => match decode(&key, &value)? {
                StoredSuggestion::Settled { number, kind, block, status, changes } => {
                    fork.suggestions
                        .restore_settled(name, Settled { number, kind, block, status, changes: statuses(changes) });
                }
                live => fork.suggestions.restore(live.into_live().ok_or_else(|| damaged(&key))?),
            },
            (COMMENT, name) => read_comment(name, &value, &mut fork.comments)?,
            (REPLACED, _) => {
                let earlier = decode::<StoredSuggestion>(&key, &value)?.into_live();
                fork.retry.note_gone(earlier.ok_or_else(|| damaged(&key))?, None);
            }
            _ => return Err(damaged(&key)),
        }
    }
    shown.into_iter().for_each(|(block, (_, reads))| fork.reads.restore(&block, reads.into()));
    fork.mark_saved();
    fork.reads.next_group = next_group;
    Ok(fork)
}

fn take<T: DeserializeOwned>(records: &mut BTreeMap<String, Vec<u8>>, key: &str) -> Result<T, ForkError> {
    decode(key, &records.remove(key).ok_or_else(|| damaged(key))?)
}

fn statuses(stored: StoredStatuses) -> BTreeMap<ChangeId, Status> {
    stored.into_iter().map(|(number, revision, status)| (ChangeId { number, revision }, status)).collect()
}

fn stored_statuses(statuses: &BTreeMap<ChangeId, Status>) -> StoredStatuses {
    statuses.iter().map(|(id, status)| (id.number, id.revision, *status)).collect()
}

impl StoredSuggestion {
    fn into_live(self) -> Option<Suggestion> {
        let Self::Live { id, number, block, changes, settled, amended, guests } = self else { return None };
        let mut suggestion = Suggestion::new(id, block, changes.into_changes(None)?)?.with_settled(statuses(settled));
        (suggestion.number, suggestion.amended) = (number, amended.into_iter().collect());
        let guest = |(number, home, home_number, change)| (number, Guest { home, home_number, change });
        suggestion.guests = guests.into_iter().map(guest).collect();
        Some(suggestion)
    }
}

impl From<&Suggestion> for StoredSuggestion {
    fn from(suggestion: &Suggestion) -> Self {
        Self::Live {
            id: suggestion.id.clone(),
            number: suggestion.number,
            block: suggestion.block.clone(),
            changes: StoredChanges::of(suggestion.changes()),
            settled: stored_statuses(suggestion.settled_changes()),
            amended: suggestion.amended.iter().copied().collect(),
            guests: suggestion
                .guests
                .iter()
                .map(|(at, it)| (*at, it.home.clone(), it.home_number, it.change))
                .collect(),
        }
    }
}

impl From<&Settled> for StoredSuggestion {
    fn from(&Settled { number, kind, ref block, status, ref changes }: &Settled) -> Self {
        Self::Settled { number, kind, block: block.clone(), status, changes: stored_statuses(changes) }
    }
}

impl From<&Focus> for StoredFocus {
    fn from(focus: &Focus) -> Self {
        let Selected { blocks, text, place, parts, bounds } = focus.selected().cloned().unwrap_or_default();
        let [before, after] =
            [bounds.before, bounds.after].map(|runs| runs.iter().map(|(id, units)| (id.into(), *units)).collect());
        Self {
            selected: focus.selected().map(|_| blocks),
            text,
            parts,
            outside: (bounds.leaves.iter().map(Into::into).collect(), before, after),
            place: place.map(|place| (place.text_before, place.occurrence, place.cells)),
            cursor: focus.cursor().map(|cursor| (cursor.block.clone(), cursor.text_before.clone())),
        }
    }
}

impl From<StoredFocus> for Focus {
    fn from(StoredFocus { selected, text, place, cursor, parts, outside }: StoredFocus) -> Self {
        let [before, after] =
            [outside.1, outside.2].map(|runs| runs.into_iter().map(|(id, units)| (id.into(), units)).collect());
        let bounds = Bounds { leaves: outside.0.into_iter().map(Into::into).collect(), before, after };
        let place = place.map(|(text_before, occurrence, cells)| SelectionPlace { text_before, occurrence, cells });
        let cursor = cursor.map(|(block, text_before)| Cursor { block, text_before });
        Self::new(selected.map(|blocks| Selected { blocks, text, place, parts, bounds }), cursor)
    }
}
