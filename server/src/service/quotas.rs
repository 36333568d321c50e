//! Limits on what one user stores, and on how many documents they create in a day.
//!
//! The truth is in the store, and measuring it takes a while. So each measurement gives the user credit for a part of
//! the room that is left, and the next one is made when that is spent: seldom for most, and often near the limit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::auth::Caller;
use crate::common::limits::Limits;
use crate::common::maps::prune_if_full;
use crate::common::{ApiError, DocName, clock};
use crate::host::documents::Documents;
use crate::store::{Contribution, Storage, Write, pseudonym};

/// About what the rows of one request take up, apart from their content.
pub const REQUEST_BYTES: usize = 1024;
/// A user's credit is the room that is left, divided by this. The rest is for the store's copies and for other nodes.
const CREDIT_PARTS: u64 = 16;
/// A user's first credit is the limit divided by this. Most users never spend it, and so are never measured.
const FIRST_CREDIT_PARTS: u64 = 1024;
/// Contributions are written down in one go once they weigh this much, and not for each key.
const MAX_UNRECORDED_BYTES: u64 = 256 << 10;
const FORGET_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    bytes: u64,
    documents: u64,
}

impl Amount {
    pub fn bytes(bytes: usize) -> Self {
        Self { bytes: bytes as u64, documents: 0 }
    }

    pub fn new_document(bytes: usize) -> Self {
        Self { documents: 1, ..Self::bytes(bytes + REQUEST_BYTES) }
    }

    fn combine(self, other: Self, with: impl Fn(u64, u64) -> u64) -> Self {
        Self { bytes: with(self.bytes, other.bytes), documents: with(self.documents, other.documents) }
    }

    fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    fn part(self, parts: u64) -> Self {
        Self { bytes: self.bytes / parts, documents: self.documents / parts }
    }

    fn covers(self, other: Self) -> bool {
        self.bytes >= other.bytes && self.documents >= other.documents
    }
}

pub struct Quotas {
    meter: Arc<QuotaMeter>,
    ledgers: Mutex<HashMap<String, Arc<Ledger>>>,
}

/// The limits, and what is needed to measure how much of them a user has used.
struct QuotaMeter {
    limit: Amount,
    storage: Storage,
    documents: Documents,
}

/// One user's quota on this node. An admin's refuses nothing. Cheap to clone.
#[derive(Clone)]
pub struct Account(Option<Arc<Ledger>>);

struct Ledger {
    user: String,
    meter: Arc<QuotaMeter>,
    balance: Mutex<QuotaBalance>,
    measuring: tokio::sync::Mutex<()>,
}

struct QuotaBalance {
    credit: Amount,
    /// Granted, and perhaps not in the store yet.
    reserved: Amount,
    /// The bytes for each document that the store has not been told of.
    unrecorded: FxHashMap<DocName, u64>,
    unrecorded_bytes: u64,
    opened_at: Instant,
}

/// Room for work that is under way.
pub struct ReservedRoom<'a>(Option<(&'a Ledger, Amount)>);

impl Quotas {
    pub fn new(limits: &Limits, storage: Storage, documents: Documents) -> Self {
        let limit = Amount { bytes: limits.max_user_storage as u64, documents: limits.max_user_new_documents };
        Self { meter: Arc::new(QuotaMeter { limit, storage, documents }), ledgers: Mutex::default() }
    }

    pub fn account(&self, caller: &Caller) -> Account {
        if caller.admin {
            return Account(None);
        }
        let (now, mut ledgers) = (Instant::now(), self.ledgers.lock());
        prune_if_full(&mut ledgers, |ledger| Arc::strong_count(ledger) > 1 || !ledger.close_if_idle(now));
        let ledger = ledgers.entry(caller.user.clone()).or_insert_with(|| {
            let balance = QuotaBalance {
                credit: self.meter.limit.part(FIRST_CREDIT_PARTS),
                reserved: Amount::default(),
                unrecorded: FxHashMap::default(),
                unrecorded_bytes: 0,
                opened_at: now,
            };
            let (user, meter) = (caller.user.clone(), self.meter.clone());
            Arc::new(Ledger { user, meter, balance: Mutex::new(balance), measuring: Default::default() })
        });
        ledger.balance.lock().opened_at = now;
        Account(Some(ledger.clone()))
    }
}

impl Account {
    /// Does the work if there is room for it, and counts it if it succeeds.
    pub async fn spend_on<T, E: Into<ApiError>>(
        &self,
        doc: &DocName,
        amount: Amount,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, ApiError> {
        let _room = self.reserve(amount).await?;
        let done = work.await.map_err(Into::into)?;
        self.0.iter().for_each(|ledger| ledger.record(doc, amount, &mut ledger.balance.lock()));
        Ok(done)
    }

    /// For what goes into the document's mailbox right away.
    pub async fn spend(&self, doc: &DocName, amount: Amount) -> Result<(), ApiError> {
        let Some(ledger) = &self.0 else { return Ok(()) };
        {
            let balance = &mut *ledger.balance.lock();
            if balance.take_credit(amount) {
                ledger.record(doc, amount, balance);
                return Ok(());
            }
        }
        // Boxed, since every socket's task would otherwise keep room for this rare wait.
        Box::pin(async {
            ledger.meter.documents.flush_one(doc).await;
            self.spend_on(doc, amount, async { Ok::<(), ApiError>(()) }).await
        })
        .await
    }

    /// Counts what has been stored already, against a document if it belongs to one.
    pub fn count(&self, doc: Option<&DocName>, bytes: usize) {
        let Some(ledger) = &self.0 else { return };
        let (balance, amount) = (&mut *ledger.balance.lock(), Amount::bytes(bytes));
        balance.credit = balance.credit.minus(amount);
        doc.into_iter().for_each(|doc| ledger.record(doc, amount, balance));
    }

    /// Refuses what would take the user past a limit.
    pub async fn reserve(&self, amount: Amount) -> Result<ReservedRoom<'_>, ApiError> {
        let Some(ledger) = &self.0 else { return Ok(ReservedRoom(None)) };
        if let Some(room) = ledger.try_reserve(amount) {
            return Ok(room);
        }
        let _alone = ledger.measuring.lock().await;
        if let Some(room) = ledger.try_reserve(amount) {
            return Ok(room);
        }
        let (room, limit) = (ledger.measure_room().await?, ledger.meter.limit);
        ledger.balance.lock().credit = room.part(CREDIT_PARTS).combine(amount.combine(room, u64::min), u64::max);
        if room.documents < amount.documents {
            let message =
                format!("this user has created {} documents today (--max-user-new-documents)", limit.documents);
            return Err(ApiError::too_many("too_many_documents", message));
        }
        let refusal = || {
            let message =
                format!("over {} bytes for one user; delete documents or history (--max-user-storage)", limit.bytes);
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "storage_full", message)
        };
        room.covers(amount).then(|| ledger.reserve(amount, &mut ledger.balance.lock())).ok_or_else(refusal)
    }
}

impl QuotaBalance {
    fn take_credit(&mut self, amount: Amount) -> bool {
        let is_covered = self.credit.covers(amount);
        if is_covered {
            self.credit = self.credit.minus(amount);
        }
        is_covered
    }
}

impl Ledger {
    fn try_reserve(&self, amount: Amount) -> Option<ReservedRoom<'_>> {
        let balance = &mut *self.balance.lock();
        balance.credit.covers(amount).then(|| self.reserve(amount, balance))
    }

    fn reserve(&self, amount: Amount, balance: &mut QuotaBalance) -> ReservedRoom<'_> {
        (balance.credit, balance.reserved) = (balance.credit.minus(amount), balance.reserved.plus(amount));
        ReservedRoom(Some((self, amount)))
    }

    fn record(&self, doc: &DocName, amount: Amount, balance: &mut QuotaBalance) {
        if amount.documents > 0 {
            let contribution = Contribution {
                user: pseudonym(&self.user),
                doc: doc.clone(),
                bytes: amount.bytes,
                created_on: clock::today(),
            };
            self.meter.storage.submit(vec![Write::Contribution(contribution)]);
            return;
        }
        *balance.unrecorded.entry(doc.clone()).or_default() += amount.bytes;
        balance.unrecorded_bytes += amount.bytes;
        if balance.unrecorded_bytes >= MAX_UNRECORDED_BYTES {
            self.write_down(balance);
        }
    }

    fn write_down(&self, balance: &mut QuotaBalance) {
        if std::mem::take(&mut balance.unrecorded_bytes) > 0 {
            let user = pseudonym(&self.user);
            let contribution =
                |(doc, bytes)| Write::Contribution(Contribution { user: user.clone(), doc, bytes, created_on: 0 });
            self.meter.storage.submit(std::mem::take(&mut balance.unrecorded).into_iter().map(contribution).collect());
        }
    }

    fn close_if_idle(&self, now: Instant) -> bool {
        let balance = &mut *self.balance.lock();
        let is_idle = now - balance.opened_at > FORGET_AFTER;
        if is_idle {
            self.write_down(balance);
        }
        is_idle
    }

    /// Nothing more is granted meanwhile, so all that the user has sent is either reserved or read from the store.
    async fn measure_room(&self) -> Result<Amount, ApiError> {
        let QuotaMeter { limit, storage, documents } = &*self.meter;
        let (reserved, edited) = {
            let balance = &mut *self.balance.lock();
            let edited = Vec::from_iter(balance.unrecorded.keys().map(|doc| documents.flush_one(doc)));
            balance.credit = Amount::default();
            self.write_down(balance);
            (balance.reserved, edited)
        };
        futures_util::future::join_all(edited).await;
        // A failing store can still be read.
        let _ = storage.flush().await;
        let user = self.user.clone();
        let used = storage.read(move |store| store.footprint(&user, clock::today())).await?;
        Ok(limit.minus(reserved).minus(Amount { bytes: used.bytes, documents: used.documents_today }))
    }
}

impl Drop for ReservedRoom<'_> {
    fn drop(&mut self) {
        if let Some((ledger, amount)) = self.0 {
            let mut balance = ledger.balance.lock();
            balance.reserved = balance.reserved.minus(amount);
        }
    }
}
