//! What reads pin, and the budgets that bound it.

use crate::world::{FORK, World};
use serde_json::json;
use yfork_content::Format;
use yfork_forks::{Budget, ForkOptions, Forks, ReadQuery, Record};
use yrs::{ReadTxn, Text, Transact, XmlFragment, XmlOut};

fn stored_bytes(world: &World) -> usize {
    world.store.values().map(Vec::len).sum()
}

/// Reads and types so many times, and gives the base of each read.
fn read_and_type(world: &mut World, rounds: usize) -> Vec<String> {
    let round = |_| {
        let base = world.read().base;
        world.retype("start", "startx");
        base
    };
    (0..rounds).map(round).collect()
}

#[test]
fn a_read_and_a_typed_letter_pin_neither_the_table_nor_the_text() {
    let rows = "<tr><td>some words in a cell</td></tr>".repeat(40);
    for html in
        [format!("<table><tr><td>start</td></tr>{rows}</table>"), format!("<p>start {}</p>", "word ".repeat(1000))]
    {
        let mut world = World::tiptap(&html);
        let first = world.read().blocks.remove(0);
        read_and_type(&mut world, 1);
        let before = stored_bytes(&world);
        let bases = read_and_type(&mut world, 20);
        assert!(stored_bytes(&world) - before < 20 * 500, "{} bytes", stored_bytes(&world) - before);

        world.reload();
        let block = first.block.as_str().unwrap().replace("start", "startx").replacen("word", "verb", 1);
        let input = json!([{"type": "update", "id": first.id, "block": block}]).to_string();
        world.stream(&input, Some(&bases[0]), Format::Html, [usize::MAX].into_iter());
        let result = world.accept_all();
        assert!(result.contains(&format!("start{}", "x".repeat(21))) && result.contains("verb"));
    }
}

#[test]
fn removed_text_is_kept_for_each_read_that_showed_it() {
    let mut world = World::tiptap("<p>one <b>two</b> 👩‍🔬 three four</p>");
    let mut pages = Vec::new();
    for word in ["two", "👩‍🔬 ", "three"] {
        pages.push(world.read());
        world.retype(word, "");
    }
    world.reload();
    for page in pages {
        let unchanged = json!([{"type": "update", "id": page.blocks[0].id, "block": page.blocks[0].block}]);
        assert_eq!(world.call_from(Some(&page.base), Format::Html, unchanged), [Ok(vec![])]);
    }
}

#[test]
fn past_the_budget_the_busiest_block_must_be_read_again_and_no_other() {
    let mut world = World::tiptap("<p>start</p><p>The oars are here.</p>");
    world.forks.set_budget(Budget { snapshots: 8000, ..Budget::default() });
    let ids = world.ids();
    let base = world.read().base;
    world.retype("oars", "nets");
    read_and_type(&mut world, 60);
    world.reload();
    let update = |id: &str, block| json!({"type": "update", "id": id, "block": block});
    let operations = json!([update(&ids[0], "begin"), update(&ids[1], "The oars are there.")]);
    assert_eq!(world.call_from(Some(&base), Format::Html, operations)[0], Err("base_required"));
    assert!(world.accept_all().ends_with("x</p><p>The nets are there.</p>"));
}

#[test]
fn a_fork_that_fills_the_budget_locks_no_other_out() {
    let mut world = World::tiptap("<p>a</p>");
    world.forks.set_budget(Budget { forks: 20_000, each_fork: 5000, ..Budget::default() });
    let id = world.ids().remove(0);
    let add =
        |words: usize| json!([{"type": "add", "referenceId": id, "position": "after", "blocks": ["b".repeat(words)]}]);
    let input = |words| json!({"operations": add(words)}).to_string();
    world.forks.open(world.replica.doc(), "other", ForkOptions::default()).unwrap();
    let mut send = |fork: &str, words| {
        let mut fork = world.forks.fork(world.replica.doc(), fork).unwrap();
        fork.begin(None, Format::Html).unwrap();
        fork.write(input(words).as_bytes());
        fork.end().results.remove(0).map(drop).map_err(|error| error.code())
    };
    let results = [send(FORK, 17_000), send(FORK, 2000), send("other", 2000), send("other", 4000)];
    assert_eq!(results, [Ok(()), Err("too_large"), Ok(()), Err("too_large")]);
}

#[test]
fn the_copies_of_format_1_are_taken_one_at_a_time_and_deleted() {
    let copies = (1..=400).map(|until| Record {
        fork: String::new(),
        key: format!("past/7/0/{until}"),
        value: Some(vec![b' '; 1 << 20]),
    });
    let (mut forks, unreadable) = Forks::load(copies, [0; 32]);
    let records = forks.take_records();
    assert!(unreadable.is_empty() && records.iter().all(|record| record.value.is_none()));
    assert_eq!(records.iter().filter(|record| record.key.starts_with("past/")).count(), 400);
}

#[test]
fn naming_a_root_does_not_create_it() {
    let mut world = World::tiptap("<p>a</p>");
    let named = |name: &str| ForkOptions {
        fragment: Some(name.to_owned()),
        schema: Some(world.schema.clone()),
        ..ForkOptions::default()
    };
    let doc = world.replica.doc();
    world.forks.peek(doc, named("one"), &ReadQuery::default()).unwrap();
    world.forks.open(doc, "other", named("two")).unwrap();
    assert_eq!(world.forks.open(doc, "long", named(&"n".repeat(257))).unwrap_err().code(), "invalid_request");
    assert_eq!(doc.transact().root_refs().count(), 1);
}

#[test]
fn erasing_history_leaves_no_removed_text_and_pending_changes_stay() {
    let mut world = World::tiptap("<p>The secret oars are in the shed, by a hidden pier.</p>");
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": "The secret oars are in the loft, by a long pier."}]));
    world.retype("secret ", "");
    world.retype("hidden", "stone");
    world.forks.forget_removed_text(world.replica.doc());
    world.reload();
    let stored = String::from_utf8(world.store.values().flatten().copied().collect()).unwrap();
    assert!(!stored.contains("secret") && !stored.contains("hidden"), "{stored}");
    assert_eq!(world.accept_all(), "<p>The oars are in the loft, by a stone pier.</p>");
}

#[test]
fn a_text_that_repeats_a_huge_mark_on_every_run_is_not_copied() {
    let mut world = World::tiptap("<p>a</p>");
    world.edit_unwatched(|txn, root| {
        let text = root.successors(txn).find_map(XmlOut::into_xml_text).unwrap();
        text.insert_with_attributes(txn, 0, &"x".repeat(200), [("link".into(), "y".repeat(50_000).into())].into());
        (0..100).for_each(|at| text.format(txn, 2 * at, 1, [("bold".into(), true.into())].into()));
    });
    let block = world.read().blocks.remove(0);
    assert!(!block.editable && block.reason.unwrap().contains("very large marks"));
}
