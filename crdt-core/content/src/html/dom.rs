//! The small DOM that HTML, Markdown and plain text are all parsed into.

use super::style::{Property, Style};
use super::tags::{is_list, is_void};
use std::cell::OnceCell;
use std::rc::Rc;

/// A name and a value. Names, like tags, are shared by all the elements that have them.
pub(super) type Attribute = (Rc<str>, Box<str>);

#[derive(Debug, Default)]
pub(crate) struct Element {
    pub(super) tag: Rc<str>,
    pub(super) attrs: Rc<[Attribute]>,
    pub(super) children: Vec<Dom>,
    /// Set by the cascade, unless no property applies.
    pub(super) style: OnceCell<Rc<Style>>,
}

#[derive(Debug)]
pub(super) enum Dom {
    Element(Element),
    /// Text whose white space may be layout.
    Text(String),
    /// Text that is meant exactly, such as `&#32;`.
    Literal(String),
}

impl Dom {
    pub fn element(&self) -> Option<&Element> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }

    pub fn element_mut(&mut self) -> Option<&mut Element> {
        if let Self::Element(element) = self { Some(element) } else { None }
    }

    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.trim_ascii_start().is_empty())
    }

    pub fn is(&self, test: impl Fn(&str) -> bool) -> bool {
        self.element().is_some_and(|element| test(&element.tag))
    }
}

impl Element {
    pub(super) fn new(tag: &str, children: Vec<Dom>) -> Self {
        Self { tag: tag.into(), children, ..Self::default() }
    }

    pub(super) fn tag(&self) -> &str {
        &self.tag
    }

    pub(super) fn attr(&self, name: &str) -> Option<&str> {
        self.attrs.iter().find(|(known, _)| **known == *name).map(|(_, value)| &**value)
    }

    pub(super) fn set_attr(&mut self, name: &str, value: &str) {
        let others = self.attrs.iter().filter(|(known, _)| **known != *name).cloned();
        self.attrs = others.chain([(name.into(), value.into())]).collect();
    }

    pub(super) fn classes(&self) -> impl Iterator<Item = &str> {
        self.attr("class").unwrap_or_default().split_ascii_whitespace()
    }

    pub(super) fn has_class(&self, name: &str) -> bool {
        self.classes().any(|class| class == name)
    }

    /// Whether this checkbox is ticked, if it is one. Notion draws its own with a class.
    pub(super) fn checkbox(&self) -> Option<bool> {
        if self.tag() == "input" && self.attr("type").is_some_and(|kind| kind.eq_ignore_ascii_case("checkbox")) {
            return Some(self.attr("checked").is_some_and(|state| state != "false"));
        }
        let state = self.classes().find(|class| matches!(*class, "checkbox-on" | "checkbox-off"));
        state.filter(|_| self.children.iter().all(Dom::is_blank)).map(|class| class == "checkbox-on")
    }

    /// The value that the cascade gave a property.
    pub(super) fn style(&self, property: Property) -> Option<&str> {
        self.style.get()?.get(property)
    }

    /// An empty element with just this one's alignment and direction, if it has either.
    pub(super) fn layout(&self) -> Option<Self> {
        let is_layout =
            |(property, _): &&(Property, Rc<str>)| matches!(property, Property::TextAlign | Property::Direction);
        let style = Style(self.style.get()?.0.iter().filter(is_layout).cloned().collect());
        (!style.0.is_empty()).then(|| Self { style: Rc::new(style).into(), ..Self::default() })
    }

    pub(super) fn elements(&self) -> impl Iterator<Item = &Element> {
        self.children.iter().filter_map(Dom::element)
    }

    pub(super) fn elements_mut(&mut self) -> impl Iterator<Item = &mut Element> {
        self.children.iter_mut().filter_map(Dom::element_mut)
    }

    /// The element that this one starts with, unless text comes first.
    pub(super) fn first(&self) -> Option<&Element> {
        self.children.iter().find(|child| !child.is_blank())?.element()
    }

    /// The element that is all of this one's content, if there is one.
    pub(super) fn only(&self) -> Option<&Element> {
        let mut shown = self.children.iter().filter(|child| !child.is_blank());
        shown.next()?.element().filter(|_| shown.next().is_none())
    }

    /// The first element that passes `test`: this one, or one at any depth inside it.
    pub(super) fn find(&self, test: &impl Fn(&Element) -> bool) -> Option<&Element> {
        if test(self) { Some(self) } else { self.elements().find_map(|inner| inner.find(test)) }
    }

    /// Removes the first element that passes `test` from those that this one starts with, at any depth.
    pub(super) fn take_leading(&mut self, test: &impl Fn(&Element) -> bool) -> Option<Element> {
        for (at, child) in self.children.iter_mut().enumerate().filter(|(_, child)| !child.is_blank()) {
            let inner = child.element_mut().filter(|inner| !is_list(&inner.tag) && inner.tag() != "table")?;
            if test(inner) {
                let taken = std::mem::take(inner);
                self.children.remove(at);
                return Some(taken);
            }
            // An empty anchor may come first.
            if !inner.children.is_empty() || is_void(&inner.tag) {
                return inner.take_leading(test);
            }
        }
        None
    }

    /// All the text inside, as it stands in the source.
    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        self.append_text(&mut text);
        text
    }

    fn append_text(&self, out: &mut String) {
        for child in &self.children {
            match child {
                Dom::Element(inner) => inner.append_text(out),
                Dom::Text(text) | Dom::Literal(text) => out.push_str(text),
            }
        }
    }
}
