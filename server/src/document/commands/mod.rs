//! What the service asks of a document. A command is plain data, so that it can travel to another node.
//!
//! To add one, implement `Command` for a struct, and name it in the list in `call`.

mod actions;
mod batch;
mod call;
mod command;
mod comments;
mod content;
mod fork;
mod keyed;
mod review;
mod run;
mod sharing;
mod version_view;
mod written;

pub use self::actions::{CreateCopy, SendMessage, SetTitle};
pub use self::batch::{AcceptChecked, CheckAccept, CheckedAccept};
pub use self::call::{Call, Callable, EncodedResponder, Responder};
pub use self::comments::{AddComment, Propose, ReadComments, RemoveComment};
pub use self::content::{Create, Delete, EraseHistory, Heal, NameVersion, Overwrite, PostUpdate, Save, SetSchema};
pub use self::fork::{GetFork, GetSchema, Open, Peek, ReadBlocks};
pub use self::keyed::{AnswerKey, Answered, Keyed};
pub use self::review::{Accept, AcceptReply, Amend, Expire, Rebase, Reject, Reviewed, UnloadedFork};
pub use self::run::{BeginRun, DecideTool, Stop, TakeResults, TakeStep};
pub use self::sharing::{ForgetReviewer, Share};
pub use self::version_view::VersionView;
pub use self::written::ReadWritten;
