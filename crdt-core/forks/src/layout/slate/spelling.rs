//! What an app calls each node: by the types that it has described, or else by those that its document shows.

use super::lift::{has_lines, is_bare};
use super::properties::{ID, TYPE};
use crate::layout::stored_type::StoredType;
use yfork_content::Schema;
use yfork_content::editor::slate::{CODE_LINE, KNOWN_TYPES, KnownType, known_type};

pub struct Spelling<'a> {
    /// The app's names for the types that are known, the described ones first.
    names: Vec<(&'a str, &'static KnownType)>,
    examples: &'a [&'a StoredType],
    is_described: bool,
    /// Whether names that nothing has shown are Plate's, and not those of Slate's examples.
    is_plate: bool,
}

impl<'a> Spelling<'a> {
    pub fn new(schema: &'a Schema, examples: &'a [&'a StoredType]) -> Self {
        let all = schema.element_names().chain(examples.iter().map(|example| example.string(TYPE)));
        let names = Vec::from_iter(all.filter_map(|name| Some((name, known_type(name)?))));
        let is_plate = names.iter().all(|(name, known)| *name == known.names[0]);
        Self { names, examples, is_described: schema.element_names().next().is_some(), is_plate }
    }

    fn own(&self, wanted: &KnownType) -> Option<&'a str> {
        self.names.iter().find(|(_, known)| *known == wanted).map(|(name, _)| *name)
    }

    fn example(&self, kind: &str) -> Option<&StoredType> {
        self.examples.iter().copied().find(|example| example.string(TYPE) == kind)
    }

    /// The type of a node's element. An app that lacks a level of heading gets the nearest that it has.
    pub fn kind(&self, node: &'a str, level: Option<u64>) -> &'a str {
        let distance = |known: &&KnownType| known.level.map_or(0, |own| u64::from(own).abs_diff(level.unwrap_or(1)));
        let mut candidates = Vec::from_iter(KNOWN_TYPES.iter().filter(|it| it.node == node && !is_item_text(it)));
        candidates.sort_by_key(distance);
        let own = candidates.iter().filter(|it| self.is_described || distance(it) == 0).find_map(|it| self.own(it));
        let usual = candidates.first().and_then(|it| it.names.get(usize::from(!self.is_plate)).or(it.names.first()));
        own.or(usual.copied()).unwrap_or(node)
    }

    /// The type of the first line of a list item, if the app has one for that.
    pub fn item_text(&self) -> Option<&'a str> {
        self.own(KNOWN_TYPES.iter().find(|known| is_item_text(known))?)
    }

    /// Whether one line of text goes straight into an element of this type, with no paragraph around it.
    pub fn takes_bare_text(&self, node: &str, kind: &str) -> bool {
        let by_default = !self.is_plate || node == "blockquote";
        (node != "listItem" || self.item_text().is_none()) && self.example(kind).map_or(by_default, is_bare)
    }

    /// Whether a code block of this type holds an element for each line.
    pub fn has_code_lines(&self, kind: &str) -> bool {
        let is_named = self.names.iter().any(|(_, known)| known.node == CODE_LINE);
        self.example(kind).map_or(is_named || (self.is_plate && !self.is_described), has_lines)
    }

    /// Whether each block has an id, as in Plate.
    pub fn gives_ids(&self) -> bool {
        self.is_plate || self.examples.iter().any(|example| example.attrs.contains_key(ID[0]))
    }
}

fn is_item_text(known: &KnownType) -> bool {
    known.names[0] == "lic"
}
