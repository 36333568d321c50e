//! Private forks of a Yjs document, which hold suggestions until they are accepted. There is no I/O, clock or runtime.
//!
//! | Module | Holds |
//! |---|---|
//! | [`ydoc`] | How editors lay that content out in a Y.Doc |
//! | [`operations`] | The push parser for a model's tool input |
//! | [`fork`] | Suggestions, their marks, and the accept |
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
//! use yfork_forks::ydoc;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! // The shared document, as a Tiptap editor would have written it.
//! let schema = Schema::stock(Editor::Tiptap);
//! let content = read_document(b"<p>The oars are in the shed.</p>", Format::Html, &schema)?.doc;
//! let mut replica = Replica::new(1 << 40);
//! replica.apply_one(&ydoc::encode(&content, &schema, "default", &mut rand::rng()), |_, _| {});
//! let layout = ydoc::locate(replica.doc(), None, None)?;
//! let text = |replica: &Replica| ydoc::read(replica.doc(), &layout).map(|doc| write_document(&doc, &schema, Format::Text));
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

pub mod fork;
pub mod operations;
pub mod ydoc;

pub use fork::*;
