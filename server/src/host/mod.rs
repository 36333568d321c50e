//! Where documents run. Each has a task and a mailbox, and the task does the I/O that the document asks for. In a
//! cluster, the task of a document that lives on another node passes its mailbox on.
//!
//! | Module | Owns |
//! |---|---|
//! | `documents`, `this_node` | The way in for this node's services, and for other nodes |
//! | `supervisor` | A task's outer life: find the document's home, load it, run it, and start again after a failure |
//! | `loading`, `task`, `unloaded`, `relay` | What the task does before, while and without holding the document |
//! | `outlets`, `folding`, `compacting` | Carrying out a document's effects |
//! | `notices`, `cluster` | News about forks; leases and mail between nodes |
//! | `connections`, `open_forks` | Who is connected to this node, and which forks are open on it |
//! | `mailbox`, `socket` | The way to a document, and the way to a client |

mod building;
pub mod cluster;
mod compacting;
pub mod connections;
pub mod documents;
mod environment;
mod folding;
mod loading;
pub mod mailbox;
pub mod notices;
mod open_forks;
mod outlets;
mod relay;
pub mod runtime;
pub mod socket;
mod supervisor;
mod task;
pub mod this_node;
mod unloaded;
