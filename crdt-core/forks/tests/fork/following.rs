//! The laws of following and of late typing, over random sessions. `FORK_CASES` and `FORK_SEED` work as for the others.

use crate::model::Model;
use crate::teammate::{plain, rewrite, texts, units};
use crate::world::{World, client, receive};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use std::collections::BTreeSet;
use yfork_content::{Editor, Schema};
use yfork_forks::{OnConflict, ReadQuery, Status};
use yrs::{Text, Transact, XmlElementPrelim, XmlFragment, XmlTextPrelim};

/// So few that paragraphs often look alike.
const WORDS: [&str; 12] =
    ["the", "ferry", "leaves", "at", "seven", "pier", "oars", "rope", "café", "𝒳ray", "shed", "and"];

pub fn each_seed(
    default_cases: u64,
    session: impl Fn(u64, &mut StdRng) -> [usize; 2] + std::panic::RefUnwindSafe,
) -> [usize; 2] {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let first = setting("FORK_SEED", 0);
    let (mut totals, mut failed) = ([0; 2], Vec::new());
    for seed in first..first + setting("FORK_CASES", default_cases) {
        match std::panic::catch_unwind(|| session(seed, &mut StdRng::seed_from_u64(seed))) {
            Ok(counts) => totals = [totals[0] + counts[0], totals[1] + counts[1]],
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "{} failed, with FORK_SEED one of {failed:?}", failed.len());
    totals
}

/// A word, and a number that tells it from those that read the same.
type Word = (usize, &'static str);

#[derive(Clone, Debug)]
struct Line {
    tag: &'static str,
    words: Vec<Word>,
}

impl Line {
    fn text(&self) -> String {
        self.words.iter().map(|(_, word)| format!("{word} ")).collect()
    }
}

/// A document as its writer means it.
struct Truth {
    lines: Vec<Line>,
    numbered: usize,
}

impl Truth {
    fn word(&mut self, rng: &mut StdRng) -> Word {
        self.numbered += 1;
        (self.numbered, WORDS.choose(rng).unwrap())
    }

    /// One of the edits that an editor writes as a deletion and a copy, or plain typing.
    fn edit(&mut self, rng: &mut StdRng) {
        let [line, other] = [(); 2].map(|()| rng.random_range(0..self.lines.len()));
        let at = rng.random_range(0..=self.lines[line].words.len());
        match rng.random_range(0..7) {
            0 | 1 => {
                let words = self.lines[line].words.split_off(at);
                self.lines.insert(line + 1, Line { tag: "paragraph", words });
            }
            2 if line > 0 => {
                let joined = self.lines.remove(line);
                self.lines[line - 1].words.extend(joined.words);
            }
            3 => self.lines[line].tag = if self.lines[line].tag == "heading" { "paragraph" } else { "heading" },
            4 => {
                let dragged = self.lines.remove(line);
                self.lines.insert(other, dragged);
            }
            5 => self.lines.swap(line, other),
            _ => {
                let word = (0, "typed");
                self.lines[line].words.insert(at, word);
            }
        }
    }

    /// Writes itself as y-prosemirror does: equal blocks at either end stay, and the others are rewritten in place.
    fn write(&self, earlier: &[Line], world: &mut World) {
        let same = |(a, b): &(&Line, &Line)| (a.tag, a.text()) == (b.tag, b.text());
        let head = earlier.iter().zip(&self.lines).take_while(same).count();
        let tail = earlier[head..].iter().rev().zip(self.lines[head..].iter().rev()).take_while(same).count();
        let (old, new) = (&earlier[head..earlier.len() - tail], &self.lines[head..self.lines.len() - tail]);
        world.edit_unwatched(|txn, root| {
            for (offset, line) in new.iter().enumerate() {
                let index = (head + offset) as u32;
                if old.get(offset).is_some_and(|old| old.tag == line.tag) {
                    let text = texts(txn, root).remove(index as usize);
                    rewrite(txn, &text, &line.text());
                    continue;
                }
                if offset < old.len() {
                    root.remove(txn, index);
                }
                root.insert(txn, index, XmlElementPrelim::new(line.tag, [XmlTextPrelim::new(line.text()).into()]));
            }
            (new.len()..old.len()).for_each(|_| root.remove(txn, (head + new.len()) as u32));
        });
    }
}

/// The words of the lines that read like another. Nothing in an update says which of those went where.
fn twinned(lines: &[Line]) -> impl Iterator<Item = usize> {
    let has_twin = |line: &&Line| lines.iter().filter(|other| other.text() == line.text()).count() > 1;
    lines.iter().filter(has_twin).flat_map(|line| line.words.iter().map(|(number, _)| *number))
}

#[test]
fn an_untouched_change_is_stale_only_if_it_has_two_places_and_never_lands_on_other_words() {
    let [followed, ambiguous] = each_seed(300, |_, rng| {
        let mut truth = Truth { lines: Vec::new(), numbered: 0 };
        for _ in 0..rng.random_range(2..6) {
            let words = (0..rng.random_range(2..9)).map(|_| truth.word(rng)).collect();
            truth.lines.push(Line { tag: "paragraph", words });
        }
        let mut world = World::tiptap("<p>x</p>");
        truth.write(&[Line { tag: "paragraph", words: vec![(0, "x")] }], &mut world);
        let (page, first) = (world.read(), truth.lines.clone());
        let chosen = Vec::from_iter(first.iter().map(|line| line.words.choose(rng).unwrap().0));
        let renamed = |line: &Line, numbers: &[usize]| -> String {
            let word = |(number, word): &Word| {
                if numbers.contains(number) { format!("m{number}x ") } else { format!("{word} ") }
            };
            line.words.iter().map(word).collect()
        };
        let (mut doubtful, suggests_at) = (BTreeSet::new(), rng.random_range(0..3));
        for step in 0..rng.random_range(3..7) {
            // Some edits come between the read and the operations.
            if step == suggests_at {
                let replace = |(line, id)| json!({"type": "replace", "id": id, "find": Line::text(line), "with": renamed(line, &chosen)});
                let operations = Vec::from_iter(first.iter().zip(page.blocks.iter().map(|it| &it.id)).map(replace));
                assert!(world.call_unwatched(&page.base, json!(operations)).results.iter().all(Result::is_ok));
            }
            let earlier = truth.lines.clone();
            truth.edit(rng);
            doubtful.extend(twinned(&earlier).chain(twinned(&truth.lines)));
            truth.write(&earlier, &mut world);
            if rng.random_ratio(1, 12) {
                world.reload();
            }
        }
        let changes = world.suggestions().into_iter().flat_map(|suggestion| suggestion.changes);
        let pending = Vec::from_iter(changes.filter(|change| change.status == Status::Pending));
        let has_change =
            |number: &usize| pending.iter().any(|it| it.after.as_ref().unwrap().contains(&format!("m{number}x")));
        let (landing, stale): (Vec<usize>, Vec<usize>) = chosen.iter().partition(|number| has_change(number));
        assert!(
            stale.iter().all(|number| doubtful.contains(number)),
            "{stale:?} are stale: {first:?}\n{:?}",
            truth.lines
        );
        world.accept_unwatched(&Vec::from_iter(pending.into_iter().map(|change| change.id)));
        let lines =
            world.shared().elements().map(|block| yfork_content::plain_text(block, &world.schema)).collect::<Vec<_>>();
        // To trade two equal neighbours is no edit at all, so there a change may stay with either.
        if landing.iter().all(|number| !doubtful.contains(number)) {
            assert_eq!(lines, Vec::from_iter(truth.lines.iter().map(|line| renamed(line, &landing))), "from {first:?}");
        }
        [landing.len(), stale.len()]
    });
    println!("{followed} changes followed their words, and {ambiguous} had two places");
}

/// A teammate takes the document from each of these states to the next. Paragraphs are parted by `|`.
fn edit_through(world: &mut World, states: &[&'static str]) {
    let line = |text: &'static str| Line { tag: "paragraph", words: text.split(' ').map(|word| (0, word)).collect() };
    let lines = |state: &'static str| Vec::from_iter(state.split('|').map(line));
    for pair in states.windows(2) {
        Truth { lines: lines(pair[1]), numbered: 0 }.write(&lines(pair[0]), world);
    }
}

fn accept_pending(world: &mut World) -> Vec<String> {
    let pending = world.suggestions().into_iter().filter(|it| it.status == Status::Pending);
    world.accept_unwatched(&Vec::from_iter(pending.map(|it| it.id)));
    world.shared().elements().map(|block| yfork_content::plain_text(block, &world.schema)).collect()
}

#[test]
fn a_change_follows_a_word_whose_first_item_went_to_the_word_before_it() {
    let mut world = World::tiptap("<p>x</p>");
    edit_through(&mut world, &["x", "meet at the pier"]);
    let page = world.read();
    world.call_unwatched(&page.base, json!([{"type": "replace", "find": "the", "with": "our"}]));
    edit_through(&mut world, &["meet at the pier", "meet at ten the pier", "meet at ten|the pier"]);
    assert_eq!(accept_pending(&mut world), ["meet at ten ", "our pier "]);
}

#[test]
fn a_read_follows_its_words_through_a_restart_after_each_edit() {
    let mut world = World::tiptap("<p>x</p>");
    let states = ["x", "oars and rope in a shed", "oars and|rope in a shed", "oars and|rope in|a shed"];
    edit_through(&mut world, &states[..2]);
    let page = world.read();
    for pair in states[1..].windows(2) {
        edit_through(&mut world, pair);
        world.reload();
    }
    let replace = json!([{"type": "replace", "id": page.blocks[0].id, "find": "shed", "with": "loft"}]);
    world.call_unwatched(&page.base, replace);
    assert_eq!(accept_pending(&mut world), ["oars and ", "rope in ", "a loft "]);
}

#[test]
fn a_change_follows_a_swap_that_leaves_the_text_reading_the_same() {
    let mut world = World::tiptap("<p>x</p>");
    edit_through(&mut world, &["x", "no|no no"]);
    let page = world.read();
    world
        .call_unwatched(&page.base, json!([{"type": "replace", "id": page.blocks[0].id, "find": "no", "with": "yes"}]));
    edit_through(&mut world, &["no|no no", "no no|no"]);
    assert_eq!(accept_pending(&mut world), ["no no ", "yes "]);
}

#[test]
fn writing_a_block_as_it_was_before_a_swap_takes_back_only_its_own_suggestion() {
    for deleted in [&[0, 1][..], &[1]] {
        let mut world = World::tiptap("<p>x</p>");
        edit_through(&mut world, &["x", "oars and rope|ferry at seven"]);
        let page = world.read();
        let deletes = deleted.iter().map(|at| json!({"type": "delete", "id": page.blocks[*at].id}));
        world.call_unwatched(&page.base, deletes.collect());
        edit_through(&mut world, &["oars and rope|ferry at seven", "ferry at seven|oars and rope"]);
        let first = &page.blocks[0];
        world.call_unwatched(&page.base, json!([{"type": "update", "id": first.id, "block": first.block}]));
        assert_eq!(accept_pending(&mut world), ["oars and rope "]);
    }
}

#[test]
fn after_a_swap_a_moved_block_has_an_id_of_its_own_and_each_read_names_the_words_that_it_showed() {
    for case in 0..16 {
        let [has_ids, moves_first, reads_again, rewrites_moved] = [1, 2, 4, 8].map(|bit| case & bit != 0);
        let html = "<p>oars and rope</p><p>ferry at seven</p><p>end</p>";
        let mut world = if has_ids { World::blocknote(html) } else { World::tiptap(html) };
        let mut page = world.read();
        let relocate =
            json!([{"type": "move", "id": page.blocks[0].id, "referenceId": page.blocks[2].id, "position": "after"}]);
        for moves in [moves_first, !moves_first] {
            if moves { drop(world.call_unwatched(&page.base, relocate.clone())) } else { world.swap(0, 1) }
        }
        world.reload();
        let now = world.read();
        assert_eq!(BTreeSet::from_iter(now.blocks.iter().map(|block| &block.id)).len(), 3, "case {case}");
        if reads_again {
            page = now;
        }
        let (word, expected) = match rewrites_moved {
            true => ("rope", ["ferry at seven", "end", "oars and nine"]),
            false => ("seven", ["ferry at nine", "end", "oars and rope"]),
        };
        let id = &page.blocks.iter().find(|it| it.block.as_str().unwrap().contains(word)).unwrap().id;
        world.call_unwatched(&page.base, json!([{"type": "replace", "id": id, "find": word, "with": "nine"}]));
        assert_eq!(accept_pending(&mut world).join("\n"), expected.join("\n"), "case {case}");
    }
}

#[test]
fn writing_a_block_as_it_was_before_a_join_leaves_the_changes_of_the_other() {
    for words in ["boats and line", "oars and rope"] {
        let mut world = World::tiptap("<p>x</p>");
        edit_through(&mut world, &["x", "oars and rope|ferry at seven"]);
        let page = world.read();
        let replace = |find, with| json!({"type": "replace", "find": find, "with": with});
        world.call_unwatched(&page.base, json!([replace("rope", "line"), replace("seven", "eight")]));
        let page = world.read();
        edit_through(&mut world, &["oars and rope|ferry at seven", "oars and rope ferry at seven"]);
        let block = format!("<p>{words}&#32;</p>");
        world.call_unwatched(&page.base, json!([{"type": "update", "id": page.blocks[0].id, "block": block}]));
        world.reload();
        assert_eq!(accept_pending(&mut world), [format!("{words} ferry at eight ")]);
    }
}

#[test]
fn an_accept_notes_the_words_that_it_takes_from_one_block_to_another() {
    let mut world = World::tiptap("<p>Row out. The tide turns at seven</p><p>Teh end</p><p>Come back.</p>");
    let blocks = ["<p>Row out.</p>", "<p>An end</p>", "<p>Come back. The tide turns at seven</p>"];
    let updates = world.ids().into_iter().zip(blocks).map(|(id, it)| json!({"type": "update", "id": id, "block": it}));
    assert!(world.call(updates.collect()).iter().all(Result::is_ok));
    let removal = world.accept(None, OnConflict::Fail).unwrap().removal.unwrap();
    let moved: u32 = removal.moved_text().map(|range| range.end - range.start).sum();
    assert!(moved as usize >= "The tide turns at seven".len(), "{removal:?}");
}

#[test]
fn a_retry_brings_back_a_change_where_its_words_have_moved() {
    let mut world = World::tiptap("<p>x</p>");
    edit_through(&mut world, &["x", "oars and rope in a shed|ferry at seven"]);
    for (find, with) in [("shed", "loft"), ("loft", "attic")] {
        world.fork().set_retry_point();
        let page = world.read();
        world.call_unwatched(&page.base, json!([{"type": "replace", "find": find, "with": with}]));
    }
    let states = [
        "oars and rope in a shed|ferry at seven",
        "oars and|rope in a shed|ferry at seven",
        "oars and|ferry at seven|rope in a shed",
    ];
    edit_through(&mut world, &states);
    world.reload();
    let page = world.fork().read(&ReadQuery { at_retry_point: true, ..ReadQuery::default() }).unwrap();
    assert_eq!(page.blocks[2].block, "<p>rope in a loft&#32;</p>");
    world.fork().return_to_retry_point();
    assert_eq!(accept_pending(&mut world), ["oars and ", "ferry at seven ", "rope in a loft "]);
}

#[test]
fn typing_that_an_accept_has_not_seen_is_kept_once() {
    let [kept, written_again] = each_seed(100, |_, rng| {
        let mut model = Model::new(StdRng::from_rng(rng));
        let editor = if rng.random() { Editor::Tiptap } else { Editor::BlockNote };
        let mut world = World::of(Schema::full(editor), &model.document());
        let typist = client(99, false);
        let root = typist.get_or_insert_xml_fragment(world.root.fragment.as_str());
        receive(&typist, &world.replica.snapshot());
        for _ in 0..rng.random_range(1..3) {
            let page = world.read();
            world.call_unwatched(&page.base, json!([(); 3].map(|()| model.operation(&page.blocks))));
            let live = world.suggestions().into_iter().filter(|it| it.status == Status::Pending);
            world.accept_unwatched(&Vec::from_iter(live.map(|it| it.id)));
        }
        if rng.random() {
            world.reload();
        }
        // Each word is typed in two steps, and the typist sends some of them together.
        let (mut typed, mut txn) = (Vec::new(), typist.transact_mut());
        for (number, text) in texts(&txn, &root).into_iter().enumerate() {
            let content = plain(&txn, &text);
            let at = units(&content[..content.floor_char_boundary(rng.random_range(0..=content.len()))]);
            for (offset, half) in [(0, "‹me".to_owned()), (3, format!("{number}›"))] {
                text.insert(&mut txn, at + offset, &half);
                if rng.random() {
                    world.apply(&txn.encode_update_v1());
                    drop(txn);
                    txn = typist.transact_mut();
                }
            }
            typed.push(format!("‹me{number}›"));
        }
        world.apply(&txn.encode_update_v1());
        let (shared, html) = (world.shared(), world.html());
        let text = yfork_content::plain_text(&shared, &world.schema);
        assert!(typed.iter().all(|word| text.matches(word).count() == 1), "{typed:?} in {html}");
        world.schema.check(&shared).unwrap();
        [typed.len(), world.rescued]
    });
    println!("{kept} late words were kept, with {written_again} writes by the server");
    assert!(kept < 100 || written_again > 0, "the sessions exercise too little");
}
