//! Reads the marker before a list item, such as `3.`, `(iv)` or `·`.

use crate::html::tags::list_type;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Marker {
    Bullet,
    /// `kind` is the `type` of an `<ol>`. With no `number`, the item follows the one before it.
    Counter {
        kind: &'static str,
        number: Option<i64>,
    },
}

/// How faithfully a [`Marker`] stands for the text that it was read from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fidelity {
    Exact,
    /// Such as `2.1`, or letters of another script.
    Simplified,
}

impl Marker {
    /// Reads `text`, given the `format` that the style sheet names and the marker of the item `before`. Gives `None`
    /// if it has words, as `Article 4` does, which must stay.
    pub fn read(text: &str, format: Option<&str>, before: Option<Self>) -> Option<(Self, Fidelity)> {
        let parts: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).collect();
        let is_counter =
            |part: &str| part.chars().count() < 3 || [decimal, roman, letters].iter().any(|read| read(part).is_some());
        if !parts.iter().all(|part| is_counter(part)) {
            return None;
        }
        // A symbol font's bullet is a letter in the source, such as `o` or `Ø`, with no stop after it.
        let is_symbol = text.chars().count() == 1 && !text.starts_with(|c: char| c.is_ascii_digit());
        let last = match (format, parts.last()) {
            (Some("bullet" | "image" | "none"), _) => return Some((Self::Bullet, Fidelity::Exact)),
            (Some(format), None) => {
                return Some((Self::Counter { kind: list_type(format).unwrap_or("1"), number: None }, Fidelity::Exact));
            }
            (None, Some(_)) if is_symbol => return Some((Self::Bullet, Fidelity::Exact)),
            (None, None) => return Some((Self::Bullet, Fidelity::Exact)),
            (_, Some(last)) => *last,
        };
        let is_roman = match (format.and_then(list_type), before) {
            (Some(kind), _) => kind.eq_ignore_ascii_case("i"),
            (None, Some(Self::Counter { kind: "a" | "A", number: Some(number) }))
                if letters(last) == Some(number + 1) =>
            {
                false
            }
            (None, Some(Self::Counter { kind: "i" | "I", .. })) => true,
            _ => last.len() > 1 || last.eq_ignore_ascii_case("i"),
        };
        let is_upper = last.starts_with(char::is_uppercase);
        let read = decimal(last).map(|number| ("1", number));
        let read = read.or_else(|| Some((if is_upper { "I" } else { "i" }, roman(last).filter(|_| is_roman)?)));
        let read = read.or_else(|| Some((if is_upper { "A" } else { "a" }, letters(last)?)));
        let marker = Self::Counter { kind: read.map_or("1", |(kind, _)| kind), number: read.map(|(_, number)| number) };
        Some((marker, if read.is_some() && parts.len() == 1 { Fidelity::Exact } else { Fidelity::Simplified }))
    }

    /// The marker of the next item in the same list.
    pub fn next(self) -> Self {
        match self {
            Self::Counter { kind, number } => Self::Counter { kind, number: number.map(|number| number + 1) },
            Self::Bullet => self,
        }
    }

    /// Whether an item with this marker belongs in a list that expects the marker `expected`.
    pub fn continues(self, expected: Self) -> bool {
        match (self, expected) {
            (Self::Counter { kind, number: None }, Self::Counter { kind: other, .. }) => kind == other,
            _ => self == expected,
        }
    }
}

pub(super) fn decimal(text: &str) -> Option<i64> {
    text.trim().parse::<i32>().ok().map(i64::from)
}

/// Word goes on from `z` with `aa` and `bb`.
fn letters(text: &str) -> Option<i64> {
    let first = text.bytes().next().filter(u8::is_ascii_alphabetic)?;
    let place = i64::from(first.to_ascii_lowercase() - b'a' + 1);
    text.bytes().all(|c| c == first).then(|| place + 26 * (text.len() as i64 - 1))
}

fn roman(text: &str) -> Option<i64> {
    let value = |c: char| Some([1, 5, 10, 50, 100, 500, 1000]["ivxlcdm".find(c.to_ascii_lowercase())?]);
    let digits: Vec<i64> = text.chars().map(value).collect::<Option<_>>()?;
    let signed =
        digits.iter().enumerate().map(|(at, digit)| if digits.get(at + 1) > Some(digit) { -digit } else { *digit });
    Some(signed.sum())
}
