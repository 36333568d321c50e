use yrs::updates::decoder::Decode;
use yrs::{
    Array, BranchID, ClientID, Doc, GetString, ID, Map, MapPrelim, ReadTxn, Text, Transact, Update, WriteTxn,
    XmlElementPrelim, XmlFragment, XmlTextPrelim,
};

use super::*;
use crate::codec::encode::split_update;
use crate::codec::folded::is_folded;
use crate::codec::{DecodeError, block, deletions, encode, scan};

const SERVER: u64 = 999;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../tests/fixtures/bad-updates/{name}.bin", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn loaded(snapshot: &[u8]) -> Replica {
    Replica::load(SERVER, UpdateLimits::default(), [snapshot]).unwrap()
}

fn apply(replica: &mut Replica, update: &[u8]) -> Verdict {
    replica.apply_one(update, |_, _| {}).0
}

fn apply_all(replica: &mut Replica, updates: &[&[u8]]) -> BatchOutcome {
    replica.apply(updates.iter().map(|update| Incoming { sender: 0, update }), |_, _| {})
}

fn insert(writer: &mut Replica, at: u32, text: &str) -> Vec<u8> {
    writer.edit(|txn| txn.get_or_insert_text("t").insert(txn, at, text)).1
}

fn remove(writer: &mut Replica, at: u32, len: u32) -> Vec<u8> {
    writer.edit(|txn| txn.get_or_insert_text("t").remove_range(txn, at, len)).1
}

fn text(doc: &Doc) -> String {
    doc.get_or_insert_text("t").get_string(&doc.transact())
}

/// An update of one block by client 2 at clock 0, in the root "d".
fn root_block(kind: u8, content: &[u8]) -> Vec<u8> {
    [&[1, 1, 2, 0, kind, 1, 1, b'd'], content, &[0]].concat()
}

#[test]
fn each_bad_update_is_refused_for_its_own_cause_and_changes_nothing() {
    let truncated = Refusal::Malformed(DecodeError::Truncated);
    let overflow = Refusal::Malformed(DecodeError::OutOfRange("clock"));
    let cases = [
        ("huge-client-count", truncated.clone()),
        ("huge-block-count", truncated.clone()),
        ("huge-string", truncated.clone()),
        ("huge-any-map", truncated.clone()),
        ("truncated", truncated.clone()),
        ("xml-hook", truncated),
        ("clock-overflow", overflow.clone()),
        ("delete-overflow", overflow),
        ("invalid-utf8", Refusal::Malformed(DecodeError::InvalidUtf8)),
        ("any-depth-30000", Refusal::TooDeep { limit: 256 }),
        ("xml-depth-3000-deleted", Refusal::TooDeep { limit: 256 }),
        ("self-origin", Refusal::Malformed(DecodeError::SelfReference)),
        ("invalid-parent-half-applied", Refusal::InvalidParent),
        ("duplicate-client-section-use-after-free", Refusal::Malformed(DecodeError::RepeatedClient(2))),
        ("origins-reversed", Refusal::ReversedOrigins),
        ("origins-in-different-parents", Refusal::SeparateOrigins),
    ];
    let mut replica = loaded(&fixture("base"));
    let before = replica.snapshot();
    for (name, refusal) in cases {
        let answer = replica.apply_one(&fixture(name), |_, _| panic!("{name} changes something"));
        assert_eq!(answer, (Verdict::Refused(refusal), None), "{name}");
        assert_eq!(replica.snapshot(), before, "{name}");
    }
    // The refused updates used this client's first clock, and left no trace of it.
    assert!(matches!(replica.apply_one(&fixture("split-surrogate"), |_, _| {}), (Verdict::Applied, Some(_))));
}

#[test]
fn odd_updates_that_yjs_takes_are_applied_or_held() {
    let applied = ["content-json-valid-in-yjs", "zero-length-string", "empty-client-section", "client-id-53bit"];
    for name in applied.into_iter().chain(["same-position-5000-clients"]) {
        let mut replica = loaded(&fixture("base"));
        assert_eq!(apply(&mut replica, &fixture(name)), Verdict::Applied, "{name}");
        assert_eq!(loaded(&replica.snapshot()).state_vector(), replica.state_vector(), "{name}");
    }
    for name in ["missing-origin", "missing-delete", "clock-gap"] {
        assert_eq!(loaded(&fixture("base")).apply_one(&fixture(name), |_, _| {}), (Verdict::Held, None), "{name}");
    }
}

#[test]
fn content_that_yrs_would_alter_comes_back_byte_for_byte() {
    let object = b"\x76\x04\x01z\x7e\x01y\x7e\x01x\x7e\x01w\x7e";
    let updates = [
        fixture("format-json-depth-200"),
        fixture("format-lone-surrogate-json"),
        root_block(5, b"\x20{\"b\":10000000000000000000,\"a\":1}"),
        root_block(7, b"\x05\x04hook"),
        root_block(8, &[b"\x04\x7d\x40\x7d\x01\x7a\0\0\0\0\0\0\0\x07", &object[..]].concat()),
        root_block(9, &[b"\x04guid\x76\x01\x04meta", &object[..]].concat()),
    ];
    for update in updates {
        let mut replica = Replica::new(SERVER);
        assert_eq!(replica.apply_one(&update, |_, _| {}), (Verdict::Applied, Some(update.clone())));
        assert_eq!(replica.snapshot(), update);
        assert_eq!(loaded(&update).snapshot(), update);
    }
}

#[test]
fn a_refused_update_spares_the_rest_of_its_batch() {
    let mut alice = Replica::new(7);
    let (first, second) = (insert(&mut alice, 0, "a"), insert(&mut alice, 1, "b"));
    let mut replica = loaded(&fixture("base"));
    let outcome = apply_all(&mut replica, &[&first, &fixture("invalid-parent-half-applied"), &second]);
    assert_eq!(outcome.verdicts, [Verdict::Applied, Verdict::Refused(Refusal::InvalidParent), Verdict::Applied]);
    assert_eq!(outcome.update, Some(alice.snapshot()));
    assert_eq!(text(replica.doc()), "ab");
}

#[test]
fn keystrokes_of_several_clients_come_out_as_one_run_each() {
    let (mut alice, mut bob) = (Replica::new(1), Replica::new(2));
    let keys: Vec<_> = (0..50).flat_map(|at| [insert(&mut alice, at, "a"), insert(&mut bob, at, "b")]).collect();
    let update =
        apply_all(&mut Replica::new(SERVER), &keys.iter().map(Vec::as_slice).collect::<Vec<_>>()).update.unwrap();
    assert_eq!(update.len(), 2 + 2 * (8 + 50));
    assert_eq!(text(loaded(&update).doc()), "a".repeat(50) + &"b".repeat(50));
}

#[test]
fn only_what_is_new_is_relayed() {
    let (mut alice, mut replica) = (Replica::new(1), Replica::new(SERVER));
    insert(&mut alice, 0, "hello");
    remove(&mut alice, 0, 1);
    apply(&mut replica, &alice.snapshot());
    assert_eq!(replica.apply_one(&alice.snapshot(), |_, _| panic!("nothing changes")), (Verdict::Applied, None));
    let keystroke = insert(&mut alice, 4, "!");
    assert_eq!(replica.apply_one(&alice.snapshot(), |_, _| {}).1, Some(keystroke));
}

#[test]
fn a_block_known_up_to_half_a_surrogate_pair_is_cut_as_in_yjs() {
    let mut replica = Replica::new(SERVER);
    apply(&mut replica, b"\x01\x01\x02\x00\x04\x01\x01t\x02ab\x00");
    apply(&mut replica, "\x01\x01\x02\x00\x04\x01\x01t\x06a😀c\x00".as_bytes());
    assert_eq!(text(replica.doc()), "ab\u{fffd}c");
}

#[test]
fn early_updates_wait_and_leave_with_the_one_that_completes_them() {
    let (mut alice, mut bob, mut replica) = (Replica::new(1), Replica::new(2), Replica::new(SERVER));
    let first = insert(&mut alice, 0, "abc");
    apply(&mut bob, &first);
    for early in [insert(&mut bob, 3, "d"), insert(&mut bob, 0, ">"), remove(&mut bob, 2, 1)].iter().rev() {
        assert_eq!(replica.apply_one(early, |_, _| {}), (Verdict::Held, None));
    }
    let update = replica.apply_one(&first, |_, _| {}).1.unwrap();
    assert_eq!(text(replica.doc()), ">acd");
    assert_eq!(text(loaded(&update).doc()), ">acd");
    assert!(!replica.is_waiting());
}

#[test]
fn the_ready_part_of_an_update_with_a_gap_is_applied() {
    let mut alice = Replica::new(1);
    let keys = [insert(&mut alice, 0, "a"), insert(&mut alice, 1, "b"), insert(&mut alice, 0, "c")];
    let with_gap = yrs::merge_updates_v1([&keys[0], &keys[2]]).unwrap();
    let mut replica = Replica::new(SERVER);
    assert_eq!(replica.apply_one(&with_gap, |_, _| {}), (Verdict::Held, Some(keys[0].clone())));
    assert_eq!(
        apply_all(&mut Replica::new(SERVER), &[&with_gap, &keys[1]]).verdicts,
        [Verdict::Applied, Verdict::Applied]
    );
    assert_eq!(
        Replica::load(SERVER, UpdateLimits::default(), [&with_gap[..]]).err(),
        Some(DecodeError::Incomplete.into())
    );
}

#[test]
fn the_sender_that_fills_the_hold_is_the_one_refused() {
    let mut replica = Replica::with_limits(SERVER, UpdateLimits { max_held_bytes: 10_000, ..UpdateLimits::default() });
    let mut send = |sender: u64, len: usize| {
        let mut writer = Replica::new(sender);
        insert(&mut writer, 0, "never sent");
        let update = insert(&mut writer, 0, &"x".repeat(len));
        replica.apply([Incoming { sender, update: &update }], |_, _| {}).verdicts.remove(0)
    };
    assert_eq!([send(1, 9_000), send(1, 9_000), send(2, 2_000)], [Verdict::Held, Verdict::Held, Verdict::Held]);
    assert_eq!(send(3, 11_000), Verdict::Refused(Refusal::TooMuchHeld { limit: 10_000 }));
    assert!(!replica.is_waiting());
}

#[test]
fn a_forgotten_deletion_does_not_count_as_applied_when_its_item_arrives() {
    let (mut alice, mut bob) = (Replica::new(1), Replica::new(2));
    let (typed, deleted) = (insert(&mut alice, 0, "a"), remove(&mut alice, 0, 1));
    insert(&mut bob, 0, "never sent");
    let flood = insert(&mut bob, 0, &"x".repeat(2_000));
    let mut replica = Replica::with_limits(SERVER, UpdateLimits { max_held_bytes: 1_000, ..UpdateLimits::default() });
    assert_eq!(apply_all(&mut replica, &[&deleted, &flood, &typed]).verdicts[0], Verdict::Held);
}

#[test]
fn a_full_document_takes_deletions_and_then_has_room() {
    let mut alice = Replica::new(1);
    let mut replica =
        Replica::with_limits(SERVER, UpdateLimits { max_document_bytes: 1_000, ..UpdateLimits::default() });
    for at in 0..900 {
        assert_eq!(apply(&mut replica, &insert(&mut alice, at, "x")), Verdict::Applied);
    }
    let paste = insert(&mut alice, 0, &"y".repeat(200));
    assert_eq!(apply(&mut replica, &paste), Verdict::Refused(Refusal::DocumentTooLarge { limit: 1_000 }));
    assert_eq!(apply(&mut replica, &remove(&mut alice, 200, 500)), Verdict::Applied);
    assert_eq!(apply(&mut replica, &paste), Verdict::Applied);
}

#[test]
fn a_full_document_takes_an_edit_that_mostly_deletes_but_not_without_end() {
    let limits = UpdateLimits { max_document_bytes: 4_000, ..UpdateLimits::default() };
    let (mut alice, mut replica) = (Replica::new(1), Replica::with_limits(SERVER, limits));
    assert_eq!(apply(&mut replica, &insert(&mut alice, 0, &"x".repeat(3_985))), Verdict::Applied);
    let mut copy_five = |at| {
        let copy = |txn: &mut yrs::TransactionMut| {
            let text = txn.get_or_insert_text("t");
            text.remove_range(txn, at, 5);
            text.insert(txn, 0, "xxxxx");
        };
        apply(&mut replica, &alice.edit(copy).1)
    };
    let taken = (1..100).take_while(|round| copy_five(round * 20) == Verdict::Applied).count();
    assert!((5..20).contains(&taken), "{taken}");
    assert!(replica.snapshot().len() <= 4_300);
}

#[test]
fn deleting_what_is_deleted_already_makes_no_room() {
    let limits = UpdateLimits { max_document_bytes: 1_000, ..UpdateLimits::default() };
    let (mut alice, mut replica) = (Replica::new(1), Replica::with_limits(SERVER, limits));
    for update in [insert(&mut alice, 0, &"x".repeat(900)), remove(&mut alice, 0, 900)] {
        assert_eq!(apply(&mut replica, &update), Verdict::Applied);
    }
    insert(&mut alice, 0, &"y".repeat(1_200));
    assert_eq!(apply(&mut replica, &alice.snapshot()), Verdict::Refused(Refusal::DocumentTooLarge { limit: 1_000 }));
}

#[test]
fn held_changes_count_towards_the_size_limit() {
    let limits = UpdateLimits { max_document_bytes: 1_000, ..UpdateLimits::default() };
    let (mut alice, mut replica) = (Replica::new(1), Replica::with_limits(SERVER, limits));
    let (first, paste) = (insert(&mut alice, 0, "a"), insert(&mut alice, 1, &"x".repeat(5_000)));
    assert_eq!(apply(&mut replica, &paste), Verdict::Held);
    assert_eq!(apply(&mut replica, &first), Verdict::Refused(Refusal::DocumentTooLarge { limit: 1_000 }));
}

#[test]
fn the_server_asks_for_room_by_the_measured_size() {
    let limits = UpdateLimits { max_document_bytes: 1_000, ..UpdateLimits::default() };
    let mut replica = Replica::with_limits(SERVER, limits);
    (0..900).for_each(|at| drop(insert(&mut replica, at, "x")));
    assert_eq!(replica.require_room(50), Ok(()));
    assert_eq!(replica.require_room(150), Err(Refusal::DocumentTooLarge { limit: 1_000 }));
    insert(&mut replica, 0, &"x".repeat(200));
    assert_eq!(replica.require_room(0), Ok(()));
}

#[test]
fn an_update_is_quick_only_if_it_is_short_for_its_document() {
    let mut replica = Replica::new(SERVER);
    assert_eq!([30, 1_000, 35_000].map(|bytes| replica.applies_quickly(bytes)), [true, true, false]);
    (0..5_000).for_each(|_| drop(insert(&mut replica, 0, "x")));
    assert_eq!([30, 1_000].map(|bytes| replica.applies_quickly(bytes)), [true, false]);
}

#[test]
fn a_paste_reaches_yrs_cut_where_later_edits_fall() {
    let mut alice = Replica::new(1);
    let paste = insert(&mut alice, 0, &"one 😀 two ".repeat(300));
    let edits =
        (0..300).rev().flat_map(|word| [remove(&mut alice, word * 11, 3), insert(&mut alice, word * 11 + 4, "2")]);
    let log = Vec::from_iter([paste].into_iter().chain(edits));
    let log = Vec::from_iter(log.iter().map(Vec::as_slice));
    assert_eq!(text(Replica::load(SERVER, UpdateLimits::default(), log.clone()).unwrap().doc()), text(alice.doc()));

    let mut lengths = Vec::new();
    let update = apply_all(&mut Replica::new(SERVER), &log).update.unwrap();
    scan::each_block(&update, 1, |block| lengths.push(block.len)).unwrap();
    assert_eq!(lengths.iter().max(), Some(&4));
}

#[test]
fn a_document_of_many_small_blocks_fits_a_limit_of_its_own_size() {
    let mut alice = Replica::new(1);
    (0..500).for_each(|_| drop(insert(&mut alice, 0, "x")));
    let limits = UpdateLimits { max_document_bytes: alice.snapshot().len() + 1, ..UpdateLimits::default() };
    assert_eq!(apply(&mut Replica::with_limits(SERVER, limits), &alice.snapshot()), Verdict::Applied);
}

#[test]
fn depth_counts_across_updates_and_binds_no_stored_document() {
    let limits = UpdateLimits { max_depth: 3, ..UpdateLimits::default() };
    let (mut alice, mut replica) = (Replica::new(1), Replica::with_limits(SERVER, limits));
    let mut map = alice.doc().get_or_insert_map("m");
    for depth in 1..=4 {
        let (inner, update) = alice.edit(|txn| map.insert(txn, "k", MapPrelim::default()));
        let expected = if depth <= 3 { Verdict::Applied } else { Verdict::Refused(Refusal::TooDeep { limit: 3 }) };
        assert_eq!(apply(&mut replica, &update), expected);
        map = inner;
    }
    assert_eq!(Replica::load(SERVER, limits, [&alice.snapshot()[..]]).unwrap().snapshot(), alice.snapshot());
}

#[test]
fn nobody_writes_as_the_server_or_a_forbidden_client() {
    let mut replica = Replica::new(SERVER);
    let own = insert(&mut replica, 0, "mine");
    replica.forbid_clients([5]);
    assert_eq!(apply(&mut replica, &own), Verdict::Applied);
    for client in [SERVER, 5] {
        let update = insert(&mut Replica::new(client), 0, "not mine");
        assert_eq!(apply(&mut replica, &update), Verdict::Refused(Refusal::ForbiddenClient(client)));
    }
}

#[test]
fn before_change_lists_existing_types_while_they_are_unchanged() {
    let (mut alice, mut replica) = (Replica::new(1), Replica::new(SERVER));
    let root = alice.doc().get_or_insert_xml_fragment("f");
    let mut touched = |update: Vec<u8>| {
        let (before, mut listed) = (replica.state_vector(), Vec::new());
        replica.apply_one(&update, |doc, types| {
            assert_eq!(doc.transact_mut().state_vector(), before);
            listed = types.to_vec();
        });
        listed
    };
    let nested = |clock| BranchID::Nested(ID::new(ClientID::new(1), clock));
    let (paragraph, update) = alice.edit(|txn| root.push_back(txn, XmlElementPrelim::empty("p")));
    assert_eq!(touched(update), [BranchID::Root("f".into())]);
    let (words, update) = alice.edit(|txn| paragraph.push_back(txn, XmlTextPrelim::new("hello")));
    assert_eq!(touched(update), [nested(0)]);
    assert_eq!(touched(alice.edit(|txn| words.remove_range(txn, 1, 1)).1), [nested(1)]);
    alice.edit(|txn| yrs::Xml::insert_attribute(&paragraph, txn, "level", 1));
    assert_eq!(touched(alice.snapshot()), [nested(0)]);
    assert_eq!(touched(alice.edit(|txn| root.remove(txn, 0)).1), [BranchID::Root("f".into()), nested(0), nested(1)]);
}

#[test]
fn reversed_origins_are_found_across_clients() {
    let (mut alice, mut bob, mut replica) = (Replica::new(1), Replica::new(3), Replica::new(SERVER));
    apply(&mut bob, &insert(&mut alice, 0, "abc"));
    insert(&mut bob, 2, "xy");
    apply(&mut replica, &bob.snapshot());
    let between = |left: [u8; 2], right: [u8; 2]| [&[1, 1, 2, 0, 0xc4], &left[..], &right, b"\x01!\x00"].concat();
    for (left, right) in [([3, 1], [1, 0]), ([1, 2], [1, 1]), ([3, 0], [3, 0])] {
        assert_eq!(apply(&mut replica, &between(left, right)), Verdict::Refused(Refusal::ReversedOrigins));
    }
    assert_eq!(apply(&mut replica, &between([3, 1], [1, 2])), Verdict::Applied);
}

#[test]
fn reversed_origins_as_undo_writes_them_are_mended() {
    let mut replica = loaded(&insert(&mut Replica::new(1), 0, "abc"));
    let after_c_and_before_b = b"\x01\x01\x01\x03\xc4\x01\x02\x01\x01\x01!\x00";
    let after_c = b"\x01\x01\x01\x03\x84\x01\x02\x01!\x00";
    assert_eq!(replica.apply_one(after_c_and_before_b, |_, _| {}), (Verdict::Applied, Some(after_c.to_vec())));
    assert_eq!(text(replica.doc()), "abc!");
}

#[test]
fn what_is_stored_loads_without_being_judged_again() {
    let stored = [fixture("base"), fixture("origins-reversed")];
    assert!(Replica::load(SERVER, UpdateLimits::default(), stored.iter().map(Vec::as_slice)).is_ok());
}

#[test]
fn an_item_beside_a_collected_one_is_collected_as_in_yjs() {
    let mut replica = loaded(&insert(&mut Replica::new(1), 0, "a"));
    let collected_then_text = b"\x01\x02\x02\x00\x00\x01\xc4\x02\x00\x01\x00\x01!\x00";
    assert_eq!(apply(&mut replica, collected_then_text), Verdict::Applied);
    assert_eq!(text(replica.doc()), "a");
}

#[test]
fn a_row_of_collected_blocks_is_read_as_one() {
    let with_a_gap = b"\x01\x06\x02\x00\x00\x01\x00\x00\x00\x02\x0a\x01\x00\x01\x00\x04\x00";
    let blocks = scan::scan(with_a_gap, 1).unwrap().sections.remove(0).blocks;
    assert_eq!(Vec::from_iter(blocks.map(|block| (block.id.clock, block.len))), [(0, 3), (4, 5)]);
}

#[test]
fn too_many_items_are_refused_unless_they_are_stored_already() {
    let mut nulls = block::Block::collected(ID::new(ClientID::new(2), 0), 9 << 20);
    (nulls.kind, nulls.content) = (block::Kind::Values, vec![126; 9 << 20].into());
    nulls.parent = Some(block::Parent::Root("a".into()));
    let (update, limits) = (encode::update(&[nulls], &[]), UpdateLimits::default());
    let refused = Verdict::Refused(Refusal::TooManyItems { limit: 2 << 20 });
    assert_eq!(apply(&mut Replica::without_doc(SERVER, limits), &update), refused);

    let mut stored = Replica::load_without_doc(SERVER, limits, [&update[..]]).unwrap();
    for taken in [update, insert(&mut Replica::new(1), 0, "a key")] {
        assert_eq!(apply(&mut stored, &taken), Verdict::Applied);
    }
}

#[test]
fn only_the_last_value_in_a_keyed_block_lives() {
    let two_values = b"\x01\x01\x02\x00\x28\x01\x01m\x01k\x02\x78\x79\x00";
    let relayed = Replica::new(SERVER).apply_one(two_values, |_, _| {}).1.unwrap();
    assert!(relayed.ends_with(&[1, 2, 1, 0, 1]), "the first value is deleted: {relayed:?}");
}

#[test]
fn a_chain_of_many_clients_loads_in_any_order_of_ids() {
    let mut replica = Replica::new(SERVER);
    let mut previous = None;
    for client in (1..=700u64).map(|n| 1_000 + n * 37 % 701) {
        let mut block = block::Block::collected(ID::new(ClientID::new(client), 0), 1);
        (block.kind, block.content, block.origin) = (block::Kind::Text, b"x"[..].into(), previous);
        block.parent = previous.is_none().then(|| block::Parent::Root("t".into()));
        previous = Some(block.id);
        assert_eq!(apply(&mut replica, &encode::update(&[block], &[])), Verdict::Applied);
    }
    assert_eq!(text(loaded(&replica.snapshot()).doc()), "x".repeat(700));
}

#[test]
fn a_split_update_is_small_and_shows_nothing_until_its_last_part() {
    let (mut alice, mut bob) = (Replica::new(1), Replica::new(2));
    apply(&mut bob, &insert(&mut alice, 0, &"😀é".repeat(2_000)));
    (0..300).for_each(|at| drop(insert(&mut bob, at * 6, "bob")));
    remove(&mut bob, 0, 2);
    let parts = split_update(&bob.snapshot(), 1_000).unwrap();
    assert!(parts.iter().all(|part| part.len() < 1_100));

    let (last, earlier) = parts.split_last().unwrap();
    let mut replica = Replica::new(SERVER);
    assert!(earlier.iter().all(|part| replica.apply_one(part, |_, _| {}) == (Verdict::Held, None)));
    let (whole, plain) = (replica.apply_one(last, |_, _| {}).1.unwrap(), Doc::new());
    plain.transact_mut().apply_update(Update::decode_v1(&whole).unwrap()).unwrap();
    assert_eq!(text(&plain), text(bob.doc()));
}

#[test]
fn only_a_whole_update_without_deleted_content_is_folded() {
    for (at, len) in [(0, 1), (2, 2), (5, 1), (0, 6)] {
        let mut writer = Replica::new(1);
        let typed = writer.edit(|txn| txn.get_or_insert_text("t").push(txn, "secret")).1;
        let removed = writer.edit(|txn| txn.get_or_insert_text("t").remove_range(txn, at, len)).1;
        let later = writer.edit(|txn| txn.get_or_insert_text("t").push(txn, "!")).1;
        assert!(is_folded(&typed) && is_folded(&writer.snapshot()));
        assert!(!is_folded(&later), "it has a gap");

        let both = encode::join_updates(&[typed, removed]);
        assert!(!is_folded(&both));
        let mut loaded = Replica::load_without_doc(2, Default::default(), [&both[..]]).unwrap();
        assert!(loaded.log().as_snapshot().is_none());
        let compacted = loaded.compact();
        let shared = loaded.log().as_snapshot().unwrap();
        assert_eq!(apply(&mut loaded, &later), Verdict::Applied);
        assert!(shared.as_ref() == compacted && loaded.log().as_snapshot().is_none());
    }
}

#[test]
fn a_key_in_a_deleted_type_is_deleted_content() {
    let mut writer = Replica::new(1);
    let map = writer.next_own_item();
    writer.edit(|txn| txn.get_or_insert_array("a").push_back(txn, MapPrelim::default()).insert(txn, "key", 1));
    writer.edit(|txn| txn.get_or_insert_array("a").remove(txn, 0));
    assert!(is_folded(&writer.snapshot()));

    let value = block::Block::collected(ID::new(map.client, 1), 1);
    let value = block::Block {
        kind: block::Kind::Deleted,
        parent: Some(block::Parent::Nested(map)),
        key: Some("key".into()),
        ..value
    };
    let deleted = deletions::Deletion { client: map.client, start: 0, end: 2 };
    assert!(!is_folded(&encode::update(&[block::Block::collected(map, 1), value], &[deleted])));
}
