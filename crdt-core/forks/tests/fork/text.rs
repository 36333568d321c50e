//! Plain text: its operations, its line endings, and what people's edits do to its changes.

use crate::subjects::PlainText;
use crate::world::{FORK, World, fixture};
use serde_json::{Value, json};
use yfork_content::{Format, plain};
use yfork_forks::{ForkOptions, OnConflict, Selection, Status};
use yrs::{GetString, Text, WriteTxn};

fn world(text: &str) -> (World, Vec<String>) {
    let (update, options) = PlainText::holding(text);
    let mut world = World::new(&update, options, 1 << 30);
    let ids = world.ids();
    (world, ids)
}

fn text_of(world: &World) -> String {
    plain::of(&world.shared())
}

/// The teammate puts `new` in place of `old`, which follows the first `before`.
fn type_after(world: &mut World, before: &str, old: &str, new: &str) {
    world.edit(|txn, _| {
        let text = txn.get_or_insert_text("code");
        let at = (text.get_string(txn).find(before).unwrap() + before.len()) as u32;
        text.remove_range(txn, at, old.len() as u32);
        text.insert(txn, at, new);
    });
}

fn replace(id: &str, find: &str, with: &str) -> Value {
    json!({"type": "replace", "id": id, "find": find, "with": with})
}

#[test]
fn each_operation_keeps_the_line_endings_and_is_reverted_exactly() {
    let add =
        |position, blocks: &[&str]| json!({"type": "add", "referenceId": 2, "position": position, "blocks": blocks});
    let cases = [
        (json!([{"type": "update", "id": 1, "block": "two 😁\r\nmore\n"}]), "one\ntwo 😁\nmore\nthree"),
        (json!([{"type": "delete", "id": 0}]), "two 😀\nthree"),
        (json!([{"type": "delete", "id": 1}, {"type": "delete", "id": 2}]), "one"),
        (
            json!([add("after", &["a", "", "b"]), add("after", &["c"]), add("before", &["d"])]),
            "one\ntwo 😀\nd\nthree\na\n\nb\nc",
        ),
        (json!([{"type": "delete", "id": 2}, add("after", &["a"])]), "one\ntwo 😀\na"),
        (json!([{"type": "move", "id": 2, "referenceId": 0, "position": "before"}]), "three\none\ntwo 😀"),
        (json!([{"type": "move", "id": 0, "referenceId": 2, "position": "after"}]), "two 😀\nthree\none"),
        (json!([{"type": "replace", "id": 0, "find": "e\ntwo", "with": "e, two"}]), "one, two 😀\nthree"),
        (json!([{"type": "replace", "id": 1, "find": "two 😀\n", "with": ""}]), "one\nthree"),
        (json!([{"type": "replace", "id": 2, "find": "one\r\ntwo 😀\nthree", "with": "1\ntwo 😀\n3"}]), "1\ntwo 😀\n3"),
    ];
    for (operations, expected) in cases {
        for (ending, last) in [("\n", ""), ("\n", "\n"), ("\r\n", ""), ("\r\n", "\n")] {
            let spelled = |text: &str| format!("{text}{last}").replace('\n', ending);
            let ((mut world, ids), mut operations) = (world(&spelled("one\ntwo 😀\nthree")), operations.clone());
            for field in
                operations.as_array_mut().unwrap().iter_mut().flat_map(|it| it.as_object_mut().unwrap().values_mut())
            {
                *field = field.as_u64().map_or(field.clone(), |line| ids[line as usize].clone().into());
            }
            assert!(world.call(operations.clone()).iter().all(Result::is_ok), "{operations}");
            let (_, merge) = world.accept(None, OnConflict::Fail).unwrap().merged.unwrap();
            assert_eq!(text_of(&world), spelled(expected), "{operations}");

            world.forks.close(FORK);
            world.forks.open_revert(world.replica.doc(), FORK, &merge, None).unwrap();
            world.watch();
            world.accept(None, OnConflict::Fail).unwrap();
            // A text with no line break left does not say which kind it had.
            let original = if spelled(expected).contains('\n') {
                spelled("one\ntwo 😀\nthree")
            } else {
                "one\ntwo 😀\nthree".into()
            };
            assert_eq!(text_of(&world), original, "reverting {operations}");
        }
    }
}

#[test]
fn a_hunk_is_one_change_with_its_words_marked() {
    let (mut world, ids) = world("fn a() {\n    old(1);\n    old(2);\n}\nend\n");
    world.call(json!([replace(&ids[1], "old(1);\n    old(2);\n}\nend", "new(1);\n    old(3);\n}\nfin")]));
    assert_eq!(world.marked(), "fn a() {\n    [-old-][+new+](1);\n    old([-2-][+3+]);\n}\n[-end-][+fin+]\n");
    let changes = Vec::from_iter(world.suggestions().into_iter().flat_map(|it| it.changes));
    let texts = Vec::from_iter(changes.iter().map(|it| (it.before.as_deref().unwrap(), it.after.as_deref().unwrap())));
    assert_eq!(texts, [("old(1);\n    old(2", "new(1);\n    old(3"), ("end", "fin")]);

    // A line inside a hunk cannot be rewritten alone, and the hunk goes by the id that a read gives it.
    assert_eq!(world.call(json!([{"type": "delete", "id": ids[2]}])), [Err("base_required")]);
    let hunk = world.ids().remove(1);
    world.call(json!([{"type": "update", "id": hunk, "block": "    both();"}]));
    let amended = world.fork().amend(&changes[1].id, "the\r\nend").unwrap().unwrap();
    world.accept(Some(&[amended]), OnConflict::Fail).unwrap();
    world.accept(None, OnConflict::Fail).unwrap();
    assert_eq!(text_of(&world), "fn a() {\n    both();\n}\nthe\nend\n");
}

#[test]
fn only_a_touch_of_its_own_words_makes_a_change_stale() {
    let (mut world, ids) = world("zero\nlet old = cold;\nlast\n");
    type_after(&mut world, "cold;", "", "\n// typed after the read");
    world.reload();
    world.call(json!([{"type": "update", "id": ids[1], "block": "let new = cold;"}]));
    type_after(&mut world, "let", "", "\n");
    type_after(&mut world, "zero", "\n", " ");
    assert_eq!(world.marked(), "zero let\n [-old-][+new+] = cold;\n// typed after the read\nlast\n");

    type_after(&mut world, " ol", "", "!");
    let stale = world.suggestions().remove(0);
    assert_eq!((stale.status, stale.current.as_deref()), (Status::Stale, Some("zero let\n ol!d = cold;")));
    world.fork().rebase(&[stale.id]).unwrap();
    world.accept(None, OnConflict::Fail).unwrap();
    assert_eq!(text_of(&world), "zero let\n new = cold;\n// typed after the read\nlast\n");
}

#[test]
fn a_bad_find_or_a_line_outside_the_selection_is_refused() {
    let (mut world, ids) = world("a a\nb\n");
    let refused =
        world.call(json!([replace(&ids[0], "a", "x"), replace(&ids[0], "b", "x"), replace("1-1$", "a", "x")]));
    assert_eq!(refused, [Err("invalid_operation"), Err("invalid_operation"), Err("unknown_block")]);

    let (update, options) = PlainText::holding("a a\nb\n");
    let selection = Some(Selection::Blocks { blocks: vec![ids[1].clone()] });
    let mut world = World::new(&update, ForkOptions { selection, ..options }, 1 << 30);
    let results = world.call(json!([
        replace(&ids[0], "a a", "x"),
        replace(&ids[1], "a\nb", "x"),
        replace(&ids[1], "a\nb", "a\nx")
    ]));
    assert_eq!(results[..2], [Err("out_of_scope"), Err("invalid_operation")]);
    assert_eq!(world.marked(), "a a\n[-b-][+x+]\n");
}

#[test]
fn writing_every_block_back_as_read_suggests_nothing() {
    let odd = PlainText::holding("\u{feff}a\r\n\n\tb \rc\n```\n\n").0;
    for update in [fixture("layouts/codemirror.bin"), odd] {
        for format in [Format::Html, Format::Markdown, Format::Text, Format::Json] {
            let mut world = World::new(&update, ForkOptions::default(), 1 << 30);
            let blocks = world.read().blocks;
            let operations = blocks.iter().map(|it| json!({"type": "update", "id": it.id, "block": it.block}));
            let results = world.call_from(None, format, operations.collect());
            assert!(results.len() > 3 && results.iter().all(|it| *it == Ok(Vec::new())), "{results:?}");
        }
    }
}
