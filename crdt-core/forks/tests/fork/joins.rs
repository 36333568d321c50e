//! Changes that a join has brought into a block they were not written for.

use crate::stored_view::as_text;
use crate::teammate::texts;
use crate::world::World;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;
use yfork_content::{Editor, Format, Schema, read_document};
use yfork_forks::{ForkOptions, OnConflict, Status, layout};
use yrs::{Out, Text, XmlFragment};

fn open(editor: Editor, html: &str) -> World {
    let (schema, fragment) = (Schema::full(editor), layout::default_fragment(Some(editor)));
    let doc = read_document(html.as_bytes(), Format::Html, &schema).unwrap().doc;
    let update = layout::encode(&doc, &schema, fragment, &mut StdRng::seed_from_u64(0));
    let (schema, editor, fragment) = (Some(schema), Some(editor), Some(fragment.into()));
    World::new(&update, ForkOptions { schema, editor, fragment, ..ForkOptions::default() }, 1 << 30)
}

fn update(world: &mut World, index: usize, block: &str) {
    let id = world.ids().remove(index);
    world.call(json!([{"type": "update", "id": id, "block": block}]))[0].as_ref().unwrap();
}

/// Joins the second block, which holds `text`, to the first.
fn join(world: &mut World, text: &str) {
    let is_tiptap = world.root.editor == Editor::Tiptap;
    world.edit(|txn, root| {
        if is_tiptap {
            texts(txn, root)[0].push(txn, text);
            return root.remove(txn, 1);
        }
        let root = as_text(root);
        let Out::YXmlText(first) = root.diff(txn, |_| ()).remove(0).insert else { panic!("no block") };
        first.push(txn, text);
        root.remove_range(txn, 1, 1);
    });
}

#[test]
fn a_rebase_strikes_joined_words_that_the_new_type_cannot_hold() {
    for editor in [Editor::Tiptap, Editor::Slate, Editor::Lexical] {
        let mut world = open(editor, "<p>The old pier.</p><p>Bring the oars</p><p>End</p>");
        update(&mut world, 0, "<hr>");
        join(&mut world, "Bring the oars");
        assert_eq!(world.statuses(), [Status::Stale], "{editor:?}");
        let id = world.suggestions().remove(0).id;
        world.fork().rebase(&[id]).unwrap();
        world.frame(None);
        assert!(world.marked().contains("[-The old pier.Bring the oars-]"), "{editor:?}: {}", world.marked());
        assert_eq!(world.accept_all(), "<hr><p>End</p>");
    }
}

#[test]
fn a_change_under_a_rebased_one_says_so_and_returns_when_that_is_rejected() {
    let mut world = open(Editor::Tiptap, "<p>The old pier.</p><p>Bring the oars along</p><p>End</p>");
    update(&mut world, 0, "<hr>");
    update(&mut world, 1, "<p>Bring the nets along</p>");
    join(&mut world, "Bring the oars along");
    let rule = world.suggestions().remove(0).changes.remove(0).id;
    let rebased = world.fork().rebase(&[rule]).unwrap();
    let reasons = Vec::from_iter(world.suggestions().into_iter().flat_map(|it| it.changes).filter_map(|it| it.reason));
    assert_eq!(reasons, ["another suggestion changes the same words; settle that one first"]);
    world.fork().reject(Some(&rebased)).unwrap();
    world.frame(None);
    assert_eq!(world.accept_all(), "<p>The old pier.Bring the nets along</p><p>End</p>");
}

#[test]
fn a_newline_that_follows_code_into_prose_reads_as_the_line_break_it_becomes() {
    for editor in [Editor::Slate, Editor::Lexical] {
        let mut world = open(editor, "<p>Say:</p><pre><code>row the boat ashore</code></pre><p>End</p>");
        update(&mut world, 1, "<pre><code>row the boat\nashore</code></pre>");
        join(&mut world, "row the boat ashore");
        assert_eq!(world.accept_all(), "<p>Say:row the boat<br>ashore</p><p>End</p>", "{editor:?}");
    }
}

#[test]
fn a_retry_brings_back_a_joined_change_that_the_prompt_replaced() {
    let mut world = open(Editor::Tiptap, "<p>The old pier.</p><p>Bring the oars along</p>");
    let (base, ids) = (world.read().base, world.ids());
    let blocks = ["<p>The new pier.</p>", "<p>Bring the nets along</p>"];
    world.call(json!([0, 1].map(|at| json!({"type": "update", "id": ids[at], "block": blocks[at]}))));
    join(&mut world, "Bring the oars along");
    let (before, marked) = (world.suggestions(), world.marked());
    world.fork().set_retry_point();
    let ropes = json!([{"type": "update", "id": ids[1], "block": "<p>Bring the ropes along</p>"}]);
    world.call_from(Some(&base), Format::Html, ropes)[0].as_ref().unwrap();
    assert!(world.marked().contains("ropes") && !world.marked().contains("nets"), "{}", world.marked());
    world.reload();
    world.fork().return_to_retry_point();
    world.frame(None);
    assert_eq!(world.suggestions()[..2], before);
    assert_eq!(world.marked(), marked);
}

#[test]
fn a_retry_brings_back_a_change_to_a_block_that_another_has_joined_since() {
    let mut world = open(Editor::Tiptap, "<p>The old pier.</p><p>Bring the oars along</p>");
    update(&mut world, 0, "<p>The new pier.</p>");
    update(&mut world, 1, "<p>Bring the nets along</p>");
    world.fork().set_retry_point();
    update(&mut world, 0, "<p>The long pier.</p>");
    join(&mut world, "Bring the oars along");
    world.fork().return_to_retry_point();
    world.frame(None);
    assert_eq!(world.accept_all(), "<p>The new pier.Bring the nets along</p>");
}

#[test]
fn an_insertion_stays_pending_when_an_accept_replaces_the_joined_word_beside_it() {
    let mut world = open(Editor::Tiptap, "<p>The old pier.</p><p>Bring the oars along</p>");
    update(&mut world, 0, "<p>The old pier!</p>");
    update(&mut world, 1, "<p>(Now) Bring the oars along</p>");
    join(&mut world, "Bring the oars along");
    assert_eq!(world.marked(), "The old pier[-.-][+!(Now) +]Bring the oars along");
    let first = world.suggestions().remove(0).id;
    world.accept(Some(&[first]), OnConflict::Fail).unwrap();
    assert_eq!(world.accept_all(), "<p>The old pier!(Now) Bring the oars along</p>");
}
