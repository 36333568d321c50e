//! Plain text: one Y.Text with no formats. As a whole document it reads as one block of code.

use super::error::LayoutError;
use super::types::{SharedTypes, TypeEntry};
use crate::items::{ItemLog, ItemSlot, ItemToken, SlotParent};
use rand::{Rng, RngExt};
use yfork_content::{Child, Node, plain};

/// The root of a document that yfork makes, unless the request names another.
pub const DEFAULT_FRAGMENT: &str = "text";
/// A key copies the item that it lands in, in yrs, so an import is written as items of about this size.
const RUN_BYTES: usize = 4096;

/// The children of the document's top node.
pub fn read(types: &impl SharedTypes, fragment: &str) -> Result<Vec<Child>, LayoutError> {
    let roots = types.roots().into_iter().filter(|(name, _)| name == fragment);
    let runs = roots.flat_map(|(_, root)| types.entries(root)).map(|entry| match entry {
        TypeEntry::Run(run) => Ok(run),
        _ => Err(LayoutError::Embed),
    });
    let runs: Vec<_> = runs.collect::<Result<_, _>>()?;
    Ok(vec![Child::Element(plain::block(runs.iter().map(|run| (run.text.as_str(), &run.marks))))])
}

/// A whole new document as a Yjs update. The end is written first, because Yjs joins items that are written in order.
pub fn encode(top: &Node, fragment: &str, rng: &mut impl Rng) -> Vec<u8> {
    // Well above the ids that the overlays of forks take.
    let (mut log, mut right) = (ItemLog::new(rng.random_range(1 << 25..1 << 32), 0), None);
    let whole = plain::of(top);
    let mut rest = whole.as_str();
    while !rest.is_empty() {
        let item;
        (rest, item) = rest.split_at(rest.floor_char_boundary(rest.len().saturating_sub(RUN_BYTES)));
        let slot =
            ItemSlot { parent: SlotParent::Root(fragment.into()), left: None, right: right.replace(log.next_id()) };
        log.open(slot, &ItemToken::Chars(item.to_owned()));
    }
    log.encode_all()
}
