//! A document's shared content, and its way to the store.

use std::sync::Arc;

use bytes::Bytes;
use yfork_content::Schema;
use yfork_yjs::guard::{self, Replica, Verdict};
use yfork_yjs::protocol::state_vector;
use yrs::StateVector;
use yrs::updates::encoder::Encode;

use super::history::History;
use super::joining::JoinCache;
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName};
use crate::host::socket::Peer;
use crate::store::{Existence, Storage, StoreError, StoredDocument, Ticket, Write};

/// Work on more bytes than this takes about a millisecond, so other tasks are moved off the thread first.
pub const LONG_WORK_BYTES: usize = 64 << 10;
/// A log is compacted when its tail outweighs both its snapshot and this, so the cost of an edit stays constant.
const MIN_TAIL_WEIGHT: usize = 256 << 10;
/// What one more update in the log adds to a load, counted in bytes.
const UPDATE_WEIGHT: usize = 16;

pub struct Room {
    pub name: DocName,
    /// After `Replica::edit`, pass the update to [`Room::commit`].
    pub replica: Replica,
    /// The editor's schema, if one was stored.
    pub schema: Option<Schema>,
    pub limits: Arc<Limits>,
    pub history: History,
    pub storage: Storage,
    pub existence: Existence,
    /// The last write queued.
    pub ticket: Ticket,
    /// Saved updates that the clients have not been sent yet.
    pub committed: Vec<Bytes>,
    /// Why memory can no longer be trusted, so that the task must end.
    pub ended: Option<ApiError>,
    pub join_cache: JoinCache,
    /// What deleted documents of this name held.
    retired: StateVector,
    snapshot_bytes: usize,
    tail_weight: usize,
}

impl Room {
    pub fn load(
        name: DocName,
        stored: StoredDocument,
        storage: Storage,
        limits: Arc<Limits>,
    ) -> Result<Self, StoreError> {
        let StoredDocument { existence, updates, schema, retired } = stored;

        let retired = if retired.is_empty() { state_vector::EMPTY } else { &retired };
        let snapshot_bytes = updates.iter().map(Bytes::len).max().unwrap_or(0);
        let mut room = Self {
            replica: replica_of(&updates, limits.for_replica())?,
            schema: schema.as_deref().map(serde_json::from_str).transpose().map_err(damaged)?,
            retired: state_vector::decode(retired).map_err(damaged)?,
            snapshot_bytes,
            tail_weight: updates.iter().map(|update| update.len() + UPDATE_WEIGHT).sum::<usize>() - snapshot_bytes,
            history: History::new(updates.len(), limits.version_interval),
            ticket: Ticket::default(),
            committed: Vec::new(),
            ended: None,
            join_cache: JoinCache::default(),
            name,
            limits,
            storage,
            existence,
        };
        room.forbid_retired();
        Ok(room)
    }

    /// 404 unless the document exists.
    pub fn require_present(&self) -> Result<(), ApiError> {
        require_present(self.existence)
    }

    /// Queues writes. They are on disk within 50 ms, or retried until the store works.
    pub fn save(&mut self, writes: Vec<Write>) {
        if !writes.is_empty() {
            self.ticket = self.storage.submit(writes);
        }
    }

    /// Saves an update that the replica already has, with `writes`, in one transaction. The task does nothing else
    /// meanwhile, and relays the update when the command ends. After an error it closes its sockets and reloads.
    pub async fn commit(&mut self, update: Option<Vec<u8>>, mut writes: Vec<Write>) -> Result<(), ApiError> {
        let update = update.map(Bytes::from);
        writes.extend(update.as_ref().map(|update| self.log(update)));
        match self.storage.commit(writes).await {
            Ok(()) => self.committed.extend(update),
            Err(error) => return Err(self.ended.insert(error.into()).clone()),
        }
        Ok(())
    }

    /// Answers step 1: what the peer lacks of the document, and `then`, with the last message as step 2.
    pub fn send_state(&mut self, peer: &Peer, known: &StateVector, then: Option<&[u8]>) {
        let size = self.size();
        self.join_cache.answer(known, || long_work(size, || self.replica.diff(known))).send(peer, then);
    }

    /// The whole document as one update.
    pub fn snapshot(&self) -> Bytes {
        self.work(|room| room.replica.snapshot().into())
    }

    /// Runs work that takes time in proportion to the document, without stalling other documents.
    pub fn work<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        long_work(self.size(), || work(self))
    }

    /// About the bytes of the encoded document.
    pub fn size(&self) -> usize {
        self.snapshot_bytes + self.tail_weight
    }

    /// Takes note of an update that the replica has, and gives the write that stores it.
    pub fn log(&mut self, update: &Bytes) -> Write {
        self.tail_weight += update.len() + UPDATE_WEIGHT;
        self.join_cache.append(update);
        let version = self.history.append(&self.name);
        self.save(version.into_iter().collect());
        Write::Append { doc: self.name.clone(), update: update.clone() }
    }

    pub fn compact_if_due(&mut self) {
        if self.tail_weight > self.snapshot_bytes.max(MIN_TAIL_WEIGHT) {
            self.compact();
        }
    }

    /// A lower bar than while editing, so that the next load is quick.
    pub fn compact_before_unloading(&mut self) {
        if self.tail_weight > self.snapshot_bytes / 8 + 1024 {
            self.compact();
        }
    }

    fn compact(&mut self) {
        let snapshot = self.snapshot();
        // A log of a few large updates, as an upload leaves, would be rewritten for nothing.
        if snapshot.len() > self.size() - self.size() / 16 {
            (self.snapshot_bytes, self.tail_weight) = (self.size(), 0);
        } else {
            (self.snapshot_bytes, self.tail_weight) = (snapshot.len(), 0);
            self.history.log_length = 1;
            self.save(vec![Write::Compact { doc: self.name.clone(), snapshot }]);
        }
    }

    /// A writer's first connection does this.
    pub fn create_empty(&mut self) {
        self.existence = Existence::Present;
        self.save(vec![Write::Create { doc: self.name.clone(), retired: Vec::new() }]);
    }

    pub async fn create(&mut self, update: &[u8], schema: Option<Schema>) -> Result<(), ApiError> {
        if self.existence == Existence::Present {
            return Err(ApiError::conflict(
                "exists",
                "the document exists already; delete it first, or post an update",
            ));
        }
        let mut replica = Replica::with_limits(client_id(), self.limits.for_replica());
        let (verdict, update) = tokio::task::block_in_place(|| replica.apply_one(update, |_, _| {}));
        require_applied(verdict)?;
        // Whoever uploads all that a client wrote in the deleted document is restoring that client's work.
        let restored = replica.state_vector();
        let lost = self.retired.iter().filter(|(client, clock)| restored.get(client) < **clock);
        let retired: StateVector = lost.map(|(client, clock)| (*client, *clock)).collect();
        let snapshot = update.map(Bytes::from);
        let mut writes = vec![Write::Create { doc: self.name.clone(), retired: retired.encode_v1() }];
        writes.extend(snapshot.clone().map(|snapshot| Write::Compact { doc: self.name.clone(), snapshot }));
        writes.extend(schema.as_ref().map(|schema| self.schema_write(schema)).transpose()?);
        self.storage.commit(writes).await?;
        (self.existence, self.replica, self.schema, self.retired) = (Existence::Present, replica, schema, retired);
        (self.snapshot_bytes, self.join_cache) = (snapshot.as_ref().map_or(0, Bytes::len), JoinCache::default());
        self.history.log_length = snapshot.iter().count();
        self.committed.extend(snapshot);
        self.forbid_retired();
        Ok(())
    }

    pub async fn set_schema(&mut self, schema: Schema) -> Result<(), ApiError> {
        self.require_present()?;
        self.storage.commit(vec![self.schema_write(&schema)?]).await?;
        self.schema = Some(schema);
        Ok(())
    }

    pub async fn delete(&mut self) -> Result<(), ApiError> {
        self.require_present()?;
        let mut retired = self.replica.state_vector();
        retired.merge(self.retired.clone());
        self.storage.commit(vec![Write::Delete { doc: self.name.clone(), retired: retired.encode_v1() }]).await?;
        self.ended = Some(deleted());
        Ok(())
    }

    /// Whether the client wrote a deleted document of this name.
    pub fn is_retired(&self, client: u64) -> bool {
        self.retired.contains_client(&yrs::ClientID::new(client))
    }

    /// Whether a client in this state holds some of a deleted document of this name.
    pub fn holds_deleted_history(&self, known: &StateVector) -> bool {
        let mut suspects = known.iter().filter(|(client, _)| self.retired.contains_client(client)).peekable();
        suspects.peek().is_some() && {
            let present = self.replica.state_vector();
            suspects.any(|(client, clock)| *clock > present.get(client))
        }
    }

    fn forbid_retired(&mut self) {
        self.replica.forbid_clients(self.retired.iter().map(|(client, _)| client.get()));
    }

    fn schema_write(&self, schema: &Schema) -> Result<Write, ApiError> {
        Ok(Write::Schema { doc: self.name.clone(), schema: serde_json::to_string(schema).map_err(ApiError::internal)? })
    }
}

/// Runs `work` on this thread. If it covers many bytes, the thread's other tasks move to another first.
pub fn long_work<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes > LONG_WORK_BYTES { tokio::task::block_in_place(work) } else { work() }
}

/// The document that a stored log holds.
pub fn replica_of(log: &[Bytes], limits: guard::UpdateLimits) -> Result<Replica, StoreError> {
    Replica::load(client_id(), limits, log.iter().map(|update| &**update)).map_err(damaged)
}

/// For an update that no sync follows to complete it.
pub fn require_applied(verdict: Verdict) -> Result<(), ApiError> {
    match verdict {
        Verdict::Applied => Ok(()),
        Verdict::Held => Err(ApiError::bad_request("invalid_update", "the update builds on changes that it lacks")),
        Verdict::Refused(refusal) => Err(refusal.into()),
    }
}

/// 404 unless the document exists.
pub fn require_present(existence: Existence) -> Result<(), ApiError> {
    match existence {
        Existence::Present => Ok(()),
        Existence::Missing => Err(ApiError::not_found("not_found", "there is no such document")),
        Existence::Deleted => Err(deleted()),
    }
}

pub fn deleted() -> ApiError {
    ApiError::not_found("deleted", "the document was deleted")
}

/// The id under which the server writes during one load.
pub fn client_id() -> u64 {
    rand::random::<u32>().into()
}

pub fn damaged(error: impl ToString) -> StoreError {
    StoreError::Damaged(error.to_string())
}
