//! Private forks of a Yjs document, which hold suggestions until they are accepted. There is no I/O, clock or runtime.
//!
//! A *fork* is a set of *suggestions*, not a copy. A suggestion is the *changes* that one operation made to one block,
//! and a change is an edit that is anchored to Yjs items, so it stays valid while people type around it. Its *plan* over
//! today's document says what it would do, or why it is stale. A *layout* is how one editor uses Yjs.
//!
//! Each folder uses only those below it.
//!
//! | Module | Holds |
//! |---|---|
//! | `rescue` | Writes back the typing that came too late for its block |
//! | `forks`, `handle` | [`Forks`] and [`Fork`], through which every request comes |
//! | `following` | The copies that each write makes |
//! | `written` | Blocks as text with its Yjs ids, for their authors |
//! | `medium` | The steps of a fork's life that depend on what its root holds |
//! | `replace` | Making a root read as another document does, with no fork |
//! | `record` | The stored forms, in both formats |
//! | `late` | What accepts and restores deleted, and the text that was typed there meanwhile |
//! | `accept` | Accepting, rebasing and reverting |
//! | [`operations`] | From a model's tool input to suggestions |
//! | `preview` | The document with its pending changes: as pages, as a list, and as marks |
//! | `fork` | The state of one fork |
//! | `change` | The diff, and the change with its verbs: plan, map and invert |
//! | `shared` | The shared document's blocks, now and when they were read |
//! | `api`, `error` | The plain data of requests and answers |
//! | [`layout`] | Tiptap's and BlockNote's use of Yjs |
//! | `items` | Content with its Yjs ids |
//!
//! Bytes, ids and random seeds go in, and updates and records to store come out.
//!
//! # Example
//!
//! A model rewrites a sentence in a fork, and its owner accepts that.
//!
//! ```
//! use yfork_content::{Editor, Format, Schema, read_document, write_document};
//! use yfork_forks::{AcceptOptions, ForkOptions, Forks, ReadQuery};
//! use yfork_yjs::guard::Replica;
//! use yfork_forks::layout;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // The shared document, as a Tiptap editor would have written it.
//! let schema = Schema::stock(Editor::Tiptap);
//! let content = read_document(b"<p>The oars are in the shed.</p>", Format::Html, &schema)?.doc;
//! let mut replica = Replica::new(1 << 40);
//! replica.apply_one(&layout::encode(&content, &schema, "default", &mut rand::rng()), |_, _| {});
//! let root = layout::locate(replica.doc(), None, None)?;
//! let text = |replica: &Replica| layout::read(replica.doc(), &root).map(|doc| write_document(&doc, &schema, Format::Text));
//!
//! // The model reads a fork, and its tool input arrives in pieces of any size.
//! let mut forks = Forks::new(rand::random());
//! forks.open(replica.doc(), "draft", ForkOptions::default())?;
//! let mut fork = forks.fork(replica.doc(), "draft")?;
//! let page = fork.read(&ReadQuery::default())?;
//! let update = serde_json::json!({"type": "update", "id": page.blocks[0].id, "block": "<p>The oars are in the loft.</p>"});
//! fork.begin(Some(&page.base), Format::Html)?;
//! for piece in serde_json::json!({"operations": [update]}).to_string().as_bytes().chunks(8) {
//!     fork.write(piece);
//! }
//! assert!(fork.end().error.is_none());
//! assert_eq!(fork.suggestions()[0].after.as_deref(), Some("<p>The oars are in the loft.</p>"));
//! drop(fork);
//! assert_eq!(text(&replica)?.trim(), "The oars are in the shed.");
//!
//! // Only the accept writes to the shared document. A server stores its update, and relays it to the editors.
//! let acceptance = forks.accept(&mut replica, "draft", &AcceptOptions::default())?;
//! assert_eq!(acceptance.accepted.len(), 1);
//! assert_eq!(text(&replica)?.trim(), "The oars are in the loft.");
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod accept;
mod api;
mod change;
mod error;
mod following;
mod fork;
mod forks;
mod handle;
mod items;
mod late;
pub mod layout;
mod medium;
pub mod operations;
mod parts;
mod preview;
mod record;
mod replace;
mod rescue;
mod shared;
mod written;

pub use accept::data::replace_data;
pub use api::*;
pub use error::{ForkError, OperationError};
pub use forks::{Acceptance, Forks};
pub use handle::Fork;
pub use items::ItemId;
pub use late::{PlainValues, Removal, may_contest};
pub use operations::CallReport;
pub use record::{Merge, Record};
pub use replace::{Replacement, replace_blocks};
pub use rescue::{Rescued, merge_values, rescue};
pub use written::{WrittenPage, WrittenQuery, WrittenText, read_written_values};

/// The suggestion that an id names, or whose change it names.
pub fn suggestion_of(id: &str) -> &str {
    fork::parse_name(id).0
}
