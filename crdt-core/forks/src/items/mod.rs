//! Content as Yjs items: copies that remember each item's id, and a log that writes new items. Nothing here knows an
//! editor.

mod id;
mod log;
mod token;
mod tree;
mod value;
mod weight;

pub use id::{ItemId, units};
pub use log::{ItemLog, ItemSlot, SlotParent, write_element, write_format};
pub use token::ItemToken;
pub use tree::{Atom, TextRun, TextStep, YChild, YElement, YText, is_letter};
pub use value::{attr_changes, changed_attrs, reads_as, to_any, to_json, with_changes};
pub use weight::Weight;
