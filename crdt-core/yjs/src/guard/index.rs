//! A shadow of the document: each item's parent and origins, but neither its content nor its place in a list.
//!
//! That is enough to check an update, and to tell what it deletes without saying so: the children of a deleted type,
//! and every value of a key but the last.
//!
//! A key's values form a tree, since each names the value that it replaced as its origin. Among values with one origin
//! the highest client wins, and the key shows the end of the *line* of winners. A value that has left the line never
//! returns to it.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashTable;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use yrs::{BranchID, ClientID, ID};

use super::Refusal;
use crate::codec::block::{Block, Kind, Parent};
use crate::codec::deletions::Deletion;

/// How many runs the search for a proof of reversed origins follows.
const ORDER_SEARCH_STEPS: usize = 32;

/// How many runs the search for a value's key follows, and how far down the types inside its holder are listed.
const KEY_SEARCH_STEPS: usize = 1024;
const INNER_LEVELS: usize = 4;
const INNER_TYPES: usize = 16;

/// How far on each side of its first guess the search for a run looks, before it looks everywhere.
const NEAR_RUNS: usize = 16;

/// A shared type, numbered in order of arrival, and so after its parent.
pub(super) type TypeNumber = u32;

#[derive(Default)]
pub(super) struct Index {
    /// Places in `clients`, by the hash of the id there.
    slots: HashTable<u32>,
    clients: Vec<ClientRuns>,
    roots: HashMap<Arc<str>, TypeNumber>,
    root_names: FxHashMap<TypeNumber, Arc<str>>,
    types: Vec<SharedType>,
    has_deleted_types: bool,
    key_numbers: HashMap<Box<str>, u32>,
    /// Where the line of each key of each type begins.
    first_values: FxHashMap<(TypeNumber, u32), PackedId>,
    /// How many blocks were added that yrs cannot join to the one before.
    item_count: usize,
}

struct ClientRuns {
    id: ClientID,
    /// The next clock expected. There are no gaps below it.
    clock: u32,
    runs: Vec<ItemRun>,
    /// The run that the last search found. The next one often looks for the same.
    last_found: AtomicU32,
}

struct SharedType {
    /// A root has none, and is its own parent.
    item: PackedId,
    parent: TypeNumber,
    /// How many clocks in it are not deleted.
    live: u32,
    depth: u16,
    is_deleted: bool,
}

/// An item's id in half the space.
#[derive(Clone, Copy, PartialEq)]
struct PackedId {
    slot: u32,
    clock: u32,
}

const NO_ITEM: PackedId = PackedId { slot: u32::MAX, clock: 0 };

/// Items that were each written after the one before, up to the next run. Unbroken typing is one run.
#[derive(Clone, Copy)]
struct ItemRun {
    start: u32,
    origin: PackedId,
    /// In a list, the right origin. Under a key, the first item of the run in which the line goes on.
    right: PackedId,
    /// The type that it is, or else the type that holds it.
    type_number: TypeNumber,
    position: ItemPosition,
    role: ItemRole,
}

impl ItemRun {
    fn is_keyed(&self) -> bool {
        self.position != ItemPosition::InList
    }

    fn right_origin(&self) -> PackedId {
        if self.is_keyed() { NO_ITEM } else { self.right }
    }

    fn has_content(&self) -> bool {
        matches!(self.role, ItemRole::Content | ItemRole::Type)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ItemPosition {
    InList,
    /// Under a key, with at least its first item on the line.
    OnLine,
    OffLine,
}

/// What an item was on arrival. It may have been deleted since.
#[derive(Clone, Copy, PartialEq)]
enum ItemRole {
    Collected,
    /// Its content is gone, so it may have been a type.
    Deleted,
    Content,
    Type,
}

/// A type that an edit deleted from a type that stays.
#[derive(Debug)]
pub struct RemovedType {
    pub id: ID,
    /// The type that held it, and the root that this is in.
    pub parent: BranchID,
    pub root: Arc<str>,
    /// It and all that was ever written inside it.
    pub items: Vec<Deletion>,
    /// The values that its keys, and those of the types inside it, had until then.
    pub values: Vec<Deletion>,
}

/// A type, with the types that are in it now.
#[derive(Debug)]
pub struct Holder {
    /// None for a root.
    pub id: Option<ID>,
    pub root: Arc<str>,
    pub children: Vec<ID>,
}

/// The key that a value was written under.
#[derive(Debug)]
pub struct KeyPlace {
    pub root: Arc<str>,
    pub key: String,
    /// The first types that were ever inside the key's own type, each with how many levels down it is.
    pub inner: Vec<(ID, usize)>,
}

/// A state of the index to return to, if an update is refused halfway.
pub(super) struct Checkpoint {
    clients: usize,
    types: usize,
    items: usize,
}

impl Index {
    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    /// About how many items yrs would hold, before any is split.
    pub fn item_count(&self) -> usize {
        self.item_count
    }

    /// Each client's next clock, in order of arrival.
    pub fn clocks(&self) -> impl ExactSizeIterator<Item = (ClientID, u32)> {
        self.clients.iter().map(|client| (client.id, client.clock))
    }

    pub fn clock(&self, client: ClientID) -> u32 {
        self.slot(client).map_or(0, |slot| self.clients[slot as usize].clock)
    }

    pub fn contains(&self, id: &ID) -> bool {
        id.clock < self.clock(id.client)
    }

    /// An item that has to arrive before the block can be added.
    pub fn missing(&self, block: &Block) -> Option<ID> {
        let previous = block.id.clock.checked_sub(1).map(|clock| ID::new(block.id.client, clock));
        previous.into_iter().chain(block.dependencies()).find(|id| !self.contains(id))
    }

    /// Checks and adds a block that is new and misses nothing, and returns its parent.
    /// A block whose surroundings were collected is collected too, as in Yjs.
    pub fn add(&mut self, block: &mut Block, max_depth: usize) -> Result<Option<TypeNumber>, Refusal> {
        let (origin, right) = (self.item(block.origin), self.item(block.right_origin));
        let (start, position) = (block.id.clock, ItemPosition::InList);
        let Some((parent, keyed)) = self.place(block, origin, right)? else {
            *block = Block::collected(block.id, block.len);
            let role = ItemRole::Collected;
            self.push(block, ItemRun { start, origin: NO_ITEM, right: NO_ITEM, type_number: 0, position, role });
            return Ok(None);
        };
        let (role, type_number) = match block.kind {
            Kind::Type => {
                let depth = self.types[parent as usize].depth.saturating_add(1);
                if usize::from(depth) > max_depth {
                    return Err(Refusal::TooDeep { limit: max_depth });
                }
                let item = PackedId { slot: self.slot_for(block.id.client), clock: start };
                (ItemRole::Type, self.add_type(item, parent, depth))
            }
            Kind::Deleted => (ItemRole::Deleted, parent),
            _ => (ItemRole::Content, parent),
        };
        block.keyed = keyed;
        let position = if keyed { ItemPosition::OnLine } else { position };
        self.push(block, ItemRun { start, origin, right, type_number, position, role });
        Ok(Some(parent))
    }

    /// The block's parent, and whether it is under a key there.
    fn place(&mut self, block: &Block, left: PackedId, right: PackedId) -> Result<Option<(TypeNumber, bool)>, Refusal> {
        let parent = match &block.parent {
            Some(Parent::Root(name)) => self.root(name),
            Some(Parent::Nested(id)) => match self.run(self.item(Some(*id))) {
                Some(run) if run.role == ItemRole::Type => run.type_number,
                Some(run) if run.role == ItemRole::Content => return Err(Refusal::InvalidParent),
                _ => return Ok(None),
            },
            None => return self.place_between(left, right),
        };
        Ok(Some((parent, block.key.is_some())))
    }

    fn place_between(&self, left: PackedId, right: PackedId) -> Result<Option<(TypeNumber, bool)>, Refusal> {
        match (self.run(left), self.run(right)) {
            (None, None)
            | (Some(ItemRun { role: ItemRole::Collected, .. }), _)
            | (_, Some(ItemRun { role: ItemRole::Collected, .. })) => Ok(None),
            // A key's new value always goes last.
            (_, Some(run)) if run.is_keyed() => Err(Refusal::SeparateOrigins),
            (Some(run), None) | (None, Some(run)) => Ok(Some((self.parent_of(run), run.is_keyed()))),
            (Some(before), Some(after)) if before.is_keyed() || self.parent_of(before) != self.parent_of(after) => {
                Err(Refusal::SeparateOrigins)
            }
            (Some(before), Some(_)) => Ok(Some((self.parent_of(before), false))),
        }
    }

    /// Whether the block's right origin provably comes before its left one: it is that item, or one of the origins
    /// that lead to it. No other order is certain, since undo makes real clients disagree about some.
    pub fn has_reversed_origins(&self, block: &Block) -> bool {
        let (left, right) = (self.item(block.origin), self.item(block.right_origin));
        let Some(after) = self.run(right) else { return false };
        if after.start == right.clock && after.origin == left {
            return false;
        }
        let step = |item: PackedId| Some((item, self.run(item)?));
        std::iter::successors(step(left), |(_, run)| step(run.origin))
            .take(ORDER_SEARCH_STEPS)
            // An item that was itself written before `right` ends the search.
            .take_while(|(_, run)| run.right_origin() != right)
            .any(|(item, run)| item.slot == right.slot && (run.start..=item.clock).contains(&right.clock))
    }

    #[inline]
    fn slot(&self, client: ClientID) -> Option<u32> {
        match self.clients.last() {
            // Most often it is the one that is being loaded, or that came last to type.
            Some(last) if last.id == client => Some(self.clients.len() as u32 - 1),
            _ => self.slots.find(hash(client), |&slot| self.clients[slot as usize].id == client).copied(),
        }
    }

    fn slot_for(&mut self, id: ClientID) -> u32 {
        self.slot(id).unwrap_or_else(|| {
            let slot = self.clients.len() as u32;
            self.clients.push(ClientRuns { id, clock: 0, runs: Vec::with_capacity(1), last_found: 0.into() });
            self.slots.insert_unique(hash(id), slot, |&slot| hash(self.clients[slot as usize].id));
            slot
        })
    }

    fn push(&mut self, block: &Block, run: ItemRun) {
        let slot = self.slot_for(block.id.client);
        let client = &mut self.clients[slot as usize];
        let continues = client.runs.last().is_some_and(|last| {
            let follows = run.role == ItemRole::Collected || run.origin == PackedId { slot, clock: run.start - 1 };
            let kind = |run: &ItemRun| (run.role, run.type_number, run.right_origin());
            follows && kind(last) == kind(&run)
        });
        if !continues {
            // Doubling would leave a third of the index empty, on average.
            if client.runs.len() == client.runs.capacity() {
                client.runs.reserve_exact(client.runs.len() / 4 + 1);
            }
            client.runs.push(run);
        }
        client.clock = block.end();
        self.item_count += usize::from(!continues || block.kind != Kind::Text);
    }

    /// Takes note of an added block that will not be rolled back, and adds to `implied` what its arrival deletes.
    /// Blocks must come in the order in which they were added.
    pub fn settle(&mut self, block: &Block, implied: &mut Vec<Deletion>) {
        let item = self.item(Some(block.id));
        let Some(run) = self.run(item).filter(|run| run.role != ItemRole::Collected).copied() else {
            return implied.push(block.range());
        };
        let number = self.parent_of(&run);
        let parent = &mut self.types[number as usize];
        if run.has_content() {
            parent.live = parent.live.wrapping_add(block.len);
        }
        if parent.is_deleted || !run.has_content() {
            implied.push(block.range());
        }
        if run.is_keyed() {
            self.settle_value(block, item, number, implied);
        }
    }

    /// Puts a key's new value on the line, or off it.
    fn settle_value(&mut self, block: &Block, item: PackedId, parent: TypeNumber, implied: &mut Vec<Deletion>) {
        implied.extend(block.origin.map(Deletion::of_item));
        implied.extend((block.len > 1).then(|| Deletion { end: block.end() - 1, ..block.range() }));
        let (origin, key) = (self.item(block.origin), block.key.as_deref().map(|key| (parent, self.key_number(key))));
        let rival = match key {
            Some(key) => Some(self.first_values.get(&key).copied().unwrap_or(NO_ITEM)),
            None => self.next_on_line(origin),
        };
        let starts_run = self.run(item).is_some_and(|run| run.start == item.clock);
        match rival {
            Some(rival) if rival == item => {}
            Some(rival) if rival == NO_ITEM || self.id_of(rival).client < block.id.client => {
                implied.extend(self.take_off_line(rival).map(Deletion::of_item));
                if let Some(key) = key {
                    self.first_values.insert(key, item);
                } else if let Some(run) = self.run_mut(origin) {
                    run.right = if starts_run { item } else { NO_ITEM };
                }
            }
            _ => {
                implied.push(block.range());
                if let Some(run) = self.run_mut(item).filter(|_| starts_run) {
                    run.position = ItemPosition::OffLine;
                }
            }
        }
    }

    /// The value after this one on its key's line, which is `NO_ITEM` at the end. None if it is not on the line.
    fn next_on_line(&self, value: PackedId) -> Option<PackedId> {
        let run = self.run(value).filter(|run| run.position == ItemPosition::OnLine)?;
        let last = self.run(run.right).map_or_else(|| self.last_of_run(value), |next| next.origin);
        let next = if value == last { run.right } else { PackedId { clock: value.clock + 1, ..value } };
        (value.clock <= last.clock).then_some(next)
    }

    /// Takes the line off from this value on, and gives the value at its end.
    fn take_off_line(&mut self, mut value: PackedId) -> Option<ID> {
        loop {
            let run = self.run_mut(value)?;
            if run.start == value.clock {
                run.position = ItemPosition::OffLine;
            }
            if run.right == NO_ITEM {
                return Some(self.id_of(self.last_of_run(value)));
            }
            value = run.right;
        }
    }

    fn key_number(&mut self, key: &str) -> u32 {
        self.key_numbers.get(key).copied().unwrap_or_else(|| {
            let number = self.key_numbers.len() as u32;
            self.key_numbers.insert(key.into(), number);
            number
        })
    }

    /// Takes note of items that were not deleted before, and gives ranges that cover all that is left in the types
    /// among them. Yjs names a type's children with it, so only someone who wrote there at the same time leaves any.
    pub fn delete(&mut self, ranges: &[Deletion]) -> Vec<Deletion> {
        let mut ended = Vec::new();
        for range in ranges {
            let slot = self.item(Some(range.first_id())).slot;
            for (run, part) in self.clients.get(slot as usize).into_iter().flat_map(|it| it.content_in(*range)) {
                let parent = self.parent_of(run) as usize;
                self.types[parent].live = self.types[parent].live.wrapping_sub(part.end - part.start);
                if run.role == ItemRole::Type {
                    self.types[run.type_number as usize].is_deleted = true;
                    ended.push(run.type_number as usize);
                }
            }
        }
        self.has_deleted_types |= !ended.is_empty();
        if ended.iter().all(|&number| self.types[number].live == 0) {
            return Vec::new();
        }
        for number in 0..self.types.len() {
            self.types[number].is_deleted |= self.types[self.types[number].parent as usize].is_deleted;
        }
        let all = self.clients.iter().flat_map(|it| it.content_in(Deletion { client: it.id, start: 0, end: it.clock }));
        let is_left = |parent: &SharedType| parent.is_deleted && parent.live > 0;
        all.filter(|(run, _)| is_left(&self.types[self.parent_of(run) as usize])).map(|(_, part)| part).collect()
    }

    /// Whether the block is in a deleted type, so that not even its place need be kept.
    pub fn is_collected(&self, block: &Block) -> bool {
        self.has_deleted_types
            && self.run(self.item(Some(block.id))).is_some_and(|run| {
                run.role == ItemRole::Collected || self.types[self.parent_of(run) as usize].is_deleted
            })
    }

    /// Whether a type is deleted. Those from `first_new` on have only just arrived, and go with their parents.
    pub fn is_gone(&self, mut number: TypeNumber, first_new: TypeNumber) -> bool {
        while self.has_deleted_types && number >= first_new && self.types[number as usize].parent != number {
            number = self.types[number as usize].parent;
        }
        self.types[number as usize].is_deleted
    }

    /// The outermost types in a list that the latest edit deleted. If there are any, this passes every item.
    pub fn removed_types(&self, deletions: &[Deletion]) -> Vec<RemovedType> {
        let (mut removed, mut places) = (Vec::new(), FxHashMap::default());
        for (run, _) in deletions.iter().flat_map(|deletion| self.content_runs_in(*deletion)) {
            let parent = self.parent_of(run);
            if run.role == ItemRole::Type && !run.is_keyed() && !self.types[parent as usize].is_deleted {
                let id = self.id_of(self.types[run.type_number as usize].item);
                places.insert(run.type_number, removed.len());
                let (parent, root) = (self.type_id(parent), self.root_name(parent));
                removed.push(RemovedType { id, parent, root, items: Vec::new(), values: Vec::new() });
            }
        }
        let Some(&first) = places.keys().min() else { return removed };
        for (number, inner) in (first..).zip(&self.types[first as usize..]).filter(|(_, it)| it.is_deleted) {
            places.extend(places.get(&inner.parent).map(|place| (number, *place)));
        }
        for (run, part) in deletions.iter().flat_map(|deletion| self.content_runs_in(*deletion)) {
            if let Some(place) = places.get(&run.type_number).filter(|_| run.is_keyed()) {
                removed[*place].values.push(part);
            }
        }
        for client in &self.clients {
            for (number, run) in client.runs.iter().enumerate().filter(|(_, run)| run.role != ItemRole::Collected) {
                let Some(items) = places.get(&run.type_number).map(|place| &mut removed[*place].items) else {
                    continue;
                };
                let range = Deletion { client: client.id, start: run.start, end: client.end_of_run(number) };
                match items.last_mut() {
                    Some(last) if (last.client, last.end) == (range.client, range.start) => last.end = range.end,
                    _ => items.push(range),
                }
            }
        }
        removed
    }

    /// All that was ever written directly in these types, in order. This passes every item.
    pub fn items_in(&self, types: &[ID]) -> Vec<Deletion> {
        let runs = types.iter().filter_map(|id| self.run(self.item(Some(*id))));
        let types = FxHashSet::from_iter(runs.filter(|run| run.role == ItemRole::Type).map(|run| run.type_number));
        let mut items = Vec::new();
        for client in &self.clients {
            for (number, run) in client.runs.iter().enumerate() {
                if run.role != ItemRole::Collected && types.contains(&self.parent_of(run)) {
                    items.push(Deletion { client: client.id, start: run.start, end: client.end_of_run(number) });
                }
            }
        }
        items.sort_unstable();
        items
    }

    /// The value at the end of the line of the key that has, or once had, this one.
    pub fn last_value(&self, value: ID) -> Option<ID> {
        let step = |item: PackedId| Some((item, self.run(item).filter(|run| run.is_keyed())?));
        let mut earlier = std::iter::successors(step(self.item(Some(value))), |(_, run)| step(run.origin));
        let on_line = earlier.find(|(_, run)| run.position == ItemPosition::OnLine);
        let (last, _) = std::iter::successors(on_line, |(_, run)| step(run.right)).last()?;
        Some(self.id_of(self.last_of_run(last)))
    }

    /// The types that hold these items. If there are any, this passes every type.
    pub fn holders(&self, items: &[ID]) -> Vec<Holder> {
        let runs = items.iter().filter_map(|id| self.run(self.item(Some(*id)))).filter(|run| run.has_content());
        let mut children = BTreeMap::from_iter(runs.map(|run| (self.parent_of(run), Vec::new())));
        for inner in self.types.iter().take_while(|_| !items.is_empty()) {
            if let Some(children) = children.get_mut(&inner.parent).filter(|_| !inner.is_deleted) {
                children.extend((inner.item != NO_ITEM).then(|| self.id_of(inner.item)));
            }
        }
        let holder = |(number, children): (TypeNumber, _)| {
            let item = self.types[number as usize].item;
            Holder { id: (item != NO_ITEM).then(|| self.id_of(item)), root: self.root_name(number), children }
        };
        children.into_iter().map(holder).collect()
    }

    /// Where each of these values is, unless its key has been collected. This passes every key and every type.
    pub fn key_places(&self, values: &[&Block]) -> Vec<Option<KeyPlace>> {
        let holder_of = |value: &Block| self.run(self.item(Some(value.id))).map(|run| self.parent_of(run));
        let mut inner = FxHashMap::from_iter(values.iter().filter_map(|it| Some((holder_of(it)?, Vec::new()))));
        for shared in self.types.iter().filter(|it| it.item != NO_ITEM) {
            let holders = std::iter::successors(Some(shared.parent), |it| Some(self.types[*it as usize].parent));
            for (level, holder) in (1..=INNER_LEVELS).zip(holders) {
                if let Some(types) = inner.get_mut(&holder).filter(|types| types.len() < INNER_TYPES) {
                    types.push((self.id_of(shared.item), level));
                }
            }
        }
        let names = FxHashMap::from_iter(self.key_numbers.iter().map(|(name, number)| (*number, &**name)));
        let firsts = self.first_values.iter().filter(|((holder, _), _)| inner.contains_key(holder));
        let mut keys = FxHashMap::from_iter(firsts.map(|((_, key), first)| (self.id_of(*first), names[key])));
        keys.extend(values.iter().filter_map(|value| Some((value.id, value.key.as_deref()?))));
        let place = |value: &&Block| {
            let (number, item) = (holder_of(value)?, self.item(Some(value.id)));
            let line = std::iter::successors(Some(item), |item| Some(self.run(*item)?.origin)).take(KEY_SEARCH_STEPS);
            let mut starts =
                line.filter_map(|item| Some(self.id_of(PackedId { clock: self.run(item)?.start, ..item })));
            let key = starts.find_map(|start| keys.get(&start))?.to_string();
            Some(KeyPlace { root: self.root_name(number), key, inner: inner[&number].clone() })
        };
        values.iter().map(place).collect()
    }

    /// Whether an item is a value of a map key or an attribute.
    pub fn is_keyed(&self, id: ID) -> bool {
        self.run(self.item(Some(id))).is_some_and(ItemRun::is_keyed)
    }

    /// The type in whose list an item is, even if it is deleted.
    pub fn list_of(&self, id: ID) -> Option<BranchID> {
        let run = self.run(self.item(Some(id))).filter(|run| run.role != ItemRole::Collected && !run.is_keyed())?;
        Some(self.type_id(self.parent_of(run)))
    }

    fn root_name(&self, number: TypeNumber) -> Arc<str> {
        let outwards = |number: &TypeNumber| Some(self.types[*number as usize].parent).filter(|it| it != number);
        let root = std::iter::successors(Some(number), outwards).find_map(|number| self.root_names.get(&number));
        root.cloned().unwrap_or_default()
    }

    /// The last item of each list that holds one of these, with the place of that one among them. People who wrote at
    /// the end at the same time each leave a last item. This passes every item.
    pub fn list_ends(&self, members: &[ID]) -> Vec<(usize, ID)> {
        let is_listed = |run: &&ItemRun| run.role != ItemRole::Collected && !run.is_keyed();
        let list_of = |id: &ID| self.run(self.item(Some(*id))).filter(is_listed).map(|run| self.parent_of(run));
        let lists = FxHashMap::from_iter(members.iter().enumerate().filter_map(|(at, id)| Some((list_of(id)?, at))));
        let (mut ends, mut followed) = (Vec::new(), FxHashSet::default());
        for client in self.clients.iter().take_while(|_| !lists.is_empty()) {
            for (number, run) in client.runs.iter().enumerate().filter(|(_, it)| is_listed(it) && it.right == NO_ITEM) {
                let Some(&at) = lists.get(&self.parent_of(run)) else { continue };
                ends.push((at, ID::new(client.id, client.end_of_run(number) - 1)));
                followed.extend((run.origin != NO_ITEM).then(|| self.id_of(run.origin)));
            }
        }
        ends.retain(|(_, end)| !followed.contains(end));
        ends
    }

    fn root(&mut self, name: &str) -> TypeNumber {
        self.roots.get(name).copied().unwrap_or_else(|| {
            let (name, number) = (Arc::<str>::from(name), self.add_type(NO_ITEM, self.type_count(), 0));
            self.root_names.insert(number, name.clone());
            self.roots.insert(name, number);
            number
        })
    }

    fn add_type(&mut self, item: PackedId, parent: TypeNumber, depth: u16) -> TypeNumber {
        self.types.push(SharedType { item, parent, live: 0, depth, is_deleted: false });
        self.type_count() - 1
    }

    fn parent_of(&self, run: &ItemRun) -> TypeNumber {
        if run.role == ItemRole::Type { self.types[run.type_number as usize].parent } else { run.type_number }
    }

    fn id_of(&self, item: PackedId) -> ID {
        ID::new(self.clients[item.slot as usize].id, item.clock)
    }

    fn item(&self, id: Option<ID>) -> PackedId {
        id.and_then(|id| Some(PackedId { slot: self.slot(id.client)?, clock: id.clock })).unwrap_or(NO_ITEM)
    }

    fn run(&self, item: PackedId) -> Option<&ItemRun> {
        let client = self.clients.get(item.slot as usize)?;
        client.runs.get(client.run_number(item.clock))
    }

    fn run_mut(&mut self, item: PackedId) -> Option<&mut ItemRun> {
        let client = self.clients.get_mut(item.slot as usize)?;
        let number = client.run_number(item.clock);
        client.runs.get_mut(number)
    }

    fn last_of_run(&self, item: PackedId) -> PackedId {
        let client = &self.clients[item.slot as usize];
        PackedId { clock: client.end_of_run(client.run_number(item.clock)) - 1, ..item }
    }

    fn content_runs_in(&self, range: Deletion) -> impl Iterator<Item = (&ItemRun, Deletion)> {
        let client = self.clients.get(self.item(Some(range.first_id())).slot as usize);
        client.into_iter().flat_map(move |client| client.content_in(range))
    }

    /// The types that lose something by the deletion, and those that it deletes.
    pub fn types_hit_by(&self, deletion: &Deletion) -> impl Iterator<Item = TypeNumber> {
        self.content_runs_in(*deletion).flat_map(|(run, _)| [self.parent_of(run), run.type_number])
    }

    /// The parts of a range of existing items that arrived with content.
    pub fn content_in(&self, range: Deletion) -> impl Iterator<Item = Deletion> {
        self.content_runs_in(range).map(|(_, part)| part)
    }

    pub fn type_count(&self) -> TypeNumber {
        self.types.len() as TypeNumber
    }

    pub fn type_id(&self, number: TypeNumber) -> BranchID {
        match self.root_names.get(&number) {
            Some(name) => BranchID::Root(name.clone()),
            None => BranchID::Nested(self.id_of(self.types[number as usize].item)),
        }
    }

    /// Gives back the room that it took to grow.
    pub fn shrink(&mut self) {
        self.clients.shrink_to_fit();
        self.types.shrink_to_fit();
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { clients: self.clients.len(), types: self.types.len(), items: self.item_count }
    }

    /// Takes out `added`, which are all the blocks added since the checkpoint.
    pub fn roll_back(&mut self, checkpoint: Checkpoint, added: &[Block]) {
        self.item_count = checkpoint.items;
        for block in added.iter().rev() {
            let slot = self.slot_for(block.id.client);
            let client = &mut self.clients[slot as usize];
            client.clock = block.id.clock;
            client.runs.pop_if(|run| run.start == block.id.clock);
        }
        for (client, slot) in self.clients.drain(checkpoint.clients..).zip(checkpoint.clients as u32..) {
            if let Ok(entry) = self.slots.find_entry(hash(client.id), |&other| other == slot) {
                entry.remove();
            }
        }
        for number in checkpoint.types..self.types.len() {
            self.root_names.remove(&(number as TypeNumber)).and_then(|name| self.roots.remove(&name));
        }
        self.types.truncate(checkpoint.types);
    }
}

#[inline]
fn hash(client: ClientID) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write_u64(client.get());
    hasher.finish()
}

impl ClientRuns {
    /// Which run holds the clock. Most often it is the last.
    fn run_number(&self, clock: u32) -> usize {
        match self.runs.last() {
            Some(last) if last.start <= clock => self.runs.len() - 1,
            _ => self.earlier_run_number(clock),
        }
    }

    fn earlier_run_number(&self, clock: u32) -> usize {
        let is_between = |first: usize, end: usize| match self.runs.get(first..=end) {
            Some([run, .., next]) => run.start <= clock && clock < next.start,
            _ => false,
        };
        let last_found = self.last_found.load(Ordering::Relaxed) as usize;
        if is_between(last_found, last_found + 1) {
            return last_found;
        }
        // Close if the runs are of about one length, as those of a map's values are.
        let guess = (u64::from(clock) * self.runs.len() as u64 / u64::from(self.clock.max(1))) as usize;
        let near = guess.saturating_sub(NEAR_RUNS)..guess + NEAR_RUNS;
        let range = if is_between(near.start, near.end) { near } else { 0..self.runs.len() };
        let found = (range.start + self.runs[range].partition_point(|run| run.start <= clock)).saturating_sub(1);
        self.last_found.store(found as u32, Ordering::Relaxed);
        found
    }

    fn end_of_run(&self, number: usize) -> u32 {
        self.runs.get(number + 1).map_or(self.clock, |next| next.start)
    }

    /// The runs in the range that arrived with content, each with its part of the range.
    fn content_in(&self, range: Deletion) -> impl Iterator<Item = (&ItemRun, Deletion)> {
        let first = self.run_number(range.start);
        let runs = self.runs[first..].iter().zip(first..).take_while(move |(run, _)| run.start < range.end);
        runs.filter(|(run, _)| run.has_content()).map(move |(run, number)| {
            (run, Deletion { start: run.start.max(range.start), end: self.end_of_run(number).min(range.end), ..range })
        })
    }
}
