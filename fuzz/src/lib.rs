//! What must hold for any updates at all that reach a replica.

use std::sync::LazyLock;

use yfork_yjs::codec::encode::split_update;
use yfork_yjs::guard::{Incoming, Refusal, Replica, UpdateLimits, Verdict};
use yfork_yjs::history::fold;
use yrs::encoding::write::Write;
use yrs::{ReadTxn, Text, Transact, WriteTxn};

/// Two formatted paragraphs with some history, written by client 1 in the root "d".
const BASE: &[u8] = include_bytes!("../../tests/fixtures/bad-updates/base.bin");

const SERVER: u64 = 99;
const LIMITS: UpdateLimits = UpdateLimits { max_depth: 256, max_document_bytes: 1 << 20, max_held_bytes: 4 << 10 };

/// Applies each batch on top of [`BASE`], and panics if a follower or a joiner cannot take the result.
pub fn check_batches(batches: &[Vec<impl AsRef<[u8]>>]) {
    let mut server = Replica::load(SERVER, LIMITS, [BASE]).unwrap();
    // It has no yrs document, and must decide the same. The other's yrs document checks what each batch deletes.
    let mut lean = Replica::load_without_doc(SERVER, LIMITS, [BASE]).unwrap();
    let mut relayed = vec![BASE.to_vec()];
    for batch in batches {
        let before = server.state_vector();
        let incoming = || batch.iter().map(|update| Incoming { sender: 0, update: update.as_ref() });
        let outcome = server.apply(incoming(), |_, _| {});
        assert_eq!(lean.apply(incoming(), |_, _| {}).update, outcome.update);
        let harmless =
            |verdict: &Verdict| matches!(verdict, Verdict::Refused(why) if !matches!(why, Refusal::TooMuchHeld { .. }));
        assert!(
            outcome.update.is_none() || !outcome.verdicts.iter().all(harmless),
            "refused updates changed something"
        );
        assert!(outcome.update.is_some() || server.state_vector() == before, "a change was not relayed");
        relayed.extend(outcome.update);
    }
    if relayed.len() == 1 {
        return;
    }
    assert_eq!(lean.doc().transact().snapshot(), server.doc().transact().snapshot(), "a later build differs");
    relayed.push(server.edit(|txn| txn.get_or_insert_text("own").insert(txn, 0, "edit")).1);

    let (snapshot, folded) = (server.snapshot(), fold(&relayed).unwrap().update);
    for updates in [&relayed, &vec![snapshot.clone()], &vec![folded.clone()], &split_update(&snapshot, 100).unwrap()] {
        let restored = Replica::load(SERVER, LIMITS, updates.iter().map(Vec::as_slice)).unwrap();
        assert_eq!(restored.state_vector(), server.state_vector());
    }
    [snapshot, folded].iter().for_each(|whole| hand_to_yjs(&relayed, whole));
}

/// Writes the case to standard output for `load-in-yjs.mjs`, if that is listening.
fn hand_to_yjs(relayed: &[Vec<u8>], snapshot: &[u8]) {
    static LISTENING: LazyLock<bool> = LazyLock::new(|| std::env::var_os("YFORK_FUZZ_YJS").is_some());
    if *LISTENING {
        let mut case = Vec::new();
        std::iter::once(snapshot).chain(relayed.iter().map(Vec::as_slice)).for_each(|update| case.write_buf(update));
        let mut out = std::io::stdout();
        std::io::Write::write_all(&mut out, &[&(case.len() as u32).to_le_bytes(), &case[..]].concat()).unwrap();
        std::io::Write::flush(&mut out).unwrap();
    }
}
