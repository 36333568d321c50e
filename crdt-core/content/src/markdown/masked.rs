//! Hides from the CommonMark parser what it would misread, and gives it back afterwards.
//!
//! Math, wiki links and the signs of a highlight are each replaced by a numbered placeholder.

use super::prose::{Prose, TextBlock};
use super::syntax::{self, Verbatim};
use crate::bytes::has_byte;
use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

/// A placeholder has punctuation at both ends, as what it hides does, so emphasis beside it reads the same.
/// U+FDD0 and U+FDD1 are set aside by Unicode for a program's own use.
const OPEN: &str = "⸨\u{fdd0}";
const CLOSE: char = '⸩';
/// The parser takes this for a letter.
const LETTER: char = '\u{fdd1}';

/// In UTF-8, those two and every character of Chinese, Japanese and Korean start with this byte or a higher one.
const FIRST_CJK_BYTE: u8 = 0xe1;

pub(super) struct Masked<'a> {
    /// What the parser reads.
    pub text: Cow<'a, str>,
    pub pieces: Pieces,
    /// Where in `text` the last block starts a highlight that it does not end.
    pub open_highlight: Option<usize>,
}

/// What the placeholders hide. Each is given back once.
#[derive(Default)]
pub(super) struct Pieces(Vec<Option<MaskedPiece>>);

pub(super) enum MaskedPiece {
    /// Text between placeholders.
    Text(String),
    Verbatim(String),
    Math {
        source: String,
        delimiter: usize,
        is_block: bool,
    },
    /// The `==` that starts a highlight, or else ends it.
    Highlight {
        starts: bool,
    },
}

impl<'a> Masked<'a> {
    /// `highlights` says whether `==` is markup.
    pub fn new(source: &'a str, highlights: bool) -> Self {
        let own = ['\u{fdd0}', LETTER];
        let may_have_emphasis = source.contains('*') || source.contains('~');
        // Masking parses the source a second time.
        let may_differ = source.contains('$')
            || ["[[", "\\(", "\\[", "\\begin"].iter().any(|sign| source.contains(sign))
            || syntax::may_have_address(source)
            || (highlights && source.contains("=="))
            || (has_byte(source, |byte| byte >= FIRST_CJK_BYTE)
                && source.contains(|c| own.contains(&c) || (may_have_emphasis && is_cjk(c))));
        if !may_differ {
            return Self { text: source.into(), pieces: Pieces::default(), open_highlight: None };
        }
        let source: Cow<'_, str> =
            if source.contains(own) { source.replace(own, "\u{fffd}").into() } else { source.into() };
        let Prose { view, blocks } = Prose::of(&source);
        let mut masker =
            Masker { source: &source, view: &view, highlights, copied: 0, out: String::new(), pieces: Vec::new() };
        let open_highlight = blocks.iter().fold(None, |_, block| masker.block(block));
        masker.replace(source.len()..source.len(), None);
        Self { text: masker.out.into(), pieces: Pieces(masker.pieces), open_highlight }
    }
}

impl Pieces {
    /// The parts of some parsed text, in order.
    pub fn split(&mut self, text: &str) -> Vec<MaskedPiece> {
        let mut parts = Vec::new();
        for (at, part) in text.split(OPEN).enumerate() {
            let (number, rest) = part.split_once(CLOSE).filter(|_| at > 0).unwrap_or(("", part));
            parts.extend(number.parse().ok().and_then(|number: usize| self.0.get_mut(number)?.take()));
            parts.extend((!rest.is_empty()).then(|| MaskedPiece::Text(rest.replace(LETTER, ""))));
        }
        parts
    }

    /// Some parsed text as the source had it.
    pub fn restore<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        if !Self::may_be_in(text) {
            return text.into();
        }
        let source = |piece| match piece {
            MaskedPiece::Text(text) | MaskedPiece::Verbatim(text) | MaskedPiece::Math { source: text, .. } => text,
            MaskedPiece::Highlight { .. } => "==".to_owned(),
        };
        self.split(text).into_iter().map(source).collect::<String>().into()
    }

    /// Whether some of the masked source starts with math that has lines of its own.
    pub fn is_block_math(&self, text: &str) -> bool {
        let number = text.strip_prefix(OPEN).and_then(|rest| rest.split_once(CLOSE)?.0.parse::<usize>().ok());
        matches!(number.and_then(|number| self.0.get(number)), Some(Some(MaskedPiece::Math { is_block: true, .. })))
    }

    pub fn may_be_in(text: &str) -> bool {
        has_byte(text, |byte| byte >= FIRST_CJK_BYTE) && text.contains(['\u{fdd0}', LETTER])
    }
}

struct Masker<'a> {
    source: &'a str,
    view: &'a str,
    highlights: bool,
    /// How much of the source `out` stands for.
    copied: usize,
    out: String,
    pieces: Vec<Option<MaskedPiece>>,
}

impl Masker<'_> {
    /// Gives the place in `out` of a highlight that the block leaves open.
    fn block(&mut self, block: &TextBlock) -> Option<usize> {
        let (mut at, end) = (block.range.start.max(self.copied), block.range.end);
        // The piece and the place of a `==` that may yet turn out to start a highlight.
        let mut opener = None;
        while at < end {
            let byte = self.view.as_bytes()[at];
            let found = syntax::may_start(byte).then(|| syntax::verbatim_at(self.view, at, end)).flatten();
            let run = || self.view.as_bytes()[at..end].iter().take_while(|next| **next == byte).count();
            at = match (found, byte) {
                (Some(found), _) if found.range.end <= end || !block.is_cell => self.verbatim(found, block),
                (_, b'\\') => at + 2,
                (_, b'*' | b'~') => self.emphasis(at..at + run()),
                (_, b'=') if self.highlights => self.highlight(at..at + run(), &mut opener),
                _ => at + 1,
            };
        }
        opener.map(|(_, at)| at)
    }

    fn verbatim(&mut self, Verbatim { range, delimiter }: Verbatim, block: &TextBlock) -> usize {
        let written = &self.source[range.clone()];
        let is_display = ["$$", "\\[", "\\begin"].iter().any(|sign| written.starts_with(sign));
        let text = match written.contains('\n') {
            true => without_prefixes(written, self.prefix(block), is_display),
            false if block.is_cell => written.replace("\\|", "|"),
            false => written.to_owned(),
        };
        let starts_line = || {
            range.start == block.range.start
                || self.source[..range.start].trim_end_matches([' ', '\t', '>']).ends_with('\n')
        };
        let ends_line =
            || self.source[range.end..].trim_start_matches([' ', '\t']).bytes().next().is_none_or(|c| c == b'\n');
        let piece = match delimiter {
            Some(delimiter) => {
                let is_block = is_display && (text.contains('\n') || (starts_line() && ends_line()));
                MaskedPiece::Math { source: text, delimiter, is_block }
            }
            None => MaskedPiece::Verbatim(text),
        };
        self.replace(range.clone(), Some(piece));
        range.end
    }

    /// The markers of the quotes and items that the block starts behind. Nesting is limited, so they are short.
    fn prefix(&self, block: &TextBlock) -> &[u8] {
        let before = &self.source.as_bytes()[..block.range.start];
        &before[before.len() - before.iter().rev().take(256).take_while(|c| **c != b'\n').count()..]
    }

    /// CommonMark wants a space outside a delimiter that has punctuation inside, as in `**注意：**船`, and Chinese, Japanese
    /// and Korean put none there. A letter between the two lifts that rule.
    fn emphasis(&mut self, run: Range<usize>) -> usize {
        if let (Some(before), Some(after)) = self.neighbours(&run)
            && (is_cjk(before) || is_cjk(after))
            && !before.is_whitespace()
            && !after.is_whitespace()
            && before.is_alphanumeric() != after.is_alphanumeric()
            && self.is_alone(&run)
            && (run.len() > 1 || self.view.as_bytes()[run.start] == b'*')
        {
            let at = if after.is_alphanumeric() { run.start } else { run.end };
            self.replace(at..at, None);
            self.out.push(LETTER);
        }
        run.end
    }

    /// Whether no delimiter beside this run relies on it for being punctuation.
    fn is_alone(&self, run: &Range<usize>) -> bool {
        let (before, after) = (&self.source[..run.start], &self.source[run.end..]);
        let is_firm = |sign: char| {
            (!before.ends_with(sign) || before.trim_end_matches(sign).ends_with(char::is_alphanumeric))
                && (!after.starts_with(sign) || after.trim_start_matches(sign).starts_with(char::is_alphanumeric))
        };
        !before.ends_with('_') && !after.starts_with('_') && is_firm('*') && is_firm('~')
    }

    /// `==` starts or ends a highlight at the edge of a word, so `a==b` is a comparison.
    fn highlight(&mut self, run: Range<usize>, opener: &mut Option<(usize, usize)>) -> usize {
        let (before, after) = self.neighbours(&run);
        let is_edge = |inner: Option<char>, outer: Option<char>| {
            run.len() == 2
                && inner.is_some_and(|c| !c.is_whitespace())
                && outer.is_none_or(|c| !c.is_ascii_alphanumeric())
        };
        if let Some((first, _)) = opener.take_if(|_| is_edge(before, after)) {
            self.pieces[first] = Some(MaskedPiece::Highlight { starts: true });
            self.replace(run.clone(), Some(MaskedPiece::Highlight { starts: false }));
        } else if is_edge(after, before) && after != Some('>') {
            *opener = Some((self.pieces.len(), self.out.len() + run.start - self.copied));
            self.replace(run.clone(), Some(MaskedPiece::Text("==".to_owned())));
        }
        run.end
    }

    fn neighbours(&self, run: &Range<usize>) -> (Option<char>, Option<char>) {
        (self.source[..run.start].chars().next_back(), self.source[run.end..].chars().next())
    }

    /// Copies the source up to `range`, and puts a placeholder for `piece` in its place.
    fn replace(&mut self, range: Range<usize>, piece: Option<MaskedPiece>) {
        self.out.push_str(&self.source[self.copied..range.start]);
        self.copied = range.end;
        if piece.is_some() {
            let _ = write!(self.out, "{OPEN}{}{CLOSE}", self.pieces.len());
            self.pieces.push(piece);
        }
    }
}

/// Takes the quote signs and indentation that `prefix` stands for off each line but the first.
fn without_prefixes(text: &str, prefix: &[u8], keeps_lines: bool) -> String {
    let mut lines = text.split('\n');
    let mut out = lines.next().unwrap_or_default().trim_end().to_owned();
    for mut line in lines {
        for sign in prefix {
            let rest = if *sign == b'>' { line.trim_start().strip_prefix('>') } else { line.strip_prefix([' ', '\t']) };
            line = rest.unwrap_or(line);
        }
        out.extend(if keeps_lines { ["\n", line.trim_end()] } else { [" ", line.trim()] });
    }
    out
}

fn is_cjk(c: char) -> bool {
    matches!(c,
        '\u{1100}'..='\u{11ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}'
        | '\u{fe30}'..='\u{fe4f}' | '\u{ff00}'..='\u{ffef}' | '\u{20000}'..='\u{3ffff}')
}
