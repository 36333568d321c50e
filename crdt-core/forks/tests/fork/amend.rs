//! A reviewer rewords what a change inserts.

use crate::world::World;
use serde_json::{Value, json};
use yfork_forks::{ChangeView, ForkError, OnConflict, Status};

/// Applies an operation to the first block, and gives the changes.
fn suggest(world: &mut World, mut operation: Value) -> Vec<ChangeView> {
    let id = world.ids().remove(0);
    (operation["id"], operation["referenceId"]) = (json!(id), json!(id));
    world.call(json!([operation]))[0].as_ref().unwrap();
    world.suggestions().pop().unwrap().changes
}

fn update(block: &str) -> Value {
    json!({"type": "update", "block": block})
}

fn add(block: &str) -> Value {
    json!({"type": "add", "position": "after", "blocks": [block]})
}

fn amend(world: &mut World, change: &str, after: &str) -> Result<Option<String>, ForkError> {
    let amended = world.fork().amend(change, after);
    world.frame(None);
    amended
}

#[test]
fn an_amended_change_has_a_new_id_and_its_merge_says_so() {
    for mut world in [World::tiptap("<p>Teh oars in the shedd.</p>"), World::blocknote("<p>Teh oars in the shedd.</p>")]
    {
        let changes = suggest(&mut world, update("<p>The oars in the shed.</p>"));
        let new = amend(&mut world, &changes[1].id, "boat <house>").unwrap().unwrap();
        world.reload();
        assert_eq!(world.marked(), "[-Teh-][+The+] oars in the [-shedd-][+boat <house>+].");
        assert_eq!(amend(&mut world, &changes[1].id, "x"), Err(ForkError::Superseded(changes[1].id.clone())));
        let mut accept = |id: &String| {
            world.accept(Some(std::slice::from_ref(id)), OnConflict::Fail).unwrap().merged.unwrap().1.amended
        };
        assert_eq!([accept(&changes[0].id), accept(&new)], [false, true]);
        assert_eq!(world.html(), "<p>The oars in the boat &lt;house&gt;.</p>");
    }
}

#[test]
fn an_amendment_keeps_the_marks_blocks_and_cells_of_its_change() {
    let table = |a: &str, b: &str| format!("<table><tr><td>a</td>{a}</tr><tr><td>b</td>{b}</tr></table>");
    let (narrow, wide) = (table("", ""), table("<td>x</td>", "<td>y</td>"));
    for (old, operation, after, expected) in [
        ("<p>a b</p>", update("<p>a <b>new</b></p>"), "newer", "<p>a <strong>newer</strong></p>"),
        ("<p>a b</p>", update("<p>a <b>b</b></p>"), "big", "<p>a <strong>big</strong></p>"),
        ("<p>a b c</p>", update("<p>a c</p>"), "x ", "<p>a x c</p>"),
        ("<p>a b</p>", update("<p>a c</p>"), "x\r\ny", "<p>a x<br>y</p>"),
        ("<pre>a b</pre>", update("<pre>a c</pre>"), "x\ny", "a xy</code>"),
        ("<p>a b</p>", update("<h2>a c</h2>"), "Title", "<h2>Title</h2>"),
        ("<p>a</p>", add("<p>one <i>two</i></p>"), "1 two", "<p>1 <em>two</em></p>"),
        ("<p>a</p>", add("<p></p>"), "é😀", "<p>é😀</p>"),
        ("<p>a</p>", add("<ul><li>one</li><li>two</li></ul>"), "1\n2", "<li><p>1</p></li><li><p>2</p></li>"),
        (&narrow, update(&wide), "x\nyes", "<td><p>b</p></td><td><p>yes</p></td>"),
    ] {
        let mut world = World::tiptap(&format!("{old}<p>end</p>"));
        let change = suggest(&mut world, operation).remove(0);
        amend(&mut world, &change.id, after).unwrap();
        assert_eq!(world.suggestions()[0].changes[0].after, Some(after.replace('\r', "")));
        let html = world.accept_all();
        assert!(html.contains(expected), "{html} lacks {expected}");
    }
}

#[test]
fn a_change_that_is_amended_to_the_old_text_is_rejected() {
    for (block, after) in [("<p>a b c</p>", ""), ("<p>a d</p>", "c")] {
        let mut world = World::tiptap("<p>a c</p>");
        let change = suggest(&mut world, update(block)).remove(0);
        assert_eq!(amend(&mut world, &change.id, after), Ok(None));
        assert_eq!(world.statuses(), [Status::Rejected]);
    }
}

#[test]
fn an_amendment_that_has_no_place_changes_nothing() {
    for (operation, cause) in [
        (json!({"type": "delete"}), "inserts no text"),
        (add("<hr>"), "inserts no text"),
        (add("<ul><li>one</li><li>two</li></ul>"), "one line for each block"),
    ] {
        let mut world = World::tiptap("<p>a</p><p>end</p>");
        let changes = suggest(&mut world, operation);
        assert!(amend(&mut world, &changes[0].id, "x").unwrap_err().to_string().contains(cause));
        assert_eq!(world.suggestions()[0].changes, changes);
    }
    let mut world = World::tiptap("<p>old shed</p>");
    let change = suggest(&mut world, update("<p>old loft</p>")).remove(0);
    world.retype("shed", "barn");
    assert_eq!(amend(&mut world, &change.id, "x"), Err(ForkError::Stale(vec![change.id])));
}

#[test]
fn an_amendment_outlasts_a_follow_up() {
    let mut world = World::tiptap("<p>Teh oars in the shedd.</p>");
    let change = suggest(&mut world, update("<p>Teh oars in the shed.</p>")).remove(0);
    amend(&mut world, &change.id, "loft").unwrap();
    suggest(&mut world, json!({"type": "replace", "find": "Teh", "with": "The"}));
    assert!(world.accept(None, OnConflict::Fail).unwrap().merged.unwrap().1.amended);
    assert_eq!(world.html(), "<p>The oars in the loft.</p>");
}
