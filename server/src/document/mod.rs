//! One loaded document with its clients and its forks, as a state machine.
//!
//! [`Document::handle`] takes an [`Input`] and the time, and gives the [`Effect`]s that follow: what to store, to send
//! and to reply. It holds no store, socket, clock or runtime, so the host and the simulation run the same code.
//!
//! | Module | Owns |
//! |---|---|
//! | `state_machine`, `unbuilt` | The document, and what stands in for it while it is built |
//! | `commands` | What the service asks of it. Each command names its reply's type |
//! | `shared` | The replica and the forks, and the one path that applies and stores a change |
//! | `residence` | Whether the replica and its yrs document are in memory |
//! | `forks` | The open forks |
//! | `log`, `compaction` | The size, versions and compaction of the stored log |
//! | `credits` | Whom each edit and each item is credited to |
//! | `members`, `joiners`, `presence` | Who is connected, who waits for the state, and where their cursors are |
//! | `gathered`, `pacing` | The updates that wait for the next flush, and when that is |
//! | `transaction`, `effect`, `client`, `close`, `error`, `now` | Plain data |

mod client;
mod close;
pub mod commands;
mod compaction;
mod credits;
mod effect;
mod error;
pub mod forks;
mod gathered;
mod joiners;
mod log;
mod members;
mod now;
mod pacing;
mod presence;
mod removals;
mod residence;
mod shared;
#[cfg(test)]
mod simulation;
mod state_machine;
mod transaction;
mod unbuilt;

pub use self::client::{Arrival, Inbound, PeerId, Role, Visitor};
pub use self::close::Close;
pub use self::compaction::CompactedLog;
pub use self::effect::{Acknowledgement, Broadcast, Effect, Outgoing, RunId};
pub use self::error::{CommandError, no_such_fork, require_present};
pub use self::joiners::StateAnswer;
pub use self::now::Now;
pub use self::shared::{SharedDocument, client_id, decode_schema, replica_of, require_applied};
pub use self::state_machine::{Document, Input, QUICK_BYTES, QUICK_LOG_BYTES, Timer};
pub use self::transaction::{Durability, Transaction};
pub use self::unbuilt::UnbuiltDocument;
