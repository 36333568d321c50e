//! Declared encodings.

use super::*;
use crate::Source;

fn read(bytes: &[u8], charset: Option<&str>, format: Format) -> Result<String, ContentError> {
    read_document(Source { bytes, charset }, format, &Schema::stock(Tiptap)).map(|imported| shown(&imported))
}

#[test]
fn the_first_declaration_counts() {
    let utf16: Vec<u8> = "\u{feff}café".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let long_head = [&b"<!-- <meta charset=koi8-r>"[..], &[b' '; 3000], b"--><META CHARSET='Latin1'>caf\xe9"].concat();
    for (bytes, charset, format) in [
        (&utf16[..], Some("utf-8"), Format::Markdown),
        (&utf16[2..], Some("UTF-16BE"), Format::Text),
        (b"\xef\xbb\xbf<meta charset=windows-1252>caf\xc3\xa9", None, Format::Html),
        (b"<meta charset=windows-1252>caf\xc3\xa9", Some("utf-8"), Format::Html),
        (b"<meta http-equiv=Content-Type content='text/html; charset=\"macintosh\"'>caf\x8e", None, Format::Html),
        (&long_head, None, Format::Html),
        (b"<meta charset=unicode>caf\xc3\xa9", None, Format::Html),
        (b"<meta charset=windows-1252>caf\xc3\xa9", None, Format::Markdown),
    ] {
        assert_eq!(read(bytes, charset, format).as_deref(), Ok("<p>café</p>"), "{:?}", String::from_utf8_lossy(bytes));
    }
}

#[test]
fn nothing_is_guessed() {
    assert_eq!(read(b"caf\xe9", None, Format::Html), Err(ContentError::NotUtf8(3)));
    assert_eq!(read(b"\x82", Some("sjis"), Format::Text), Err(ContentError::NotAsDeclared("Shift_JIS")));
    assert_eq!(read(b"a", Some("ebcdic"), Format::Text), Err(ContentError::UnknownEncoding("ebcdic".into())));
}
