//! The CSS properties that bear on a document's content, and their values.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Property {
    /// The `content` of `::after`.
    After,
    Background,
    /// The `content` of `::before`.
    Before,
    Color,
    Direction,
    Display,
    FontFamily,
    FontSize,
    FontStyle,
    FontVariant,
    FontWeight,
    ListStyle,
    MarginLeft,
    /// Word's `mso-list`, such as `l0 level2 lfo1`.
    MsoList,
    PaddingLeft,
    TextAlign,
    TextDecoration,
    TextIndent,
    TextTransform,
    /// Stands for formatting that may apply, by a selector or a variable that cannot be worked out.
    Uncertain,
    VerticalAlign,
    Visibility,
    WhiteSpace,
    Width,
}

impl Property {
    /// Whether it becomes a mark or an alignment.
    pub fn is_formatting(self) -> bool {
        use Property::*;
        matches!(self, Background | Color | FontStyle | FontWeight | TextAlign | TextDecoration | VerticalAlign)
    }
}

/// One element's properties. Elements that look the same share one.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Style(pub Box<[(Property, Rc<str>)]>);

impl Style {
    pub fn get(&self, property: Property) -> Option<&str> {
        self.0.iter().find(|(known, _)| *known == property).map(|(_, value)| &**value)
    }
}

/// An absolute length, such as `.5in` or a bare `120`, in pixels.
pub(super) fn pixels(length: &str) -> Option<f32> {
    let number = length.trim().trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let scale = match &length.trim()[number.len()..] {
        "" | "px" => 1.0,
        "pt" => 96.0 / 72.0,
        "pc" | "em" | "rem" => 16.0,
        "in" => 96.0,
        "cm" => 96.0 / 2.54,
        "mm" => 96.0 / 25.4,
        _ => return None,
    };
    Some(number.parse::<f32>().ok()? * scale).filter(|pixels| pixels.is_finite())
}

/// Whether `text` is a colour of its own, and harmless in a style.
pub(super) fn is_color(text: &str) -> bool {
    const NO_COLORS: [&str; 10] = [
        "transparent",
        "inherit",
        "initial",
        "unset",
        "revert",
        "none",
        "auto",
        "currentcolor",
        "window",
        "windowtext",
    ];
    let word = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric());
    match text.strip_suffix(')').and_then(|call| call.split_once('(')) {
        Some(("rgb" | "rgba" | "hsl" | "hsla" | "hwb" | "lab" | "lch" | "oklab" | "oklch", numbers)) => {
            numbers.replace("deg", "").bytes().all(|c| c.is_ascii_digit() || b" ,.%/-".contains(&c))
        }
        Some(_) => false,
        None => {
            word(text.strip_prefix('#').unwrap_or(text)) && !NO_COLORS.iter().any(|no| no.eq_ignore_ascii_case(text))
        }
    }
}

/// Whether `color` is what text or its background has anyway: about black on about white.
pub(super) fn is_ordinary_color(property: Property, color: &str) -> bool {
    channels(color).is_some_and(|channels| match property {
        Property::Color => channels.iter().take(3).all(|&channel| channel <= 68.0),
        _ => channels.iter().take(3).all(|&channel| channel >= 250.0) || channels.get(3) == Some(&0.0),
    })
}

/// Red, green and blue out of 255, and then the opacity if it is stated.
fn channels(color: &str) -> Option<Vec<f32>> {
    let hex = match color.to_ascii_lowercase().as_str() {
        "black" => "000".to_owned(),
        "white" => "fff".to_owned(),
        color => color.strip_prefix('#').unwrap_or_default().to_owned(),
    };
    let digits: Vec<f32> = hex.chars().map(|c| Some(c.to_digit(16)? as f32)).collect::<Option<_>>()?;
    match digits.len() {
        3 | 4 => Some(digits.iter().map(|digit| digit * 17.0).collect()),
        6 | 8 => Some(digits.chunks(2).map(|pair| pair[0] * 16.0 + pair[1]).collect()),
        _ => {
            let (_, numbers) = color.strip_prefix("rgb")?.strip_suffix(')')?.split_once('(')?;
            numbers.split([',', ' ', '/']).filter(|part| !part.is_empty()).map(|part| part.parse().ok()).collect()
        }
    }
}
