//! Random documents, and random operations on them.

use rand::seq::IndexedRandom;
use rand::{RngExt, rngs::StdRng};
use serde_json::{Value, json};
use yfork_forks::BlockView;

const WORDS: [&str; 14] =
    ["the", "a", "ferry", "leaves", "at", "seven,", "pier.", "灯台", "港口", "👩‍🔬", "𝒳", "café", "don't", "&amp;"];

pub struct Model {
    pub rng: StdRng,
    /// Each piece of text that the model writes holds a word with a new number.
    written: usize,
}

impl Model {
    pub fn new(rng: StdRng) -> Self {
        Self { rng, written: 0 }
    }

    fn words(&mut self, own: bool) -> String {
        let mut words: Vec<String> = (0..self.rng.random_range(0..7)).map(|_| self.word()).collect();
        if own {
            let word = self.own_word();
            words.insert(self.rng.random_range(0..=words.len()), word);
        }
        words.join(" ")
    }

    /// A word that no other text has, by which the laws tell whether it was accepted.
    pub fn own_word(&mut self) -> String {
        self.written += 1;
        format!("ai{}z", self.written)
    }

    fn word(&mut self) -> String {
        let word = WORDS.choose(&mut self.rng).unwrap();
        match self.rng.random_range(0..24) {
            0 | 1 => format!("<strong>{word}</strong>"),
            2 => format!("<em><strong>{word}</strong></em>"),
            3 => format!("<a href=\"https://example.com/{}\">{word}</a>", self.rng.random_range(0..2)),
            4 => format!("<code>{word}</code>"),
            5 => format!("{word}<br>"),
            _ => (*word).to_owned(),
        }
    }

    pub fn block(&mut self, own: bool) -> String {
        let [a, b, c] = [(); 3].map(|()| self.words(own));
        match self.rng.random_range(0..14) {
            0 | 1 => format!("<h2>{a}</h2>"),
            2 => format!("<ul><li>{a}</li><li>{b}</li></ul>"),
            3 => format!("<ol><li>{a}<ul><li>{b}</li></ul></li><li>{c}</li></ol>"),
            4 => format!("<blockquote><p>{a}</p></blockquote>"),
            5 => format!("<pre><code>{a}</code></pre>"),
            6 => format!("<table><tr><td>{a}</td><td>{b}</td></tr><tr><td>{c}</td><td></td></tr></table>"),
            7 => "<hr>".to_owned(),
            _ => format!("<p>{a}</p>"),
        }
    }

    pub fn document(&mut self) -> String {
        (0..self.rng.random_range(1..6)).map(|_| self.block(false)).collect()
    }

    /// A block's HTML with one or two small changes.
    fn rewrite(&mut self, html: &str) -> String {
        let mut parts: Vec<String> = html.split_inclusive([' ', '>']).map(str::to_owned).collect();
        for _ in 0..self.rng.random_range(1..3) {
            let at = self.rng.random_range(0..parts.len());
            let in_tag = parts[..at].concat().rfind('<') > parts[..at].concat().rfind('>');
            let (new, part) = (self.words(true), &mut parts[at]);
            match self.rng.random_range(0..6) {
                _ if in_tag => {}
                0 if !part.contains('<') => part.clear(),
                1 if !part.contains('<') => *part = format!("<em>{part}</em>"),
                2 if !part.contains('<') => *part = format!("{new} "),
                3 if part.ends_with("</li>") => part.push_str(&format!("<li>{new}</li>")),
                3 if part.ends_with("</tr>") => part.push_str(&format!("<tr><td>{new}</td><td></td></tr>")),
                _ if at > 0 => part.insert_str(0, &format!("{new} ")),
                _ => {}
            }
        }
        let swaps = [("p>", "h3>"), ("h2>", "p>"), ("h2>", "h1>"), ("ul>", "ol>"), ("strong>", "span>"), ("<br>", " ")];
        let (old, new) = swaps.choose(&mut self.rng).unwrap();
        if self.rng.random_ratio(1, 3) { parts.concat().replace(old, new) } else { parts.concat() }
    }

    pub fn operation(&mut self, blocks: &[BlockView]) -> Value {
        let [block, other] = [(); 2].map(|()| blocks.choose(&mut self.rng).unwrap());
        let (id, html) = (&block.id, block.block.as_str().unwrap());
        let position = *["before", "after"].choose(&mut self.rng).unwrap();
        match self.rng.random_range(0..12) {
            0..=4 => json!({"type": "update", "id": id, "block": self.rewrite(html)}),
            5 => {
                json!({"block": self.block(true) + &self.rewrite(html).repeat(self.rng.random_range(0..2)), "id": id, "type": "update"})
            }
            6 | 7 => {
                let blocks: Vec<String> = (0..self.rng.random_range(1..4)).map(|_| self.block(true)).collect();
                json!({"type": "add", "referenceId": id, "position": position, "blocks": blocks})
            }
            8 | 9 => json!({"type": "delete", "id": id}),
            10 => json!({"type": "move", "id": id, "referenceId": other.id, "position": position}),
            _ => json!({"type": "replace", "id": id, "find": WORDS.choose(&mut self.rng), "with": self.words(true)}),
        }
    }
}
