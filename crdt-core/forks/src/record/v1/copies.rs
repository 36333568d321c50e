//! The whole copies of blocks that format 1 kept for reads, which become snapshots of their parts.

use super::forms::{V1Element, V1Id};
use crate::change::Fingerprint;
use crate::items::{ItemId, YChild, YElement};
use crate::layout::{Outer, Shallow};
use crate::record::json::decode;
use crate::shared::{Moment, Snapshots};
use serde::Deserialize;
use std::collections::BTreeMap;

/// A store may hold gigabytes of copies. Only the newest are read, and what the others held is forgotten.
const MAX_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct V1Past {
    version: V1Version,
}

#[derive(Deserialize)]
struct V1Version {
    own: V1Element,
    children: Vec<V1Id>,
}

#[derive(Default)]
pub struct BlockCopies {
    /// By the last moment at which the block was so.
    unread: BTreeMap<(Moment, ItemId), Vec<u8>>,
    bytes: usize,
    lost: BTreeMap<ItemId, Moment>,
    /// By block, oldest first.
    fingerprints: BTreeMap<ItemId, Vec<(Moment, Fingerprint)>>,
}

impl BlockCopies {
    /// Takes a record, if it is a copy.
    pub fn add(&mut self, key: &str, value: Vec<u8>) {
        let Some((block, until)) = parse_key(key) else { return };
        self.bytes += value.len();
        self.unread.insert((until, block), value);
        while self.bytes > MAX_BYTES
            && let Some(((until, block), value)) = self.unread.pop_first()
        {
            self.bytes -= value.len();
            self.lose(block, until);
        }
    }

    fn lose(&mut self, block: ItemId, until: Moment) {
        self.lost.entry(block).and_modify(|latest| *latest = until.max(*latest)).or_insert(until);
    }

    /// Turns the copies into snapshots. A part gets one only where the block's next copy differs in it.
    pub fn convert(&mut self, snapshots: &mut Snapshots) {
        let mut newest: BTreeMap<(ItemId, ItemId), (Moment, Shallow)> = BTreeMap::new();
        for ((until, block), value) in std::mem::take(&mut self.unread) {
            let Ok(V1Past { version: V1Version { own, children } }) = decode("", &value) else {
                self.lose(block, until);
                continue;
            };
            let (own, mut parts) = (YElement::from(own), Vec::new());
            self.fingerprints.entry(block).or_default().push((until, Fingerprint::of(&own)));
            list_parts(own, children.into_iter().map(Into::into).collect(), &mut parts);
            for (part, shallow) in parts {
                match newest.insert((block, part), (until, shallow.clone())) {
                    Some((until, older)) if older != shallow => snapshots.append(block, part, until, older.into()),
                    _ => {}
                }
            }
        }
        for ((block, part), (until, shallow)) in newest {
            snapshots.append(block, part, until, shallow.into());
        }
        std::mem::take(&mut self.lost).into_iter().for_each(|(block, until)| snapshots.forget(block, until));
    }

    /// The last moment at which a block had this fingerprint, if it has changed since.
    pub fn moment_of(&self, block: ItemId, fingerprint: &Fingerprint) -> Option<Moment> {
        self.fingerprints.get(&block)?.iter().rfind(|(_, theirs)| theirs == fingerprint).map(|(until, _)| *until)
    }
}

fn parse_key(key: &str) -> Option<(ItemId, Moment)> {
    let [client, clock, until] = Vec::from_iter(key.strip_prefix("past/")?.split('/'))[..] else { return None };
    Some((ItemId { client: client.parse().ok()?, clock: clock.parse().ok()? }, until.parse().ok()?))
}

fn list_parts(
    YElement { id, name, attrs, children }: YElement,
    nested: Vec<ItemId>,
    parts: &mut Vec<(ItemId, Shallow)>,
) {
    parts.push((
        id,
        Shallow::Element(Outer { name, attrs, children: children.iter().map(YChild::id).collect(), nested }),
    ));
    for child in children {
        match child {
            YChild::Element(inner) => list_parts(inner, Vec::new(), parts),
            YChild::Text(text) => parts.push((text.id, Shallow::Text(text))),
        }
    }
}
