//! The state of one open fork. Each part is a type that keeps itself consistent, and notes what has yet to be stored.

mod bounds;
mod comments;
mod concerns;
mod focus;
mod open_fork;
mod passage;
mod read_log;
mod retry;
mod schema;
mod suggestion;
mod suggestions;

pub use bounds::Bounds;
pub use comments::{Comment, CommentPlace, CommentSubject, Commenter, Comments, comment_name};
pub use concerns::concerns;
pub use focus::{Cursor, Focus, Selected};
pub use open_fork::{CopyingWrite, OpenFork, public_id};
pub use passage::Passage;
pub use read_log::{BlockRead, BlockReads, ListsAsRead, ReadMoments, UnsavedReads};
pub use schema::ForkSchema;
pub use suggestion::{Guest, Planned, Settled, Suggestion, change_name, parse_name};
pub use suggestions::{MAX_SUGGESTIONS, Suggestions};
