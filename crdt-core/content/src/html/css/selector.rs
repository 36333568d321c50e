//! Selectors, and whether they match an element. Every test is counted, so that no sheet can take long.

use super::syntax::{self, Token, TokenKind};
use crate::html::dom::Element;
use std::iter::Peekable;

/// No selector that people write is longer. This also bounds the recursion.
pub(super) const MAX_SELECTOR_BYTES: usize = 400;

#[derive(Debug)]
pub(super) struct Selector {
    /// From left to right: `ul > li.done` is `ul`, and then `li.done` as its child.
    compounds: Vec<Compound>,
}

#[derive(Debug)]
struct Compound {
    /// How this element is related to that of the compound before.
    relation: Relation,
    tests: Vec<Test>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Relation {
    Descendant,
    Child,
    NextSibling,
    LaterSibling,
}

#[derive(Debug)]
enum Test {
    Tag(String),
    Id(String),
    Class(String),
    /// The name, and the operator with its value unless any value will do.
    Attribute(String, Option<(TokenKind, String)>),
    /// `:nth-child(step × n + offset)`.
    Position {
        step: i64,
        offset: i64,
        from_end: bool,
    },
    AnyOf(Vec<Selector>),
    NoneOf(Vec<Selector>),
    /// One that is not worked out, such as `:has()`. Every element may pass it.
    Uncertain,
}

/// Something that an element must have for a selector to match, by which rules are looked up.
#[derive(Clone, Copy, Hash)]
pub(super) enum SelectorKey<'a> {
    Any,
    Tag(&'a str),
    Id(&'a str),
    Class(&'a str),
    Attribute(&'a str),
}

impl<'a> SelectorKey<'a> {
    pub fn all_of(element: &'a Element) -> impl Iterator<Item = Self> {
        let attrs = element.attrs.iter().map(|(name, _)| Self::Attribute(name));
        let named = element.attr("id").map(Self::Id).into_iter().chain(element.classes().map(Self::Class));
        [Self::Any].into_iter().chain(tags_of(element).map(Self::Tag)).chain(named).chain(attrs)
    }
}

/// A source need not have `<html>` and `<body>`, so its root stands for both.
fn tags_of(element: &Element) -> impl Iterator<Item = &str> {
    let (tag, other) = if element.tag.is_empty() { ("html", Some("body")) } else { (element.tag(), None) };
    [tag].into_iter().chain(other)
}

/// An element among its siblings and ancestors.
#[derive(Clone, Copy)]
pub(super) struct ElementPlace<'a> {
    pub siblings: &'a [&'a Element],
    pub index: usize,
    pub parent: Option<&'a ElementPlace<'a>>,
}

impl<'a> ElementPlace<'a> {
    pub fn element(&self) -> &'a Element {
        self.siblings[self.index]
    }
}

/// How many more tests may be made. Below zero, every test fails.
pub(super) struct Effort(pub isize);

impl Effort {
    pub fn spend(&mut self, tests: usize) -> bool {
        self.0 = self.0.saturating_sub_unsigned(tests);
        self.0 >= 0
    }
}

impl Selector {
    /// Gives `None` for one that is invalid, or that matches no element at rest, such as `a:hover` or `p::before`.
    pub fn parse(css: &str) -> Option<Self> {
        let mut tokens = syntax::tokens(Some(css).filter(|css| css.len() <= MAX_SELECTOR_BYTES)?).peekable();
        let mut compounds: Vec<Compound> = Vec::new();
        let mut relation = Some(Relation::Descendant);
        while let Some(token) = tokens.next() {
            match token.text {
                _ if token.kind == TokenKind::WhiteSpace => relation = relation.or(Some(Relation::Descendant)),
                ">" => relation = Some(Relation::Child),
                "+" => relation = Some(Relation::NextSibling),
                "~" => relation = Some(Relation::LaterSibling),
                _ => {
                    compounds.extend(relation.take().map(|relation| Compound { relation, tests: Vec::new() }));
                    if token.text != "*" {
                        compounds.last_mut()?.tests.push(Test::parse(css, token, &mut tokens)?);
                    }
                }
            }
        }
        relation.is_none().then_some(Self { compounds })
    }

    /// Ids, classes and tags, as the digits of one number.
    pub fn specificity(&self) -> u32 {
        let of = |test: &Test| match test {
            Test::Id(_) => 1 << 20,
            Test::Tag(_) => 1,
            Test::AnyOf(inner) | Test::NoneOf(inner) => inner.iter().map(Self::specificity).max().unwrap_or(0),
            _ => 1 << 10,
        };
        self.compounds.iter().flat_map(|compound| &compound.tests).map(of).sum()
    }

    /// Whether it may match elements that a browser would not.
    pub fn is_uncertain(&self) -> bool {
        self.compounds.iter().flat_map(|compound| &compound.tests).any(|test| matches!(test, Test::Uncertain))
    }

    /// What the matched element must have.
    pub fn own_keys(&self) -> Vec<SelectorKey<'_>> {
        self.compounds.last().map(Compound::keys).unwrap_or_default()
    }

    /// What the matched element's ancestors must have.
    pub fn ancestor_keys(&self) -> Vec<SelectorKey<'_>> {
        let above =
            self.compounds.windows(2).filter(|pair| matches!(pair[1].relation, Relation::Descendant | Relation::Child));
        above.flat_map(|pair| pair[0].keys()).collect()
    }

    pub fn matches(&self, place: ElementPlace<'_>, effort: &mut Effort) -> bool {
        matches(&self.compounds, place, effort)
    }
}

impl Compound {
    fn keys(&self) -> Vec<SelectorKey<'_>> {
        let keys = self.tests.iter().rev().filter_map(|test| match test {
            Test::Tag(name) => Some(SelectorKey::Tag(name)),
            Test::Id(name) => Some(SelectorKey::Id(name)),
            Test::Class(name) => Some(SelectorKey::Class(name)),
            Test::Attribute(name, _) => Some(SelectorKey::Attribute(name)),
            _ => None,
        });
        keys.collect()
    }
}

fn matches(compounds: &[Compound], place: ElementPlace<'_>, effort: &mut Effort) -> bool {
    let Some((last, before)) = compounds.split_last() else { return true };
    if !effort.spend(1) || !last.tests.iter().all(|test| test.passes(place, effort)) {
        return false;
    }
    if before.is_empty() {
        return true;
    }
    let goes_up = matches!(last.relation, Relation::Descendant | Relation::Child);
    let goes_on = matches!(last.relation, Relation::Descendant | Relation::LaterSibling);
    let mut at = place;
    while let Some(other) =
        if goes_up { at.parent.copied() } else { at.index.checked_sub(1).map(|index| ElementPlace { index, ..at }) }
    {
        if matches(before, other, effort) {
            return true;
        }
        if !goes_on || !effort.spend(0) {
            break;
        }
        at = other;
    }
    false
}

impl Test {
    fn parse<'a>(css: &'a str, first: Token<'a>, rest: &mut Peekable<impl Iterator<Item = Token<'a>>>) -> Option<Self> {
        let unescape = |name: &str| name.replace('\\', "");
        let mut inside =
            |opening: Token<'_>| css.get(opening.end()..rest.find(|token| token.depth == opening.depth)?.start);
        Some(match first.kind {
            TokenKind::Ident => Self::Tag(unescape(first.text).to_ascii_lowercase()),
            TokenKind::IdHash => Self::Id(unescape(first.text.get(1..)?)),
            TokenKind::LeftSquareBracket => Self::attribute(inside(first)?)?,
            TokenKind::Delim if first.text == "." => {
                Self::Class(unescape(rest.next_if(|name| name.kind == TokenKind::Ident)?.text))
            }
            TokenKind::Colon => {
                let name = rest.next()?;
                let closing = (name.kind == TokenKind::Function).then(|| rest.find(|token| token.depth == name.depth));
                let argument = closing.map_or(Some(""), |closing| css.get(name.end()..closing?.start))?;
                Self::pseudo_class(&name.text.to_ascii_lowercase(), argument)?
            }
            _ => return None,
        })
    }

    fn attribute(css: &str) -> Option<Self> {
        let mut tokens = syntax::tokens(css).filter(|token| token.kind != TokenKind::WhiteSpace);
        let name = tokens.next()?.text.to_ascii_lowercase();
        let Some(operator) = tokens.next() else { return Some(Self::Attribute(name, None)) };
        Some(Self::Attribute(name, Some((operator.kind, tokens.next()?.text.trim_matches(['"', '\'']).to_owned()))))
    }

    fn pseudo_class(name: &str, argument: &str) -> Option<Self> {
        Some(match name {
            "root" => Self::Tag("html".to_owned()),
            "link" | "any-link" => Self::Attribute("href".to_owned(), None),
            "is(" | "where(" | "not(" => {
                let inner: Vec<_> = syntax::split(argument, TokenKind::Comma).filter_map(Selector::parse).collect();
                match name {
                    _ if inner.iter().any(Selector::is_uncertain) => Self::Uncertain,
                    "not(" => Self::NoneOf(inner),
                    _ => Self::AnyOf(inner),
                }
            }
            "has(" | "lang(" | "dir(" | "only-child" | "checked" => Self::Uncertain,
            _ if name.contains("-of-type") => Self::Uncertain,
            "first-child" | "last-child" => Self::Position { step: 0, offset: 1, from_end: name == "last-child" },
            "nth-child(" | "nth-last-child(" => {
                let (step, offset) = step_and_offset(&argument.replace(' ', "").to_ascii_lowercase())?;
                Self::Position { step: step.into(), offset: offset.into(), from_end: name == "nth-last-child(" }
            }
            _ => return None,
        })
    }

    fn passes(&self, place: ElementPlace<'_>, effort: &mut Effort) -> bool {
        let element = place.element();
        let mut attr = |name: &str| {
            let value = element.attr(name);
            let affordable = effort.spend(1 + element.attrs.len() / 8 + value.map_or(0, str::len) / 16);
            value.filter(|_| affordable)
        };
        match self {
            Self::Tag(name) => tags_of(element).any(|tag| tag == name),
            Self::Id(id) => attr("id") == Some(id),
            Self::Class(name) => attr("class").is_some() && element.has_class(name),
            Self::Attribute(name, None) => attr(name).is_some(),
            Self::Attribute(name, Some((operator, wanted))) => attr(name).is_some_and(|value| match operator {
                TokenKind::IncludeMatch => value.split_ascii_whitespace().any(|word| word == wanted),
                TokenKind::DashMatch => value == wanted || value.split('-').next() == Some(wanted),
                TokenKind::PrefixMatch => value.starts_with(wanted),
                TokenKind::SuffixMatch => value.ends_with(wanted),
                TokenKind::SubstringMatch => value.contains(wanted),
                _ => value == wanted,
            }),
            Self::Position { step, offset, from_end } => {
                let past =
                    (if *from_end { place.siblings.len() - place.index } else { place.index + 1 }) as i64 - offset;
                if *step == 0 { past == 0 } else { past % step == 0 && past / step >= 0 }
            }
            Self::Uncertain => true,
            Self::AnyOf(inner) => inner.iter().any(|selector| selector.matches(place, effort)),
            Self::NoneOf(inner) => !inner.iter().any(|selector| selector.matches(place, effort)),
        }
    }
}

/// Reads `2n+1`, `odd` or `3`.
fn step_and_offset(formula: &str) -> Option<(i32, i32)> {
    Some(match (formula, formula.split_once('n')) {
        ("odd", _) => (2, 1),
        ("even", _) => (2, 0),
        (_, None) => (0, formula.parse().ok()?),
        (_, Some((step, offset))) => {
            let step = if matches!(step, "" | "+" | "-") { format!("{step}1").parse() } else { step.parse() };
            (step.ok()?, if offset.is_empty() { 0 } else { offset.parse().ok()? })
        }
    })
}
