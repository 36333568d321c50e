//! Custom properties, such as `--accent`, and the values that use them with `var()`.

use super::syntax::{self, MAX_NESTING, TokenKind};
use crate::html::dom::Element;
use std::collections::HashMap;

/// How many uses of `var()` one value may lead to. This also ends cycles.
const MAX_USES: usize = 16;

/// The value of each variable. One that the source gives several values has none, since it depends on the place.
#[derive(Default)]
pub(super) struct Variables<'a>(HashMap<&'a str, Option<&'a str>>);

impl<'a> Variables<'a> {
    /// Takes the definitions in the `style` of `element` and of all inside it.
    pub fn add_attributes(&mut self, element: &'a Element) {
        element.attr("style").into_iter().filter(|css| has_names(css)).for_each(|css| self.add_declarations(css));
        element.elements().for_each(|inner| self.add_attributes(inner));
    }

    pub fn add_sheet(&mut self, css: &'a str, nesting: usize) {
        if nesting > MAX_NESTING || !has_names(css) {
            return;
        }
        for (prelude, body) in syntax::rules(css) {
            if !prelude.starts_with('@') || syntax::group_applies(prelude) {
                self.add_declarations(body);
                self.add_sheet(body, nesting + 1);
            }
        }
    }

    fn add_declarations(&mut self, css: &'a str) {
        for (name, value) in syntax::declarations(css).filter(|(name, _)| name.starts_with("--")) {
            self.0.entry(name).or_insert(Some(value)).take_if(|known| *known != value);
        }
    }

    /// `value` with each `var()` filled in, unless that cannot be done within `longest` bytes.
    pub fn fill_in(&self, value: &str, longest: usize) -> Option<String> {
        let mut value = value.to_owned();
        for _ in 0..MAX_USES {
            let Some((whole, arguments)) = first_use(&value) else { return Some(value) };
            let (name, fallback) = arguments.split_once(',').unwrap_or((arguments, ""));
            let filling = self.0.get(name.trim()).copied().unwrap_or(Some(fallback.trim()));
            let filling = filling.filter(|filling| value.len() + filling.len() <= longest)?;
            value = [&value[..whole.start], filling, &value[whole.end..]].concat();
        }
        None
    }
}

/// Whether a variable's name is in it. The HTML comment around Word's sheet has dashes too.
fn has_names(css: &str) -> bool {
    css.split("--").skip(1).any(|rest| rest.starts_with(|c: char| !c.is_whitespace() && c != '>'))
}

/// Where the first `var()` is, and what stands between its brackets.
fn first_use(value: &str) -> Option<(std::ops::Range<usize>, &str)> {
    let mut tokens = syntax::tokens(value);
    let opening = tokens.find(|token| token.kind == TokenKind::Function && token.text.eq_ignore_ascii_case("var("))?;
    let closing = tokens.find(|token| token.depth == opening.depth)?;
    Some((opening.start..closing.end(), value.get(opening.end()..closing.start)?))
}
