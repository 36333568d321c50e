//! Builds the DOM, with the end tags that HTML lets writers leave out.
//!
//! A browser's tree builder takes quadratic time on some input and drops a bare `<td>`, so none is used.

use crate::html::dom::{Attribute, Dom, Element};
use crate::html::tags::{is_block, is_cell, is_formatting, is_heading, is_list, is_table_part, is_void};
use crate::limits::MAX_TAG_DEPTH;
use crate::{ContentError, MAX_NODES};
use std::collections::HashSet;
use std::rc::Rc;

/// How many formatting tags carry on past an end tag that cuts through them.
const MAX_REOPENED: usize = 8;
/// How many attributes count as one node.
const ATTRIBUTES_PER_NODE: usize = 4;
const FIRST_NAMES: usize = 24;

#[derive(Debug)]
pub(super) struct Builder {
    /// The root, then each open element.
    open: Vec<Element>,
    /// One copy of each name of a tag or an attribute. Most sources have so few that none needs a hash.
    first_names: Vec<Rc<str>>,
    names: HashSet<Rc<str>>,
    no_attrs: Rc<[Attribute]>,
    nodes: usize,
    attributes: usize,
    too_deep: bool,
}

impl Builder {
    pub fn new() -> Self {
        let open = vec![Element::default()];
        Self {
            open,
            first_names: Vec::new(),
            names: HashSet::new(),
            no_attrs: Rc::default(),
            nodes: 0,
            attributes: 0,
            too_deep: false,
        }
    }

    pub fn start(&mut self, tag: &str, attrs: &[(&str, &str)], self_closing: bool) {
        self.end_implied(tag);
        self.attributes += attrs.len();
        let attrs = match attrs {
            [] => self.no_attrs.clone(),
            _ => attrs.iter().map(|(name, value)| (self.name(name), (*value).into())).collect(),
        };
        let element = Element { tag: self.name(tag), attrs, children: Vec::new(), style: Default::default() };
        self.nodes += 1;
        if self_closing || is_void(tag) {
            self.append(Dom::Element(element));
        } else if self.open.len() <= MAX_TAG_DEPTH {
            self.open.push(element);
        } else {
            self.too_deep = true;
        }
    }

    pub fn end(&mut self, tag: &str) {
        let matches = |open: &str| open == tag || (is_heading(open) && is_heading(tag));
        let shields = |open: &str| match tag {
            "table" => false,
            _ if is_table_part(tag) => open == "table",
            _ => is_cell(open) || (tag == "li" && is_list(open)),
        };
        let Some(at) = self.find(matches, shields) else { return };
        let cut = self.open[at + 1..].iter().filter(|inner| !is_block(tag) && is_formatting(&inner.tag));
        let reopened =
            cut.map(|inner| Element { tag: inner.tag.clone(), attrs: inner.attrs.clone(), ..Element::default() });
        let reopened: Vec<Element> = reopened.take(MAX_REOPENED).collect();
        // The copies share their attributes, but each is read again, so long ones count as more.
        self.attributes +=
            reopened.iter().flat_map(|copy| &*copy.attrs).map(|(_, value)| 1 + value.len() / 64).sum::<usize>();
        self.nodes += reopened.len();
        self.close_from(at);
        self.open.extend(reopened);
    }

    /// Ends an element as an end tag in HTML does. Browsers break the line at `</br>`, and at a `</p>` that ends nothing.
    pub fn end_tag(&mut self, tag: &str) {
        let follows_inline =
            self.children().iter().rev().take(2).find(|child| !child.is_blank()).is_some_and(|last| !last.is(is_block));
        match tag {
            "br" => self.start("br", &[], true),
            "p" if follows_inline && self.find(|open| open == "p", is_cell).is_none() => self.start("div", &[], true),
            _ => self.end(tag),
        }
    }

    pub fn text(&mut self, text: &str, literal: bool) {
        match (self.children().last_mut(), literal) {
            (Some(Dom::Text(last)), false) | (Some(Dom::Literal(last)), true) => last.push_str(text),
            _ => {
                self.nodes += 1;
                self.append(if literal { Dom::Literal(text.to_owned()) } else { Dom::Text(text.to_owned()) });
            }
        }
    }

    pub fn check(&self) -> Result<(), ContentError> {
        if self.too_deep {
            Err(ContentError::TooDeep)
        } else if self.nodes + self.attributes / ATTRIBUTES_PER_NODE > MAX_NODES {
            Err(ContentError::TooManyNodes(MAX_NODES))
        } else {
            Ok(())
        }
    }

    /// Closes what is open. In a `partial` source, half a formula or an element with no content yet may still become
    /// something else.
    pub fn finish(mut self, partial: bool) -> Result<Element, ContentError> {
        self.check()?;
        if let Some(formula) = self.open.iter().position(|open| partial && open.tag() == "math") {
            self.open.truncate(formula);
        }
        while partial && self.open.len() > 1 && self.children().iter().all(Dom::is_blank) {
            self.open.pop();
        }
        self.close_from(1);
        Ok(self.open.swap_remove(0))
    }

    fn name(&mut self, name: &str) -> Rc<str> {
        let known = self.first_names.iter().find(|known| ***known == *name).or_else(|| self.names.get(name));
        known.cloned().unwrap_or_else(|| {
            let name = Rc::<str>::from(name);
            if self.first_names.len() < FIRST_NAMES {
                self.first_names.push(name.clone());
            } else {
                self.names.insert(name.clone());
            }
            name
        })
    }

    fn end_implied(&mut self, tag: &str) {
        let ended = match tag {
            "li" => self.find(|open| open == "li", |open| is_list(open) || is_cell(open)),
            "dt" | "dd" => self.find(|open| matches!(open, "dt" | "dd"), |open| open == "dl" || is_cell(open)),
            "td" | "th" => self.open_in_table(is_cell),
            "tr" => self.open_in_table(|open| matches!(open, "tr" | "caption")).or_else(|| self.open_in_table(is_cell)),
            "thead" | "tbody" | "tfoot" => self.find(|open| open == "table", |_| false).map(|table| table + 1),
            "a" => self.find(|open| open == "a", is_block),
            "rt" | "rp" => self.find(|open| matches!(open, "rt" | "rp"), |open| open == "ruby"),
            "body" => self.find(|open| open == "head", |_| false),
            _ if is_heading(tag) => self.find(is_heading, is_block),
            _ => None,
        };
        if let Some(at) = ended {
            self.close_from(at);
        }
        if let Some(at) = is_block(tag).then(|| self.find(|open| open == "p", is_block)).flatten() {
            // `<p><ul>…</ul></p>` means the list alone.
            if at + 1 == self.open.len() && tag != "p" && self.children().iter().all(Dom::is_blank) {
                self.open.pop();
            }
            self.close_from(at);
        }
    }

    /// The innermost open element that `matches`, unless one that `shields` lies inside it.
    fn find(&self, matches: impl Fn(&str) -> bool, shields: impl Fn(&str) -> bool) -> Option<usize> {
        let at = self.open.iter().rposition(|open| matches(&open.tag) || shields(&open.tag))?;
        matches(&self.open[at].tag).then_some(at)
    }

    fn open_in_table(&self, matches: fn(&str) -> bool) -> Option<usize> {
        self.find(matches, |open| open == "table")
    }

    fn close_from(&mut self, at: usize) {
        while self.open.len() > at.max(1)
            && let Some(mut closed) = self.open.pop()
        {
            closed.children.shrink_to_fit();
            self.append(Dom::Element(closed));
        }
    }

    /// Most elements have one child, and a vector would start with room for four.
    fn append(&mut self, child: Dom) {
        let children = self.children();
        children.reserve_exact(usize::from(children.is_empty()));
        children.push(child);
    }

    fn children(&mut self) -> &mut Vec<Dom> {
        &mut self.open.last_mut().expect("the root stays open").children
    }
}
