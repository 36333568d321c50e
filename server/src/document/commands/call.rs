//! A command on its way to a document, with the way back for its reply.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::actions::{CreateCopy, SendMessage, SetTitle};
use super::batch::{AcceptChecked, CheckAccept};
use super::command::Command;
use super::comments::{AddComment, Propose, ReadComments, RemoveComment};
use super::content::{Create, Delete, EraseHistory, Heal, NameVersion, Overwrite, PostUpdate, Save, SetSchema};
use super::fork::{GetFork, GetSchema, Open, Peek, ReadBlocks};
use super::keyed::Keyed;
use super::review::{Accept, Amend, Expire, Rebase, Reject};
use super::run::{BeginRun, DecideTool, Stop, TakeResults, TakeStep};
use super::sharing::{ForgetReviewer, Share};
use super::written::ReadWritten;
use crate::common::{ApiError, wire};
use crate::document::effect::{Effect, RunId};
use crate::document::error::CommandError;
use crate::document::forks::requests::RunStep;
use crate::document::shared::SharedDocument;
use crate::document::transaction::{Durability, Transaction};

/// What a call takes up in a mailbox, besides its payload.
const CALL_BYTES: usize = 1024;

type Deliver<T> = Box<dyn FnOnce(Result<T, CommandError>) + Send + Sync>;

/// Takes a reply to whoever waits for it. The default is for a command that nobody waits for.
pub struct Responder<T>(Option<Deliver<T>>);

/// Takes a reply as it travels between nodes.
pub type EncodedResponder = Responder<Bytes>;

impl<T> Default for Responder<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Responder<T> {
    pub fn new(deliver: impl FnOnce(Result<T, CommandError>) + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(deliver)))
    }

    pub fn is_awaited(&self) -> bool {
        self.0.is_some()
    }

    pub fn respond(self, result: Result<T, CommandError>) {
        if let Some(deliver) = self.0 {
            deliver(result);
        }
    }

    /// The effect that responds. A refusal may rest on what is queued, so it always waits until that is on disk.
    pub fn reply(self, result: Result<T, CommandError>, durability: Durability) -> Effect {
        let waits_for_save = self.is_awaited() && (durability != Durability::Background || result.is_err());
        let deliver = move |stored: Result<(), ApiError>| self.respond(stored.map_err(CommandError::from).and(result));
        Effect::Reply { waits_for_save, deliver: Box::new(deliver) }
    }

    /// A responder that takes another type, and converts it for this one.
    fn taking<U: Send + 'static>(self, convert: fn(U) -> Result<T, ApiError>) -> Responder<U> {
        let converting =
            |deliver: Deliver<T>| Responder::new(move |result| deliver(result.and_then(|it| Ok(convert(it)?))));
        self.0.map(converting).unwrap_or_default()
    }
}

/// A command that is in the list of calls.
pub trait Callable: Command {
    fn into_call(self, responder: Responder<Self::Reply>) -> Box<Call>;
}

fn run<C: Command>(
    command: C,
    responder: Responder<C::Reply>,
    shared: &mut SharedDocument,
    transaction: &mut Transaction,
) -> Effect {
    let result = command.run(shared, transaction);
    responder.reply(result, transaction.durability)
}

macro_rules! calls {
    ($($command:ident),* $(,)?) => {
        /// Any command, with a responder for its own type of reply. The responder stays behind when it is encoded.
        #[derive(Serialize, Deserialize)]
        pub enum Call {
            $($command($command, #[serde(skip)] Responder<<$command as Command>::Reply>),)*
        }

        $(impl Callable for $command {
            fn into_call(self, responder: Responder<Self::Reply>) -> Box<Call> {
                Box::new(Call::$command(self, responder))
            }
        })*

        impl Call {
            /// Runs the command, and gives the effect that answers it.
            pub fn run(self, shared: &mut SharedDocument, transaction: &mut Transaction) -> Effect {
                match self { $(Self::$command(command, responder) => run(command, responder, shared, transaction),)* }
            }

            pub fn refuse(self, error: CommandError) {
                match self { $(Self::$command(_, responder) => responder.respond(Err(error)),)* }
            }

            pub fn durability(&self) -> Durability {
                match self { $(Self::$command(command, _) => command.durability(),)* }
            }

            pub fn work(&self, shared: &SharedDocument) -> usize {
                match self { $(Self::$command(command, _) => command.work(shared),)* }
            }

            pub fn needs_doc(&self) -> bool {
                match self { $(Self::$command(..) => <$command as Command>::NEEDS_DOC,)* }
            }

            /// Its share of a mailbox, in bytes.
            pub fn weight(&self) -> usize {
                CALL_BYTES + match self { $(Self::$command(command, _) => command.payload_bytes(),)* }
            }

            /// Before it leaves for another node: takes its responder, which then expects the reply encoded.
            pub fn detach(&mut self) -> EncodedResponder {
                match self { $(Self::$command(_, responder) => std::mem::take(responder).taking(|reply: Bytes| wire::decode(&reply)),)* }
            }

            /// After it has come from another node: has its reply encoded for `encoded`.
            pub fn attach(&mut self, encoded: EncodedResponder) {
                match self { $(Self::$command(_, responder) => *responder = encoded.taking(|reply| wire::encode(&reply).map(Bytes::from)),)* }
            }
        }

        #[test]
        fn commands_without_fields_can_travel() {
            let no_fields = wire::encode(&serde_json::json!({})).unwrap();
            $(assert!(size_of::<$command>() > 0 || wire::decode::<$command>(&no_fields).is_ok(), stringify!($command));)*
        }
    };
}

type KeyedOpen = Keyed<Open>;
type KeyedBeginRun = Keyed<BeginRun>;
type KeyedTakeResults = Keyed<TakeResults>;
type KeyedDecideTool = Keyed<DecideTool>;
type KeyedAmend = Keyed<Amend>;
type KeyedAddComment = Keyed<AddComment>;
type KeyedPropose = Keyed<Propose>;
type KeyedRebase = Keyed<Rebase>;
type KeyedNameVersion = Keyed<NameVersion>;
type KeyedOverwrite = Keyed<Overwrite>;

calls! {
    CheckAccept, AcceptChecked,
    Create, PostUpdate, Save, SetSchema, NameVersion, Overwrite, Heal, EraseHistory, Delete,
    CreateCopy, SetTitle, SendMessage,
    Open, GetFork, GetSchema, ReadBlocks, Peek, ReadWritten,
    BeginRun, TakeStep, TakeResults, Stop, DecideTool,
    Accept, Reject, Rebase, Amend, KeyedAmend, Expire,
    Share, ForgetReviewer,
    AddComment, KeyedAddComment, RemoveComment, ReadComments, Propose, KeyedPropose,
    KeyedOpen, KeyedBeginRun, KeyedTakeResults, KeyedDecideTool, KeyedRebase, KeyedNameVersion, KeyedOverwrite,
}

impl Call {
    /// As it travels between nodes.
    pub fn encode(&self) -> Result<Bytes, ApiError> {
        wire::encode(self).map(Bytes::from)
    }

    pub fn decode(bytes: Bytes) -> Result<Box<Self>, ApiError> {
        wire::decode(&bytes)
    }

    /// The run that it begins, and the call that ends that run if its writer's node is lost.
    pub fn begins_run(&self) -> Option<(RunId, Box<Self>)> {
        let (Self::BeginRun(begin, _) | Self::KeyedBeginRun(Keyed(begin, _), _)) = self else { return None };
        let BeginRun { fork, run, .. } = begin;
        let ending = TakeStep { fork: fork.clone(), run: *run, step: RunStep::interruption() };
        Some((*run, ending.into_call(Responder::default())))
    }
}
