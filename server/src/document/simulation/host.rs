//! The host's part, on virtual time: it loads the document, feeds it, and carries out its effects.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rand::RngExt;
use rand::rngs::SmallRng;
use yfork_yjs::guard::{Compaction, DocBuild};

use super::disk::{Condition, SimulatedDisk};
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName};
use crate::document::commands::{Call, Reject};
use crate::document::{
    Acknowledgement, Broadcast, Close, CommandError, CompactedLog, Document, Durability, Effect, Input, Now, Outgoing,
    PeerId, QUICK_BYTES, SharedDocument, StateAnswer, Timer, Transaction, UnbuiltDocument,
};
use crate::store::StoreError;

/// What goes to a client.
pub enum Delivery {
    Message(Outgoing),
    Acknowledgement(Acknowledgement),
    Close(Close),
}

#[derive(Default)]
enum Life {
    #[default]
    Unloaded,
    /// The document is built already, but the host has not heard so. It holds the inputs that must wait.
    Building(Box<SharedDocument>, Box<UnbuiltDocument>, Vec<Input>),
    Loaded(Box<Document>),
}

pub struct Host {
    name: DocName,
    limits: Arc<Limits>,
    life: Life,
    mailbox: VecDeque<Input>,
    seated: BTreeSet<PeerId>,
    /// The commit that the document waits for, and the effects behind it.
    committing: Option<(usize, Vec<Effect>)>,
    /// The acknowledgements and replies that wait for the disk.
    owed: VecDeque<(usize, Effect)>,
    is_folding: bool,
    compaction: Option<Compaction>,
    build: Option<DocBuild>,
    waiting_for_build: Vec<Input>,
    wakes: usize,
    builds: usize,
    deliveries: Vec<(PeerId, Delivery)>,
}

impl Host {
    pub fn new(name: DocName, limits: Arc<Limits>) -> Self {
        Self {
            name,
            limits,
            life: Life::Unloaded,
            mailbox: VecDeque::new(),
            seated: BTreeSet::new(),
            committing: None,
            owed: VecDeque::new(),
            is_folding: false,
            compaction: None,
            build: None,
            waiting_for_build: Vec::new(),
            wakes: 0,
            builds: 0,
            deliveries: Vec::new(),
        }
    }

    pub fn post(&mut self, input: Input) {
        self.mailbox.push_back(input);
    }

    pub fn take_deliveries(&mut self) -> Vec<(PeerId, Delivery)> {
        std::mem::take(&mut self.deliveries)
    }

    pub fn is_loaded(&self) -> bool {
        matches!(self.life, Life::Loaded(_))
    }

    pub fn is_folding(&self) -> bool {
        self.is_folding
    }

    /// Whether updates have arrived that it has not relayed.
    pub fn holds_updates(&self) -> bool {
        matches!(&self.life, Life::Loaded(document) if document.has_gathered_updates())
    }

    /// Does one thing. False if there is nothing that it can do now.
    pub fn step(&mut self, disk: &mut SimulatedDisk, now: Now, rng: &mut SmallRng) -> bool {
        self.settle_owed(disk, now);
        if let Some((ticket, rest)) = self.committing.take() {
            disk.work(now.instant, rng.random_ratio(1, 2));
            if disk.is_saved(ticket) {
                self.perform(rest, disk, now);
            } else if disk.condition == Condition::Failing {
                disk.fail_last(rng.random_ratio(1, 3));
                self.end(store_failure());
                rest.into_iter().for_each(|effect| fail(effect, store_failure()));
            } else {
                self.committing = Some((ticket, rest));
                return false;
            }
            return true;
        }
        let effects = match std::mem::take(&mut self.life) {
            Life::Unloaded => self.step_unloaded(disk, now, rng),
            Life::Building(shared, unbuilt, waiting) => {
                Some(self.step_building(shared, unbuilt, waiting, disk, now, rng))
            }
            Life::Loaded(mut document) => {
                let input = self.next_input(&document, disk, now, rng);
                let effects = input.and_then(|input| self.handle(input, &mut document, disk, now));
                self.life = Life::Loaded(document);
                effects
            }
        };
        effects.map(|effects| self.perform(effects, disk, now)).is_some()
    }

    /// None if the input must wait for the disk.
    fn handle(
        &mut self,
        input: Input,
        document: &mut Document,
        disk: &mut SimulatedDisk,
        now: Now,
    ) -> Option<Vec<Effect>> {
        if document.must_wake_for(&input) {
            disk.work(now.instant, true);
            if !disk.is_idle() {
                self.mailbox.push_front(input);
                return None;
            }
            document.wake(&disk.stored().updates).expect("harms no other: the document cannot wake");
            self.wakes += 1;
        }
        match &input {
            Input::Join(arrival) => drop(self.seated.insert(arrival.peer)),
            Input::Leave(peer) => drop(self.seated.remove(peer)),
            _ => {}
        }
        match input {
            Input::Call(call) if document.must_build_for(&call) => {
                self.build.get_or_insert_with(|| document.begin_build());
                self.waiting_for_build.push(Input::Call(call));
                Some(Vec::new())
            }
            input => Some(document.handle(input, now)),
        }
    }

    /// Gives the build that was running, and makes the calls that waited for it the next inputs.
    fn end_build(&mut self) -> Option<DocBuild> {
        self.waiting_for_build.drain(..).rev().for_each(|call| self.mailbox.push_front(call));
        self.build.take()
    }

    /// How often the document has woken, and had its yrs document built beside the typing, since the last call.
    pub fn take_wakes_and_builds(&mut self) -> (usize, usize) {
        (std::mem::take(&mut self.wakes), std::mem::take(&mut self.builds))
    }

    fn step_unloaded(&mut self, disk: &mut SimulatedDisk, now: Now, rng: &mut SmallRng) -> Option<Vec<Effect>> {
        disk.work(now.instant, true);
        if !disk.is_idle() && disk.condition == Condition::Stalled {
            return None;
        }
        let input = match self.mailbox.pop_front()? {
            input if disk.condition == Condition::Failing => return Some(self.refuse(input)),
            Input::Call(call) => match *call {
                Call::Reject(Reject { fork, ids: None, .. }, responder) => {
                    let (mut transaction, mut effects) = (Transaction::new(now, Durability::BeforeAnyone), Vec::new());
                    let result = disk.open_fork(&fork.id).map(|fork| fork.reject(&mut transaction));
                    transaction.finish(&mut effects);
                    effects.push(responder.reply(result.ok_or(CommandError::ForkClosed), Durability::BeforeAnyone));
                    return Some(effects);
                }
                _ => Input::Call(call),
            },
            input @ Input::Join(_) => input,
            _ => return Some(Vec::new()),
        };
        self.mailbox.push_front(input);
        let shared = disk.load(self.name.clone(), self.limits.clone(), rng.random());
        self.life = Life::Building(Box::new(shared), Box::default(), Vec::new());
        Some(Vec::new())
    }

    fn step_building(
        &mut self,
        shared: Box<SharedDocument>,
        mut unbuilt: Box<UnbuiltDocument>,
        mut waiting: Vec<Input>,
        disk: &SimulatedDisk,
        now: Now,
        rng: &mut SmallRng,
    ) -> Vec<Effect> {
        let size = shared.log().size();
        if size <= QUICK_BYTES || rng.random_ratio(1, 6) {
            waiting.into_iter().rev().for_each(|input| self.mailbox.push_front(input));
            let (document, effects) = Document::new(*shared, *unbuilt, now);
            self.life = Life::Loaded(Box::new(document));
            return effects;
        }
        let mut effects = Vec::new();
        if let Some(answer) = self.finish_fold(disk, rng) {
            effects = unbuilt.folded(answer, now);
        } else {
            match self.mailbox.pop_front() {
                Some(Input::Join(arrival)) => {
                    self.seated.insert(arrival.peer);
                    unbuilt.join(arrival);
                }
                Some(Input::Messages(peer, messages))
                    if let Some(answer) = unbuilt.receive(peer, &messages[0], size) =>
                {
                    effects = answer;
                }
                other => waiting.extend(other),
            }
        }
        self.life = Life::Building(shared, unbuilt, waiting);
        effects
    }

    /// A fold reads the log once all that was queued is in it.
    fn finish_fold(&mut self, disk: &SimulatedDisk, rng: &mut SmallRng) -> Option<Option<StateAnswer>> {
        (self.is_folding && disk.is_idle() && rng.random_ratio(1, 3)).then(|| {
            self.is_folding = false;
            StateAnswer::of_log(&disk.stored().updates).filter(|_| disk.condition != Condition::Failing)
        })
    }

    fn next_input(
        &mut self,
        document: &Document,
        disk: &mut SimulatedDisk,
        now: Now,
        rng: &mut SmallRng,
    ) -> Option<Input> {
        if let Some(answer) = self.finish_fold(disk, rng) {
            return Some(Input::Folded(answer));
        }
        if let Some(compaction) = self.compaction.take_if(|_| rng.random_ratio(1, 16)) {
            return Some(Input::Compacted(Box::new(CompactedLog::of(compaction))));
        }
        if self.build.is_some() && (self.mailbox.is_empty() || rng.random_ratio(1, 8)) {
            self.builds += 1;
            return Some(Input::Built(self.end_build()?.run(|| true)));
        }
        let is_due = |timer: &Timer| document.due(*timer, now.instant).is_some_and(|due| due <= now.instant);
        let timer = Timer::ALL.into_iter().find(is_due).filter(|_| self.mailbox.is_empty() || rng.random_ratio(1, 2));
        let flushes = timer.map_or(matches!(self.mailbox.front(), Some(Input::Call(_))), |timer| timer == Timer::Flush);
        if flushes && document.has_gathered_updates() && disk.is_behind(now.instant) {
            disk.work(now.instant, true);
            match disk.condition {
                Condition::Working => {}
                Condition::Stalled => return None,
                Condition::Failing => return Some(Input::StoreFailed(store_failure())),
            }
        }
        let input = timer.map(Input::Timer).or_else(|| self.mailbox.pop_front())?;
        let needs_store = match &input {
            Input::Call(call) => call.durability() == Durability::BeforeAnyone,
            input => matches!(input, Input::Join(_)),
        };
        if needs_store && disk.condition == Condition::Failing {
            self.refuse(input);
            return Some(Input::Timer(Timer::Presence));
        }
        Some(input)
    }

    fn refuse(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Join(arrival) => self.deliveries.push((arrival.peer, Delivery::Close(store_failure().into()))),
            Input::Call(call) => call.refuse(store_failure().into()),
            _ => {}
        }
        Vec::new()
    }

    fn perform(&mut self, effects: Vec<Effect>, disk: &mut SimulatedDisk, now: Now) {
        let mut effects = effects.into_iter();
        while let Some(effect) = effects.next() {
            match effect {
                Effect::Save(writes) => disk.submit(writes, now.instant),
                Effect::Commit(writes) => {
                    disk.submit(writes, now.instant);
                    self.committing = Some((disk.ticket(), effects.by_ref().collect()));
                }
                Effect::Send(peer, messages) => {
                    messages.into_iter().for_each(|it| self.send(peer, Delivery::Message(it)))
                }
                Effect::Broadcast(broadcast) => self.broadcast(broadcast, disk),
                Effect::Reply { waits_for_save: false, deliver } => deliver(Ok(())),
                Effect::Reply { .. } | Effect::Acknowledge(..) => self.owed.push_back((disk.ticket(), effect)),
                Effect::Close(peer, close) => {
                    self.send(peer, Delivery::Close(close));
                    self.seated.remove(&peer);
                }
                Effect::Compact(compaction) => self.compaction = Some(compaction),
                Effect::Fold { .. } => self.is_folding = true,
                Effect::Discard(_) | Effect::Stateless(_) | Effect::ForkChanged(_) | Effect::RunEnded(_) => {}
                Effect::End(Some(error)) => self.end(error),
                Effect::End(None) => {
                    assert!(self.seated.is_empty(), "nobody waits: the document was unloaded under its clients");
                    (self.life, self.is_folding) = (Life::Unloaded, false);
                }
            }
        }
        self.settle_owed(disk, now);
    }

    fn broadcast(&mut self, Broadcast { update, recipients, .. }: Broadcast, disk: &SimulatedDisk) {
        let Some(update) = update else { return };
        assert!(disk.is_queued(&update), "saved means on disk: an edit was relayed before the store had it");
        for recipient in recipients.iter().filter(|recipient| recipient.gets_update) {
            self.send(recipient.peer, Delivery::Message(Outgoing::Update(update.clone())));
        }
    }

    fn send(&mut self, peer: PeerId, delivery: Delivery) {
        if self.seated.contains(&peer) {
            self.deliveries.push((peer, delivery));
        }
    }

    fn settle_owed(&mut self, disk: &mut SimulatedDisk, now: Now) {
        disk.work(now.instant, false);
        for (ticket, effect) in std::mem::take(&mut self.owed) {
            match effect {
                Effect::Acknowledge(peer, it) if disk.is_saved(ticket) => {
                    self.send(peer, Delivery::Acknowledgement(it))
                }
                Effect::Reply { deliver, .. } if disk.is_saved(ticket) => deliver(Ok(())),
                Effect::Reply { .. } if disk.condition == Condition::Failing => fail(effect, store_failure()),
                effect => self.owed.push_back((ticket, effect)),
            }
        }
    }

    fn end(&mut self, error: ApiError) {
        self.end_build();
        self.compaction = None;
        let close = |peer| (peer, Delivery::Close(error.clone().into()));
        self.deliveries.extend(std::mem::take(&mut self.seated).into_iter().map(close));
        (self.life, self.is_folding) = (Life::Unloaded, false);
    }
}

fn fail(effect: Effect, error: ApiError) {
    if let Effect::Reply { deliver, .. } = effect {
        deliver(Err(error));
    }
}

fn store_failure() -> ApiError {
    StoreError::Unavailable("a simulated failure".into()).into()
}
