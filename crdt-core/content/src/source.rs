//! From a file's bytes to its text, by the encoding that is declared for it. None is guessed.

use crate::{ContentError, Format, html};
use encoding_rs::{Encoding, UTF_8};
use std::borrow::Cow;

/// A file, or the body of a request.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// The content.
    pub bytes: &'a [u8],
    /// The encoding that its sender names, as in `text/html; charset=windows-1252`.
    pub charset: Option<&'a str>,
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Source<'a> {
    fn from(bytes: &'a T) -> Self {
        Self { bytes: bytes.as_ref(), charset: None }
    }
}

impl<'a> Source<'a> {
    /// The text. As in a browser, a byte order mark counts first, then `charset`, then HTML's `<meta>`. The rest is UTF-8.
    pub fn decode(self, format: Format) -> Result<Cow<'a, str>, ContentError> {
        let named = |label: &str| {
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or_else(|| ContentError::UnknownEncoding(format!("{label:.40}")))
        };
        // A page whose `<meta>` can be read as ASCII is not UTF-16, whatever it says.
        let of_page = || Some(named(&html::declared_charset(self.bytes)?).ok()?.output_encoding());
        let declared = self.charset.map(named).transpose()?.or_else(|| (format == Format::Html).then(of_page)?);
        let (text, encoding, is_malformed) = declared.unwrap_or(UTF_8).decode(self.bytes);
        match text.bytes().take(2).position(|byte| byte == 0) {
            _ if is_malformed && encoding == UTF_8 => {
                Err(ContentError::NotUtf8(Encoding::utf8_valid_up_to(self.bytes)))
            }
            _ if is_malformed => Err(ContentError::NotAsDeclared(encoding.name())),
            // UTF-16 that nothing declares is valid UTF-8, with every other byte zero.
            Some(at) => Err(ContentError::NotUtf8(at)),
            None => Ok(text),
        }
    }
}
