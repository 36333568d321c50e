//! A loaded document: what it does with each input, and when its timers are due.

use std::time::{Duration, Instant};

use bytes::Bytes;
use yfork_yjs::guard::{BuiltDoc, DocBuild, Verdict};
use yfork_yjs::protocol::state_vector;

use super::client::{Arrival, Inbound, PeerId, Role, Senders};
use super::close::Close;
use super::commands::Call;
use super::compaction::CompactedLog;
use super::effect::{Acknowledgement, Broadcast, Effect, Outgoing};
use super::error::deleted;
use super::gathered::{Gathered, GatheredItem};
use super::joiners::{Joiners, StateAnswer};
use super::members::{Members, SyncStage};
use super::now::Now;
use super::pacing::Pace;
use super::presence::Presence;
use super::residence::Residence;
use super::shared::SharedDocument;
use super::transaction::{Durability, Transaction};
use super::unbuilt::UnbuiltDocument;
use crate::common::ApiError;
use crate::common::metrics::METRICS;
use crate::store::{Existence, StoreError};

/// Work that grows in step with its bytes takes about a millisecond for this many.
pub const QUICK_BYTES: usize = 64 << 10;
/// Indexing or folding a log takes about as long for this many.
pub const QUICK_LOG_BYTES: usize = 256 << 10;
/// The yrs document of a smaller log is built in less time than it takes to hand the work to another thread.
const INLINE_BUILD_BYTES: usize = 4 << 10;
/// A document that does not exist is not worth keeping, and neither is a large upload that nobody has opened.
const UNLOAD_UNWANTED_AFTER: Duration = Duration::from_millis(100);
const LARGE_UPLOAD_BYTES: usize = 1 << 20;
/// Most documents are opened only to be read. Such a one sleeps sooner, if it is small enough to wake in milliseconds.
const SLEEP_UNTYPED_AFTER: Duration = Duration::from_secs(3);
/// A new yrs document waits at least this long for the calls that it was built for.
const CALL_RETURNS_WITHIN: Duration = Duration::from_secs(1);
const MAX_SAVED_PAYLOAD: usize = 1024;

pub enum Input {
    Join(Arrival),
    Messages(PeerId, Vec<Inbound>),
    Leave(PeerId),
    /// It runs after all earlier updates have been applied and relayed.
    Call(Box<Call>),
    /// [`Document::due`] says when. One that comes early does no harm.
    Timer(Timer),
    /// The result of `Effect::Fold`.
    Folded(Option<StateAnswer>),
    /// The result of [`Document::begin_build`], if it has one.
    Built(Option<BuiltDoc>),
    /// The result of `Effect::Compact`.
    Compacted(Box<CompactedLog>),
    /// The store cannot save the gathered updates, so they must not be relayed.
    StoreFailed(ApiError),
    /// The host is about to drop the document for an error.
    Abandon,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timer {
    /// Expires presence, and asks for the renewals that returning clients need.
    Presence,
    /// Applies, stores and relays what has been gathered.
    Flush,
    /// Answers step 1, and drops the answers that are too old.
    Joiners,
    /// Sends forks' viewers a frame.
    Draw,
    Compact,
    /// Drops the yrs document once no fork needs it.
    Release,
    /// Drops the replica of a quiet document. Its clients stay.
    Sleep,
    Unload,
}

impl Timer {
    /// In the order in which those that are due together should run.
    pub const ALL: [Self; 8] = [
        Self::Presence,
        Self::Flush,
        Self::Joiners,
        Self::Draw,
        Self::Compact,
        Self::Release,
        Self::Sleep,
        Self::Unload,
    ];
}

impl Input {
    fn has_typing(&self) -> bool {
        let is_typing = |message: &Inbound| matches!(message, Inbound::Update { is_step_2: false, .. });
        matches!(self, Self::Messages(_, messages) if messages.iter().any(is_typing))
    }

    /// Whether it may read or change the content, as opposed to who is there.
    fn concerns_content(&self) -> bool {
        match self {
            Self::Messages(_, messages) => {
                messages.iter().any(|message| matches!(message, Inbound::Sync(_) | Inbound::Update { .. }))
            }
            Self::Call(call) => !matches!(**call, Call::Save(..) | Call::SetTitle(..) | Call::SendMessage(..)),
            Self::Join(_) | Self::Built(_) | Self::Compacted(_) | Self::Timer(Timer::Joiners | Timer::Compact) => true,
            Self::Leave(_) | Self::Timer(_) | Self::Folded(_) | Self::StoreFailed(_) | Self::Abandon => false,
        }
    }
}

pub struct Document {
    shared: SharedDocument,
    members: Members,
    joiners: Joiners,
    presence: Presence,
    gathered: Gathered,
    pace: Pace,
    /// The replica's count when the held updates were last looked at.
    times_forgotten: u64,
    used_at: Instant,
    content_used_at: Instant,
    /// Whether someone has typed in it since it was loaded.
    has_typists: bool,
    /// Whether the last thing that happened to it was its creation from a large upload.
    is_unopened_upload: bool,
    /// What the present input has caused so far.
    effects: Vec<Effect>,
}

impl Document {
    /// Takes over the clients that came while the document was being built.
    pub fn new(shared: SharedDocument, unbuilt: UnbuiltDocument, now: Now) -> (Self, Vec<Effect>) {
        let (members, joiners, owed_step_1) = unbuilt.into_parts();
        let document = Self {
            presence: Presence::new(shared.existence() == Existence::Present, now.instant),
            shared,
            members,
            joiners,
            gathered: Gathered::default(),
            pace: Pace::new(now.instant),
            times_forgotten: 0,
            used_at: now.instant,
            content_used_at: now.instant,
            has_typists: false,
            is_unopened_upload: false,
            effects: Vec::new(),
        };
        let effects = owed_step_1.into_iter().map(|peer| Effect::Send(peer, vec![step_1(&document.shared)])).collect();
        (document, effects)
    }

    pub fn handle(&mut self, input: Input, now: Now) -> Vec<Effect> {
        if !matches!(input, Input::Timer(_)) {
            self.used_at = now.instant;
            self.is_unopened_upload = false;
            if input.concerns_content() {
                self.content_used_at = now.instant;
                self.has_typists |= input.has_typing();
            }
        }
        match input {
            Input::Join(arrival) => self.join(arrival, now),
            Input::Messages(peer, messages) => {
                if let Err(close) = messages.into_iter().try_for_each(|message| self.receive(peer, message, now)) {
                    self.dismiss(peer, close, now);
                }
            }
            Input::Leave(peer) => self.leave(peer, now),
            Input::Call(call) => self.execute(*call, now),
            Input::Timer(timer) => self.ring(timer, now),
            Input::Folded(answer) => {
                self.joiners.finish_fold(answer, now.instant);
                self.serve_joiners(now);
            }
            Input::Built(built) => {
                let until = now.instant + self.shared.limits().unload_after.max(CALL_RETURNS_WITHIN);
                self.shared.residence_mut().finish_build(built, until);
            }
            Input::Compacted(log) => {
                self.in_background(now, |shared, transaction| shared.finish_compaction(*log, transaction))
            }
            Input::StoreFailed(error) => {
                for (sender, _) in std::mem::take(&mut self.gathered).into_items() {
                    self.dismiss(sender, error.clone().into(), now);
                }
            }
            Input::Abandon => self.shared.forks().abandon(&mut self.effects),
        }
        std::mem::take(&mut self.effects)
    }

    /// When the timer should ring, if at all. In a quiet room, the time of a flush has passed already.
    pub fn due(&self, timer: Timer, now: Instant) -> Option<Instant> {
        match timer {
            Timer::Presence => self.presence.due(),
            Timer::Flush if self.gathered.is_full() => Some(now),
            Timer::Flush => self.has_news().then(|| self.pace.next_flush(self.members.count())),
            Timer::Joiners if self.joiners.has_work() => Some(now),
            Timer::Joiners => self.joiners.expiry(),
            Timer::Draw => self.shared.forks().next_frame(now),
            Timer::Compact => self.shared.log().needs_compaction().then_some(now),
            Timer::Release => self.shared.release_time(now),
            Timer::Sleep => self.sleep_time(),
            Timer::Unload => self.unload_time(),
        }
    }

    /// Whether the document sleeps, so that [`Self::wake`] must come before this input.
    pub fn must_wake_for(&self, input: &Input) -> bool {
        self.shared.residence().is_asleep() && input.concerns_content()
    }

    /// Takes the stored log, with all the writes so far.
    pub fn wake(&mut self, log: &[Bytes]) -> Result<(), StoreError> {
        self.times_forgotten = 0;
        self.shared.wake(log)
    }

    /// Whether the call would first have to build the yrs document, while everyone's typing waited. The host should
    /// keep it back, and have that done on another thread.
    pub fn must_build_for(&self, call: &Call) -> bool {
        call.needs_doc() && !self.shared.residence().has_doc() && self.shared.log().size() > INLINE_BUILD_BYTES
    }

    /// The work for that thread. Its result must come as `Input::Built`.
    pub fn begin_build(&mut self) -> DocBuild {
        self.shared.residence_mut().replica_mut().begin_build()
    }

    /// The bytes of updates that the guard will go through for this input.
    pub fn update_bytes(&self, input: &Input) -> usize {
        match input {
            Input::Call(call) => self.gathered.update_bytes() + call.weight(),
            Input::Timer(Timer::Flush) => self.gathered.update_bytes(),
            _ => 0,
        }
    }

    /// Whether handling the input is sure to take little time, whatever the clients have written. The host gives any
    /// other input a thread of its own.
    pub fn is_quick(&self, input: &Input) -> bool {
        let size = self.shared.log().size();
        let has_viewer =
            || self.joiners.peers().any(|peer| self.members.get(peer).is_some_and(|it| it.role.fork().is_some()));
        match input {
            Input::Messages(_, messages) => messages.iter().map(Inbound::weight).sum::<usize>() <= QUICK_BYTES,
            Input::Call(call) => self.flushes_quickly() && call.work(&self.shared) <= QUICK_BYTES,
            Input::Timer(Timer::Flush) => self.flushes_quickly(),
            Input::Timer(Timer::Joiners) => {
                (size <= QUICK_LOG_BYTES || !self.joiners.must_encode(size)) && !has_viewer()
            }
            Input::Timer(Timer::Draw) => self.shared.forks().bytes_to_draw() <= QUICK_BYTES,
            Input::Compacted(_) | Input::Timer(Timer::Sleep | Timer::Unload) => self.is_small(),
            Input::Built(_) => false,
            Input::Folded(_) => !has_viewer(),
            Input::Join(_)
            | Input::Leave(_)
            | Input::Timer(Timer::Presence | Timer::Release | Timer::Compact)
            | Input::StoreFailed(_)
            | Input::Abandon => true,
        }
    }

    /// Whether encoding or dropping all of it takes little time.
    pub fn is_small(&self) -> bool {
        self.shared.log().size() <= QUICK_BYTES
    }

    /// Whether the next flush has updates to relay, which the store must then save in time.
    pub fn has_gathered_updates(&self) -> bool {
        self.gathered.first_update_at().is_some()
    }

    /// Whether it should be flushed before it is given more messages.
    pub fn is_full(&self) -> bool {
        self.gathered.is_full()
    }

    fn has_news(&self) -> bool {
        !self.gathered.is_empty() || self.presence.has_changes()
    }

    fn flushes_quickly(&self) -> bool {
        !self.has_gathered_updates() || self.shared.replica().applies_quickly(self.gathered.update_bytes())
    }

    fn unload_time(&self) -> Option<Instant> {
        let is_unused = self.members.count() == 0
            && !self.has_news()
            && !self.shared.forks().has_run_going()
            && !self.shared.residence().is_building()
            && !self.shared.log().is_compacting();
        let is_wanted = self.shared.existence() == Existence::Present && !self.is_unopened_upload;
        is_unused
            .then(|| self.used_at + if is_wanted { self.shared.limits().unload_after } else { UNLOAD_UNWANTED_AFTER })
    }

    /// What is held or gathered is in memory only, so it keeps the document awake.
    fn sleep_time(&self) -> Option<Instant> {
        let residence = self.shared.residence();
        let is_busy = residence.is_asleep()
            || residence.has_doc()
            || residence.is_building()
            || self.shared.log().is_compacting()
            || residence.replica().is_waiting()
            || self.has_gathered_updates()
            || !self.joiners.is_idle();
        let usual = self.shared.limits().sleep_after;
        let sleeps_soon = !self.has_typists && self.shared.log().size() <= 2 * QUICK_LOG_BYTES;
        (!is_busy).then(|| self.content_used_at + if sleeps_soon { usual.min(SLEEP_UNTYPED_AFTER) } else { usual })
    }

    /// So that the next load is quick.
    fn compact_for_loading(&mut self, now: Now) {
        if self.shared.log().needs_compaction_before_unloading() {
            self.in_background(now, SharedDocument::compact);
        }
    }

    fn ring(&mut self, timer: Timer, now: Now) {
        match timer {
            Timer::Presence => {
                for (peer, removal) in self.presence.ring(now.instant) {
                    let messages = self.members.get(peer).map(|member| removal.messages(member.speaks_hocuspocus));
                    self.effects.extend(messages.map(|messages| Effect::Send(peer, messages)));
                }
            }
            Timer::Flush => self.flush(now),
            Timer::Joiners => {
                self.joiners.expire(now.instant);
                self.joiners.prepare(self.shared.replica(), self.shared.log().size(), now.instant, &mut self.effects);
                self.serve_joiners(now);
            }
            Timer::Draw => self.in_background(now, |shared, transaction| {
                let (forks, doc) = shared.forks_mut();
                forks.draw_due(doc, transaction);
            }),
            Timer::Compact if self.shared.log().needs_compaction() => self.effects.push(self.shared.begin_compaction()),
            Timer::Release if self.shared.release_time(now.instant).is_some_and(|time| time <= now.instant) => {
                self.effects.extend(self.shared.release_doc().map(Effect::Discard));
            }
            Timer::Sleep if self.sleep_time().is_some_and(|time| time <= now.instant) => {
                self.compact_for_loading(now);
                *self.shared.residence_mut() = Residence::asleep();
            }
            Timer::Unload if self.unload_time().is_some_and(|time| time <= now.instant) => {
                self.compact_for_loading(now);
                self.effects.push(Effect::End(None));
            }
            Timer::Compact | Timer::Release | Timer::Sleep | Timer::Unload => {}
        }
    }

    fn join(&mut self, arrival: Arrival, now: Now) {
        let refusal = match self.shared.existence() {
            Existence::Deleted => Some(deleted()),
            Existence::Missing if !self.shared.limits().sockets_create_documents => {
                Some(ApiError::not_found("not_found", "there is no such document; create it with a PUT"))
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            return self.effects.push(Effect::Close(arrival.peer, refusal.into()));
        }
        if arrival.role == Role::Writer {
            self.create_if_missing(now);
        }
        if arrival.role.fork().is_none() {
            self.presence.join(&arrival.user.id, now.instant);
            // A Hocuspocus provider counts on step 1 coming after its own.
            let step_1 = (!arrival.speaks_hocuspocus).then(|| step_1(&self.shared));
            let presence = (!self.presence.is_empty()).then(|| self.presence.everyone());
            self.effects.push(Effect::Send(arrival.peer, step_1.into_iter().chain(presence).collect()));
        }
        self.members.add(arrival);
    }

    fn receive(&mut self, peer: PeerId, message: Inbound, now: Now) -> Result<(), Close> {
        let Some(member) = self.members.get_mut(peer) else { return Ok(()) };
        self.pace.note(&message, &mut member.habit, now.instant);
        match message {
            Inbound::Sync(known) => {
                let known = state_vector::decode(&known).map_err(Close::malformed)?;
                if self.shared.holds_deleted_history(&known) {
                    return Err(deleted().into());
                }
                if let Some(viewing) = member.role.viewing() {
                    let (forks, doc) = self.shared.forks_mut();
                    forks.admit_viewer(doc, viewing, &known)?;
                }
                member.sync = SyncStage::Asked;
                self.joiners.add(peer, known, self.shared.replica(), self.shared.log().size());
            }
            Inbound::Saved(payload) if payload.len() > MAX_SAVED_PAYLOAD => {
                return Err(Close::new(4413, format!("message 102 is over the limit of {MAX_SAVED_PAYLOAD} bytes")));
            }
            Inbound::Saved(payload) => self.gathered.push_saved(peer, payload),
            _ if member.role.fork().is_some() => {}
            Inbound::Update { update, is_step_2 } => {
                let must_go_first = self.shared.may_contest(&update);
                self.gathered.push_update(peer, &member.user, update, is_step_2, now.instant);
                // A Hocuspocus reader becomes a writer by sending another token.
                self.create_if_missing(now);
                if must_go_first {
                    self.flush(now);
                }
            }
            Inbound::Presence(entries) => {
                let removal =
                    self.presence.receive(peer, &member.user.id, &entries, self.shared.limits(), now.instant)?;
                self.effects
                    .extend(removal.map(|removal| Effect::Send(peer, removal.messages(member.speaks_hocuspocus))));
            }
            Inbound::PresenceQuery => self.effects.push(Effect::Send(peer, vec![self.presence.everyone()])),
            Inbound::Stateless(text) => self.members.relay_stateless(peer, &text, &mut self.effects),
        }
        Ok(())
    }

    /// Closes a client, and ignores whatever else it sends.
    fn dismiss(&mut self, peer: PeerId, close: Close, now: Now) {
        if self.members.get(peer).is_some() {
            tracing::debug!(doc = %self.shared.name(), code = close.code, reason = close.reason, "closing a client");
            self.effects.push(Effect::Close(peer, close));
            self.leave(peer, now);
        }
    }

    fn leave(&mut self, peer: PeerId, now: Now) {
        let Some(member) = self.members.remove(peer) else { return };
        if member.sync == SyncStage::Asked {
            self.joiners.remove(peer);
        }
        match member.role.fork() {
            Some(fork) => {
                let (forks, doc) = self.shared.forks_mut();
                forks.unwatch(doc, fork, peer);
            }
            None => self.presence.leave(peer, &member.user.id, now.instant),
        }
    }

    fn serve_joiners(&mut self, now: Now) {
        let (mut transaction, mut refused) = (Transaction::new(now, Durability::Background), Vec::new());
        self.joiners.serve(|peer, answer| {
            let Some(member) = self.members.get_mut(peer) else { return };
            member.sync = SyncStage::Answered;
            if let Some(viewing) = member.role.viewing() {
                let (forks, doc) = self.shared.forks_mut();
                match forks.watch(doc, viewing, peer, &mut transaction) {
                    Ok((overlay, presence)) => {
                        let messages = answer.messages(Some(overlay)).into_iter().chain(presence);
                        transaction.afterwards.push(Effect::Send(peer, messages.collect()));
                    }
                    Err(error) => refused.push((peer, error)),
                }
            } else {
                // Step 1 goes first. A client that learnt of a deletion would drop what it had typed there while away.
                let step_1 = member.speaks_hocuspocus.then(|| step_1(&self.shared));
                self.effects.push(Effect::Send(peer, step_1.into_iter().chain(answer.messages(None)).collect()));
            }
        });
        self.shared.store(transaction, &mut self.effects);
        refused.into_iter().for_each(|(peer, error)| self.dismiss(peer, error.into(), now));
    }

    fn create_if_missing(&mut self, now: Now) {
        if self.shared.existence() == Existence::Missing {
            self.in_background(now, SharedDocument::create_empty);
        }
    }

    /// Stores work that makes no edit, and that nobody waits for.
    fn in_background(&mut self, now: Now, work: impl FnOnce(&mut SharedDocument, &mut Transaction)) {
        let mut transaction = Transaction::new(now, Durability::Background);
        work(&mut self.shared, &mut transaction);
        self.shared.store(transaction, &mut self.effects);
    }

    fn execute(&mut self, call: Call, now: Now) {
        self.flush(now);
        let mut transaction = Transaction::new(now, call.durability());
        self.is_unopened_upload =
            matches!(call, Call::Create(..) | Call::CreateCopy(..)) && call.weight() > LARGE_UPLOAD_BYTES;
        let reply = call.run(&mut self.shared, &mut transaction);
        self.store_and_relay(transaction, Senders::Several, None);
        self.effects.push(reply);
        self.settle_held(now);
    }

    fn flush(&mut self, now: Now) {
        if !self.has_news() {
            return;
        }
        let gathered = std::mem::take(&mut self.gathered);
        // A batch may release held updates, which are news to its sender too.
        let has_updates = gathered.first_update_at().is_some();
        let senders =
            if has_updates && self.shared.replica().is_waiting() { Senders::Several } else { gathered.senders() };
        let mut transaction = Transaction::new(now, Durability::Background);
        let verdicts = if has_updates { self.shared.apply(gathered.updates(), &mut transaction) } else { Vec::new() };
        if transaction.edit.is_some() {
            METRICS.updates.inc_by(verdicts.len() as u64);
        }
        let senders = if transaction.holds_own_edit { Senders::Several } else { senders };
        self.store_and_relay(transaction, senders, gathered.first_update_at());
        let mut verdicts = verdicts.into_iter();
        for (peer, item) in gathered.into_items() {
            match item {
                GatheredItem::Update { is_step_2, .. } => {
                    verdicts.next().into_iter().for_each(|verdict| self.answer_update(peer, is_step_2, verdict, now));
                }
                GatheredItem::Saved(payload) if self.members.is_incomplete(peer) => {
                    self.members.defer(peer, Acknowledgement::Saved(payload));
                }
                GatheredItem::Saved(payload) => {
                    self.effects.push(Effect::Acknowledge(peer, Acknowledgement::Saved(payload)))
                }
            }
        }
        self.settle_held(now);
    }

    /// Every edit leaves by this way: it is stored, and then relayed with the presence that has changed.
    fn store_and_relay(&mut self, transaction: Transaction, editors: Senders, gathered_since: Option<Instant>) {
        let (update, now) = (transaction.update(), transaction.now.instant);
        let needs_state = transaction.holds_own_edit;
        if transaction.restarts_log {
            self.joiners.forget_answers();
        }
        self.shared.store(transaction, &mut self.effects);
        update.iter().for_each(|update| self.joiners.append(update));
        let (presence, movers) = self.presence.take_changes().unzip();
        if update.is_some() || presence.is_some() {
            self.pace = Pace::new(now);
            let recipients = self.members.recipients(update.is_some().then_some(editors), movers, needs_state);
            let gathered_since = gathered_since.filter(|_| update.is_some());
            self.effects.push(Effect::Broadcast(Broadcast { update, presence, recipients, gathered_since }));
        }
    }

    fn answer_update(&mut self, peer: PeerId, is_step_2: bool, verdict: Verdict, now: Now) {
        let Some(member) = self.members.get(peer) else { return };
        let status = member.speaks_hocuspocus.then_some(Acknowledgement::SyncStatus);
        match verdict {
            Verdict::Applied => {
                if is_step_2 {
                    self.members.set_complete(peer, &mut self.effects);
                }
                self.effects.extend(status.map(|status| Effect::Acknowledge(peer, status)));
            }
            Verdict::Held => {
                status.into_iter().for_each(|status| self.members.defer(peer, status));
                // Step 2 is all that the client has, so asking again would bring nothing.
                if self.members.set_incomplete(peer) && !is_step_2 {
                    self.effects.push(Effect::Send(peer, vec![step_1(&self.shared)]));
                }
            }
            Verdict::Refused(refusal) => self.dismiss(peer, self.shared.explain(refusal).into(), now),
        }
    }

    /// Settles with the peers whose updates were held, once those have been applied or forgotten.
    fn settle_held(&mut self, now: Now) {
        if self.shared.residence().is_asleep() {
            return;
        }
        let times_forgotten = self.shared.replica().times_forgotten();
        let were_forgotten = std::mem::replace(&mut self.times_forgotten, times_forgotten) != times_forgotten;
        if were_forgotten || !self.shared.replica().is_waiting() {
            for peer in self.members.incomplete() {
                if were_forgotten {
                    self.dismiss(peer, Close::try_later("too many updates are out of order (--max-held-size)"), now);
                } else {
                    self.members.set_complete(peer, &mut self.effects);
                }
            }
        }
    }
}

fn step_1(shared: &SharedDocument) -> Outgoing {
    Outgoing::Step1(Bytes::from(shared.replica().encode_state_vector()))
}
