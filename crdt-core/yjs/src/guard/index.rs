//! A shadow of the document that knows each item's parent and origins, which yrs keeps to itself.

use std::collections::HashMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use yrs::{BranchID, ClientID, ID};

use super::Refusal;
use crate::codec::block::{Block, Kind, Parent};
use crate::codec::deletions::Deletion;

/// How many runs the search for a proof of reversed origins follows.
const ORDER_SEARCH_STEPS: usize = 32;

/// A shared type, numbered in order of arrival.
pub(super) type TypeNumber = u32;

#[derive(Default)]
pub(super) struct Index {
    slots: FxHashMap<ClientID, u32>,
    clients: Vec<ClientRuns>,
    roots: HashMap<Arc<str>, TypeNumber>,
    types: Vec<SharedType>,
    /// How many blocks were added that yrs cannot join to the one before.
    item_count: usize,
}

struct ClientRuns {
    id: ClientID,
    /// The next clock expected. There are no gaps below it.
    clock: u32,
    runs: Vec<ItemRun>,
}

struct SharedType {
    id: BranchID,
    depth: usize,
}

/// An item's id in half the space.
#[derive(Clone, Copy, PartialEq)]
struct PackedId {
    slot: u32,
    clock: u32,
}

const NO_ITEM: PackedId = PackedId { slot: u32::MAX, clock: 0 };

/// Items that were each written after the one before, up to the next run. Unbroken typing is one run.
#[derive(Clone, Copy, PartialEq)]
struct ItemRun {
    start: u32,
    origin: PackedId,
    right_origin: PackedId,
    parent: TypeNumber,
    keyed: bool,
    role: ItemRole,
}

/// What an item was on arrival. It may have been deleted since.
#[derive(Clone, Copy, PartialEq)]
enum ItemRole {
    Collected,
    /// Its content is gone, so it may have been a type.
    Deleted,
    Content,
    Type(TypeNumber),
}

/// A state of the index to return to, if an update is refused halfway.
pub(super) struct Checkpoint {
    clients: usize,
    types: usize,
}

impl Index {
    pub fn is_empty(&self) -> bool {
        self.clients.is_empty()
    }

    /// About how many items yrs holds, before any is split.
    pub fn item_count(&self) -> usize {
        self.item_count
    }

    pub fn clock(&self, client: ClientID) -> u32 {
        self.slots.get(&client).map_or(0, |&slot| self.clients[slot as usize].clock)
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
        let (origin, right_origin) = (self.item(block.origin), self.item(block.right_origin));
        let start = block.id.clock;
        let Some((parent, keyed)) = self.place(block, origin, right_origin)? else {
            *block = Block::collected(block.id, block.len);
            let (origin, right_origin) = (NO_ITEM, NO_ITEM);
            self.push(
                block,
                ItemRun { start, origin, right_origin, parent: 0, keyed: false, role: ItemRole::Collected },
            );
            return Ok(None);
        };
        let role = match block.kind {
            Kind::Type => {
                let depth = self.types[parent as usize].depth + 1;
                if depth > max_depth {
                    return Err(Refusal::TooDeep { limit: max_depth });
                }
                ItemRole::Type(self.add_type(BranchID::Nested(block.id), depth))
            }
            Kind::Deleted => ItemRole::Deleted,
            _ => ItemRole::Content,
        };
        block.keyed = keyed;
        self.push(block, ItemRun { start, origin, right_origin, parent, keyed, role });
        Ok(Some(parent))
    }

    /// The block's parent, and whether it is under a key there.
    fn place(&mut self, block: &Block, left: PackedId, right: PackedId) -> Result<Option<(TypeNumber, bool)>, Refusal> {
        let parent = match &block.parent {
            Some(Parent::Root(name)) => self.root(name),
            Some(Parent::Nested(id)) => match self.run(self.item(Some(*id))).map(|run| run.role) {
                Some(ItemRole::Type(number)) => number,
                Some(ItemRole::Content) => return Err(Refusal::InvalidParent),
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
            (_, Some(run)) if run.keyed => Err(Refusal::SeparateOrigins),
            (Some(run), None) | (None, Some(run)) => Ok(Some((run.parent, run.keyed))),
            (Some(before), Some(after)) if before.keyed || before.parent != after.parent => {
                Err(Refusal::SeparateOrigins)
            }
            (Some(before), Some(_)) => Ok(Some((before.parent, false))),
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
            .take_while(|(_, run)| run.right_origin != right)
            .any(|(item, run)| item.slot == right.slot && (run.start..=item.clock).contains(&right.clock))
    }

    fn push(&mut self, block: &Block, run: ItemRun) {
        let slot = *self.slots.entry(block.id.client).or_insert_with(|| {
            self.clients.push(ClientRuns { id: block.id.client, clock: 0, runs: Vec::with_capacity(1) });
            self.clients.len() as u32 - 1
        });
        let client = &mut self.clients[slot as usize];
        let continues = client.runs.last().is_some_and(|last| {
            let follows = run.role == ItemRole::Collected || run.origin == PackedId { slot, clock: run.start - 1 };
            follows && *last == ItemRun { start: last.start, origin: last.origin, ..run }
        });
        if !continues {
            client.runs.push(run);
        }
        client.clock = block.end();
        self.item_count += usize::from(!continues || block.kind != Kind::Text);
    }

    fn root(&mut self, name: &str) -> TypeNumber {
        self.roots.get(name).copied().unwrap_or_else(|| {
            let name = Arc::<str>::from(name);
            let number = self.add_type(BranchID::Root(name.clone()), 0);
            self.roots.insert(name, number);
            number
        })
    }

    fn add_type(&mut self, id: BranchID, depth: usize) -> TypeNumber {
        self.types.push(SharedType { id, depth });
        self.type_count() - 1
    }

    fn item(&self, id: Option<ID>) -> PackedId {
        id.and_then(|id| Some(PackedId { slot: *self.slots.get(&id.client)?, clock: id.clock })).unwrap_or(NO_ITEM)
    }

    fn run(&self, item: PackedId) -> Option<&ItemRun> {
        self.runs_from(item).first()
    }

    /// The run that holds the item, and its client's later ones.
    fn runs_from(&self, item: PackedId) -> &[ItemRun] {
        let runs = self.clients.get(item.slot as usize).map_or(&[][..], |client| &client.runs);
        &runs[runs.partition_point(|run| run.start <= item.clock).saturating_sub(1)..]
    }

    /// The types that lose something by the deletion, and those that it deletes.
    pub fn types_hit_by(&self, deletion: &Deletion) -> impl Iterator<Item = TypeNumber> {
        let runs = self.runs_from(self.item(Some(deletion.first_id()))).iter();
        runs.take_while(|run| run.start < deletion.end)
            .flat_map(|run| match run.role {
                ItemRole::Collected | ItemRole::Deleted => [None, None],
                ItemRole::Content => [Some(run.parent), None],
                ItemRole::Type(number) => [Some(run.parent), Some(number)],
            })
            .flatten()
    }

    /// The parts of a range of existing items that arrived with content.
    pub fn content_in(&self, range: Deletion) -> impl Iterator<Item = Deletion> {
        let runs = self.runs_from(self.item(Some(range.first_id())));
        let ends = runs.iter().skip(1).map(|next| next.start).chain([range.end]);
        runs.iter()
            .zip(ends)
            .take_while(move |(run, _)| run.start < range.end)
            .filter(|(run, _)| matches!(run.role, ItemRole::Content | ItemRole::Type(_)))
            .map(move |(run, end)| Deletion { start: run.start.max(range.start), end: end.min(range.end), ..range })
    }

    pub fn type_count(&self) -> TypeNumber {
        self.types.len() as TypeNumber
    }

    pub fn type_id(&self, number: TypeNumber) -> &BranchID {
        &self.types[number as usize].id
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { clients: self.clients.len(), types: self.types.len() }
    }

    /// Takes out `added`, which are all the blocks added since the checkpoint.
    pub fn roll_back(&mut self, checkpoint: Checkpoint, added: &[Block]) {
        for block in added.iter().rev() {
            let client = &mut self.clients[self.slots[&block.id.client] as usize];
            client.clock = block.id.clock;
            client.runs.pop_if(|run| run.start == block.id.clock);
        }
        for client in self.clients.drain(checkpoint.clients..) {
            self.slots.remove(&client.id);
        }
        for added_type in self.types.drain(checkpoint.types..) {
            if let BranchID::Root(name) = added_type.id {
                self.roots.remove(&name);
            }
        }
    }
}
