//! How editors keep a document in a Y.Doc. Each has a layout, and nothing outside this folder knows a tag name.
//!
//! `contract` says what a layout does. `recognize` tells what wrote each root, and `detect` picks a root and its layout.
//! A new editor gets a module, and a line in each of those two. `tiptap` and `blocknote` are dialects of the XML that
//! y-prosemirror writes, so they share `xml`. `lexical` and `slate` keep each element in a Y.XmlText, and share `embedded`.

mod blocknote;
mod contract;
mod detect;
mod document;
mod editor_ids;
mod embedded;
mod error;
pub(crate) mod json;
mod lexical;
mod recognize;
mod repeats;
mod script;
mod slate;
mod stored_type;
mod text;
mod text_steps;
mod tiptap;
mod types;
mod xml;

pub(crate) use blocknote::mentions_group;
pub(crate) use contract::{BlockTree, Caret, Detail, Gap, Layout, Outer, Rearrangement, Shallow};
pub use detect::{Root, default_fragment, is_title, locate};
pub(crate) use detect::{choose, layout_of};
pub use document::{encode, read, read_past, read_past_data};
pub(crate) use editor_ids::{ID_ATTR, complete, editor_id, give_ids, random_id, renew_ids, set_ids};
pub use error::LayoutError;
pub use json::encode_data;
pub(crate) use script::{Embedding, ITEM_BYTES, Insertion, Script};
pub(crate) use stored_type::{Form, StoredChild, StoredType};
pub(crate) use types::{read_format, read_value};
pub(crate) use xml::{element_name, is_xml};
