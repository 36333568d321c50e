//! The rules of a source's style sheets, indexed so that an element is tested only against those that may match it.

use super::declarations::{self, CascadeOrigin, Declaration};
use super::selector::{Effort, ElementPlace, MAX_SELECTOR_BYTES, Selector, SelectorKey};
use super::syntax::{self, MAX_NESTING, TokenKind};
use super::variables::Variables;
use crate::ContentError;
use crate::html::dom::Element;
use crate::html::style::Property;
use rustc_hash::FxHashMap;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

/// How many bytes of selectors that set a property of interest are read. A declaration counts as eight.
const MAX_SIZE: usize = 4 << 20;

/// How Word and Google Docs number each level of their lists, such as `alpha-lower` for `l0:level2`, or `lower-latin`
/// for the class `lst-kix_a-1`.
pub(crate) type ListFormats = HashMap<String, String>;

/// A [`SelectorKey`], hashed with a secret so that a source cannot make keys collide.
pub(super) type KeyHash = u64;

/// Of two declarations, that with the greater rank wins: by importance, then specificity, then order in the source.
pub(super) type Rank = (bool, u32, usize);

#[derive(Default)]
pub(super) struct Sheet<'a> {
    rules: Vec<Rule>,
    /// Rules with the same selector are one.
    by_selector: HashMap<Box<str>, usize>,
    /// Rules by a key of the element that they match, and then by a key of one of its ancestors, or else [`SelectorKey::Any`].
    index: FxHashMap<KeyHash, FxHashMap<KeyHash, Vec<usize>>>,
    /// How many rules each key leads to.
    uses: FxHashMap<KeyHash, usize>,
    hasher: RandomState,
    size: usize,
    pub list_formats: ListFormats,
    pub variables: Variables<'a>,
}

struct Rule {
    selector: Selector,
    declarations: Vec<(Rank, Declaration)>,
}

impl Sheet<'_> {
    pub fn add(&mut self, css: &str) -> Result<(), ContentError> {
        self.add_nested(css, None, 0)
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The keys of `element` that some rule is found by.
    pub fn keys_of(&self, element: &Element) -> Vec<KeyHash> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut keys: Vec<KeyHash> = SelectorKey::all_of(element)
            .map(|key| self.hasher.hash_one(key))
            .filter(|key| self.uses.contains_key(key))
            .collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Calls `found` with each declaration that applies to an element, given its `keys` and those of its `ancestors`.
    pub fn matching(
        &self,
        place: ElementPlace<'_>,
        keys: &[KeyHash],
        ancestors: &FxHashMap<KeyHash, usize>,
        effort: &mut Effort,
        mut found: impl FnMut(Rank, &Declaration),
    ) {
        for by_ancestor in keys.iter().filter_map(|key| self.index.get(key)) {
            let mut candidates: Vec<&Vec<usize>> = Vec::new();
            if !effort.spend(by_ancestor.len().min(ancestors.len())) {
                return;
            } else if by_ancestor.len() < ancestors.len() {
                candidates
                    .extend(by_ancestor.iter().filter(|(key, _)| ancestors.contains_key(key)).map(|(_, rules)| rules));
            } else {
                candidates.extend(ancestors.keys().filter_map(|key| by_ancestor.get(key)));
            }
            for rule in candidates.into_iter().flatten().map(|at| &self.rules[*at]) {
                if rule.selector.matches(place, effort) && effort.spend(rule.declarations.len()) {
                    rule.declarations.iter().for_each(|(rank, declaration)| found(*rank, declaration));
                }
            }
        }
    }

    /// `parent` is the selector of the rule that these are nested in.
    fn add_nested(&mut self, css: &str, parent: Option<&str>, nesting: usize) -> Result<(), ContentError> {
        for (prelude, body) in syntax::rules(css).take_while(|_| nesting <= MAX_NESTING) {
            if let Some(list) = prelude.strip_prefix("@list") {
                let format =
                    syntax::declarations(body).find(|(name, _)| name.eq_ignore_ascii_case("mso-level-number-format"));
                self.add_list_format(list.trim(), format.map_or("decimal", |(_, format)| format))?;
            } else if syntax::group_applies(prelude) {
                match parent {
                    Some(parent) => self.add_rule(parent, body, nesting + 1)?,
                    None => self.add_nested(body, None, nesting + 1)?,
                }
            } else if !prelude.starts_with('@') {
                match parent {
                    Some(parent) => {
                        let selectors = nested_in(parent, prelude);
                        self.grow(selectors.len())?;
                        self.add_rule(&selectors, body, nesting)?;
                    }
                    None => self.add_rule(prelude, body, nesting)?,
                }
            }
        }
        Ok(())
    }

    fn add_rule(&mut self, selectors: &str, body: &str, nesting: usize) -> Result<(), ContentError> {
        // Google Docs numbers items with `.lst-kix_a-1>li:before{content:counter(lst-ctn-kix_a-1,lower-latin)}`.
        if let Some((class, _)) = selectors
            .strip_prefix('.')
            .and_then(|rest| rest.split_once('>'))
            .filter(|(class, _)| class.starts_with("lst-"))
            && let Some((counters, _)) = body.rsplit_once(')')
            && let Some((_, format)) = counters.rsplit_once(',')
        {
            self.add_list_format(class.trim(), format.trim())?;
        }
        let own = declarations::parse(body, CascadeOrigin::Sheet, &self.variables);
        let has_sides = selectors.contains(":before") || selectors.contains(":after");
        let content = has_sides.then(|| declarations::content(body)).flatten();
        let has_rules = body.contains('{');
        for text in syntax::split(selectors, TokenKind::Comma).filter(|text| text.len() <= MAX_SELECTOR_BYTES) {
            match (split_side(text), &content) {
                ((text, None), _) => self.add_declarations(text, &own)?,
                ((text, Some(property)), Some(content)) => {
                    self.add_declarations(text, &[Declaration { property, value: content.clone(), important: false }])?;
                }
                _ => {}
            }
            if has_rules {
                self.grow(text.len() + body.len())?;
                self.add_nested(body, Some(text), nesting + 1)?;
            }
        }
        Ok(())
    }

    fn add_declarations(&mut self, selector: &str, declarations: &[Declaration]) -> Result<(), ContentError> {
        if declarations.is_empty() {
            return Ok(());
        }
        self.grow(selector.len() + 8 * declarations.len())?;
        let Some(at) = self.by_selector.get(selector).copied().or_else(|| self.insert(selector)) else { return Ok(()) };
        let rule = &mut self.rules[at];
        let is_uncertain = rule.selector.is_uncertain();
        for declaration in declarations.iter().filter(|it| !is_uncertain || it.property.is_formatting()) {
            let declaration = if is_uncertain { Declaration::uncertain() } else { declaration.clone() };
            let rank = (declaration.important, rule.selector.specificity(), self.size);
            rule.declarations.retain(|(earlier, other)| other.property != declaration.property || *earlier > rank);
            rule.declarations.push((rank, declaration));
        }
        Ok(())
    }

    /// Adds an empty rule under the keys that the fewest rules have so far.
    fn insert(&mut self, text: &str) -> Option<usize> {
        let selector = Selector::parse(text)?;
        let [own, ancestor] = [selector.own_keys(), selector.ancestor_keys()].map(|keys| {
            let rarest =
                keys.into_iter().map(|key| self.hasher.hash_one(key)).min_by_key(|key| self.uses.get(key).copied());
            let key = rarest.unwrap_or_else(|| self.hasher.hash_one(SelectorKey::Any));
            *self.uses.entry(key).or_default() += 1;
            key
        });
        let at = self.rules.len();
        self.index.entry(own).or_default().entry(ancestor).or_default().push(at);
        self.by_selector.insert(text.into(), at);
        self.rules.push(Rule { selector, declarations: Vec::new() });
        Some(at)
    }

    fn add_list_format(&mut self, list: &str, format: &str) -> Result<(), ContentError> {
        self.list_formats.insert(list.to_ascii_lowercase(), format.to_ascii_lowercase());
        self.grow(16)
    }

    fn grow(&mut self, size: usize) -> Result<(), ContentError> {
        self.size += size;
        if self.size > MAX_SIZE { Err(ContentError::TooManyStyles) } else { Ok(()) }
    }
}

/// The selectors of a nested rule, as they would be written outside it.
fn nested_in(parent: &str, selectors: &str) -> String {
    let whole = |own: &str| if own.contains('&') { own.replace('&', parent) } else { format!("{parent} {own}") };
    let fits = |own: &&str| own.len() <= MAX_SELECTOR_BYTES;
    let mut joined = String::new();
    for own in syntax::split(selectors, TokenKind::Comma).filter(fits) {
        // A sheet of this size is refused.
        if joined.len() <= MAX_SIZE {
            joined.extend([&whole(own), ","]);
        }
    }
    joined
}

/// Takes `::before` or `::after` off a selector.
fn split_side(selector: &str) -> (&str, Option<Property>) {
    let side = [(":before", Property::Before), (":after", Property::After)]
        .into_iter()
        .find_map(|(name, side)| Some((selector.strip_suffix(name)?.trim_end_matches(':'), Some(side))));
    side.unwrap_or((selector, None))
}
