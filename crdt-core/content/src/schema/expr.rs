//! ProseMirror's content expressions, such as `paragraph block*`, as position automata.
//!
//! Each name in the expression is one position, and a state is a set of positions, so matching never backtracks
//! and no expression makes the automaton large.

use serde::{Deserialize, Serialize};
use std::iter::Peekable;

const MAX_POSITIONS: usize = 127;
const MAX_TOKENS: usize = 512;

/// How far a sequence of children has got: the positions that its last child can be at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State(u128);

impl State {
    pub const START: Self = Self(1 << MAX_POSITIONS);
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expr {
    source: String,
    /// The type or group at each position, and the positions that may follow it.
    positions: Vec<(String, u128)>,
    whole: Subexpression,
}

/// A compiled subexpression.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Subexpression {
    first: u128,
    last: u128,
    required: bool,
}

impl Expr {
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// Every type and group that the expression mentions.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.positions.iter().map(|(name, _)| name.as_str())
    }

    /// The state after one more child, which answers to the names that `is` accepts.
    pub fn step(&self, state: State, is: impl Fn(&str) -> bool) -> Option<State> {
        let open = match state {
            State::START => self.whole.first,
            State(set) => bits(set).fold(0, |open, at| open | self.positions[at].1),
        };
        let next = bits(open).filter(|&at| is(&self.positions[at].0)).fold(0, |next, at| next | 1 << at);
        (next != 0).then_some(State(next))
    }

    pub fn can_end(&self, state: State) -> bool {
        if state == State::START { !self.whole.required } else { state.0 & self.whole.last != 0 }
    }

    fn choice(&mut self, tokens: &mut Tokens<'_>) -> Result<Subexpression, &'static str> {
        let mut all = self.sequence(tokens)?;
        while tokens.next_if_eq(&&"|").is_some() {
            let other = self.sequence(tokens)?;
            all = Subexpression {
                first: all.first | other.first,
                last: all.last | other.last,
                required: all.required && other.required,
            };
        }
        Ok(all)
    }

    fn sequence(&mut self, tokens: &mut Tokens<'_>) -> Result<Subexpression, &'static str> {
        let mut all = self.repetition(tokens)?;
        while tokens.peek().is_some_and(|token| !matches!(**token, ")" | "|")) {
            let next = self.repetition(tokens)?;
            all = self.join(all, next);
        }
        Ok(all)
    }

    fn repetition(&mut self, tokens: &mut Tokens<'_>) -> Result<Subexpression, &'static str> {
        let start = self.positions.len();
        let mut part = self.term(tokens)?;
        while let Some(&operator) = tokens.next_if(|token| matches!(**token, "+" | "*" | "?" | "{")) {
            let (min, max) = match operator {
                "+" => (1, None),
                "*" => (0, None),
                "?" => (0, Some(1)),
                _ => range(tokens).ok_or("has a malformed range")?,
            };
            part = self.repeat(part, start, min, max)?;
        }
        Ok(part)
    }

    fn term(&mut self, tokens: &mut Tokens<'_>) -> Result<Subexpression, &'static str> {
        match tokens.next().copied() {
            Some("(") => {
                let inner = self.choice(tokens)?;
                tokens.next_if_eq(&&")").map(|_| inner).ok_or("lacks a closing bracket")
            }
            Some(name) if name.starts_with(is_name_char) => {
                let at = self.add(name.to_owned(), 0)?;
                Ok(Subexpression { first: at, last: at, required: true })
            }
            _ => Err("lacks a name where one is due"),
        }
    }

    /// Repeats `part`, which owns the positions from `start` on, by copying them.
    fn repeat(
        &mut self,
        part: Subexpression,
        start: usize,
        min: usize,
        max: Option<usize>,
    ) -> Result<Subexpression, &'static str> {
        let original = self.positions[start..].to_vec();
        let copies = max.unwrap_or(min.max(1));
        let mut all = Subexpression::default();
        for index in 0..copies {
            let shift = index * original.len();
            for (name, follow) in original.iter().filter(|_| index > 0) {
                self.add(name.clone(), follow << shift)?;
            }
            let required = part.required && index < min;
            let copy = Subexpression { first: part.first << shift, last: part.last << shift, required };
            if max.is_none() && index + 1 == copies {
                self.join(copy, copy);
            }
            all = self.join(all, copy);
        }
        Ok(all)
    }

    fn add(&mut self, name: String, follow: u128) -> Result<u128, &'static str> {
        if self.positions.len() == MAX_POSITIONS {
            return Err("is too long");
        }
        self.positions.push((name, follow));
        Ok(1 << (self.positions.len() - 1))
    }

    fn join(&mut self, left: Subexpression, right: Subexpression) -> Subexpression {
        bits(left.last).for_each(|at| self.positions[at].1 |= right.first);
        Subexpression {
            first: if left.required { left.first } else { left.first | right.first },
            last: if right.required { right.last } else { left.last | right.last },
            required: left.required || right.required,
        }
    }
}

type Tokens<'a> = Peekable<std::slice::Iter<'a, &'a str>>;

/// The rest of `{2}`, `{2,}` or `{2,5}`.
fn range(tokens: &mut Tokens<'_>) -> Option<(usize, Option<usize>)> {
    let min = tokens.next()?.parse().ok()?;
    let max = match tokens.next_if_eq(&&",") {
        None => Some(min),
        Some(_) if tokens.peek() == Some(&&"}") => None,
        Some(_) => Some(tokens.next()?.parse().ok()?),
    };
    tokens.next_if_eq(&&"}").filter(|_| max.is_none_or(|max| max >= min)).map(|_| (min, max))
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

fn tokenize(source: &str) -> impl Iterator<Item = &str> {
    let mut rest = source;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let name = rest.find(|c| !is_name_char(c)).unwrap_or(rest.len());
        let token;
        (token, rest) = rest.split_at(name.max(rest.chars().next()?.len_utf8()));
        Some(token)
    })
}

fn bits(mut set: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(at)
    })
}

impl TryFrom<String> for Expr {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let tokens: Vec<&str> = tokenize(&source).take(MAX_TOKENS + 1).collect();
        let mut expr = Self::default();
        let mut rest = tokens.iter().peekable();
        let whole = match tokens.len() {
            0 => Ok(Subexpression::default()),
            1..=MAX_TOKENS => {
                expr.choice(&mut rest).and_then(|all| rest.next().map_or(Ok(all), |_| Err("has a stray )")))
            }
            _ => Err("is too long"),
        };
        let whole = whole.map_err(|problem| format!("the content expression \"{source:.80}\" {problem}"))?;
        Ok(Self { source, whole, ..expr })
    }
}

impl From<Expr> for String {
    fn from(expr: Expr) -> Self {
        expr.source
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(source: &str, children: &str) -> bool {
        let expr = Expr::try_from(source.to_owned()).unwrap();
        let end = children.split_whitespace().try_fold(State::START, |at, child| expr.step(at, |name| name == child));
        end.is_some_and(|end| expr.can_end(end))
    }

    #[test]
    fn matches_as_prosemirror_does() {
        for (source, good, bad) in [
            ("", &[""][..], &["a"][..]),
            ("a b*", &["a", "a b b"], &["", "b", "a a"]),
            ("(a | b)+ c?", &["b", "a b a c"], &["", "c", "a c c"]),
            ("a{2}", &["a a"], &["a", "a a a"]),
            ("(a b){2,}", &["a b a b", "a b a b a b"], &["a b", "a b a b a"]),
            ("a{1, 3} b", &["a b", "a a a b"], &["b", "a a a a b"]),
            ("a* a b | c", &["a b", "a a b", "c"], &["b", "a c"]),
        ] {
            good.iter().for_each(|children| assert!(matches(source, children), "{source} refuses {children}"));
            bad.iter().for_each(|children| assert!(!matches(source, children), "{source} allows {children}"));
        }
    }

    #[test]
    fn refuses_malformed_and_huge_expressions() {
        for source in ["(a", "a)", "a |", "+", "a{3,1}", "a{x}", "a{999999999}", "(a{100}){100}", &"(".repeat(9999)] {
            assert!(Expr::try_from(source.to_owned()).is_err(), "{source}");
        }
    }
}
