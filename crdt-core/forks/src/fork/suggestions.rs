//! One fork's suggestions, indexed by block and by place. A block has at most one that can be pending.
//!
//! Inserting and removing are provisional until [`Suggestions::commit`]. That is how a failed or unfinished operation
//! is withdrawn whole, and how the suggestion that it was replacing returns.
//!
//! Enter can part a suggestion's changes, and a join can bring two suggestions together. A change is always kept, planned
//! and drawn with the suggestion of its block, its *host*. If it belongs to another, its *home*, it is a *guest* there.
//! Requests and answers know only homes.

use super::suggestion::{Guest, SUGGESTION_WEIGHT, Settled, Suggestion, Traveller, change_name, parse_name};
use crate::api::{Status, SuggestionKind};
use crate::change::{BlockAnchor, Change, ChangeId, Order, Placement};
use crate::items::{ItemId, Weight};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::{Bound, RangeInclusive};

/// The most suggestions in a fork's life, replaced and settled ones included.
pub const MAX_SUGGESTIONS: usize = 200_000;

enum Provisional {
    Inserted(String),
    /// With the status that it gets, or none if it is replaced.
    Removed(Box<Suggestion>, Option<Status>),
    /// It was proposed again under another id, so a retry has nothing to bring back.
    Superseded(Box<Suggestion>),
    /// The changes of a suggestion that were replaced while its others stayed.
    Shed(Box<Suggestion>),
    /// As it was before its changes were moved, or before it took in guests.
    Lifted(Box<Suggestion>),
    /// What took its place, or was made to hold guests.
    Lodged(String),
}

#[derive(Default)]
pub struct Suggestions {
    live: FxHashMap<String, Suggestion>,
    settled: FxHashMap<String, Settled>,
    /// A block has several only where people's edits have brought others to a stale one.
    by_target: FxHashMap<ItemId, Vec<String>>,
    /// For each suggestion that has guests in others: those others.
    hosts: FxHashMap<String, BTreeSet<String>>,
    /// The settled guests that their homes learn of at the next commit, each with its revision, status and block.
    homeward: Vec<(Guest, u32, Status, String)>,
    /// Added and moved blocks, by block id.
    by_placed_block: HashMap<String, String>,
    by_anchor: FxHashMap<BlockAnchor, BTreeSet<(Order, String)>>,
    /// Those of plain text, by the characters that they are anchored to.
    by_unit: BTreeSet<(ItemId, String)>,
    provisional: Vec<Provisional>,
    numbered: u64,
    live_weight: usize,
    /// Counts the times that the live suggestions have changed.
    revision: u64,
    unsaved: BTreeSet<String>,
    unwatched: Vec<ItemId>,
}

impl Suggestions {
    /// Adds a suggestion for good, under its own number.
    pub fn restore(&mut self, suggestion: Suggestion) {
        self.numbered = self.numbered.max(suggestion.number);
        self.settled.remove(&suggestion.id);
        self.unsaved.insert(suggestion.id.clone());
        self.link(suggestion);
    }

    pub fn restore_settled(&mut self, id: &str, settled: Settled) {
        self.numbered = self.numbered.max(settled.number);
        self.unsaved.insert(id.to_owned());
        self.settled.insert(id.to_owned(), settled);
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn is_full(&self) -> bool {
        self.live.len() + self.settled.len() >= MAX_SUGGESTIONS
    }

    pub fn weight(&self) -> usize {
        self.live_weight + self.settled.len() * SUGGESTION_WEIGHT / 2
    }

    pub fn last_number(&self) -> u64 {
        self.numbered
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn get(&self, id: &str) -> Option<&Suggestion> {
        self.live.get(id)
    }

    /// The live ones, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &Suggestion> {
        self.live.values()
    }

    pub fn oldest_first(&self) -> Vec<&Suggestion> {
        let mut live = Vec::from_iter(self.iter());
        live.sort_unstable_by_key(|suggestion| (suggestion.number, &suggestion.id));
        live
    }

    pub fn settled(&self) -> &FxHashMap<String, Settled> {
        &self.settled
    }

    /// The suggestion that edits, deletes or moves a shared block.
    pub fn targeting(&self, block: ItemId) -> Option<&Suggestion> {
        let rank = |it: &Suggestion| {
            if it.changes().iter().all(Change::is_lost) { 0 } else { 2 - u8::from(it.taken().is_some()) }
        };
        match &self.by_target.get(&block)?[..] {
            [only] => self.get(only),
            _ => self.all_targeting(block).max_by_key(|it| (rank(it), it.number, &it.id)),
        }
    }

    /// That one, and any stale ones that it has displaced.
    pub fn all_targeting(&self, block: ItemId) -> impl Iterator<Item = &Suggestion> {
        self.by_target.get(&block).into_iter().flatten().filter_map(|id| self.get(id))
    }

    /// The suggestion that adds or moves the block with this id.
    pub fn placing(&self, block: &str) -> Option<&Suggestion> {
        self.get(self.by_placed_block.get(block)?)
    }

    /// The suggestions that place a block at an anchor, in order.
    pub fn at(&self, anchor: BlockAnchor) -> impl DoubleEndedIterator<Item = &Suggestion> {
        self.by_anchor.get(&anchor).into_iter().flatten().filter_map(|(_, id)| self.get(id))
    }

    /// The suggestions of plain text that are anchored to one of these units. One may come several times.
    pub fn anchored_to(&self, units: RangeInclusive<ItemId>) -> impl Iterator<Item = &Suggestion> + use<'_> {
        let later = self.by_unit.range((*units.start(), String::new())..);
        later.take_while(move |(unit, _)| units.contains(unit)).filter_map(|(_, id)| self.get(id))
    }

    /// An order that comes before, or after, everything at an anchor.
    pub fn outermost_order(&self, anchor: BlockAnchor, first: bool) -> Order {
        let orders = self.by_anchor.get(&anchor);
        let end = orders.and_then(|all| if first { all.first() } else { all.last() }).map(|(order, _)| order);
        if first { Order::between(None, end) } else { Order::between(end, None) }
    }

    /// An order directly before, or after, the placement of a suggestion.
    pub fn order_beside(&self, id: &str, Placement { anchor, order, .. }: &Placement, before: bool) -> Order {
        let (orders, key) = (self.by_anchor.get(anchor), (order.clone(), id.to_owned()));
        if before {
            Order::between(orders.and_then(|all| all.range(..key).next_back()).map(|(order, _)| order), Some(order))
        } else {
            let next = orders.and_then(|all| all.range((Bound::Excluded(key), Bound::Unbounded)).next());
            Order::between(Some(order), next.map(|(order, _)| order))
        }
    }

    /// The live suggestion that this one would replace.
    pub fn on_block_of(&self, suggestion: &Suggestion) -> Option<&Suggestion> {
        suggestion.target().and_then(|block| self.targeting(block)).or_else(|| self.placing(&suggestion.block))
    }

    /// Adds a suggestion in place of any that its block has. Unless it has a number, it is the newest.
    pub fn insert(&mut self, mut suggestion: Suggestion) {
        if let Some(replaced) = self.on_block_of(&suggestion).map(|replaced| replaced.id.clone()) {
            self.remove(&replaced, None);
        }
        if suggestion.number == 0 {
            self.numbered += 1;
            suggestion.number = self.numbered;
        }
        self.provisional.push(Provisional::Inserted(suggestion.id.clone()));
        self.link(suggestion);
    }

    /// Brings back what was replaced. Edits join those that their block has now.
    ///
    /// A delete or a move gives way to what is numbered after `point`, but not to what people's edits had brought beside it.
    pub fn bring_back(&mut self, earlier: Suggestion, point: u64) {
        let is_free = match earlier.taken() {
            Some(from) => {
                self.all_targeting(from.block).all(|other| other.number <= point)
                    && self.placing(&earlier.block).is_none_or(|it| it.number <= point && earlier.placed().is_none())
            }
            None => self.on_block_of(&earlier).is_none(),
        };
        if is_free && self.get(&earlier.id).is_none() {
            self.lodge(earlier);
        } else if earlier.first().seen().is_some() {
            self.take_in(earlier.travellers(earlier.changes().to_vec()), &|_| earlier.block.clone());
        }
    }

    /// Removes a suggestion whose changes live on in another.
    pub fn supersede(&mut self, id: &str) {
        if let Some(suggestion) = self.unlink(id) {
            self.provisional.push(Provisional::Superseded(Box::new(suggestion)));
        }
    }

    /// Settles a suggestion, or with no status counts it as replaced.
    pub fn remove(&mut self, id: &str, status: Option<Status>) {
        if let Some(suggestion) = self.unlink(id) {
            self.provisional.push(Provisional::Removed(Box::new(suggestion), status));
        }
    }

    /// Settles some changes of a suggestion for good. If they are all that it has, that is [`Self::remove`].
    pub fn settle(&mut self, id: &str, chosen: &impl Fn(ChangeId) -> bool, status: Status) {
        let Some(suggestion) = self.live.get(id) else { return };
        if suggestion.changes().iter().all(|change| chosen(change.id)) {
            // Another suggestion may now be the one that its block shows.
            self.unwatched.extend(suggestion.first().blocks());
            return self.remove(id, Some(status));
        }
        let block = suggestion.block.clone();
        let guests = self.amend(id, |it| {
            it.settle_some(chosen, status);
            it.take_settled_guests()
        });
        let guests = guests.into_iter().flatten();
        self.homeward.extend(guests.map(|(guest, revision, status)| (guest, revision, status, block.clone())));
    }

    /// Puts another change in the place of each that a suggestion has, for good. The suggestion keeps its id.
    pub fn revise(&mut self, id: &str, revise: impl FnMut(Change) -> Change) {
        self.amend(id, |suggestion| suggestion.revise(revise));
    }

    /// Notes that a change now holds a reviewer's own words.
    pub fn note_amended(&mut self, id: &str, change: ChangeId) {
        self.amend(id, |suggestion| suggestion.amended.insert(change.number));
    }

    /// Changes where a suggestion places its block, for good.
    pub fn revise_placement(&mut self, id: &str, revise: impl Fn(&mut Placement)) {
        self.revise(id, |mut change| {
            change.placed_mut().into_iter().for_each(|(_, to)| revise(to));
            change
        });
    }

    fn amend<T>(&mut self, id: &str, amend: impl FnOnce(&mut Suggestion) -> T) -> Option<T> {
        let mut suggestion = self.unlink(id)?;
        let outcome = amend(&mut suggestion);
        self.unsaved.insert(id.to_owned());
        self.link(suggestion);
        Some(outcome)
    }

    /// A point that [`Self::roll_back`] can return to. Zero is the last commit.
    pub fn checkpoint(&self) -> usize {
        self.provisional.len()
    }

    pub fn roll_back(&mut self, checkpoint: usize) {
        for step in self.provisional.split_off(checkpoint.min(self.provisional.len())).into_iter().rev() {
            match step {
                Provisional::Inserted(id) | Provisional::Lodged(id) => drop(self.unlink(&id)),
                Provisional::Lifted(suggestion) | Provisional::Superseded(suggestion) => self.link(*suggestion),
                Provisional::Shed(_) => {}
                Provisional::Removed(suggestion, _) => self.link(*suggestion),
            }
        }
    }

    /// The suggestions that are provisionally gone.
    pub fn displaced(&self) -> impl Iterator<Item = &Suggestion> {
        self.provisional.iter().filter_map(|step| match step {
            Provisional::Removed(it, _) | Provisional::Superseded(it) => Some(&**it),
            _ => None,
        })
    }

    /// Makes the provisional steps final, and gives the ids of the new suggestions. `gone` gets each that was removed.
    pub fn commit(&mut self, mut gone: impl FnMut(Suggestion, Option<Status>)) -> Vec<String> {
        let mut made = Vec::new();
        for step in std::mem::take(&mut self.provisional) {
            match step {
                Provisional::Inserted(id) => {
                    if let Some(suggestion) = self.live.get_mut(&id) {
                        suggestion.set_writing(false);
                    } else if !self.hosts.contains_key(&id) {
                        continue;
                    }
                    self.unsaved.insert(id.clone());
                    made.push(id);
                }
                Provisional::Lifted(suggestion) if !self.live.contains_key(&suggestion.id) => {
                    self.restore_settled(&suggestion.id, suggestion.to_settled(None));
                }
                Provisional::Lifted(_) => {}
                Provisional::Superseded(it) => self.restore_settled(&it.id, it.to_settled(None)),
                Provisional::Shed(suggestion) => gone(*suggestion, None),
                Provisional::Lodged(id) => {
                    if self.live.contains_key(&id) {
                        self.settled.remove(&id);
                    }
                    self.unsaved.insert(id);
                }
                Provisional::Removed(suggestion, status) => {
                    self.homeward.extend(suggestion.changes().iter().filter_map(|Change { id, .. }| {
                        Some((
                            suggestion.guests.get(&id.number)?.clone(),
                            id.revision,
                            status?,
                            suggestion.block.clone(),
                        ))
                    }));
                    self.restore_settled(&suggestion.id, suggestion.to_settled(status));
                    gone(*suggestion, status);
                }
            }
        }
        self.tell_homes();
        made
    }

    /// The ids whose committed state has changed since the last call.
    pub fn take_unsaved(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.unsaved)
    }

    /// The blocks that suggestions have come to depend on since the last call.
    pub fn take_unwatched(&mut self) -> Vec<ItemId> {
        std::mem::take(&mut self.unwatched)
    }

    fn link(&mut self, mut suggestion: Suggestion) {
        self.revision += 1;
        suggestion.counted = suggestion.weight();
        self.live_weight += suggestion.counted;
        self.unwatched.extend(suggestion.first().blocks());
        suggestion
            .target()
            .into_iter()
            .for_each(|it| self.by_target.entry(it).or_default().push(suggestion.id.clone()));
        for guest in suggestion.guests.values() {
            self.hosts.entry(guest.home.clone()).or_default().insert(suggestion.id.clone());
        }
        if let Some((_, to)) = suggestion.placed() {
            self.by_placed_block.insert(suggestion.block.clone(), suggestion.id.clone());
            self.by_anchor.entry(to.anchor).or_default().insert((to.order.clone(), suggestion.id.clone()));
        }
        if let Some(splice) = suggestion.first().splice() {
            self.by_unit.extend(splice.anchors().into_iter().map(|unit| (unit, suggestion.id.clone())));
            self.by_placed_block
                .extend(splice.has_own_block().then(|| (suggestion.block.clone(), suggestion.id.clone())));
        }
        self.live.insert(suggestion.id.clone(), suggestion);
    }

    fn unlink(&mut self, id: &str) -> Option<Suggestion> {
        let suggestion = self.live.remove(id)?;
        self.revision += 1;
        self.live_weight -= suggestion.counted;
        if let Some(Entry::Occupied(mut ids)) = suggestion.target().map(|block| self.by_target.entry(block)) {
            ids.get_mut().retain(|other| other != id);
            ids.get().is_empty().then(|| ids.remove());
        }
        for guest in suggestion.guests.values() {
            if let Entry::Occupied(mut hosts) = self.hosts.entry(guest.home.clone()) {
                hosts.get_mut().remove(id);
                hosts.get().is_empty().then(|| hosts.remove());
            }
        }
        if let Some((_, to)) = suggestion.placed() {
            self.by_placed_block.remove(&suggestion.block);
            self.by_anchor.entry(to.anchor).or_default().remove(&(to.order.clone(), id.to_owned()));
        }
        if let Some(splice) = suggestion.first().splice() {
            splice.anchors().into_iter().for_each(|unit| _ = self.by_unit.remove(&(unit, id.to_owned())));
            if splice.has_own_block() {
                self.by_placed_block.remove(&suggestion.block);
            }
        }
        Some(suggestion)
    }
}

/// Guests.
impl Suggestions {
    /// Whether a suggestion has guests, or has changes that are guests elsewhere.
    pub fn is_spread(&self, id: &str) -> bool {
        self.hosts.contains_key(id) || self.get(id).is_some_and(|it| !it.guests.is_empty())
    }

    pub fn has_guests(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// Whether every live suggestion is named whole by one of these ids. With guests it says no.
    pub fn are_all_among(&self, ids: &[String]) -> bool {
        let ids = HashSet::<&str>::from_iter(ids.iter().map(String::as_str));
        !self.has_guests() && self.live.keys().all(|id| ids.contains(id.as_str()))
    }

    /// Whether a suggestion has a live change, here or as a guest.
    pub fn is_live(&self, id: &str) -> bool {
        self.hosts.contains_key(id) || self.get(id).is_some_and(|it| it.guests.len() < it.changes().len())
    }

    /// The id and the number of each suggestion that has a live change, oldest first.
    pub fn homes(&self) -> BTreeSet<(u64, &str)> {
        let mut homes = BTreeSet::new();
        for host in self.iter() {
            homes.extend(host.guests.values().map(|guest| (guest.home_number, guest.home.as_str())));
            homes.extend((host.guests.len() < host.changes().len()).then_some((host.number, host.id.as_str())));
        }
        homes
    }

    /// The live changes that a public id names, each with its host and its id there.
    pub fn members(&self, name: &str) -> Vec<(&Suggestion, ChangeId)> {
        let (id, wanted) = parse_name(name);
        if let Some(change) = wanted.filter(|_| !self.is_spread(id)) {
            return Vec::from_iter(self.get(id).filter(|it| it.change(change).is_some()).map(|it| (it, change)));
        }
        let hosts =
            self.get(id).into_iter().chain(self.hosts.get(id).into_iter().flatten().filter_map(|it| self.get(it)));
        let all = hosts.flat_map(|host| host.changes().iter().map(move |change| (host, change.id)));
        let is_named = |(home, change): (&str, ChangeId)| home == id && wanted.is_none_or(|wanted| wanted == change);
        all.filter(|(host, change)| is_named(host.home_of(*change))).collect()
    }

    /// The changes that public ids name, by host, in the order in which each host was first met.
    pub fn by_host(&self, names: &[String]) -> Vec<(String, BTreeSet<ChangeId>)> {
        let (mut chosen, mut places): (Vec<(String, BTreeSet<_>)>, _) = (Vec::new(), FxHashMap::default());
        for (host, change) in names.iter().flat_map(|name| self.members(name)) {
            let at = *places.entry(&host.id).or_insert(chosen.len());
            if at == chosen.len() {
                chosen.push((host.id.clone(), BTreeSet::new()));
            }
            chosen[at].1.insert(change);
        }
        chosen
    }

    /// What is known of a suggestion's settled changes, and its status if it has no others.
    pub fn settled_of(&self, id: &str) -> Option<Settled> {
        self.get(id).map(|live| live.to_settled(None)).or_else(|| self.settled.get(id).cloned())
    }

    /// The ids that hosts know these by.
    pub fn local_names(&self, name: &str) -> Vec<String> {
        if !self.is_spread(parse_name(name).0) {
            return vec![name.to_owned()];
        }
        self.members(name).into_iter().map(|(host, change)| change_name(&host.id, change)).collect()
    }

    /// The inverse of [`Self::local_names`].
    pub fn public_name(&self, name: String) -> String {
        let (id, change) = parse_name(&name);
        let home = self.get(id).zip(change).map(|(host, change)| host.home_of(change));
        home.map(|(home, change)| change_name(home, change)).unwrap_or(name)
    }

    /// Gives live suggestions their changes as those now are, and takes each change to its block. It is provisional.
    ///
    /// All leave their blocks before any arrives, so that two can trade places.
    pub fn rehouse(&mut self, moved: Vec<(Suggestion, Vec<Change>)>, id_of: &dyn Fn(ItemId) -> String) {
        moved.iter().for_each(|(suggestion, _)| drop(self.lift(&suggestion.id)));
        let mut travellers = Vec::new();
        for (suggestion, changes) in moved {
            let (block, mut own) = (suggestion.target(), suggestion.travellers(changes));
            let is_edit = suggestion.kind() == SuggestionKind::Update;
            let is_free = |block: &Option<ItemId>| !is_edit || block.is_some_and(|it| self.host_at(it).is_none());
            let targets = Vec::from_iter(own.iter().map(|(change, ..)| change.target()));
            if let Some(target) = targets.contains(&block).then_some(block).into_iter().chain(targets).find(is_free) {
                let keeps_name = target == block || suggestion.placed().is_some();
                let mut home = suggestion.emptied();
                target.filter(|_| !keeps_name).into_iter().for_each(|block| home.block = id_of(block));
                let staying = own.extract_if(.., |(change, ..)| change.target() == target);
                staying.for_each(|(change, guest, is_amended)| home.admit(change, guest, is_amended));
                self.lodge(home);
            }
            travellers.append(&mut own);
        }
        self.take_in(travellers, id_of);
    }

    fn take_in(&mut self, travellers: Vec<Traveller>, id_of: &dyn Fn(ItemId) -> String) {
        let mut by_block: BTreeMap<ItemId, Vec<Traveller>> = BTreeMap::new();
        for (block, traveller) in travellers.into_iter().filter_map(|it| Some((it.0.target()?, it))) {
            by_block.entry(block).or_default().push(traveller);
        }
        for (block, travellers) in by_block {
            let host = self.host_at(block).and_then(|host| self.lift(&host));
            let Some(mut host) = host.or_else(|| self.new_host(&travellers[0], id_of(block))) else { continue };
            travellers.into_iter().for_each(|(change, guest, is_amended)| host.admit(change, guest, is_amended));
            self.lodge(host);
        }
    }

    /// Adds a suggestion whose words have moved since its writer saw them, with its changes as they now are.
    ///
    /// The blocks that they reach may hold changes of which the writer knew nothing, so it replaces only what it overlaps.
    pub fn insert_moved(&mut self, mut suggestion: Suggestion, changes: Vec<Change>, id_of: &dyn Fn(ItemId) -> String) {
        if suggestion.kind() != SuggestionKind::Update {
            let mut changes = changes.into_iter();
            suggestion.revise(|old| changes.next().unwrap_or(old));
            return self.insert(suggestion);
        }
        let mut moved = Vec::new();
        for block in BTreeSet::from_iter(changes.iter().filter_map(Change::target)) {
            let Some(earlier) = self.targeting(block).cloned() else { continue };
            let mut rest = earlier.changes().to_vec();
            rest.retain(|old| old.seen().is_some() && !changes.iter().any(|new| new.overlaps(old)));
            moved.extend(self.shed(earlier, rest));
        }
        self.numbered += 1;
        suggestion.number = self.numbered;
        self.provisional.push(Provisional::Inserted(suggestion.id.clone()));
        self.link(suggestion.clone());
        moved.push((suggestion, changes));
        self.rehouse(moved, id_of);
    }

    /// Counts all the changes of a suggestion but `rest` as replaced.
    pub fn withdraw(&mut self, earlier: Suggestion, rest: Vec<Change>, id_of: &dyn Fn(ItemId) -> String) {
        let moved = Vec::from_iter(self.shed(earlier, rest));
        self.rehouse(moved, id_of);
    }

    /// Notes that only `rest` stays of a suggestion. Gives what is then to be rehoused.
    fn shed(&mut self, earlier: Suggestion, rest: Vec<Change>) -> Option<(Suggestion, Vec<Change>)> {
        if rest.is_empty() {
            self.remove(&earlier.id, None);
            return None;
        }
        let shed = earlier.clone().keeping(|_, old| rest.iter().all(|kept| kept.id != old.id))?;
        self.provisional.push(Provisional::Shed(Box::new(shed)));
        Some((earlier, rest))
    }

    /// The id of the suggestion that edits a block.
    fn host_at(&self, block: ItemId) -> Option<String> {
        self.all_targeting(block).find(|it| it.kind() == SuggestionKind::Update).map(|it| it.id.clone())
    }

    /// A suggestion that has nothing of its own, and that no answer names.
    fn new_host(&self, (change, guest, _): &Traveller, block: String) -> Option<Suggestion> {
        let is_unused =
            |id: &String| !self.live.contains_key(id) && !self.settled.contains_key(id) && !self.is_lifted(id);
        let id = (1..).map(|number| format!("{}-h{number}", guest.home)).find(is_unused)?;
        let mut host = Suggestion::new(id, block, vec![change.clone()])?.emptied();
        host.number = guest.home_number;
        Some(host)
    }

    fn is_lifted(&self, id: &str) -> bool {
        self.provisional
            .iter()
            .any(|step| matches!(step, Provisional::Lifted(it) | Provisional::Removed(it, _) if it.id == id))
    }

    fn lift(&mut self, id: &str) -> Option<Suggestion> {
        let suggestion = self.unlink(id)?;
        self.provisional.push(Provisional::Lifted(Box::new(suggestion.clone())));
        Some(suggestion)
    }

    fn lodge(&mut self, suggestion: Suggestion) {
        self.provisional.push(Provisional::Lodged(suggestion.id.clone()));
        self.link(suggestion);
    }

    /// Records in each home what has become of its guests.
    fn tell_homes(&mut self) {
        for (Guest { home, home_number, change }, revision, status, block) in std::mem::take(&mut self.homeward) {
            let change = ChangeId { number: change, revision };
            if self.amend(&home, |home| home.note_settled(change, status)).is_none() {
                let (number, kind, changes) = (home_number, SuggestionKind::Update, BTreeMap::new());
                let mut settled =
                    self.settled.remove(&home).unwrap_or(Settled { number, kind, block, status: None, changes });
                settled.changes.insert(change, status);
                settled.status = settled.changes.values().copied().find(|it| *it == Status::Accepted).or(Some(status));
                self.restore_settled(&home, settled);
            }
        }
    }
}
