//! A suggestion: the changes that one operation made to one block.

use super::schema::ForkSchema;
use crate::api::{Status, SuggestionKind, SuggestionView};
use crate::change::value::Deed;
use crate::change::{Action, Change, ChangeId, Placement, Plan, SeenBlock, Stale, Taken};
use crate::items::{ItemId, Weight};
use crate::shared::Blocks;
use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};
use yfork_content::{Node, Schema};

/// About the memory that a suggestion takes apart from its changes, with its places in the indexes.
pub const SUGGESTION_WEIGHT: usize = 400;

/// Each try checks the whole block, so more changes than this that do not fit together are all stale.
const MAX_TRIED_ALONE: usize = 32;
/// The numbers of guests begin here, above those of a suggestion's own changes.
const FIRST_GUEST: u32 = 1 << 30;

#[derive(Clone)]
pub struct Suggestion {
    pub id: String,
    /// Later suggestions have greater numbers.
    pub number: u64,
    /// The block's id, without its `$`. An added block keeps its own through follow-ups.
    pub block: String,
    /// Those that are not settled, in order of id. They are edits of one block, or one change of another kind.
    changes: Vec<Change>,
    settled: BTreeMap<ChangeId, Status>,
    /// The numbers of the changes that hold a reviewer's own words.
    pub amended: BTreeSet<u32>,
    /// By number: the changes here that belong to other suggestions.
    pub guests: BTreeMap<u32, Guest>,
    /// Its operation is still arriving.
    is_writing: bool,
    planned: RefCell<Option<KeptPlan>>,
    /// Its weight when it last became live.
    pub(super) counted: usize,
}

/// A change whose words have moved into another suggestion's block. It is planned there, and keeps its public id.
#[derive(Clone)]
pub struct Guest {
    /// The id and the number of the suggestion that it belongs to.
    pub home: String,
    pub home_number: u64,
    /// Its number there.
    pub change: u32,
}

/// A change on its way to a host, with its home, and whether a reviewer has reworded it.
pub(super) type Traveller = (Change, Guest, bool);

/// A suggestion's plan, which is kept until one of its blocks or the schema changes.
pub struct Planned {
    pub plan: Plan,
    /// Made when the suggestion is first listed.
    pub view: OnceLock<Arc<SuggestionView>>,
}

/// A plan, and what it takes to tell whether it still holds.
#[derive(Clone)]
struct KeptPlan {
    planned: Arc<Planned>,
    /// The number of the document's latest write when it was last found to hold.
    writes: u64,
    schema: Schema,
    had_blocks: bool,
    /// See [`Suggestion::moot`]. It holds for that write, and for this revision of the fork's suggestions.
    moot: Option<(u64, Option<Stale>)>,
}

/// What is kept of a suggestion that is no longer live. It holds no text.
#[derive(Clone)]
pub struct Settled {
    pub number: u64,
    pub kind: SuggestionKind,
    pub block: String,
    /// None for one that a later operation replaced or withdrew.
    pub status: Option<Status>,
    pub changes: BTreeMap<ChangeId, Status>,
}

impl Suggestion {
    /// None if there are no changes. It gets its number when it joins a fork.
    pub fn new(id: String, block: String, changes: Vec<Change>) -> Option<Self> {
        let (settled, amended, planned) = (BTreeMap::new(), BTreeSet::new(), RefCell::default());
        (!changes.is_empty()).then_some(Self {
            id,
            number: 0,
            block,
            changes,
            settled,
            amended,
            guests: BTreeMap::new(),
            is_writing: false,
            planned,
            counted: 0,
        })
    }

    pub fn with_settled(self, settled: BTreeMap<ChangeId, Status>) -> Self {
        Self { settled, ..self }
    }

    /// Notes which changes carry on words that a reviewer wrote into the suggestion that this one replaces.
    pub fn inherit_amendments(&mut self, earlier: &Self, schema: &Schema) {
        let amended = earlier.changes.iter().filter(|change| earlier.amended.contains(&change.id.number));
        let theirs = Vec::from_iter(amended.map(|change| change.texts(schema)));
        let overlap = |a: &str, b: &str| !a.is_empty() && !b.is_empty() && (a.contains(b) || b.contains(a));
        for change in self.changes.iter().take_while(|_| !theirs.is_empty()) {
            let own = change.texts(schema);
            self.amended
                .extend(theirs.iter().any(|it| *it == own || overlap(&it.1, &own.1)).then_some(change.id.number));
        }
    }

    /// What it shares with the suggestions that replace it: its block. In JSON, new entries at one place have one path.
    pub fn retry_key(&self) -> String {
        match self.first().value().map(|value| &value.deed) {
            Some(Deed::Insert { token, .. }) => format!("{}#{token}", self.block),
            _ => self.block.clone(),
        }
    }

    pub fn is_writing(&self) -> bool {
        self.is_writing
    }

    pub fn set_writing(&mut self, is_writing: bool) {
        self.is_writing = is_writing;
        self.planned.take();
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub fn change(&self, id: ChangeId) -> Option<&Change> {
        self.changes.binary_search_by_key(&id, |change| change.id).ok().map(|at| &self.changes[at])
    }

    pub fn settled_changes(&self) -> &BTreeMap<ChangeId, Status> {
        &self.settled
    }

    /// The suggestion that one of these changes belongs to, and its id there.
    pub fn home_of(&self, change: ChangeId) -> (&str, ChangeId) {
        match self.guests.get(&change.number) {
            Some(guest) => (&guest.home, ChangeId { number: guest.change, ..change }),
            None => (&self.id, change),
        }
    }

    /// The number of the suggestion that one of these changes belongs to.
    pub fn home_number(&self, change: ChangeId) -> u64 {
        self.guests.get(&change.number).map_or(self.number, |guest| guest.home_number)
    }

    /// The same suggestion with other changes, which may leave it none until some are added.
    pub(super) fn emptied(self) -> Self {
        self.planned.take();
        Self { changes: Vec::new(), guests: BTreeMap::new(), amended: BTreeSet::new(), ..self }
    }

    /// The same suggestion with only some of its changes. None if that leaves it none.
    pub(super) fn keeping(mut self, is_kept: impl Fn(&Self, &Change) -> bool) -> Option<Self> {
        let kept = BTreeSet::from_iter(self.changes.iter().filter(|it| is_kept(&self, it)).map(|it| it.id.number));
        self.changes.retain(|change| kept.contains(&change.id.number));
        self.guests.retain(|number, _| kept.contains(number));
        self.amended.retain(|number| kept.contains(number));
        self.planned.take();
        (!kept.is_empty()).then_some(self)
    }

    /// Sends changes of this suggestion on their way to a host.
    pub(super) fn travellers(&self, changes: Vec<Change>) -> Vec<Traveller> {
        let traveller = |change: Change| {
            let number = change.id.number;
            let own = || Guest { home: self.id.clone(), home_number: self.number, change: number };
            (change, self.guests.get(&number).cloned().unwrap_or_else(own), self.amended.contains(&number))
        };
        changes.into_iter().map(traveller).collect()
    }

    /// Takes in a change, as its own or as a guest.
    pub(super) fn admit(&mut self, mut change: Change, guest: Guest, is_amended: bool) {
        change.id.number = if guest.home == self.id {
            guest.change
        } else {
            let number = self.guests.last_key_value().map_or(FIRST_GUEST, |(last, _)| last + 1);
            self.guests.insert(number, guest);
            number
        };
        self.amended.extend(is_amended.then_some(change.id.number));
        self.changes.insert(self.changes.partition_point(|other| other.id < change.id), change);
        self.planned.take();
    }

    /// Forgets the guests that are settled, and gives each with its revision and status.
    pub(super) fn take_settled_guests(&mut self) -> Vec<(Guest, u32, Status)> {
        let settled = self.settled.split_off(&ChangeId { number: FIRST_GUEST, revision: 0 });
        let guest = |(id, status): (ChangeId, _)| Some((self.guests.remove(&id.number)?, id.revision, status));
        settled.into_iter().filter_map(guest).collect()
    }

    /// Notes that one of its changes was settled as a guest.
    pub(super) fn note_settled(&mut self, change: ChangeId, status: Status) {
        self.settled.insert(change, status);
        self.planned.take();
    }

    /// The first change, which speaks for all of them as to kind and block.
    pub fn first(&self) -> &Change {
        &self.changes[0]
    }

    pub fn kind(&self) -> SuggestionKind {
        match &self.first().action {
            Action::Edit { .. } => SuggestionKind::Update,
            Action::Add { .. } => SuggestionKind::Add,
            Action::Delete { .. } => SuggestionKind::Delete,
            Action::Move { .. } => SuggestionKind::Move,
            Action::Value(value) if self.changes.len() + self.settled.len() == 1 => value.kind(),
            Action::Value(_) => SuggestionKind::Update,
            Action::Lines(splice) => splice.kind(),
        }
    }

    pub fn target(&self) -> Option<ItemId> {
        self.first().target()
    }

    pub fn taken(&self) -> Option<&Taken> {
        self.first().taken()
    }

    pub fn placed(&self) -> Option<(&Node, &Placement)> {
        self.first().placed()
    }

    pub fn rearranges(&self) -> bool {
        self.changes.iter().any(Change::rearranges)
    }

    /// The states in which the writers of its edits saw the block. There is one, until some changes move on.
    pub fn seen_blocks(&self) -> Vec<&Arc<SeenBlock>> {
        let mut states: Vec<&Arc<SeenBlock>> = Vec::new();
        for seen in self.changes.iter().filter_map(Change::seen) {
            if !states.iter().any(|known| Arc::ptr_eq(known, seen)) {
                states.push(seen);
            }
        }
        states
    }

    /// Puts another change in the place of each.
    pub fn revise(&mut self, mut revise: impl FnMut(Change) -> Change) {
        self.changes = std::mem::take(&mut self.changes).into_iter().map(&mut revise).collect();
        self.planned.take();
    }

    /// Settles some changes, but not all.
    pub(super) fn settle_some(&mut self, chosen: &impl Fn(ChangeId) -> bool, status: Status) {
        self.settled.extend(self.changes.extract_if(.., |change| chosen(change.id)).map(|change| (change.id, status)));
        self.planned.take();
    }

    /// What is left once its remaining changes get this status. It counts as accepted if any change was.
    pub fn to_settled(&self, status: Option<Status>) -> Settled {
        let mut changes = self.settled.clone();
        let own = Vec::from_iter(self.changes.iter().map(|change| change.id).filter(|id| id.number < FIRST_GUEST));
        changes.extend(own.iter().filter_map(|id| Some((*id, status?))));
        let status = if own.is_empty() { changes.values().next().copied() } else { status };
        let status = status.map(|last| changes.values().copied().find(|it| *it == Status::Accepted).unwrap_or(last));
        Settled { number: self.number, kind: self.kind(), block: self.block.clone(), status, changes }
    }

    /// Its plan over the document as it is now.
    pub fn planned(&self, blocks: &Blocks, schema: &ForkSchema) -> Arc<Planned> {
        self.kept_plan(blocks, schema).planned.clone()
    }

    /// Why it has no point, which depends on other blocks and suggestions. `judge` is asked once for each state of the
    /// document and each `revision` of the suggestions.
    pub fn moot(
        &self,
        blocks: &Blocks,
        schema: &ForkSchema,
        revision: u64,
        judge: impl FnOnce() -> Option<Stale>,
    ) -> Option<Stale> {
        if let Some((_, known)) = self.kept_plan(blocks, schema).moot.filter(|(at, _)| *at == revision) {
            return known;
        }
        let moot = judge();
        self.kept_plan(blocks, schema).moot = Some((revision, moot));
        moot
    }

    fn kept_plan(&self, blocks: &Blocks, schema: &ForkSchema) -> RefMut<'_, KeptPlan> {
        let (writes, mut kept) = (blocks.watchers().writes(), self.planned.borrow_mut());
        // A block goes without a write to itself when the one that it is nested in is deleted.
        let has_blocks = || self.first().blocks().all(|block| blocks.contains(block));
        let is_touched = |since| self.first().blocks().any(|block| blocks.watchers().last_write_to(block) > since);
        kept.take_if(|it| {
            it.schema != *schema.get()
                || (it.writes < writes && (is_touched(it.writes) || it.had_blocks != has_blocks()))
        });
        let plan = || {
            let planned = Arc::new(Planned { plan: self.plan(blocks, schema), view: OnceLock::new() });
            KeptPlan { planned, writes, schema: schema.get().clone(), had_blocks: has_blocks(), moot: None }
        };
        let mut kept = RefMut::map(kept, |kept| kept.get_or_insert_with(plan));
        if kept.writes < writes {
            (kept.writes, kept.moot) = (writes, None);
        }
        kept
    }

    fn plan(&self, blocks: &Blocks, schema: &ForkSchema) -> Plan {
        let mut plan = Plan::new(&self.changes, blocks, schema.get());
        let fits = match (&plan.rewrite, self.placed()) {
            (Some(rewrite), _) => schema.allows(rewrite),
            // A placed block was checked when it was suggested, but a schema may have been stored since.
            (None, Some((node, _))) => !schema.has_ceiling() || schema.get().check(node).is_ok(),
            (None, None) => true,
        };
        if !fits {
            // Often one change is to blame, such as a link in what has become code.
            let live = Vec::from_iter(self.changes.iter().map(|it| it.id).filter(|id| !plan.stale.contains_key(id)));
            let rewrite = plan.rewrite.take().filter(|_| (2..=MAX_TRIED_ALONE).contains(&live.len()));
            let fits_alone =
                |id: &ChangeId| rewrite.as_ref().is_some_and(|it| schema.allows(&it.only(&|other| other == *id)));
            let (fitting, unfit): (BTreeSet<_>, BTreeSet<_>) = live.into_iter().partition(fits_alone);
            let rest = rewrite.map(|it| it.only(&|id| fitting.contains(&id)));
            plan.rewrite = rest.filter(|rest| !fitting.is_empty() && schema.allows(rest));
            plan.stale.extend(unfit.into_iter().map(|id| (id, Stale::Invalid)));
        }
        if !fits && plan.rewrite.is_none() {
            self.changes.iter().for_each(|change| _ = plan.stale.entry(change.id).or_insert(Stale::Invalid));
        }
        plan
    }
}

impl Weight for Suggestion {
    fn weight(&self) -> usize {
        let seen: usize = self.seen_blocks().iter().map(|seen| seen.block.weight()).sum();
        let mut texts = Vec::from_iter(self.changes.iter().filter_map(|change| change.value()?.seen_text()));
        texts.dedup_by(|a, b| Arc::ptr_eq(a, b));
        SUGGESTION_WEIGHT + self.changes.weight() + seen + texts.iter().map(|text| text.len()).sum::<usize>()
    }
}

/// The id that requests know a change by: its suggestion's, then its number, then its revision if it has one.
pub fn change_name(suggestion: &str, ChangeId { number, revision }: ChangeId) -> String {
    if revision == 0 { format!("{suggestion}_{number}") } else { format!("{suggestion}_{number}_{revision}") }
}

/// The suggestion that an id names, and the change in it if it names one.
pub fn parse_name(name: &str) -> (&str, Option<ChangeId>) {
    let change = name.split_once('_').and_then(|(suggestion, rest)| {
        let (number, revision) = rest.split_once('_').unwrap_or((rest, "0"));
        let id = ChangeId { number: number.parse().ok()?, revision: revision.parse().ok()? };
        (change_name(suggestion, id) == name).then_some((suggestion, Some(id)))
    });
    change.unwrap_or((name, None))
}
