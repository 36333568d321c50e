//! From MathML to TeX, which is how editors keep a formula.

use crate::html::dom::{Dom, Element};

/// The TeX that `math` was made from, or else TeX that looks the same.
pub(super) fn tex(math: &Element) -> String {
    let is_source = |inner: &Element| {
        name(inner) == "annotation"
            && inner.attr("encoding").is_some_and(|kind| kind.to_ascii_lowercase().ends_with("tex"))
    };
    let stated = math.attr("data-latex").or(math.attr("alttext")).map(str::to_owned);
    math.find(&is_source).map(Element::text).or(stated).unwrap_or_else(|| convert(math))
}

/// The tag without a namespace's prefix.
fn name(element: &Element) -> &str {
    element.tag.rsplit(':').next().unwrap_or_default()
}

fn convert(element: &Element) -> String {
    let tag = name(element);
    match tag {
        "annotation" | "annotation-xml" | "mphantom" => return String::new(),
        "mspace" => return "\\ ".to_owned(),
        "mtext" | "ms" => return format!("\\text{{{}}}", escape(&element.text())),
        _ => {}
    }
    let part = |child: &Dom| match child {
        Dom::Element(inner) => convert(inner),
        Dom::Text(text) | Dom::Literal(text) => escape(text.trim()),
    };
    let parts: Vec<String> = element.children.iter().filter(|child| !child.is_blank()).map(part).collect();
    match (tag, parts.as_slice()) {
        ("mi" | "mo", [word]) if word.len() > 1 && word.bytes().all(|c| c.is_ascii_alphabetic()) => {
            format!("\\operatorname{{{word}}}")
        }
        ("mi", [letter]) if let Some(font) = element.attr("mathvariant").and_then(font) => {
            format!("\\{font}{{{letter}}}")
        }
        ("msup", [base, power]) => format!("{}^{}", group(base), group(power)),
        ("msub", [base, index]) => format!("{}_{}", group(base), group(index)),
        ("msubsup" | "munderover", [base, low, high]) => format!("{}_{}^{}", group(base), group(low), group(high)),
        ("mover", [base, above]) => match accent(above) {
            Some(accent) => format!("\\{accent}{{{base}}}"),
            None => format!("\\overset{{{above}}}{{{base}}}"),
        },
        ("munder", [base, below]) => format!("\\underset{{{below}}}{{{base}}}"),
        ("mfrac", [top, bottom]) if element.attr("linethickness").and_then(crate::html::style::pixels) == Some(0.0) => {
            format!("{{{top} \\atop {bottom}}}")
        }
        ("mfrac", [top, bottom]) => format!("\\frac{{{top}}}{{{bottom}}}"),
        ("mroot", [base, degree]) => format!("\\sqrt[{degree}]{{{base}}}"),
        ("msqrt", _) => format!("\\sqrt{{{}}}", parts.concat()),
        ("mfenced", _) => {
            let [open, between, close] = [("open", "("), ("separators", ","), ("close", ")")]
                .map(|(attr, usual)| element.attr(attr).unwrap_or(usual));
            [escape(open), parts.join(&escape(&between.chars().take(1).collect::<String>())), escape(close)].concat()
        }
        ("mtable", _) => format!("\\begin{{matrix}}{}\\end{{matrix}}", parts.join(" \\\\ ")),
        ("mtr" | "mlabeledtr", _) => parts.join(" & "),
        _ => parts.concat(),
    }
}

fn group(tex: &str) -> String {
    if tex.chars().nth(1).is_none() && !tex.is_empty() { tex.to_owned() } else { format!("{{{tex}}}") }
}

fn font(variant: &str) -> Option<&'static str> {
    Some(match variant {
        "bold" => "mathbf",
        "double-struck" => "mathbb",
        "fraktur" => "mathfrak",
        "script" => "mathcal",
        _ => return None,
    })
}

fn accent(sign: &str) -> Option<&'static str> {
    Some(match sign {
        "^" | "ˆ" => "hat",
        "~" | "˜" => "tilde",
        "¯" | "‾" | "―" | "ˉ" => "overline",
        "→" | "\u{20d7}" => "vec",
        "˙" => "dot",
        "¨" => "ddot",
        _ => return None,
    })
}

fn escape(text: &str) -> String {
    let mut tex = String::new();
    for c in text.chars() {
        match c {
            '{' | '}' | '%' | '&' | '#' | '$' | '_' => tex.extend(['\\', c]),
            '\\' => tex.push_str("\\backslash "),
            // Invisible operators, such as the "times" in 2x.
            '\u{2061}'..='\u{2064}' => {}
            _ => tex.push(c),
        }
    }
    tex
}
