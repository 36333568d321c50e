//! A seeded simulation of one document, with people who type, owners of forks, a network that drops connections, and
//! a store that is slow, fails and crashes. It runs the real [`Document`](super::Document) on virtual time, with no
//! runtime.
//!
//! Every word is one character that is used only once, so a word tells who wrote it. Each part checks the promises
//! that it can see, after every step, and a failed assertion begins with the promise's name.
//!
//! `YFORK_SEEDS` names one seed, or a range such as `1-100000`.

mod disk;
mod host;
mod owner;
mod person;
mod words;
mod world;

use std::panic::catch_unwind;

use self::world::{Totals, World};

const DEFAULT_SEEDS: &str = "1-200";

#[test]
fn every_promise_holds_after_every_step() {
    let seeds = std::env::var("YFORK_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.into());
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let parse = |seed: &str| seed.parse::<u64>().expect("YFORK_SEEDS is a seed, or a range such as 1-1000");
    let (range, mut totals) = (parse(first)..=parse(last), Totals::default());
    for seed in range.clone() {
        let Ok(counts) = catch_unwind(|| World::new(seed).run()) else {
            panic!("repeat this failure with YFORK_SEEDS={seed}");
        };
        counts.into_iter().for_each(|(event, count)| *totals.entry(event).or_default() += count);
    }
    println!("{totals:#?}");
    // A simulation in which nothing happens would pass too.
    assert!(range.count() < 100 || totals.values().all(|count| *count > 0), "{totals:#?}");
}

#[test]
fn a_client_that_joins_while_late_typing_is_moved_does_not_erase_it() {
    for seed in [13231, 22228, 31400] {
        World::new(seed).run();
    }
}
