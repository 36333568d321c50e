//! The items that a fork adds to the shared document, and the smallest update from one picture of them to the next.
//!
//! A viewer may delete format items that it finds redundant. Plain text inserted at the end of a bold word makes the
//! shared "end of bold" so, and yrs deletes it in the viewer's own copy. Once such a chain is taken back, the overlay
//! therefore *mends* that text: it restates the shared formats that may be gone.

use super::label::FLAG_ATTR;
use crate::items::{ItemId, ItemLog, ItemSlot, ItemToken, SlotParent, TextRun, YText};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use std::iter::once;
use std::ops::Range;

/// What should stand in a slot.
pub struct Wanted<'a> {
    pub slot: ItemSlot,
    pub tokens: Vec<&'a ItemToken>,
    /// A viewer may delete a shared format beside it.
    pub disturbs: bool,
}

/// A token that has been written.
struct Drawn {
    /// Without its children.
    token: ItemToken,
    /// The clocks of its own items, attributes included. Text that grew has several ranges.
    clocks: Vec<Range<u32>>,
    last: ItemId,
    children: Vec<Drawn>,
}

pub struct Overlay {
    pub log: ItemLog,
    /// What stands in each slot, and whether it disturbs the shared formats there.
    chains: FxHashMap<ItemSlot, (Vec<Drawn>, bool)>,
    /// By shared element: the last item of its flag, and the flag if it is set.
    flags: FxHashMap<ItemId, (ItemId, Option<Value>)>,
    /// By shared text: the restated marks.
    mended: FxHashMap<ItemId, FxHashMap<ItemSlot, Vec<Drawn>>>,
    /// The text and the character that were written last.
    last_written: Option<(SlotParent, ItemId)>,
    /// Whether anything was erased since this was last cleared.
    erased: bool,
}

impl Overlay {
    pub fn new(client: u64) -> Self {
        Self {
            log: ItemLog::new(client, 0),
            chains: FxHashMap::default(),
            flags: FxHashMap::default(),
            mended: FxHashMap::default(),
            last_written: None,
            erased: false,
        }
    }

    /// The text and the character that were written last, if any has been since the last call.
    pub fn take_last_written(&mut self) -> Option<(SlotParent, ItemId)> {
        self.last_written.take()
    }

    pub fn set_chains(&mut self, wanted: Vec<Wanted>) {
        let mut old = std::mem::take(&mut self.chains);
        for Wanted { slot, tokens, disturbs } in wanted {
            let (drawn, disturbed) = old.remove(&slot).unwrap_or_default();
            self.erased = false;
            let drawn = self.reconcile(&slot, drawn, &tokens);
            if disturbed && (self.erased || !disturbs) {
                self.needs_mending(&slot);
            }
            self.chains.insert(slot, (drawn, disturbs));
        }
        for (slot, (drawn, disturbed)) in old {
            drawn.into_iter().for_each(|drawn| self.erase(drawn));
            if disturbed {
                self.needs_mending(&slot);
            }
        }
    }

    /// What was restated before may have been deleted in its turn, so it is written anew.
    fn needs_mending(&mut self, slot: &ItemSlot) {
        if let SlotParent::Item(text) = slot.parent {
            let restated = self.mended.insert(text, FxHashMap::default());
            restated.into_iter().flatten().flat_map(|(_, drawn)| drawn).for_each(|drawn| self.erase(drawn));
        }
    }

    /// Restates the marks of the texts that need it. `read` gives a shared text as it is now, unless it is gone.
    ///
    /// The `leftmost` client disturbs only the ends of marks. A repeated beginning would itself be deleted, by Yjs too.
    pub fn mend(&mut self, leftmost: bool, mut read: impl FnMut(ItemId) -> Option<YText>) {
        for (id, mut old) in std::mem::take(&mut self.mended) {
            let Some(text) = read(id) else { continue };
            let mut restated = FxHashMap::default();
            for (mut slot, mut formats) in format_slots(&text) {
                formats.retain(|format| !leftmost || matches!(format, ItemToken::Format(_, Value::Null)));
                if let Some(last) = self.chains.get(&slot).and_then(|(chain, _)| chain.last()) {
                    slot.left = Some(last.last);
                }
                let drawn = self.reconcile(&slot, old.remove(&slot).unwrap_or_default(), &Vec::from_iter(&formats));
                restated.insert(slot, drawn);
            }
            old.into_values().flatten().for_each(|drawn| self.erase(drawn));
            self.mended.insert(id, restated);
        }
    }

    pub fn set_flags(&mut self, wanted: Vec<(ItemId, Value)>) {
        let kept: FxHashSet<ItemId> = wanted.iter().map(|(element, _)| *element).collect();
        for (_, (item, value)) in self.flags.iter_mut().filter(|(element, _)| !kept.contains(element)) {
            if value.take().is_some() {
                self.log.erase(item.clock..item.clock + 1);
            }
        }
        for (element, value) in wanted {
            let earlier = self.flags.get(&element);
            if earlier.is_some_and(|(_, set)| set.as_ref() == Some(&value)) {
                continue;
            }
            let left = earlier.map(|(item, _)| *item);
            left.into_iter().for_each(|item| self.log.erase(item.clock..item.clock + 1));
            let item = self.log.set_attribute(element, FLAG_ATTR, &value, left);
            self.flags.insert(element, (item, Some(value)));
        }
    }

    /// Keeps what agrees at both ends, lets text and elements grow in place, and writes the rest anew.
    fn reconcile(&mut self, slot: &ItemSlot, mut old: Vec<Drawn>, wanted: &[&ItemToken]) -> Vec<Drawn> {
        let same_end = old.iter().rev().zip(wanted.iter().rev()).take_while(|(drawn, token)| drawn.is(token)).count();
        let tail = old.split_off(old.len() - same_end);
        let wanted = &wanted[..wanted.len() - same_end];
        let growing = old.iter().zip(wanted).take_while(|(drawn, token)| drawn.can_become(token)).count();
        old.split_off(growing).into_iter().for_each(|drawn| self.erase(drawn));
        let end = tail.first().map(Drawn::first).or(slot.right);
        for index in 0..growing {
            let right = old.get(index + 1).map(Drawn::first).or(end);
            self.grow(&mut old[index], wanted[index], ItemSlot { right, ..slot.clone() });
        }
        for token in &wanted[growing..] {
            let left = old.last().map(|drawn| drawn.last).or(slot.left);
            old.push(self.write(token, ItemSlot { left, right: end, ..slot.clone() }));
        }
        old.extend(tail);
        old
    }

    fn grow(&mut self, drawn: &mut Drawn, token: &ItemToken, slot: ItemSlot) {
        match (&mut drawn.token, token) {
            (ItemToken::Chars(old), ItemToken::Chars(new)) if new.len() > old.len() => {
                let added = self
                    .write(&ItemToken::Chars(new[old.len()..].to_owned()), ItemSlot { left: Some(drawn.last), ..slot });
                old.clone_from(new);
                drawn.clocks.extend(added.clocks);
                drawn.last = added.last;
            }
            (_, ItemToken::Text(children) | ItemToken::Element { children, .. }) => {
                let old = std::mem::take(&mut drawn.children);
                drawn.children =
                    self.reconcile(&ItemSlot::inside(drawn.last), old, &children.iter().collect::<Vec<_>>());
            }
            _ => {}
        }
    }

    fn write(&mut self, token: &ItemToken, slot: ItemSlot) -> Drawn {
        let (start, parent) = (self.log.next_id().clock, slot.parent.clone());
        let last = self.log.open(slot, token);
        if let ItemToken::Chars(_) = token {
            self.last_written = Some((parent, last));
        }
        let clocks = once(start..self.log.next_id().clock).collect();
        let mut drawn = Drawn { token: token.holding(Vec::new()), clocks, last, children: Vec::new() };
        self.grow(&mut drawn, token, ItemSlot::inside(last));
        drawn
    }

    fn erase(&mut self, drawn: Drawn) {
        self.erased = true;
        drawn.clocks.into_iter().for_each(|clocks| self.log.erase(clocks));
        drawn.children.into_iter().for_each(|child| self.erase(child));
    }
}

/// The places between a text's runs and at its ends, each with the formats that stand there.
fn format_slots(text: &YText) -> impl Iterator<Item = (ItemSlot, Vec<ItemToken>)> {
    let runs = || text.runs.iter().map(Some);
    let marks = |run: Option<&TextRun>| run.map(|run| run.marks.clone()).unwrap_or_default();
    once(None).chain(runs()).zip(runs().chain(once(None))).map(move |(left, right)| {
        let slot =
            ItemSlot { left: left.map(TextRun::last), right: right.map(|run| run.start), ..ItemSlot::inside(text.id) };
        (slot, ItemToken::transition(&marks(left), &marks(right)).collect())
    })
}

impl Drawn {
    fn first(&self) -> ItemId {
        ItemId { clock: self.clocks.first().map_or(self.last.clock, |clocks| clocks.start), ..self.last }
    }

    fn is(&self, token: &ItemToken) -> bool {
        match token {
            ItemToken::Text(children) | ItemToken::Element { children, .. } => {
                let same_children = || self.children.iter().zip(children).all(|(drawn, token)| drawn.is(token));
                self.can_become(token) && self.children.len() == children.len() && same_children()
            }
            ItemToken::Chars(_) | ItemToken::Format(..) => self.token == *token,
        }
    }

    fn can_become(&self, token: &ItemToken) -> bool {
        match (&self.token, token) {
            (ItemToken::Chars(old), ItemToken::Chars(new)) => new.starts_with(old.as_str()),
            (ItemToken::Text(_), ItemToken::Text(_)) => true,
            (ItemToken::Element { name, attrs, .. }, ItemToken::Element { name: new_name, attrs: new_attrs, .. }) => {
                name == new_name && attrs == new_attrs
            }
            (old, new) => old == new,
        }
    }
}
