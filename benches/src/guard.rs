//! Times the guarded replica alone, beside plain yrs, on small and large documents.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::rngs::StdRng;
use yfork_yjs::guard::{Replica, UpdateLimits, Verdict};
use yrs::updates::decoder::Decode;
use yrs::{Doc, Text, Transact, TransactionMut, Update, WriteTxn};

use crate::documents::{self, Habit, Script};

const KEYS: usize = 50_000;
const SERVER: u64 = 1 << 40;

pub fn print_table() -> Result<()> {
    let rng = &mut StdRng::seed_from_u64(0);
    println!("| Job | yfork | Plain yrs |\n|---|--:|--:|");
    let line = documents::short(1, rng).snapshot();
    let keys = Script::new(&line, 0, KEYS, Habit::STEADY, rng)?.keys;
    let additions = [
        ("a one-line document", Vec::new()),
        ("a 20 MB document", vec![documents::revised(20_000_000, rng).snapshot()]),
        ("a document of 10,000 past clients", (1..=10_000).map(visit).collect()),
    ];
    for (name, updates) in additions {
        let document =
            Replica::load(SERVER, UpdateLimits::default(), updates.iter().chain([&line]).map(Vec::as_slice))?
                .snapshot();
        print_row(&format!("Load {name}"), time_load(&[&document])?);
        print_row(&format!("A keystroke in {name}"), time_updates(&document, &keys)?.map(|time| time / KEYS as u32));
    }

    let mut typist = Replica::new(1);
    let typed = |key: u32| {
        typist.edit(|txn| {
            let text = txn.get_or_insert_text("text");
            if key % 10 == 9 { text.remove_range(txn, text.len(txn) - 1, 1) } else { text.push(txn, "x") }
        })
    };
    let log: Vec<_> = (0..KEYS as u32).map(typed).map(|((), update)| update).collect();
    print_row("Load a log of 50,000 keys, a tenth of them backspace", time_load(&log)?);

    let mut editor = Replica::new(1);
    let ((), pasted) = editor.edit(|txn| txn.get_or_insert_text("text").push(txn, &"x".repeat(1_000_000)));
    let ((), replaced) = editor.edit(replace_all);
    print_row("Replace 10,000 words of a pasted megabyte at once", time_updates(&pasted, &[replaced])?);
    Ok(())
}

/// The one key that a past client typed. Client ids are scattered, as real ones are.
fn visit(number: u32) -> Vec<u8> {
    let mut visitor = Replica::new(number.wrapping_mul(2_654_435_761).into());
    visitor.edit(|txn| txn.get_or_insert_text(format!("note {number}")).push(txn, "x")).1
}

fn replace_all(txn: &mut TransactionMut) {
    let text = txn.get_or_insert_text("text");
    for at in (0..text.len(txn)).step_by(100) {
        text.remove_range(txn, at, 4);
        text.insert(txn, at, "word");
    }
}

fn print_row(job: &str, [guarded, plain]: [Duration; 2]) {
    println!("| {job} | {guarded:.2?} | {plain:.2?} |");
}

fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|_kept_until_now| start.elapsed())
}

fn apply_plainly(doc: Doc, updates: &[impl AsRef<[u8]>]) -> Result<Doc> {
    for update in updates {
        doc.transact_mut().apply_update(Update::decode_v1(update.as_ref())?)?;
    }
    Ok(doc)
}

/// The best of three, since a load pays for whatever the allocator has left to tidy up.
fn time_load(updates: &[impl AsRef<[u8]>]) -> Result<[Duration; 2]> {
    let load = || Ok(Replica::load_without_doc(SERVER, UpdateLimits::default(), updates.iter().map(AsRef::as_ref))?);
    (0..3).try_fold([Duration::MAX; 2], |[guarded, plain], _| {
        Ok([guarded.min(time(load)?), plain.min(time(|| apply_plainly(Doc::new(), updates))?)])
    })
}

/// Applies each update in a batch of its own.
fn time_updates(document: &[u8], updates: &[Vec<u8>]) -> Result<[Duration; 2]> {
    let mut replica = Replica::load_without_doc(SERVER, UpdateLimits::default(), [document])?;
    let guarded = time(|| {
        let applied = updates.iter().all(|update| replica.apply_one(update, |_, _| {}).0 == Verdict::Applied);
        ensure!(applied, "an update was not applied");
        Ok(())
    })?;
    let doc = apply_plainly(Doc::new(), &[document])?;
    Ok([guarded, time(|| apply_plainly(doc, updates))?])
}
