//! The forks of one document, inside its task.
//!
//! Only an accept makes the document wait for the disk. Other changes are queued, and only their replies wait.

mod audience;
pub mod command;
pub mod error;
mod review;
mod runs;
pub mod state;
pub mod view;

use std::collections::HashMap;

use tokio::time::Instant;
use yfork_forks::{ForkOptions, Forks, Merge};
use yrs::{BranchID, Doc};

use self::audience::Audience;
use self::command::{Command, Reply, Request, Step};
use self::error::closed;
use self::runs::LiveRun;
use self::state::ForkState;
use self::view::{Fork, Outcome, RunError};
use super::{Room, long_work};
use crate::common::metrics::METRICS;
use crate::common::{ApiError, clock};
use crate::host::notices::Notices;
use crate::store::{ForkWrite, StoreError, StoredForks, Write};

/// It is dropped when the document is unloaded, deleted or reloaded.
pub struct Drafts {
    engine: Forks,
    open: HashMap<String, Draft>,
    /// The forks that someone is watching.
    audiences: HashMap<String, Audience>,
    /// When the first audience is owed a frame.
    next_frame: Option<Instant>,
    runs_going: usize,
    notices: Notices,
}

struct Draft {
    state: ForkState,
    /// The last run, if it began during this load.
    live: Option<LiveRun>,
}

impl Drafts {
    /// Runs on a blocking thread, right after the document is read.
    pub fn load(stored: StoredForks, room: &Room, notices: Notices) -> Result<Self, StoreError> {
        let (mut engine, unreadable) = Forks::load(stored.records, rand::random());
        engine.set_ceiling(room.schema.as_ref());
        let mut open = HashMap::new();
        for (_, state) in stored.forks {
            let mut state = ForkState::decode(&state)?;
            if let Some(run) = state.run.as_mut().filter(|run| run.outcome.is_none()) {
                run.end(Outcome::Failed, Some(RunError::interrupted()));
            }
            open.insert(state.id.clone(), Draft { state, live: None });
        }
        open.retain(|id, _| !unreadable.contains(id));
        Ok(Self { engine, open, audiences: HashMap::new(), next_frame: None, runs_going: 0, notices })
    }

    /// Clients' updates are about to change these types.
    pub fn before_change(&mut self, doc: &Doc, touched: &[BranchID]) {
        self.engine.before_change(doc, touched);
    }

    /// The document or a fork has changed. The writes go in the same transaction as that change.
    pub fn changed(&mut self, room: &Room) -> Vec<Write> {
        self.engine.take_changed().iter().for_each(|fork| self.announce(fork));
        let records = self.engine.take_records();
        if records.is_empty() {
            return Vec::new();
        }
        vec![Write::Fork(ForkWrite::Records { doc: room.name.clone(), records })]
    }

    /// Whether the document must stay loaded though it has no clients.
    pub fn is_busy(&self) -> bool {
        self.runs_going > 0
    }

    /// The document was deleted or must be reloaded, so every fork may read differently.
    pub fn announce_all(&self) {
        self.open.keys().for_each(|fork| self.announce(fork));
    }

    pub async fn execute(&mut self, room: &mut Room, Command { fork, request }: Command) -> Result<Reply, ApiError> {
        self.engine.set_ceiling(room.schema.as_ref());
        if let Request::Accept { request, user_name } = request {
            return self.accept(room, &fork, request, user_name).await;
        }
        let (cost, mut writes) = (self.cost(room, &fork, &request), Vec::new());
        let reply = long_work(cost, || self.answer(room, &fork, request, &mut writes));
        let mut records = self.changed(room);
        records.append(&mut writes);
        room.save(records);
        reply
    }

    /// About how many bytes answering a request may have to go through.
    fn cost(&self, room: &Room, id: &str, request: &Request) -> usize {
        match request {
            // Only a closing brace ends an operation, which may be on any block.
            Request::Run(_, Step::Write(input)) if input.contains(&b'}') => {
                room.size() + self.written(id) + input.len()
            }
            Request::Run(..) | Request::Saved | Request::Schema => 0,
            Request::Get | Request::Stop | Request::BeginRun { .. } | Request::Expire { .. } => self.size(id),
            Request::Open { revert, .. } => room.size() + revert.as_ref().map_or(0, Vec::len),
            _ => room.size() + self.size(id),
        }
    }

    /// The bytes of a fork's suggestions, finished or not.
    fn size(&self, id: &str) -> usize {
        self.engine.bytes(id) + self.written(id)
    }

    fn written(&self, id: &str) -> usize {
        self.open.get(id).and_then(|draft| draft.live.as_ref()).map_or(0, LiveRun::written)
    }

    fn answer(&mut self, room: &Room, id: &str, request: Request, writes: &mut Vec<Write>) -> Result<Reply, ApiError> {
        let doc = room.replica.doc();
        match request {
            Request::Open { state, options, revert } => self.open(room, *state, *options, revert, writes),
            Request::Get => self.view(doc, id).map(Reply::Fork),
            Request::Saved => Ok(Reply::Done),
            Request::Schema => Ok(Reply::Schema(self.engine.fork(doc, id)?.schema().clone())),
            Request::Read(query) => {
                let page = self.engine.fork(doc, id)?.read(&query)?;
                writes.push(self.draft(id)?.used());
                Ok(Reply::Page(page))
            }
            Request::Peek(options, query) => {
                room.require_present()?;
                let options = ForkOptions { schema: room.schema.clone(), ..*options };
                Ok(Reply::Page(self.engine.peek(doc, options, &query)?))
            }
            Request::BeginRun { run, start, only_call } => self.begin_run(doc, id, run, start, only_call, writes),
            Request::Run(run, step) => self.step(doc, id, run, step, writes),
            Request::Stop => self.stop(doc, id, writes).and_then(|()| self.view(doc, id)).map(Reply::Fork),
            Request::DecideTool { call, approve } => self.decide_tool(doc, id, &call, approve, writes),
            Request::Reject(ids) => self.reject(doc, id, ids, writes),
            Request::Rebase(ids) => {
                let ids = self.engine.fork(doc, id)?.rebase(&ids)?;
                self.record_change(id, writes)?;
                Ok(Reply::Reviewed { ids, fork: self.view(doc, id)? })
            }
            Request::Expire { unused_since } => self.expire(doc, id, unused_since, writes).map(|()| Reply::Done),
            Request::Accept { .. } => Err(ApiError::internal("an accept must wait for the store")),
        }
    }

    fn open(
        &mut self,
        room: &Room,
        mut state: ForkState,
        mut options: ForkOptions,
        revert: Option<Vec<u8>>,
        writes: &mut Vec<Write>,
    ) -> Result<Reply, ApiError> {
        room.require_present()?;
        let (doc, id) = (room.replica.doc(), state.id.clone());
        options.schema = options.schema.or_else(|| room.schema.clone());
        match revert {
            Some(record) => {
                let merge: Merge = serde_json::from_slice(&record).map_err(ApiError::internal)?;
                self.engine.open_revert(doc, &id, &merge, options.schema)?;
            }
            None => self.engine.open(doc, &id, options)?,
        }
        state.fragment = Some(self.engine.fork(doc, &id)?.layout().fragment.clone());
        self.open.insert(id.clone(), Draft { state, live: None });
        self.record_change(&id, writes).map(|()| Reply::Done)
    }

    fn draft(&mut self, id: &str) -> Result<&mut Draft, ApiError> {
        self.open.get_mut(id).ok_or_else(closed)
    }

    fn view(&mut self, doc: &Doc, id: &str) -> Result<Box<Fork>, ApiError> {
        let suggestions = self.engine.fork(doc, id)?.suggestions();
        let draft = self.draft(id)?;
        Ok(Box::new(draft.state.view(suggestions, draft.live.as_ref().is_some_and(LiveRun::is_writing))))
    }

    /// Stores the fork's state, and tells its owner and its viewers.
    fn record_change(&mut self, id: &str, writes: &mut Vec<Write>) -> Result<(), ApiError> {
        writes.push(self.draft(id)?.used());
        self.announce(id);
        self.owe_frame(id);
        Ok(())
    }

    fn announce(&self, id: &str) {
        if let Some(Draft { state, .. }) = self.open.get(id) {
            self.notices.changed(&state.owner, id, || state.header());
        }
    }
}

impl Draft {
    /// Restarts the time to expiry, and gives the write that stores the state.
    fn used(&mut self) -> Write {
        self.state.used_at = clock::now_millis();
        self.state.write()
    }
}

impl Drop for Drafts {
    fn drop(&mut self) {
        METRICS.active_runs.sub(self.runs_going as i64);
        for (id, draft) in self.open.iter().filter(|(_, draft)| draft.state.is_running()) {
            draft.live.iter().for_each(|live| self.notices.run_ended(live.id));
            self.announce(id);
        }
    }
}

/// An id that nobody can guess.
fn new_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
