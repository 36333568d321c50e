//! Searches, and what the log of reads keeps.

use crate::world::{FORK, World};
use serde_json::json;
use yfork_content::{Editor, Format, Schema};
use yfork_forks::{AcceptOptions, ForkOptions, ReadQuery, Status};

fn short_ids(world: &mut World, limit: usize) -> Vec<String> {
    let page = world.fork().read(&ReadQuery { short_ids: true, limit, ..ReadQuery::default() }).unwrap();
    world.save();
    page.blocks.into_iter().map(|block| block.id).collect()
}

#[test]
fn a_search_finds_any_stretch_of_a_blocks_plain_text() {
    let html = r#"<p>Οδός <b>ΝΗΣΟΣ</b><br>İzmir pier</p><p></p><ul><li>ΟΔΟΣ<ul><li>oars</li></ul></li><li>rope</li></ul>
        <table><tr><td>tide<br>low</td><td></td><td>Café</td></tr><tr><td>a</td><td>b</td><td>c</td></tr></table>
        <img src="https://example.com/a.png" alt="Harbour chart"><blockquote><p>one</p><p>two</p></blockquote>"#;
    for editor in [Editor::Tiptap, Editor::BlockNote] {
        let mut world = World::of(Schema::full(editor), html);
        let mut read = |find| {
            let query = ReadQuery { find, format: Format::Text, limit: usize::MAX, ..ReadQuery::default() };
            let blocks = world.fork().read(&query).unwrap().blocks.into_iter();
            Vec::from_iter(blocks.map(|it| (it.id, it.block.as_str().unwrap().to_lowercase())))
        };
        let all = read(None);
        assert!(all.iter().any(|(_, text)| text == "harbour chart"));
        for (_, text) in &all {
            for stretch in Vec::from_iter(text.chars()).windows(5).map(String::from_iter) {
                let holding = Vec::from_iter(all.iter().filter(|(_, text)| text.contains(&stretch)).cloned());
                assert_eq!(read(Some(stretch.clone())), holding, "{stretch}");
            }
        }
        assert_eq!(read(Some("onetwo".to_owned())), []);
    }
}

#[test]
fn short_ids_that_come_after_a_read_share_records_and_outlast_a_restart() {
    let mut world = World::tiptap(&String::from_iter((0..40).map(|n| format!("<p>Entry {n}.</p>"))));
    world.ids();
    world.save();
    // This block's reads change before it gets a short id, and the next one's after.
    world.retype("Entry 0.", "Note 0.");
    world.ids();
    world.save();
    let records = world.store.len();
    // Records are read in the order of their keys, in which 10 comes before 2.
    let ids = (1..=12).map(|page| short_ids(&mut world, 3 * page)).last().unwrap();
    assert_eq!(world.store.len(), records + 12);
    world.retype("Entry 1.", "Note 1.");
    let base = world.read().base;
    world.reload();
    let update = |n: usize, word: &str| json!({"type": "update", "id": ids[n], "block": format!("<p>{word} {n}!</p>")});
    let operations = json!([update(0, "Note"), update(1, "Note"), update(35, "Entry")]);
    // Both states of each changed block are known, so a call has to say which it means.
    assert_eq!(world.call(operations.clone())[..2], [Err("base_required"), Err("base_required")]);
    let results = world.call_from(Some(&base), Format::Html, operations);
    assert!(results.iter().all(Result::is_ok), "{results:?}");
    let changes = world.suggestions().into_iter().filter(|it| it.status == Status::Pending).map(|it| it.changes.len());
    assert_eq!(Vec::from_iter(changes), [1, 1, 1]);
    assert_eq!(short_ids(&mut world, 36), ids);
    assert!(world.accept_all().starts_with("<p>Note 0!</p><p>Note 1!</p><p>Entry 2.</p>"));
}

#[test]
fn a_reviewers_read_is_not_noted() {
    let mut world = World::tiptap("<p>one two</p>");
    let id = world.ids().remove(0);
    world.retype("one", "only one");
    world.save();
    let stored = world.store.clone();
    let page = world.fork().read(&ReadQuery { as_reviewer: true, short_ids: true, ..ReadQuery::default() }).unwrap();
    assert_eq!((&page.blocks[0].id, page.blocks[0].block.as_str()), (&id, Some("<p>only one two</p>")));
    world.save();
    assert_eq!(world.store, stored);
    // The writer has not seen the new word, so leaving it out does not remove it.
    world.call(json!([{"type": "update", "id": id, "block": "<p>one three</p>"}]));
    assert_eq!(world.accept_all(), "<p>only one three</p>");
}

#[test]
fn a_read_outlasts_the_last_accept_of_another_fork() {
    let mut world = World::tiptap("<p>one and two</p>");
    let (page, doc) = (world.read(), world.replica.doc().clone());
    let update = |html: &str| json!([{"type": "update", "id": page.blocks[0].id, "block": html}]);
    world.forks.open(&doc, "other", ForkOptions::default()).unwrap();
    let mut other = world.forks.fork(&doc, "other").unwrap();
    other.begin(None, Format::Html).unwrap();
    other.write(json!({ "operations": update("<p>six and two</p>") }).to_string().as_bytes());
    other.end();
    drop(other);
    let options = AcceptOptions { closes_if_emptied: true, ..AcceptOptions::default() };
    world.forks.accept(&mut world.replica, "other", &options).unwrap();
    world.forks.close("other");
    world.call_unwatched(&page.base, update("<p>one and ten</p>"));
    assert_eq!(world.preview(), "<p>six and ten</p>");
}

#[test]
fn an_accept_keeps_what_was_read_unless_it_ends_the_only_fork() {
    for (count, closes_if_emptied, is_kept) in [(1, true, true), (2, false, true), (2, true, false)] {
        let mut world = World::tiptap("<p>one and two</p><p>last</p>");
        let blocks = world.ids();
        let update = |at: usize, html: &str| json!({"type": "update", "id": blocks[at], "block": html});
        let made = world.call(json!([update(0, "<p>six and two</p>"), update(1, "<p>end</p>")]));
        let ids = Vec::from_iter(made.into_iter().take(count).flat_map(Result::unwrap));
        let options = AcceptOptions { ids: Some(&ids), closes_if_emptied, ..AcceptOptions::default() };
        world.forks.accept(&mut world.replica, FORK, &options).unwrap();
        world.save();
        let mut shared = world.store.iter().filter(|((fork, _), _)| fork.is_empty());
        assert_eq!(shared.any(|(_, value)| String::from_utf8_lossy(value).contains("one and two")), is_kept);
    }
}
