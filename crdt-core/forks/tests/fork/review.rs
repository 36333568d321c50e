//! Suggestions beside people's edits: what merges, what turns stale, and what settling does.

use crate::world::{FORK, World, resolve};
use serde_json::json;
use std::sync::Arc;
use yfork_content::Format;
use yfork_forks::{ForkError, ForkOptions, OnConflict, Status, suggestion_of};

const SHED: &str = "<p>The rake is in the shed today.</p><p>Other</p>";
const LOFT: &str = "<p>The rake is in the loft today.</p>";

/// The model reads, a teammate edits, and only then the model writes.
fn late_update(old: &str, new: &str) -> World {
    let mut world = World::tiptap(SHED);
    let id = world.ids().remove(0);
    world.retype(old, new);
    world.reload();
    world.call(json!([{"type": "update", "id": id, "block": LOFT}]));
    world
}

#[test]
fn an_edit_clear_of_every_hunk_merges() {
    for (old, new, expected) in [
        ("rake", "spade", "The spade is in the loft today."),
        ("the shed", "the old shed", "The rake is in the old loft today."),
        ("shed", "shed,", "The rake is in the loft, today."),
    ] {
        assert_eq!(late_update(old, new).accept_all(), format!("<p>{expected}</p><p>Other</p>"));
    }
}

#[test]
fn an_edit_of_what_is_replaced_makes_it_stale() {
    for new in ["barn", "shred", "she", "sheds", "woodshed", ""] {
        let mut world = late_update("shed", new);
        let suggestion = world.suggestions().remove(0);
        assert_eq!(suggestion.status, Status::Stale, "{new}");
        assert_eq!(suggestion.current.unwrap(), format!("<p>The rake is in the {new} today.</p>"));
        assert!(!world.marked().contains('['));
        assert_eq!(world.accept(None, OnConflict::Fail).unwrap_err(), ForkError::Stale(vec![suggestion.id]));
    }
}

#[test]
fn rebase_shows_what_it_would_overwrite() {
    let mut world = late_update("shed", "barn");
    let stale = vec![world.suggestions().remove(0).id];
    assert_ne!(world.fork().rebase(&stale).unwrap(), stale);
    world.frame(None);
    assert_eq!(world.marked(), "The rake is in the [-barn-][+loft+] today.|Other");
    assert_eq!(world.accept(Some(&stale), OnConflict::Fail).unwrap_err(), ForkError::Superseded(stale[0].clone()));
}

#[test]
fn a_removed_block_leaves_its_suggestions_stale_and_rebase_finds_its_place() {
    let mut world = World::tiptap("<p>a</p><p>b</p><p>c</p>");
    let id = world.ids().remove(1);
    world.remove_block(1);
    let made = world.call(json!([
        {"type": "update", "id": id, "block": "<p>B</p>"},
        {"type": "add", "referenceId": id, "position": "after", "blocks": ["<p>x</p>", "<p>y</p>"]},
    ]));
    assert_eq!(world.statuses(), [Status::Stale; 3]);
    world.fork().rebase(&made.into_iter().flatten().flatten().collect::<Vec<_>>()).unwrap();
    assert_eq!(world.accept_all(), "<p>a</p><p>B</p><p>x</p><p>y</p><p>c</p>");
}

#[test]
fn an_element_that_the_editor_reused_is_another_block() {
    let mut world = World::tiptap("<p>First one.</p><p>Other</p>");
    let id = world.ids().remove(0);
    world.call(json!([
        {"type": "update", "id": id, "block": "<h2>First one.</h2>"},
        {"type": "add", "referenceId": id, "position": "after", "blocks": ["<p>x</p>"]},
    ]));
    world.retype("First one.", "Second block.");
    assert_eq!(world.statuses(), [Status::Stale; 2]);
}

#[test]
fn a_retype_copies_what_people_have_typed_since() {
    for mut world in [World::tiptap(SHED), World::blocknote(SHED)] {
        let id = world.ids().remove(0);
        world.call(json!([{"type": "update", "id": id, "block": LOFT.replace("p>", "h2>")}]));
        world.retype("today", "today and tomorrow");
        assert_eq!(world.accept_all(), "<h2>The rake is in the loft today and tomorrow.</h2><p>Other</p>");
    }
}

#[test]
fn a_block_read_in_two_states_needs_a_base() {
    let mut world = World::tiptap(SHED);
    let first = world.read();
    world.retype("rake", "spade");
    let second = world.read();
    let update = |index: usize, block| json!([{"type": "update", "id": first.blocks[index].id, "block": block}]);
    assert_eq!(world.call(update(0, LOFT)), [Err("base_required")]);
    assert!(world.call(update(1, "<p>Other</p>"))[0].is_ok());
    world.call_from(Some(&first.base), Format::Html, update(0, LOFT));
    assert_eq!(world.marked(), "The spade is in the [-shed-][+loft+] today.|Other");
    world.call_from(Some(&second.base), Format::Html, update(0, LOFT));
    assert_eq!(world.marked(), "The [-spade-][+rake+] is in the [-shed-][+loft+] today.|Other");
    assert_eq!(world.fork().begin(Some("r9"), Format::Html), Err(ForkError::UnknownBase("r9".to_owned())));
}

#[test]
fn suggestions_settle_in_any_order() {
    let orders = [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1], [1, 3, 0, 2]];
    for (order, nests) in orders.into_iter().flat_map(|order| [(order, false), (order, true)]) {
        let html = "<p>old</p><p>end</p>";
        let mut world = if nests { World::blocknote(html) } else { World::tiptap(html) };
        let id = world.ids().remove(0);
        let made = world.call(json!([
            {"type": "add", "referenceId": id, "position": "after", "blocks": ["<p>1</p>", "<p>2</p>", "<p>3</p>"]},
            {"type": "delete", "id": id},
        ]));
        let ids: Vec<String> = made.into_iter().flatten().flatten().collect();
        for index in order {
            world.accept(Some(&ids[index..=index]), OnConflict::Fail).unwrap();
            world.reload();
        }
        assert_eq!(world.html(), "<p>1</p><p>2</p><p>3</p><p>end</p>");
    }
}

#[test]
fn a_writer_can_go_on_after_an_accept_without_reading_again() {
    let mut world = World::tiptap(SHED);
    let id = world.ids().remove(0);
    for block in [LOFT, "<h2>The rake is in the loft today.</h2>", "<h2>The rake is in the loft now.</h2>"] {
        world.call(json!([{"type": "update", "id": id, "block": block}]));
        world.accept(None, OnConflict::Fail).unwrap();
        assert_eq!(world.html(), format!("{block}<p>Other</p>"));
    }
}

#[test]
fn changing_one_word_of_a_long_paragraph_is_a_small_update() {
    let text = "lorem ipsum dolor sit amet ".repeat(19);
    let mut world = World::tiptap(&format!("<p>{text}needle {text}end</p>"));
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": format!("<p>{text}thread {text}end</p>")}]));
    let (update, _) = world.accept(None, OnConflict::Fail).unwrap().merged.unwrap();
    assert!(update.len() < 50, "{} bytes", update.len());
}

#[test]
fn two_forks_on_one_block_merge_or_turn_stale() {
    for (other, status) in [
        ("<p>A rake is in the shed today.</p>", Status::Pending),
        ("<p>The rake is in the barn today.</p>", Status::Stale),
    ] {
        let mut world = World::tiptap(SHED);
        let id = world.ids().remove(0);
        world.call(json!([{"type": "update", "id": id, "block": LOFT}]));
        world.forks.open(world.replica.doc(), "other", ForkOptions::default()).unwrap();
        let mut fork = world.forks.fork(world.replica.doc(), "other").unwrap();
        fork.begin(None, Format::Html).unwrap();
        fork.write(json!({"operations": [{"type": "update", "id": id, "block": other}]}).to_string().as_bytes());
        fork.end();
        drop(fork);
        let (update, _) = world.forks.accept(&mut world.replica, "other", &Default::default()).unwrap().merged.unwrap();
        assert!(world.forks.take_changed().contains(&FORK.to_owned()));
        world.frame(Some(&update));
        assert_eq!(world.statuses(), [status]);
    }
}

#[test]
fn a_revert_proposes_the_inverse_and_keeps_later_typing() {
    let html = "<p>one two</p><p>gone</p><p>gone too</p><p>moved</p><h2>title</h2><p>last</p>";
    for mut world in [World::tiptap(html), World::blocknote(html)] {
        let ids = world.ids();
        world.call(json!([
            {"type": "update", "id": ids[0], "block": "<p>one <b>three</b></p>"},
            {"type": "delete", "id": ids[2]},
            {"type": "delete", "id": ids[1]},
            {"type": "move", "id": ids[3], "referenceId": ids[0], "position": "before"},
            {"type": "update", "id": ids[4], "block": "<h3>title</h3>"},
            {"type": "add", "referenceId": ids[5], "position": "after", "blocks": ["<h2>new</h2>"]},
        ]));
        let (_, merge) = world.accept(None, OnConflict::Fail).unwrap().merged.unwrap();
        world.retype("one", "mine, one");
        world.forks.close(FORK);
        world.forks.open_revert(world.replica.doc(), FORK, &merge, None).unwrap();
        world.watch();
        assert_eq!(world.accept_all(), html.replace("one two", "mine, one two"));
    }
}

#[test]
fn hundreds_of_changes_in_one_text_are_accepted() {
    let html = |word: &str| {
        let parts = (0..200).map(|n| format!("🙂 stays {word} here <strong>and {word} {n}</strong> too. "));
        format!("<p>{}End</p>", String::from_iter(parts))
    };
    let mut world = World::tiptap(&html("ferry"));
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": html("barge")}]));
    assert_eq!(world.suggestions()[0].changes.len(), 400);
    assert_eq!(world.accept_all(), html("barge"));
}

#[test]
fn a_view_is_shared_until_its_own_block_changes() {
    let mut world = World::tiptap(SHED);
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": LOFT}]));
    let first = world.fork().suggestions().remove(0);
    world.retype("Other", "Another");
    assert!(Arc::ptr_eq(&first, &world.fork().suggestions()[0]));
    world.retype("today", "today, Sam");
    assert_eq!(world.suggestions()[0].after.as_deref(), Some("<p>The rake is in the loft today, Sam.</p>"));
}

#[test]
fn current_follows_the_block_that_took_over_an_editor_id() {
    let mut world = World::blocknote(SHED);
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": LOFT}]));
    world.replace_block(0, "Dragged", id.trim_end_matches('$'));
    assert_eq!(world.suggestions()[0].current.as_deref(), Some("<p>Dragged</p>"));
    world.forks.take_changed();
    world.retype("Dragged", "Dragged here");
    assert_eq!(world.forks.take_changed(), [FORK]);
    assert_eq!(world.suggestions()[0].current.as_deref(), Some("<p>Dragged here</p>"));
}

#[test]
fn an_accept_does_not_rely_on_formats_that_mark_nothing() {
    let mut world = World::tiptap("<p>one <b>two</b></p>");
    // yrs leaves the formats of the deleted word behind, and the viewer deletes them in its own copy.
    world.retype("one two", "one");
    let id = world.ids().remove(0);
    world.call(json!([{"type": "update", "id": id, "block": "<p>one <b>more</b></p>"}]));
    assert_eq!(world.accept_all(), "<p>one <strong>more</strong></p>");
}

#[test]
fn suggestions_under_a_retyped_block_keep_their_own_ids() {
    for chosen in 0..1 << 5 {
        let mut world = World::blocknote("<ul><li>a<ul><li>b<ul><li>c</li></ul></li><li>d</li></ul></li></ul>");
        let blocks = world.ids();
        let made = world.call(json!([
            {"type": "update", "id": blocks[0], "block": "<h2>a</h2>"},
            {"type": "update", "id": blocks[1], "block": "<h3>b</h3>"},
            {"type": "replace", "id": blocks[2], "find": "c", "with": "C"},
            {"type": "add", "referenceId": blocks[2], "position": "after", "blocks": ["<p>new</p>"]},
            {"type": "delete", "id": blocks[3]},
        ]));
        let ids = made.into_iter().flatten().flatten().enumerate();
        let ids: Vec<String> = ids.filter(|(bit, _)| chosen >> bit & 1 == 1).map(|(_, id)| id).collect();
        let shown = resolve(&world.view(), &|id| ids.iter().any(|accepted| accepted == suggestion_of(id)));
        world.accept(Some(&ids), OnConflict::Fail).unwrap();
        assert_eq!(world.html(), world.html_of(&shown), "{chosen:05b}");
    }
}

#[test]
fn retyping_every_level_of_a_deep_list_draws_a_bounded_copy() {
    const DEPTH: usize = 24;
    let mut world = World::blocknote(&"<ul><li>item".repeat(DEPTH));
    let retype = |id| json!({"type": "update", "id": id, "block": "<p>item</p>"});
    let operations = json!({"operations": Vec::from_iter(world.ids().into_iter().map(retype))});
    world.stream(&operations.to_string(), None, Format::Html, std::iter::repeat(usize::MAX));
    assert_eq!(world.statuses(), [Status::Pending; DEPTH]);
    assert!(world.marked().matches("item").count() < 16 * DEPTH * DEPTH);
}

const FERRY: &str = "The ferry leaves at seven today.";

#[test]
fn changes_follow_a_swap_however_much_the_texts_share() {
    for other in ["The oars are here.", "We rest today.", "The ferry leaves at ten today.", "The ferry"] {
        let mut world = World::tiptap(&format!("<p>{FERRY}</p><p>{other}</p>"));
        let id = world.ids().remove(0);
        world.call(json!([
            {"type": "update", "id": id, "block": format!("<h2>{FERRY}</h2>")},
            {"type": "add", "referenceId": id, "position": "after", "blocks": ["<p>x</p>"]},
        ]));
        world.swap(0, 1);
        world.retype(other, &format!("{other} Really"));
        world.reload();
        assert_eq!(world.accept_all(), format!("<p>{other} Really</p><h2>{FERRY}</h2><p>x</p>"));
    }
}

#[test]
fn changes_follow_a_swap_in_a_list() {
    let list = |items: &str| format!("<ul><li>{}</li></ul>", items.replace(", ", "</li><li>"));
    for (rewritten, expected) in [
        ("Sell oars, Buy rope, Buy tar", "Buy rope, Sell oars, Buy tar"),
        ("Buy oars, Row, Buy rope, Buy tar", "Buy rope, Buy oars, Row, Buy tar"),
        ("Buy oars, Buy rope, Sell tar", "Buy rope, Buy oars, Sell tar"),
    ] {
        let mut world = World::tiptap(&(list("Buy oars, Buy rope, Buy tar") + "<p></p>"));
        let id = world.ids().remove(0);
        world.call(json!([{"type": "update", "id": id, "block": list(rewritten)}]));
        world.swap(0, 1);
        assert_eq!(world.accept_all().replace("<p>", "").replace("</p>", ""), list(expected));
    }
}

#[test]
fn edits_of_similar_paragraphs_are_no_swap() {
    let mut world = World::tiptap("<p>Buy oars</p><p>Buy oars and rope</p><p>A long paragraph to join on</p>");
    let id = world.ids().remove(0);
    world.call(json!([{"type": "replace", "id": id, "find": "Buy", "with": "Sell"}]));
    world.retype("and rope", "and rope soon");
    world.retype("oars", "oars and tar");
    world.remove_block(2);
    world.retype("tar", "tar. A long paragraph to join on");
    assert_eq!(world.statuses(), [Status::Pending]);
}

#[test]
fn a_retry_returns_to_the_suggestions_that_the_prompt_found() {
    let mut world = World::tiptap("<p>one</p><p>two</p><p>three</p><p>four</p>");
    let ids = world.ids();
    let update = |id: &str, text: &str| json!({"type": "update", "id": id, "block": format!("<p>{text}</p>")});
    world.call(json!([
        update(&ids[0], "first"),
        update(&ids[1], "second"),
        {"type": "add", "referenceId": ids[1], "position": "after", "blocks": ["<p>added</p>"]},
        update(&ids[2], "third"),
    ]));
    let earlier = world.suggestions();
    world.fork().set_retry_point();
    for _ in 0..2 {
        let made = world.call(json!([
            update(&ids[2], "3rd"),
            update(&ids[0], "1st"),
            update(&ids[0], "1."),
            update(&ids[1], "two"),
            {"type": "delete", "id": earlier[2].block},
            update(&ids[3], "4th"),
        ]));
        world.fork().reject(Some(made[0].as_ref().unwrap())).unwrap();
        world.reload();
        world.fork().return_to_retry_point();
        world.reload();
        let pending = world.suggestions().into_iter().filter(|suggestion| suggestion.status == Status::Pending);
        assert_eq!(Vec::from_iter(pending), earlier[..3]);
    }
    assert_eq!(world.accept_all(), "<p>first</p><p>second</p><p>added</p><p>three</p><p>four</p>");
}

#[test]
fn a_delete_that_is_pending_again_leaves_what_it_covers_stale() {
    for by_rebase in [true, false] {
        let mut world = World::blocknote("<ul><li>parent<ul><li>child</li></ul></li></ul><p>other</p>");
        let ids = world.ids();
        let delete = world.call(json!([{"type": "delete", "id": ids[0]}])).remove(0).unwrap();
        world.retype("parent", "parents");
        world.call(json!([{"type": "move", "id": ids[2], "referenceId": ids[1], "position": "after"}]));
        assert_eq!(world.statuses(), [Status::Stale, Status::Pending]);
        if by_rebase {
            world.fork().rebase(&delete).unwrap();
        } else {
            world.retype("parents", "parent");
        }
        assert_eq!(world.statuses(), [Status::Pending, Status::Stale]);
        world.accept(None, OnConflict::Skip).unwrap();
        assert_eq!(world.html(), "<p>other</p>");
    }
}

/// The server decides by this measure whether a request is quick enough to share its thread with other documents.
#[test]
fn a_fork_s_bytes_count_settled_suggestions_and_the_block_that_it_adds_beside() {
    let mut world = World::tiptap(&format!("<p>{}</p><p>short</p>", "long ".repeat(20_000)));
    let ids = world.ids();
    let add = |id: &str, count| json!([{"type": "add", "referenceId": id, "position": "after", "blocks": vec!["<p>new</p>"; count]}]);
    let made = world.call(add(&ids[1], 100)).remove(0).unwrap();
    world.fork().reject(Some(&made)).unwrap();
    assert!((10_000..50_000).contains(&world.forks.bytes(FORK)));
    world.call(add(&ids[0], 1));
    assert!(world.forks.bytes(FORK) > 100_000);
}
