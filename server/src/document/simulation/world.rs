//! One seed's run: random steps, and then a calm in which everything must settle.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use clap::Parser;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use yfork_forks::{ForkOptions, OnConflict, ReadQuery, Status, SuggestionView};
use yfork_yjs::guard::Replica;
use yrs::{Map, WriteTxn, XmlElementPrelim, XmlFragment, XmlTextPrelim};

use super::disk::{Condition, SimulatedDisk};
use super::host::Host;
use super::owner::{ForkOwner, new_words};
use super::person::SimulatedPerson;
use super::words::{FRAGMENT, Screen, WordSet, fork_of, typed_word};
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName, User};
use crate::document::commands::{
    Accept, BeginRun, Callable, Create, Delete, GetFork, Open, ReadBlocks, Rebase, Reject, Responder, TakeResults,
    TakeStep,
};
use crate::document::forks::requests::{AcceptRequest, CallOptions, RunStart, RunStep};
use crate::document::forks::state::is_unsettled;
use crate::document::{CommandError, Input, Now, PeerId};

const STEPS: usize = 200;
const TYPISTS: usize = 3;
const MAX_FORKS: usize = 6;
/// The longest that a key waits for its flush.
const RELAY_WITHIN: Duration = Duration::from_millis(20);

static LIMITS: LazyLock<Arc<Limits>> = LazyLock::new(|| {
    #[derive(Parser)]
    struct LimitFlags {
        #[command(flatten)]
        limits: Limits,
    }
    Arc::new(
        LimitFlags::parse_from([
            "simulation",
            "--unload-after",
            "100ms",
            "--sleep-after",
            "50ms",
            "--version-interval",
            "1s",
        ])
        .limits,
    )
});

/// How often each of `EVENTS` has happened.
pub type Totals = BTreeMap<&'static str, usize>;

const EVENTS: [&str; 12] = [
    "words typed",
    "suggestions",
    "accepts",
    "stale accepts",
    "rejects",
    "unloads",
    "wakes",
    "builds beside typing",
    "compactions beside typing",
    "folds",
    "crashes",
    "damaged forks",
];

/// What to do with a reply.
type Reaction = Box<dyn FnOnce(&mut World) + Send>;

pub struct World {
    rng: SmallRng,
    now: Now,
    name: DocName,
    disk: SimulatedDisk,
    host: Host,
    /// The typists, and then the viewers.
    people: Vec<SimulatedPerson>,
    owners: Vec<ForkOwner>,
    reactions: (Sender<Reaction>, Receiver<Reaction>),
    last_peer: PeerId,
    typed: Vec<char>,
    /// The words that a person deleted, or that an accept removed as its review showed.
    removed: WordSet,
    /// Since when the host has held updates although it was free to relay them.
    held_since: Option<Instant>,
    /// Whether people write enough for the log to be compacted while they type.
    replaces_files: bool,
    totals: Totals,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let name = DocName::parse("simulated").unwrap();
        Self {
            rng: SmallRng::seed_from_u64(seed),
            now: Now { instant: Instant::now(), millis: 1_800_000_000_000 },
            disk: SimulatedDisk::new(),
            host: Host::new(name.clone(), LIMITS.clone()),
            name,
            people: (0..TYPISTS).map(|number| SimulatedPerson::new((1 << 40) + number as u64, None)).collect(),
            owners: Vec::new(),
            reactions: channel(),
            last_peer: 0,
            typed: Vec::new(),
            removed: WordSet::new(),
            held_since: None,
            replaces_files: seed % 10 == 5,
            totals: EVENTS.into_iter().map(|event| (event, 0)).collect(),
        }
    }

    pub fn run(mut self) -> Totals {
        self.create();
        for step in 0..STEPS {
            if self.replaces_files && step % 40 == 10 {
                self.people[step % TYPISTS].replace_file();
            }
            self.act();
            // Most of the time, the server and the network keep up.
            while self.rng.random_ratio(11, 12) && self.make_progress() {}
            self.observe();
        }
        self.calm_down();
        self.check_the_end();
        self.totals
    }

    /// Some documents are large enough for their joiners to share answers, or to be served from the log.
    fn create(&mut self) {
        self.typed = (0..9).map(typed_word).collect();
        let padding = match self.rng.random_range(0..24) {
            0 => 1_100_000,
            1..4 => 70_000,
            4..9 => 20_000,
            _ => 0,
        };
        let ((), update) = Replica::new(1 << 41).edit(|txn| {
            let root = txn.get_or_insert_xml_fragment(FRAGMENT);
            for words in self.typed.chunks(3) {
                let text = XmlTextPrelim::new(format!("{} {} {}", words[0], words[1], words[2]));
                root.push_back(txn, XmlElementPrelim::empty("paragraph")).push_back(txn, text);
            }
            txn.get_or_insert_map("files").insert(txn, "padding", vec![0u8; padding]);
        });
        self.call(Create { update: update.into(), schema: None, user: User::new("creator", None) }, |_, created| {
            created.unwrap()
        });
        self.settle();
    }

    fn act(&mut self) {
        let (typist, anyone) = (self.rng.random_range(0..TYPISTS), self.rng.random_range(0..self.people.len()));
        match self.rng.random_range(0..100) {
            0..18 => {
                let word = typed_word(self.typed.len());
                if self.people[typist].type_word(word, &mut self.rng) {
                    self.typed.push(word);
                    self.count("words typed");
                }
            }
            18..23 => self.removed.extend(self.people[typist].delete_word(&mut self.rng)),
            23..29 => self.people[typist].ask_if_saved(),
            29..39 => self.connect(anyone),
            39..41 => self.people[anyone].disconnect().into_iter().for_each(|leave| self.host.post(leave)),
            41 => self.people[typist].misbehave(&mut self.rng),
            42..77 => self.act_as_owner(),
            77..91 => {
                let millis = *[1, 1, 5, 17, 30, 60, 200, 6000].choose(&mut self.rng).unwrap();
                self.pass_time(Duration::from_millis(millis));
            }
            91..96 => self.disk.condition = Condition::Working,
            96 => self.disk.condition = Condition::Stalled,
            97 => self.disk.condition = Condition::Failing,
            98 => self.crash(),
            _ => {
                Vec::from_iter(self.people.iter_mut().filter_map(SimulatedPerson::disconnect))
                    .into_iter()
                    .for_each(|it| self.host.post(it));
                self.settle();
                self.pass_time(Duration::from_secs(1));
            }
        }
    }

    fn connect(&mut self, person: usize) {
        if self.people[person].peer().is_none() {
            self.last_peer += 1;
            let speaks_hocuspocus = person < TYPISTS && self.rng.random();
            self.host.post(self.people[person].connect(self.last_peer, speaks_hocuspocus));
        }
    }

    fn pass_time(&mut self, time: Duration) {
        self.now = Now { instant: self.now.instant + time, millis: self.now.millis + time.as_millis() as i64 };
    }

    /// The process dies. Some of the transactions in its queue had reached the disk.
    fn crash(&mut self) {
        self.disk.crash(self.rng.random_range(0..3));
        self.observe();
        self.host = Host::new(self.name.clone(), LIMITS.clone());
        self.people.iter_mut().for_each(|person| drop(person.disconnect()));
        self.owners.iter_mut().for_each(|owner| (owner.unanswered, owner.writing) = (0, None));
        self.count("crashes");
        if let Some(owner) = self.owners.last_mut().filter(|_| self.rng.random_ratio(1, 8))
            && self.disk.damage_fork(&owner.header.id)
        {
            owner.is_damaged = true;
            self.count("damaged forks");
        }
    }

    fn act_as_owner(&mut self) {
        let active = Vec::from_iter(self.owners.iter().filter(|owner| !owner.is_done).map(|owner| owner.number));
        let wants_more = active.is_empty() || (active.len() == 1 && self.rng.random_ratio(1, 5));
        if wants_more && self.owners.len() < MAX_FORKS {
            return self.open_fork();
        }
        let Some(&number) = active.choose(&mut self.rng) else { return };
        let owner = &self.owners[number];
        match self.rng.random_range(0..20) {
            0 => self.reject(number),
            _ if owner.writing.is_some() => self.write_on(number),
            _ if owner.unanswered > 0 => {}
            choice if choice < 4 || owner.page.is_none() => self.read(number),
            4..14 => self.begin_writing(number),
            _ => self.review(number),
        }
    }

    fn open_fork(&mut self) {
        let owner = ForkOwner::new(self.owners.len(), self.name.clone(), self.rng.random());
        let (number, fork) = (owner.number, owner.header.clone());
        self.people.push(SimulatedPerson::new((1 << 42) + number as u64, Some((number, fork.id.clone()))));
        self.owners.push(owner);
        let options = ForkOptions { fragment: Some(FRAGMENT.into()), ..ForkOptions::default() };
        self.ask(number, Open { fork, title: None, options, revert: None }, move |world, ()| {
            assert!(world.has_stored(number, &[]), "saved means on disk: a fork was opened in memory only");
        });
    }

    fn read(&mut self, number: usize) {
        let read = ReadBlocks { fork: self.fork_id(number), query: ReadQuery::default() };
        self.ask(number, read, move |world, page| world.owners[number].page = Some(page));
    }

    fn begin_writing(&mut self, number: usize) {
        let (owner, run) = (&mut self.owners[number], self.rng.random());
        let Some(pieces) = owner.compose(&mut self.rng) else { return };
        let only_call =
            Some(CallOptions { base: owner.page.as_ref().map(|page| page.base.clone()), ..Default::default() });
        owner.writing = Some((run, pieces));
        self.ask(
            number,
            BeginRun { fork: self.fork_id(number), run, start: RunStart::default(), only_call },
            |_, ()| {},
        );
    }

    fn write_on(&mut self, number: usize) {
        let (fork, Some((run, mut pieces))) = (self.fork_id(number), self.owners[number].writing.take()) else {
            return;
        };
        self.ask(
            number,
            TakeStep { fork: fork.clone(), run, step: RunStep::Write(pieces.pop_front().unwrap()) },
            |_, ()| {},
        );
        if !pieces.is_empty() {
            self.owners[number].writing = Some((run, pieces));
            return;
        }
        self.ask(number, TakeResults { fork, run }, move |world, end| {
            let made = Vec::from_iter(end.results.into_iter().flat_map(|result| result.suggestions).flatten());
            assert!(world.has_stored(number, &made), "saved means on disk: {made:?} would not outlast a crash");
            made.iter().for_each(|_| world.count("suggestions"));
        });
    }

    /// Looks at the suggestions, and accepts or rebases some of them.
    fn review(&mut self, number: usize) {
        self.ask(number, GetFork { fork: self.fork_id(number) }, move |world, fork| {
            let open = Vec::from_iter(fork.suggestions.into_iter().filter(is_unsettled));
            let pending = open.iter().filter(|suggestion| suggestion.status == Status::Pending);
            let doubled =
                pending.flat_map(new_words).find(|word| fork_of(*word).is_some() && world.disk.words().contains(word));
            assert_eq!(doubled, None, "accept is applied exactly once: a pending word is in the document");
            let Some(chosen) = open.choose(&mut world.rng) else { return };
            let ids = vec![chosen.id.clone()];
            if chosen.status == Status::Stale && world.rng.random() {
                world.owners[number].has_rebased = true;
                return world.ask(number, Rebase { fork: fork.id, ids }, |_, _| {});
            }
            let on_conflict = if world.rng.random() { OnConflict::Skip } else { OnConflict::Fail };
            let request =
                AcceptRequest { suggestions: world.rng.random_ratio(2, 3).then_some(ids), on_conflict, schema: None };
            // Sometimes a double click.
            (0..world.rng.random_range(1..3)).for_each(|_| world.accept(number, request.clone()));
        });
    }

    /// Nothing comes between the two calls, so the first shows exactly what the second meets.
    fn accept(&mut self, number: usize, request: AcceptRequest) {
        let fork = self.fork_id(number);
        self.ask(number, GetFork { fork: fork.clone() }, move |world, fork| {
            world.owners[number].reviews.push(fork.suggestions)
        });
        let user = self.owners[number].header.owner.clone();
        self.ask(number, Accept { fork, request, user, user_name: None }, move |world, reply| {
            let is_stored = reply.update.is_none_or(|update| world.has_stored_update(&update));
            assert!(is_stored, "saved means on disk: an accept was answered first");
            let stored = world.stored_suggestions(number).unwrap_or_default();
            let undone = stored.iter().find(|it| is_unsettled(it) && reply.receipt.accepted.contains(&it.id));
            assert!(undone.is_none(), "accept is applied exactly once: a restart would offer {undone:?} again");
        });
    }

    fn reject(&mut self, number: usize) {
        self.ask(
            number,
            Reject { fork: self.owners[number].header.clone(), ids: None, reviewer: None },
            move |world, _| {
                assert!(
                    world.disk.open_fork(&world.fork_id(number)).is_none(),
                    "saved means on disk: a reject was not"
                );
                world.owners[number].is_done = true;
                world.count("rejects");
            },
        );
    }

    fn fork_id(&self, number: usize) -> String {
        self.owners[number].header.id.clone()
    }

    /// The fork's suggestions after a restart, if it would be open.
    fn stored_suggestions(&self, number: usize) -> Option<Vec<Arc<SuggestionView>>> {
        let mut restarted = self.disk.load(self.name.clone(), LIMITS.clone(), [0; 32]);
        restarted.fork(&self.fork_id(number)).map(|(_, mut engine)| engine.suggestions()).ok()
    }

    /// Whether a restart would find the fork with these suggestions, or find it closed.
    fn has_stored(&self, number: usize, suggestions: &[String]) -> bool {
        self.stored_suggestions(number).map_or(self.disk.has_closed(&self.fork_id(number)), |found| {
            suggestions.iter().all(|id| found.iter().any(|suggestion| suggestion.id == *id))
        })
    }

    fn has_stored_update(&self, update: &[u8]) -> bool {
        let mut stored =
            Replica::load(1, Default::default(), self.disk.stored().updates.iter().map(|it| &**it)).unwrap();
        stored.apply_one(update, |_, _| {}).1.is_none() && !stored.is_waiting()
    }

    /// A fork owner's request. `then` runs if it succeeds.
    fn ask<C: Callable>(
        &mut self,
        number: usize,
        command: C,
        then: impl FnOnce(&mut Self, C::Reply) + Send + Sync + 'static,
    ) {
        self.owners[number].unanswered += 1;
        self.call(command, move |world, result| {
            let owner = &mut world.owners[number];
            owner.unanswered -= 1;
            match result {
                Ok(reply) => then(world, reply),
                Err(CommandError::ForkClosed) => owner.is_done = true,
                Err(CommandError::ForkDamaged) => {
                    assert!(owner.is_damaged, "harms no other: an intact fork was set aside")
                }
                Err(CommandError::Stale(_)) => world.count("stale accepts"),
                Err(error) => {
                    let error = ApiError::from(error);
                    assert_ne!(error.status.as_u16(), 500, "{error}");
                }
            }
        });
    }

    fn call<C: Callable>(
        &mut self,
        command: C,
        then: impl FnOnce(&mut Self, Result<C::Reply, CommandError>) + Send + Sync + 'static,
    ) {
        let reactions = self.reactions.0.clone();
        let respond = move |result| drop(reactions.send(Box::new(move |world: &mut Self| then(world, result))));
        self.host.post(Input::Call(command.into_call(Responder::new(respond))));
    }

    /// Moves one message, or lets the host do one thing. False if nothing can move.
    fn make_progress(&mut self) -> bool {
        let movers = 2 * self.people.len() + 1;
        let first = self.rng.random_range(0..movers);
        let has_moved =
            (0..movers).map(|offset| (first + offset) % movers).any(|mover| match self.people.get_mut(mover / 2) {
                Some(person) if mover % 2 == 0 => person.transmit().map(|input| self.host.post(input)).is_some(),
                Some(person) => person.receive(&self.disk),
                None => self.step_host(),
            });
        self.observe();
        has_moved
    }

    fn step_host(&mut self) -> bool {
        let (was_loaded, was_folding) = (self.host.is_loaded(), self.host.is_folding());
        let has_moved = self.host.step(&mut self.disk, self.now, &mut self.rng);
        if was_loaded && !self.host.is_loaded() {
            self.count("unloads");
        }
        let (wakes, builds) = self.host.take_wakes_and_builds();
        (0..wakes).for_each(|_| self.count("wakes"));
        (0..builds).for_each(|_| self.count("builds beside typing"));
        (0..self.disk.take_overtaken_compactions()).for_each(|_| self.count("compactions beside typing"));
        if !was_folding && self.host.is_folding() {
            self.count("folds");
        }
        let is_holding = !has_moved && self.host.holds_updates() && self.disk.condition == Condition::Working;
        self.held_since = is_holding.then(|| self.held_since.unwrap_or(self.now.instant));
        let held = self.held_since.map_or(Duration::ZERO, |since| self.now.instant - since);
        assert!(held <= RELAY_WITHIN, "nobody waits: a key has waited {held:?}");
        has_moved
    }

    /// Hands on what the host has sent and answered, and checks the accepts that have reached the disk.
    fn observe(&mut self) {
        for (peer, delivery) in self.host.take_deliveries() {
            if let Some(person) = self.people.iter_mut().find(|person| person.peer() == Some(peer)) {
                person.expect(delivery, &self.disk);
            }
        }
        while let Ok(reaction) = self.reactions.1.try_recv() {
            reaction(self);
        }
        for accept in self.disk.take_accepts() {
            let owner = self.owners.iter().find(|owner| owner.header.id == accept.fork).unwrap();
            self.removed.extend(owner.check_accept(&accept));
            self.count("accepts");
        }
    }

    /// Runs until nothing moves and the disk has all that it can take.
    fn settle(&mut self) {
        for _ in 0..2 {
            loop {
                self.disk.work(self.now.instant, true);
                let may_move = |world: &Self| {
                    world.disk.condition == Condition::Working && (!world.disk.is_idle() || world.host.is_folding())
                };
                if !self.make_progress() && !may_move(self) {
                    break;
                }
            }
            self.pass_time(RELAY_WITHIN);
        }
    }

    fn calm_down(&mut self) {
        self.disk.condition = Condition::Working;
        // The first round may bring a close that was on its way, or a message that earns one.
        for _ in 0..2 {
            self.settle();
            (0..self.people.len()).for_each(|person| self.connect(person));
        }
        self.settle();
    }

    fn check_the_end(&mut self) {
        let stored = Screen::of(self.disk.replica());
        for person in &self.people {
            let screen = Screen::of(person.replica());
            if person.watched_fork().is_none() {
                assert_eq!(screen.text(), stored.text(), "nobody waits: a typist differs from the store");
            } else if person.peer().is_some() {
                assert!(screen.words().is_superset(&stored.words()), "nobody waits: a fork has not followed");
            }
        }
        let lost = self.typed.iter().find(|word| !self.removed.contains(word) && !self.disk.words().contains(word));
        assert_eq!(lost, None, "people's text wins: a word is gone");
        assert!(
            Delete::unloaded(self.name.clone(), Ok(self.disk.stored())).is_ok(),
            "harms no other: cannot be deleted"
        );
    }

    fn count(&mut self, event: &'static str) {
        *self.totals.get_mut(event).unwrap() += 1;
    }
}
