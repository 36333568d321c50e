use yrs::{ClientID, ID};

use super::*;

/// Rewrites texts in place as y-prosemirror does, and gives the new texts with `[` and `]` around what became of the
/// characters that have them in the old. It gives no brackets if those went nowhere.
fn follow(before: &[&str], after: &[&str]) -> String {
    let (mut clock, mut marked) = (0, Vec::new());
    let mut fresh = |value: char| {
        clock += value.len_utf16() as u32;
        (ID::new(ClientID::new(1), clock - value.len_utf16() as u32), value)
    };
    let mut old: Vec<Vec<(ID, char)>> = Vec::new();
    for text in before {
        let (mut chars, mut is_marked) = (Vec::new(), false);
        for value in text.chars() {
            if matches!(value, '[' | ']') {
                is_marked = value == '[';
            } else {
                chars.push(fresh(value));
                marked.extend(chars.last().filter(|_| is_marked).map(|(id, _)| *id));
            }
        }
        old.push(chars);
    }
    let new = Vec::from_iter(after.iter().enumerate().map(|(number, text)| {
        let (was, text) = (old.get(number).cloned().unwrap_or_default(), Vec::from_iter(text.chars()));
        let head = was.iter().zip(&text).take_while(|(a, b)| a.1 == **b).count();
        let tail = was[head..].iter().rev().zip(text[head..].iter().rev()).take_while(|(a, b)| a.1 == **b).count();
        let middle = Vec::from_iter(text[head..text.len() - tail].iter().map(|value| fresh(*value)));
        [&was[..head], &middle, &was[was.len() - tail..]].concat()
    }));
    let excerpt = |texts: &[Vec<(ID, char)>]| EditContext {
        passages: texts
            .iter()
            .map(|it| it.iter().map(|&(id, c)| IdStretch { id, text: String::from(c).leak() }).collect())
            .collect(),
        groups: Vec::new(),
    };
    let Pairing { copies, displaced } = pair_excerpts(&excerpt(&old), &excerpt(&new));
    let holds = |start: ID, len: u32, id: &ID| (start.clock..start.clock + len).contains(&id.clock);
    marked.retain(|id| !displaced.iter().any(|(start, len)| holds(*start, *len, id)));
    for id in &mut marked {
        if let Some(copy) = copies.iter().find(|copy| holds(copy.from, copy.len, id)) {
            id.clock = copy.to.clock + id.clock - copy.from.clock;
        }
    }
    let spell = |(id, value): &(ID, char)| if marked.contains(id) { format!("[{value}]") } else { value.to_string() };
    Vec::from_iter(new.iter().map(|text| String::from_iter(text.iter().map(spell)))).join("|").replace("][", "")
}

#[test]
fn text_is_followed_through_a_split_and_a_join() {
    assert_eq!(follow(&["a a [a] a"], &["a a", " a a"]), "a a| [a] a");
    assert_eq!(follow(&["The cat. [The] dog."], &["The cat. ", "The dog."]), "The cat. |[The] dog.");
    assert_eq!(follow(&["one ", "[𝒳] two"], &["one 𝒳 two"]), "one [𝒳] two");
    assert_eq!(follow(&["Oars. In [teh] shed."], &["Oars.", "In teh shed."]), "Oars.|In [teh] shed.");
}

#[test]
fn a_space_that_stayed_is_not_taken_for_part_of_a_copy() {
    assert_eq!(
        follow(&["First half,[ ]second half."], &["First half, ", "my second half."]),
        "First half,[ ]|my second half."
    );
    assert_eq!(
        follow(&["x", "The first half[ ]ends."], &["x The first half too", " ends."]),
        "x The first half too|[ ]ends."
    );
}

#[test]
fn ids_that_a_swap_leaves_in_place_are_not_believed() {
    let (red, blue) = ("The red car is fast.", "The blue car is fast.");
    assert_eq!(follow(&["The red car is [fast].", blue], &[blue, red]), "The blue car is fast.|The red car is [fast].");
    let edited = "The red car is fast!";
    assert_eq!(
        follow(&["The red [car] is fast.", blue], &[blue, edited]),
        "The blue car is fast.|The red [car] is fast!"
    );
    assert_eq!(follow(&["The red [car] is fast.", blue], &["The blue car is fast!"]), "The blue car is fast!");
}

#[test]
fn text_between_two_edits_is_followed() {
    assert_eq!(follow(&["So aaa [teh] bbb end"], &["So xxx teh yyy end"]), "So xxx [teh] yyy end");
    assert_eq!(follow(&["one [two] three four"], &["one three two four"]), "one three [two] four");
    assert_eq!(follow(&["我们[明天]去港口"], &["他们明天去灯台"]), "他们[明天]去灯台");
    let (old, new) = ("A cat and teh cat.", "A dog and teh dog.");
    assert_eq!(follow(&["1 A cat and [teh] cat.", old], &["1 A dog and teh dog.", new]).matches('[').count(), 1);
}

#[test]
fn words_are_followed_past_a_long_stretch_that_stayed() {
    let long = String::from_iter((0..200).map(|number| format!("w{number} ")));
    let moved = follow(&[&format!("{long}and [teh] 𝒳 last words"), "x"], &[&long, "and teh 𝒳 last words x"]);
    assert_eq!(moved, format!("{long}|and [teh] 𝒳 last words x"));
}

#[test]
fn what_could_be_chance_or_has_two_places_is_not_paired() {
    assert!(!follow(&["Our ferry leaves at [the] pier"], &["A boat waits by the harbour wall"]).contains('['));
    assert!(!follow(&["[same] words", "same words", "other"], &["other", "same words", "same words"]).contains('['));
    assert!(!follow(&["same words", "[same] words", "other"], &["other", "same words", "same words"]).contains('['));
    assert!(!follow(&["x", "[moved] words"], &["moved words x moved words"]).contains('['));
}

#[test]
fn twins_that_an_edit_leaves_alone_stay() {
    assert_eq!(follow(&["a1", "[twin]", "twin", "b1"], &["a2", "twin", "twin", "b2"]), "a2|[twin]|twin|b2");
    let moved = follow(&["one", "[twin]", "two", "twin", "six", "end"], &["end", "one", "twin", "two", "twin", "six"]);
    assert_eq!(moved, "end|one|[twin]|two|twin|six");
}
