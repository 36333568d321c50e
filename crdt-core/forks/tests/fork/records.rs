//! Stored forks: whatever is written reads back, and damage stays where it is.

use crate::world::{FORK, World, import};
use serde_json::json;
use std::collections::HashMap;
use yfork_content::{Editor, Schema};
use yfork_forks::{AcceptOptions, ForkError, ForkOptions, Forks, OnConflict, ReadQuery, Record, Start, Status};
use yrs::{Any, Xml, XmlElementPrelim, XmlFragment};

#[test]
fn no_name_or_value_in_the_document_makes_a_fork_unreadable() {
    let mut world = World::new(&import(&Schema::stock(Editor::Tiptap), "<p>a</p>"), ForkOptions::default(), 1 << 30);
    world.forks.close(FORK);
    world.edit_unwatched(|txn, root| {
        for name in ["my col", "a|b", "(", "", "text", "doc"] {
            root.push_back(txn, XmlElementPrelim::new("box", [XmlElementPrelim::empty(name).into()]));
        }
        let paragraph = root.get(txn, 0).unwrap().into_xml_element().unwrap();
        let value = HashMap::from([("$serde_json::private::RawValue".to_owned(), Any::from(1))]);
        paragraph.insert_attribute(txn, "data", Any::from(value));
        paragraph.insert_attribute(txn, "id", "a\0b");
    });
    world.forks.open(world.replica.doc(), FORK, ForkOptions::default()).unwrap();
    let operation = json!({"type": "update", "id": world.ids()[0], "block": "b"});
    world.fork().begin(None, Default::default()).unwrap();
    world.fork().write(json!([operation]).to_string().as_bytes());
    world.fork().end();
    world.save();
    assert!(world.store.keys().all(|(_, key)| !key.contains('\0')));
    let (mut forks, unreadable) = Forks::load(world.records(), [1; 32]);
    assert_eq!(unreadable, [""; 0]);
    assert_eq!(forks.accept(&mut world.replica, FORK, &AcceptOptions::default()).unwrap().accepted.len(), 1);
}

#[test]
fn a_damaged_record_costs_only_its_own_fork() {
    let mut world = World::tiptap("<p>one two</p>");
    world.forks.open(world.replica.doc(), "other", ForkOptions::default()).unwrap();
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": "one three"}]));
    world.retype("one", "only one");
    for (fork, key) in world.store.keys() {
        let damage = |it: Record| {
            if (&it.fork, &it.key) == (fork, key) { Record { value: Some(b"{".into()), ..it } } else { it }
        };
        let (mut forks, unreadable) = Forks::load(world.records().into_iter().map(damage), [1; 32]);
        assert_eq!(unreadable, Vec::from_iter(Some(fork.clone()).filter(|fork| !fork.is_empty())), "{key}");
        for id in [FORK, "other"] {
            assert_eq!(forks.fork(world.replica.doc(), id).is_ok(), id != fork, "{key}");
        }
    }
}

#[test]
fn an_accept_that_comes_back_after_a_restore_is_not_applied_again() {
    let html = "<p>one three</p><ul><li>a</li></ul><p>end</p>";
    for mut world in [World::tiptap(html), World::blocknote(html)] {
        let blocks = world.read().blocks;
        let list = blocks[1].block.as_str().unwrap().replace("</li>", "</li><li>b</li>");
        world.call(json!([
            {"type": "update", "id": blocks[0].id, "block": "<p>one two three</p>"},
            {"type": "update", "id": blocks[1].id, "block": list},
            {"type": "add", "referenceId": blocks[2].id, "position": "before", "blocks": ["<h2>new</h2>", "<hr>", "<p>The ferry leaves at seven.</p>"]},
        ]));
        let (snapshot, store) = (world.replica.snapshot(), world.store.clone());
        world.accept_all();
        world.retype("new", "newer");
        world.retype("seven", "eight");
        let (expected, returning) = (world.html(), world.replica.snapshot());

        world.store = store;
        world.replica = yfork_yjs::guard::Replica::load(1 << 41, Default::default(), [&snapshot[..]]).unwrap();
        world.reload();
        world.receive(&returning);
        assert!(world.statuses().iter().all(|status| *status == Status::Stale), "{:?}", world.statuses());
        let Err(ForkError::Stale(stale)) = world.accept(None, OnConflict::Fail) else { panic!("it was accepted") };
        assert_eq!(world.fork().rebase(&stale).unwrap(), [""; 0]);
        assert_eq!(world.html(), expected);
    }
}

#[test]
fn a_page_of_new_blocks_is_one_record_and_later_reads_count_over_it() {
    let mut world = World::tiptap("<p>one</p><p>two</p><p>three</p><p>four</p>");
    let read = |world: &mut World, start, short_ids| {
        let page = world.fork().read(&ReadQuery { start, limit: 2, short_ids, ..ReadQuery::default() }).unwrap();
        world.reload();
        let count = |kind| world.store.keys().filter(|(_, key)| key.starts_with(kind)).count();
        (page, [count("shown/"), count("read/")])
    };
    let (first, counts) = read(&mut world, Start::Top, false);
    assert_eq!(counts, [1, 0]);
    let (second, counts) = read(&mut world, Start::After(first.next.unwrap()), true);
    assert_eq!(counts, [2, 0]);
    let (again, counts) = read(&mut world, Start::Top, true);
    assert_eq!(counts, [2, 2]);

    // Only the records can tell what these short ids mean.
    world.call(json!([
        {"type": "update", "id": again.blocks[1].id, "block": "2"},
        {"type": "update", "id": second.blocks[0].id, "block": "3"},
    ]));
    assert_eq!(world.preview(), "<p>one</p><p>2</p><p>3</p><p>four</p>");
}
