use std::collections::HashMap;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use yrs::types::text::YChange;
use yrs::{
    Any, Array, ArrayPrelim, GetString, ID, In, Map, MapPrelim, Out, ReadTxn, Text, TextPrelim, TextRef, Transact,
    TransactionMut, WriteTxn,
};

use super::{Past, copies_in, fold, rewind, state_of};
use crate::codec::block::Kind;
use crate::codec::encode::join_updates;
use crate::guard::{Replica, Verdict};

fn new_value(rng: &mut SmallRng) -> In {
    match rng.random_range(0..5) {
        0 => In::Map(MapPrelim::default()),
        1 => In::Array(ArrayPrelim::from([1, 2, 3])),
        2 => In::Text(TextPrelim::new("text").into()),
        _ => In::Any(rng.random_range(0..1000).into()),
    }
}

/// Changes `target`, or something inside it.
fn change(txn: &mut TransactionMut, target: Out, rng: &mut SmallRng) {
    let descends = |inner: &Out, rng: &mut SmallRng| !matches!(inner, Out::Any(_)) && rng.random_ratio(3, 4);
    match target {
        Out::YMap(map) => {
            let key = rng.random_range(0..3).to_string();
            match map.get(txn, &key) {
                Some(inner) if descends(&inner, rng) => change(txn, inner, rng),
                Some(_) if rng.random() => drop(map.remove(txn, &key)),
                _ => drop(map.insert(txn, key, new_value(rng))),
            }
        }
        Out::YArray(array) => {
            let at = rng.random_range(0..=array.len(txn));
            match array.get(txn, at) {
                Some(inner) if descends(&inner, rng) => change(txn, inner, rng),
                Some(_) if rng.random() => array.remove(txn, at),
                _ => drop(array.insert(txn, at, new_value(rng))),
            }
        }
        Out::YText(text) => {
            let at = rng.random_range(0..=text.len(txn));
            let len = rng.random_range(0..=text.len(txn) - at).min(4);
            match rng.random_range(0..4) {
                0 => text.remove_range(txn, at, len),
                1 => text.format(
                    txn,
                    at,
                    len,
                    [("bold".into(), if rng.random() { true.into() } else { Any::Null })].into(),
                ),
                _ => text.insert(txn, at, &format!("é{}", rng.random_range(0..100))),
            }
        }
        _ => {}
    }
}

fn roots(txn: &mut TransactionMut) -> [Out; 3] {
    [
        Out::YMap(txn.get_or_insert_map("m")),
        Out::YArray(txn.get_or_insert_array("a")),
        Out::YText(txn.get_or_insert_text("t")),
    ]
}

fn describe(txn: &impl ReadTxn, value: &Out) -> Value {
    match value {
        Out::YMap(map) => map.iter(txn).map(|(key, inner)| (key, describe(txn, &inner))).collect(),
        Out::YArray(array) => array.iter(txn).map(|inner| describe(txn, &inner)).collect(),
        Out::YText(text) => {
            let letters = text.diff(txn, YChange::identity).into_iter().flat_map(|run| {
                let bold = run.attributes.is_some_and(|marks| marks.contains_key("bold"));
                run.insert.to_string(txn).chars().map(|letter| json!([letter, bold])).collect::<Vec<_>>()
            });
            json!({"text": letters.collect::<Value>()})
        }
        other => other.clone().to_string(txn).into(),
    }
}

fn content(replica: &Replica) -> [Value; 3] {
    let mut txn = replica.doc().transact_mut();
    roots(&mut txn).map(|root| describe(&txn, &root))
}

/// Gives what the server would add to its log.
fn apply(replica: &mut Replica, update: &[u8]) -> Option<Vec<u8>> {
    let (verdict, logged) = replica.apply_one(update, |_, _| {});
    assert_eq!(verdict, Verdict::Applied);
    logged
}

#[test]
fn a_log_gives_back_every_earlier_state_and_folds_into_the_last() {
    for seed in 0..if std::env::var_os("YFORK_SLOW").is_some() { 20_000 } else { 150 } {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let (mut shared, mut writers, mut states) = (Replica::new(100), [1, 2, 300].map(Replica::new), Vec::new());
        let mut log = Vec::new();
        for step in 0..80 {
            let writer = &mut writers[rng.random_range(0..3)];
            if rng.random_ratio(1, 3) {
                apply(writer, &shared.diff(&writer.state_vector()));
            }
            let edit = |txn: &mut TransactionMut| {
                let root = roots(txn)[rng.random_range(0..3)].clone();
                change(txn, root, rng);
            };
            log.extend(apply(&mut shared, &writer.edit(edit).1));
            if rng.random_ratio(1, 30) {
                log = vec![shared.snapshot()];
            }
            if step % 8 == 0 {
                states.push((log.clone(), content(&shared)));
            } else if step % 26 == 1 && step > 1 {
                let (earlier, expected) = &states[rng.random_range(0..states.len())];
                log.extend(apply(&mut shared, &rewind(&log, earlier, 150).unwrap().update));
                assert_eq!(&content(&shared), expected, "seed {seed}, step {step}");
            }
        }
        // A write that was tried again may be in the log twice.
        log.extend(log.last().cloned());
        let folded = fold(&log).unwrap();
        let joiner = Replica::load(999, Default::default(), [&folded.update[..]]).unwrap();
        assert_eq!((content(&joiner), folded.state), (content(&shared), shared.state_vector()), "seed {seed}");
        assert_eq!(state_of(&log).unwrap(), shared.state_vector(), "seed {seed}");
        for writer in &mut writers {
            apply(writer, &shared.diff(&writer.state_vector()));
            assert_eq!(content(writer), content(&shared), "seed {seed}");
        }
    }
}

#[test]
fn only_what_changed_is_written() {
    let mut replica = Replica::new(1);
    replica.edit(|txn| txn.get_or_insert_text("t").insert(txn, 0, &"😀 word".repeat(1000)));
    let (earlier, expected) = ([replica.snapshot()], content(&replica));
    assert_eq!(rewind(&earlier, &earlier, 1).unwrap().update, [0, 0]);
    replica.edit(|txn| txn.get_or_insert_text("t").remove_range(txn, 700, 7));
    let update = rewind(&[replica.snapshot()], &earlier, 1).unwrap().update;
    apply(&mut replica, &update);
    assert!(update.len() < 30, "{} bytes", update.len());
    assert_eq!(content(&replica), expected);
}

fn paragraph(txn: &mut TransactionMut, number: u32) -> TextRef {
    txn.get_or_insert_array("a").get(txn, number).unwrap().cast().unwrap()
}

/// Each character that a log shows, with its item.
fn characters(log: &[Vec<u8>]) -> HashMap<char, ID> {
    let (past, mut all) = (Past::of(log).unwrap(), HashMap::new());
    for piece in past.pieces().filter(|piece| piece.alive && piece.kind == Kind::Text) {
        let ids = (piece.id.clock..).map(|clock| ID::new(piece.id.client, clock));
        all.extend(str::from_utf8(&piece.content).unwrap().chars().zip(ids));
    }
    all
}

#[test]
fn enter_is_followed_whatever_is_typed_around_it_in_the_same_update() {
    for seed in 0..500 {
        let (rng, mut unused) = (&mut SmallRng::seed_from_u64(seed), '\u{4e00}'..);
        let mut fresh = |count: u32| String::from_iter(unused.by_ref().take(count as usize));
        let mut replica = Replica::new(1);
        let first = replica.edit(|txn| txn.get_or_insert_array("a").push_back(txn, TextPrelim::new(fresh(60)))).1;
        let (enter, mut updates) = (rng.random_range(0..4_u32), Vec::new());
        for step in 0..4 {
            let edit = |txn: &mut TransactionMut| {
                let text = paragraph(txn, u32::from(step > enter));
                let (len, at) = (text.len(txn), rng.random_range(0..text.len(txn)));
                if step == enter {
                    let tail = String::from_iter(text.get_string(txn).chars().skip(at as usize % 20));
                    text.remove_range(txn, at % 20, len - at % 20);
                    txn.get_or_insert_array("a").push_back(txn, TextPrelim::new(tail));
                } else if seed % 4 == 0 {
                    // One deletion only, since a letter between two of them cannot be told from chance.
                    text.remove_range(txn, at, u32::from(step == (enter + 1 + seed as u32 / 4 % 3) % 4));
                } else {
                    text.insert(txn, at, &fresh([1, 2, 30][rng.random_range(0..3)]));
                }
            };
            updates.push(replica.edit(edit).1);
        }
        let log = [first, join_updates(&updates)];
        let copies = Vec::from_iter(copies_in(&log, 0).unwrap().into_iter().flat_map(|(_, copies)| copies));
        let before = characters(&log[..1]);
        for (value, id) in characters(&log) {
            let copy = copies.iter().find(|it| (it.to.clock..it.to.clock + it.len).contains(&id.clock));
            let original = copy.map_or(id.clock, |it| it.from.clock + id.clock - it.to.clock);
            assert_eq!(original, before.get(&value).unwrap_or(&id).clock, "seed {seed}");
        }
    }
}
