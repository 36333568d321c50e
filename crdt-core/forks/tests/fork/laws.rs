//! The promises, as laws over random interleavings of operations, people's edits, accepts, rejects and restarts.
//!
//! They run over every layout, each of which is a [`Subject`]. `FORK_CASES` sets how many seeds run, and `FORK_SEED` the first.

use crate::model::Model;
use crate::subjects::{Embedded, JsonData, PlainText, ProseMirror, Subject};
use crate::world::{FORK, World};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use yfork_content::{Editor, Format};
use yfork_forks::{BlockPage, ChangeView, ForkError, OnConflict, Status, SuggestionView, suggestion_of};

#[test]
fn the_promises_hold_in_prosemirror() {
    hold_in_random_sessions(&ProseMirror);
}

/// Each of these sessions once broke a law.
#[test]
fn the_promises_hold_in_rare_prosemirror_sessions() {
    let seeds = [11297, 15393, 28350, 28714, 31379, 37528, 40499, 58802, 70928, 73714, 80418, 82397, 82608];
    hold_in_sessions(&ProseMirror, seeds);
}

#[test]
fn the_promises_hold_in_plain_text() {
    hold_in_random_sessions(&PlainText);
}

#[test]
fn the_promises_hold_in_json() {
    hold_in_random_sessions(&JsonData);
}

#[test]
fn the_promises_hold_in_lexical() {
    hold_in_random_sessions(&Embedded(Editor::Lexical));
}

#[test]
fn the_promises_hold_in_slate() {
    hold_in_random_sessions(&Embedded(Editor::Slate));
}

fn hold_in_random_sessions(subject: &'static dyn Subject) {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, cases): (u64, u64) = (setting("FORK_SEED", 0), setting("FORK_CASES", 150));
    let seen = hold_in_sessions(subject, first..first + cases);
    println!("{} suggestions accepted, {} stale at an accept", seen.accepted, seen.stale);
    assert!(cases < 100 || (seen.accepted > 0 && seen.stale > 0), "the sessions exercise too little");
}

fn hold_in_sessions(subject: &'static dyn Subject, seeds: impl IntoIterator<Item = u64>) -> Tally {
    let mut seen = Tally::default();
    let mut failed = Vec::new();
    for seed in seeds {
        let outcome = std::panic::catch_unwind(|| {
            let [streamed, whole] = [true, false].map(|chunked| Session::new(subject, seed, chunked).run());
            assert_eq!(streamed.0, whole.0, "chunking changed the result");
            whole.1
        });
        let tally = outcome.unwrap_or_else(|_| {
            failed.push(seed);
            Tally::default()
        });
        seen = Tally { accepted: seen.accepted + tally.accepted, stale: seen.stale + tally.stale };
    }
    assert!(failed.is_empty(), "failed with FORK_SEED set to each of {failed:?}");
    seen
}

#[derive(Default)]
struct Tally {
    accepted: usize,
    stale: usize,
}

struct Session {
    subject: &'static dyn Subject,
    world: World,
    model: Model,
    rng: StdRng,
    chunks: Option<StdRng>,
    page: BlockPage,
    /// The model's words that some accept showed as inserted.
    approved: BTreeSet<String>,
    tally: Tally,
}

impl Session {
    fn new(subject: &'static dyn Subject, seed: u64, chunked: bool) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut model = Model::new(StdRng::from_rng(&mut rng));
        let (document, options) = subject.document(&mut model);
        let update = if rng.random_ratio(1, 12) { vec![0, 0] } else { document };
        // A teammate with a client id below the overlay's changes where its items land.
        let teammate = if rng.random_ratio(1, 4) { 7 } else { 1 << 30 };
        let mut world = World::new(&update, options, teammate);
        let (page, chunks) = (world.read(), chunked.then(|| StdRng::seed_from_u64(!seed)));
        Self { subject, world, model, rng, chunks, page, approved: BTreeSet::new(), tally: Tally::default() }
    }

    /// Gives what the session showed and left, and what it covered.
    fn run(mut self) -> (Vec<String>, Tally) {
        let mut trace = Vec::new();
        for step in 0..self.rng.random_range(3..14) {
            let action = self.rng.random_range(0..18);
            if std::env::var_os("FORK_TRACE").is_some() {
                println!("step {step}, action {action}: {}", self.world.marked());
            }
            match action {
                0..=4 => self.call(),
                5..=8 => self.subject.edit(&mut self.world, &mut self.rng, &format!("me{step}")),
                9 | 10 => self.page = self.world.read(),
                11 | 12 => self.accept(false),
                13 => self.reject(),
                14 => self.rebase(),
                15 => self.prompt(),
                16 => self.retry(),
                _ => self.reload(),
            }
            let shown = self
                .world
                .suggestions()
                .into_iter()
                .map(|view| format!("{:?}", SuggestionView { item: None, block: String::new(), ..view }));
            trace.extend(shown);
        }
        self.accept(true);
        trace.push(self.world.html());
        self.world.forks.close(FORK);
        self.world.save();
        assert_eq!(self.world.store.keys().next(), None, "a closed fork leaves no record");
        (trace, self.tally)
    }

    fn call(&mut self) {
        let operations: Vec<Value> = (0..self.rng.random_range(1..4))
            .map(|_| self.subject.operation(&mut self.model, &self.page.blocks))
            .collect();
        let mut input = json!({ "operations": operations }).to_string();
        if self.rng.random_ratio(1, 8) {
            input.truncate(input.floor_char_boundary(self.rng.random_range(0..input.len())));
        }
        if std::env::var_os("FORK_TRACE").is_some() {
            println!("{input}");
        }
        let before = self.world.replica.snapshot();
        let sizes = std::iter::repeat_with(|| self.chunks.as_mut().map_or(usize::MAX, |rng| rng.random_range(1..60)));
        self.world.stream(&input, Some(&self.page.base), Format::Html, sizes);
        assert_eq!(self.world.replica.snapshot(), before, "a fork writes nothing to the shared document");
    }

    fn live(&mut self, all: bool) -> Vec<SuggestionView> {
        let live =
            self.world.suggestions().into_iter().filter(|view| matches!(view.status, Status::Pending | Status::Stale));
        live.filter(|_| all || self.rng.random()).collect()
    }

    /// The live changes, each with the id of its suggestion. In JSON their places shift, and are left out.
    fn changes(&mut self) -> Vec<(String, ChangeView)> {
        let changes = self.live(true).into_iter().flat_map(|view| {
            view.changes.into_iter().map(move |it| (view.id.clone(), ChangeView { data: None, ..it }))
        });
        changes.filter(|(_, change)| matches!(change.status, Status::Pending | Status::Stale)).collect()
    }

    /// Some suggestions by their own ids and some changes by theirs, with the status of each. With `all`, these name every
    /// pending change.
    fn choose(&mut self, all: bool) -> Vec<(String, Status)> {
        let mut chosen = Vec::new();
        for view in self.live(all) {
            if self.rng.random() && !(all && view.status == Status::Stale) {
                chosen.push((view.id, view.status));
            } else {
                let live = view.changes.into_iter().filter(|it| matches!(it.status, Status::Pending | Status::Stale));
                chosen.extend(live.filter(|_| all || self.rng.random()).map(|change| (change.id, change.status)));
            }
        }
        chosen
    }

    fn accept(&mut self, all: bool) {
        let chosen = self.choose(all);
        let ids: Vec<String> = chosen.iter().map(|(id, _)| id.clone()).collect();
        let with = |status| chosen.iter().filter(|it| it.1 == status).map(|(id, _)| id.clone()).collect();
        let (pending, stale): (Vec<String>, Vec<String>) = (with(Status::Pending), with(Status::Stale));
        let live = self.changes().into_iter().filter(|(_, change)| change.status == Status::Pending);
        let (taken, waiting): (Vec<_>, Vec<_>) =
            live.partition(|(id, change)| pending.contains(id) || pending.contains(&change.id));
        let taken = Vec::from_iter(taken.into_iter().map(|(_, change)| change.id));
        let is_partial = |id: &String| taken.iter().any(|change| suggestion_of(change) == id);
        let untouched = Vec::from_iter(
            self.live(true).into_iter().filter(|it| it.status == Status::Pending && !is_partial(&it.id)),
        );
        let (expected, bytes) = (self.subject.shown_with(&mut self.world, &taken), self.world.replica.snapshot());
        let preview = all.then(|| self.subject.preview(&mut self.world));
        let fragment = self.world.root.fragment.clone();
        let unstruck = self.subject.characters(&self.world.viewer, &fragment, &taken);
        let present = self.subject.characters(self.world.replica.doc(), &fragment, &[]);
        if !stale.is_empty() {
            assert_eq!(self.world.accept(Some(&ids), OnConflict::Fail).unwrap_err(), ForkError::Stale(stale.clone()));
            assert_eq!(self.world.replica.snapshot(), bytes, "a refused accept changes nothing");
        }

        let acceptance = self.world.accept(Some(&ids), OnConflict::Skip).unwrap();
        assert_eq!((&acceptance.accepted, &acceptance.skipped), (&pending, &stale), "an accept takes what is pending");
        let left = self.subject.characters(self.world.replica.doc(), &fragment, &[]);
        assert!(present.intersection(&unstruck).all(|id| left.contains(id)), "accept removed text that was not struck");
        assert_eq!(
            self.subject.comparable(&self.world, &self.world.shared()),
            self.subject.comparable(&self.world, &expected),
            "the result is not what the marks showed"
        );
        assert!(self.world.shared().children.is_empty() || self.world.schema.check(&self.world.shared()).is_ok());
        let now = self.world.suggestions();
        let stays = |old: &SuggestionView| {
            // A join brings suggestions into one block. Accepting one there shows in the `before` and `after` of the others.
            let shares_block = |new: &SuggestionView| {
                self.subject.shares_blocks() || (new.before != old.before && new.changes == old.changes)
            };
            let reads_alike = |new: &SuggestionView| new.after == old.after || shares_block(new);
            now.iter().any(|new| (&new.id, new.status) == (&old.id, old.status) && reads_alike(new))
        };
        let disturbed =
            untouched.iter().find(|old| !stays(old)).map(|old| (old, now.iter().find(|it| it.id == old.id)));
        assert_eq!(disturbed, None, "accepting one suggestion disturbed another");
        let now = self.changes();
        assert!(waiting.iter().all(|change| now.contains(change)), "accepting one change disturbed another");

        self.approved.extend(model_words(&format!("{expected:?}")));
        let written = model_words(&String::from_utf8_lossy(&self.world.replica.snapshot()));
        assert!(written.is_subset(&self.approved), "text that was never accepted is in the shared document");
        let again = self.world.accept(Some(&pending), OnConflict::Fail).unwrap();
        assert!(again.merged.is_none() && again.accepted == pending, "an accept applies once");
        if let Some(preview) = preview {
            // A change that was stale only beside an accepted one is pending now, and the read left it out.
            let left = Vec::from_iter(self.changes().into_iter().map(|(_, change)| change.id));
            self.world.fork().reject(Some(&left)).unwrap();
            self.world.frame(None);
            assert_eq!(preview, self.subject.preview(&mut self.world), "the result is not what the read showed");
        }
        self.tally = Tally { accepted: self.tally.accepted + pending.len(), stale: self.tally.stale + stale.len() };
    }

    fn reject(&mut self) {
        let ids: Vec<String> = self.choose(false).into_iter().map(|(id, _)| id).collect();
        let before = self.world.replica.snapshot();
        assert_eq!(self.world.fork().reject(Some(&ids)).unwrap(), ids);
        self.world.frame(None);
        assert_eq!(self.world.replica.snapshot(), before, "reject changes no byte");
    }

    fn rebase(&mut self) {
        let ids: Vec<String> = self.choose(false).into_iter().map(|(id, _)| id).collect();
        let rebased = self.world.fork().rebase(&ids).unwrap();
        self.world.frame(None);
        for (_, change) in
            self.changes().iter().filter(|(id, change)| rebased.contains(id) || rebased.contains(&change.id))
        {
            let is_covered = change.reason.as_ref().is_some_and(|it| it.starts_with("another suggestion"));
            assert!(change.status == Status::Pending || is_covered, "a rebased change is stale: {change:?}");
        }
    }

    fn prompt(&mut self) {
        self.world.fork().set_retry_point();
        self.call();
    }

    /// A call that is retried at once leaves no trace.
    fn retry(&mut self) {
        self.world.fork().return_to_retry_point();
        self.world.frame(None);
        let before = (self.live(true), self.world.marked());
        self.prompt();
        self.world.fork().return_to_retry_point();
        self.world.frame(None);
        assert_eq!((self.live(true), self.world.marked()), before, "a retry leaves no trace");
    }

    fn reload(&mut self) {
        let before = (self.world.suggestions(), self.world.marked());
        self.world.reload();
        assert_eq!((self.world.suggestions(), self.world.marked()), before, "a restart changes nothing");
    }
}

fn model_words(text: &str) -> BTreeSet<String> {
    let numbers = text.split("ai").skip(1).filter_map(|rest| rest.split_once('z')).map(|(number, _)| number);
    numbers.filter(|number| number.parse::<u32>().is_ok()).map(str::to_owned).collect()
}
