//! The encoding that a page declares for itself.

use crate::bytes::find_byte;
use html5gum::{DefaultEmitter, Token, Tokenizer};

/// How far in a `<meta>` is looked for. The standard says 1 KiB, but browsers read the whole head.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// The label in the first `<meta charset>` or `<meta http-equiv="content-type">` before the body.
pub(crate) fn declared_charset(page: &[u8]) -> Option<String> {
    let head = &page[..page.len().min(MAX_HEAD_BYTES)];
    find_byte(0, head, |before, byte| (before == b'<') & ((byte == b'm') | (byte == b'M')))?;
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let tokens = Tokenizer::new_with_emitter(head, emitter).flatten();
    let tags = tokens.filter_map(|token| if let Token::StartTag(tag) = token { Some(tag) } else { None });
    tags.take_while(|tag| **tag.name != *b"body").filter(|tag| **tag.name == *b"meta").find_map(|meta| {
        let attr = |name: &str| {
            meta.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value).to_ascii_lowercase())
        };
        attr("charset").or_else(|| {
            let content = attr("content").filter(|_| attr("http-equiv").as_deref() == Some("content-type"))?;
            let label = content.split_once("charset")?.1.trim_start().strip_prefix('=')?.split(';').next()?;
            Some(label.trim_matches(['"', '\'', ' ']).to_owned())
        })
    })
}
