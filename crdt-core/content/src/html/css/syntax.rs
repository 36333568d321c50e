//! Cuts CSS into rules and declarations, on the tokens of rspack's lexer.

use css_module_lexer::Lexer;
pub(super) use css_module_lexer::TokenKind;

/// How deep rules may sit in other rules, or in `@media` and its like.
pub(super) const MAX_NESTING: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
    /// How many brackets are open around it. A bracket is outside itself.
    pub depth: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// The tokens of `css`, without comments.
pub(super) fn tokens(css: &str) -> impl Iterator<Item = Token<'_>> {
    use TokenKind::*;
    // The lexer counts in 32 bits.
    let mut lexer = Lexer::new(if u32::try_from(css.len()).is_ok() { css } else { "" }, ());
    let mut open = 0_usize;
    let all = std::iter::from_fn(move || Some(lexer.next_token()).filter(|token| token.range.end > token.range.start));
    all.filter(|token| !matches!(token.kind, Comment | BadComment)).map(move |token| {
        let (kind, start) = (token.kind, token.range.start as usize);
        if matches!(kind, RightParenthesis | RightSquareBracket | RightCurlyBracket) {
            open = open.saturating_sub(1);
        }
        let depth = open;
        open += usize::from(matches!(kind, Function | LeftParenthesis | LeftSquareBracket | LeftCurlyBracket));
        Token { kind, text: css.get(start..token.range.end as usize).unwrap_or_default(), start, depth }
    })
}

/// The parts of `css` between the separators that are in no brackets, without the space and comments around them.
pub(super) fn split(css: &str, separator: TokenKind) -> impl Iterator<Item = &str> {
    let mut tokens = tokens(css).peekable();
    let parts = std::iter::from_fn(move || {
        tokens.peek()?;
        let part = tokens.by_ref().take_while(|token| token.kind != separator || token.depth > 0);
        let words = part.filter(|token| token.kind != TokenKind::WhiteSpace);
        let range = words.map(|token| token.start..token.end()).reduce(|first, last| first.start..last.end);
        Some(range.and_then(|range| css.get(range)))
    });
    parts.flatten()
}

/// Each rule of a style sheet, as what stands before its braces and what stands between them.
pub(super) fn rules(mut css: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        loop {
            let mut outer =
                tokens(css).filter(|token| token.depth == 0 && token.kind != TokenKind::WhiteSpace).peekable();
            let rule = css.get(outer.peek()?.start..)?;
            // Word wraps its sheet in an HTML comment.
            if let Some(rest) = rule.strip_prefix("<!--").or_else(|| rule.strip_prefix("-->")) {
                css = rest;
                continue;
            }
            let opening =
                outer.find(|token| matches!(token.kind, TokenKind::LeftCurlyBracket | TokenKind::Semicolon))?;
            if opening.kind == TokenKind::Semicolon {
                css = css.get(opening.end()..)?;
                continue;
            }
            let (body_end, end) = outer.next().map_or((css.len(), css.len()), |closing| (closing.start, closing.end()));
            let parts = (css.get(css.len() - rule.len()..opening.start)?.trim_end(), css.get(opening.end()..body_end)?);
            css = css.get(end..)?;
            return Some(parts);
        }
    })
}

/// The name and the value of each declaration in a rule's body or a `style` attribute.
pub(super) fn declarations(css: &str) -> impl Iterator<Item = (&str, &str)> {
    // A nested rule ends with no semicolon, so it comes along with the declaration after it.
    let pairs = split(css, TokenKind::Semicolon).filter_map(|part| part.rsplit('}').next()?.split_once(':'));
    pairs.map(|(name, value)| (name.trim(), value.trim_start()))
}

/// Whether this starts a group of rules, such as `@media screen`, that holds in a browser on a wide screen.
pub(super) fn group_applies(prelude: &str) -> bool {
    let (name, condition) = prelude.split_at(prelude.find([' ', '\t', '\n', '(']).unwrap_or(prelude.len()));
    match name.to_ascii_lowercase().as_str() {
        "@media" => is_for_screens(condition),
        "@supports" => !condition.trim_start().starts_with("not"),
        name => name == "@layer",
    }
}

/// Whether a media query holds on a wide screen.
pub(super) fn is_for_screens(query: &str) -> bool {
    let holds = |test: &str| {
        let test = test.trim().trim_start_matches("only ").trim_start();
        matches!(test, "" | "all" | "screen") || test.starts_with("(min-width")
    };
    query.to_ascii_lowercase().split(',').any(|one| one.split(" and ").all(holds))
}
