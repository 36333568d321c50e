//! A replica without a yrs document must decide all that yrs would, for any items that pass the guard.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use yrs::types::{TYPE_REFS_MAP, ToJson};
use yrs::updates::decoder::Decode;
use yrs::{Any, Array, ClientID, Doc, ID, Map, MapPrelim, ReadTxn, StateVector, Transact, Update, WriteTxn};

use super::{Incoming, Replica, UpdateLimits};
use crate::codec::block::{Block, Kind, Parent};
use crate::codec::deletions::Deletion;
use crate::codec::encode;

const SERVER: u64 = 999;

/// An update of one block, whose origin or parent is any item at all, or else of one deletion.
fn any_update(state: &mut StateVector, rng: &mut SmallRng) -> Vec<u8> {
    let mut known = Vec::from_iter(state.iter().map(|(client, clock)| (*client, *clock)));
    known.sort();
    let other = known.choose(rng).map(|&(client, clock)| {
        let earliest = if rng.random() { clock - 1 } else { 0 };
        ID::new(client, rng.random_range(earliest..clock))
    });
    if let Some(id) = other.filter(|_| rng.random_ratio(1, 8)) {
        return encode::update(&[], &[Deletion::of_item(id)]);
    }
    let client = ClientID::new(rng.random_range(1..5));
    let mut block = Block::collected(ID::new(client, state.get(&client)), 1);
    match rng.random_range(0..8) {
        0 => (block.kind, block.len) = (Kind::Deleted, rng.random_range(1..3)),
        1..4 => (block.kind, block.content) = (Kind::Type, vec![TYPE_REFS_MAP].into()),
        _ => {
            block.len = rng.random_range(1..3);
            let numbers = (0..block.len).flat_map(|_| [125, rng.random_range(1..60)]);
            (block.kind, block.content) = (Kind::Values, numbers.collect());
        }
    }
    match (other, rng.random_range(0..6)) {
        (Some(id), 0..3) => block.origin = Some(id),
        (Some(id), 3..5) => block.parent = Some(Parent::Nested(id)),
        _ => block.parent = Some(Parent::Root("m".into())),
    }
    block.key = ["a", "b"].get(rng.random_range(0..3)).filter(|_| block.parent.is_some()).map(|key| (*key).into());
    state.set_max(client, block.end());
    encode::update(&[block], &[])
}

/// What it shows, and all that it has had and deleted.
fn describe(doc: &Doc) -> (Any, yrs::Snapshot) {
    let root = doc.get_or_insert_map("m");
    let txn = doc.transact();
    (root.to_json(&txn), txn.snapshot())
}

fn plain_doc(updates: &[Vec<u8>]) -> Doc {
    let doc = Doc::with_client_id(SERVER);
    updates.iter().for_each(|update| doc.transact_mut().apply_update(Update::decode_v1(update).unwrap()).unwrap());
    doc
}

#[test]
fn the_index_and_the_log_agree_with_yrs() {
    let limits = UpdateLimits::default();
    for seed in 0..1_000 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let (mut lean, mut mirrored) = (Replica::without_doc(SERVER, limits), Replica::new(SERVER));
        let (mut relayed, mut earlier, mut build) = (Vec::new(), (Vec::new(), StateVector::default()), None);
        let mut compaction = None;
        for round in 0..30 {
            let mut state = lean.state_vector();
            let updates = Vec::from_iter((0..rng.random_range(1..5)).map(|_| any_update(&mut state, rng)));
            let batch = || updates.iter().map(|update| Incoming { sender: 0, update });
            let outcome = lean.apply(batch(), |_, _| panic!("it has no yrs document"));
            // This checks each batch's deletions against those of yrs.
            outcome.update.iter().for_each(|update| drop(mirrored.apply_one(update, |_, _| {})));
            relayed.extend(outcome.update);
            match rng.random_range(0..12) {
                0 => drop(lean.compact()),
                1 if build.is_none() => lean = Replica::load_without_doc(SERVER, limits, lean.log().updates()).unwrap(),
                2 => earlier = (lean.snapshot(), lean.state_vector()),
                3 if round > 20 && build.is_none() => build = Some(lean.begin_build()),
                4..7 => match compaction.take() {
                    None => compaction = Some(lean.begin_compaction()),
                    Some(it) => _ = lean.finish_compaction(it.run().0),
                },
                _ => {}
            }
        }
        let expected = describe(mirrored.doc());
        assert_eq!(describe(&plain_doc(&relayed)), expected, "seed {seed}: a follower");
        assert_eq!(describe(&plain_doc(&[lean.snapshot()])), expected, "seed {seed}: a joiner");
        let returning = [earlier.0, lean.diff(&earlier.1)].into_iter().filter(|update| !update.is_empty());
        assert_eq!(describe(&plain_doc(&Vec::from_iter(returning))), expected, "seed {seed}: a returning client");
        lean.finish_build(build.and_then(|build| build.run(|| true)));
        assert_eq!(describe(lean.doc()), expected, "seed {seed}: a fork");
    }
}

#[test]
fn a_compacted_log_is_as_small_as_yrs_would_write_it() {
    let (mut alice, mut lean) = (Replica::new(1), Replica::without_doc(SERVER, UpdateLimits::default()));
    let mut write = |edit: &dyn Fn(&mut yrs::TransactionMut)| {
        lean.apply_one(&alice.edit(edit).1, |_, _| {});
        lean.compact().len()
    };
    let dragged = (0..300).map(|x| write(&|txn| _ = txn.get_or_insert_map("m").insert(txn, "x", x))).last();
    assert!(dragged < Some(40), "{dragged:?}");
    write(&|txn| {
        let shape = txn.get_or_insert_array("a").push_back(txn, MapPrelim::default());
        (0..600).for_each(|x| _ = shape.insert(txn, (x % 7).to_string(), x));
    });
    let emptied = write(&|txn| txn.get_or_insert_array("a").remove(txn, 0));
    assert!(emptied <= alice.doc().transact().encode_diff_v1(&StateVector::default()).len(), "{emptied}");
}

#[test]
fn a_build_that_is_given_up_leaves_the_replica_working() {
    let update = Replica::new(1).edit(|txn| txn.get_or_insert_map("m").insert(txn, "k", 1)).1;
    let mut lean = Replica::load_without_doc(SERVER, UpdateLimits::default(), [&update[..]]).unwrap();
    let built = lean.begin_build().run(|| false);
    lean.finish_build(built);
    assert!(lean.built_doc().is_none() && !lean.is_building());
    assert_eq!(lean.snapshot(), update);
}
