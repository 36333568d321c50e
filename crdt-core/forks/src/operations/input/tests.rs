use super::parser::Finished;
use super::*;
use serde_json::json;

/// Parses `input` whole and in small pieces, which must agree.
fn parse(input: impl AsRef<[u8]>) -> (Finished, Result<(), ParseError>) {
    let in_pieces = |size: usize| {
        let (mut parser, mut out) = (OperationParser::new(), Vec::new());
        let pushed = input.as_ref().chunks(size).try_for_each(|piece| parser.push(piece, &mut out));
        (out, pushed.and(parser.finish()))
    };
    let whole = in_pieces(usize::MAX);
    (1..=5).for_each(|size| assert_eq!(in_pieces(size), whole, "in pieces of {size}"));
    whole
}

fn delete(id: &str) -> Result<Operation, InvalidOperation> {
    Ok(Operation::Delete { id: id.into() })
}

fn add(blocks: &[&str]) -> Operation {
    let blocks = blocks.iter().map(|block| block.to_string()).collect();
    Operation::Add { reference_id: "a$".into(), position: Position::After, blocks }
}

#[test]
fn reads_every_operation_in_every_wrapping() {
    let operations = vec![
        Operation::Update { id: "a$".into(), block: "<p a=\"\\\">灯台 👩‍🔬\n\t</p>".into() },
        add(&["<h2>T</h2>", ""]),
        Operation::Delete { id: "b$".into() },
        Operation::Replace { id: "c$".into(), find: "Teh".into(), with: String::new(), all: false },
        Operation::Move { id: "d$".into(), reference_id: "a$".into(), position: Position::Before },
    ];
    let list = json!(operations);
    for input in [
        json!({"operations": list}).to_string(),
        format!("\u{feff}{:#}\r\n", json!({"why": {"operations": [1]}, "operations": list, "n": [-1.5e3, true]})),
        json!({"operations": list.to_string()}).to_string(),
        json!(json!({"operations": list.to_string()}).to_string()).to_string(),
        list.to_string(),
    ] {
        assert_eq!(parse(&input), (operations.iter().cloned().map(Ok).collect(), Ok(())), "{input}");
    }
}

#[test]
fn takes_fields_as_models_write_them() {
    for (blocks, expected) in [
        (json!(["a", "b"]), add(&["a", "b"])),
        (json!(" [\"a\", \"b\"]"), add(&["a", "b"])),
        (json!("[a](b)"), add(&["[a](b)"])),
    ] {
        let operation = json!({"blocks": blocks, "x": {"id": 1}, "id": null, "position": "After", "reference_id": "a$", "type": "ADD"});
        assert_eq!(parse(json!({"operations": operation}).to_string()), (vec![Ok(expected)], Ok(())));
    }
}

#[test]
fn decodes_escapes_and_replaces_lone_surrogates() {
    let (out, _) =
        parse(r#"[{"t\u0079pe":"delete","id":"\ud83d\ude00\u00e9\/\ud83dx\ude00\ud83d\ud83d\u0041\ud83d"}]"#);
    assert_eq!(out, [delete("😀é/\u{fffd}x\u{fffd}\u{fffd}\u{fffd}A\u{fffd}")]);
}

#[test]
fn a_bad_operation_is_reported_and_the_rest_go_on() {
    use InvalidOperation::*;
    for (bad, cause) in [
        (r#""delete""#, NotAnObject),
        (r#"[{"type":"delete","id":"x"}]"#, NotAnObject),
        (r#"{"type":"append"}"#, UnknownType),
        (r#"{"type":"insert"}"#, Missing("path")),
        (r#"{"type":"update","id":"a"}"#, Missing("block")),
        (r#"{"type":"update","id":"a","block":{"id":"b"}}"#, NotAString("block")),
        (r#"{"type":"delete","id":"a","id":"b"}"#, Repeated("id")),
        (r#"{"type":"replace","id":"a","find":"","with":"b"}"#, Empty("find")),
        (r#"{"type":"move","id":"a","referenceId":"b","position":"in"}"#, UnknownPosition),
        (r#"{"type":"add","referenceId":"b","position":"after","blocks":["a",["b"]]}"#, NotBlocks),
        (r#"{"type":"add","referenceId":"b","position":"after","blocks":[]}"#, Empty("blocks")),
    ] {
        let input = format!(r#"{{"operations":[{bad},{{"type":"delete","id":"z"}}]}}"#);
        assert_eq!(parse(input), (vec![Err(cause), delete("z")], Ok(())), "{bad}");
    }
}

#[test]
fn broken_input_keeps_the_finished_operations() {
    let start = br#"{"operations":[{"type":"delete","id":"a"}"#;
    let invalid = |at: usize, expected| ParseError::InvalidJson { offset: start.len() + at, expected };
    for (rest, error) in [
        (&br#",{"type":"delete","id":"b""#[..], ParseError::Truncated),
        (b",]}", invalid(1, "a value")),
        (b"}", invalid(0, "a comma or a closing bracket")),
        (b"]} x", invalid(3, "the end of the input")),
        (b",{\"\xe7\x81\"", invalid(5, "UTF-8")),
        (br#",{"\x"#, invalid(4, "a valid escape")),
        (br#",{"a":nope}"#, invalid(10, "a value")),
        (&[b",{\"a\":", &[b'['; MAX_DEPTH][..]].concat(), ParseError::TooDeep),
    ] {
        assert_eq!(parse([start, rest].concat()), (vec![delete("a")], Err(error)));
    }
    assert_eq!(parse("").1, Err(ParseError::Truncated));
    assert_eq!(parse(r#"{"operations":null}"#).1, Err(ParseError::NoOperations));
}

#[test]
fn refuses_input_past_the_limits() {
    let push = |input: String| OperationParser::new().push(input.as_bytes(), &mut Vec::new());
    assert_eq!(push(format!("{{\"a\":\"{}", "x".repeat(MAX_BYTES))), Err(ParseError::TooLarge));
    assert_eq!(push(format!("[{}", "{},".repeat(MAX_OPERATIONS + 1))), Err(ParseError::TooMany));
    assert_eq!(push(format!("[{{\"blocks\":[{}", "\"\",".repeat(MAX_OPERATIONS + 1))), Err(ParseError::TooMany));
}

#[test]
fn shows_an_unfinished_operation_once_its_target_is_known() {
    let blocks = ["a".to_owned(), "b".to_owned()];
    for (input, expected) in [
        (r#"[{"type":"update","id":"a$","block":"<p>x\u00"#, Some(Pending::Update { id: "a$", block: "<p>x" })),
        (
            r#"{"operations":"[{\"type\":\"update\",\"id\":\"a$\",\"block\":\"x"#,
            Some(Pending::Update { id: "a$", block: "x" }),
        ),
        (r#"[{"type":"update","block":"x","id":"a"#, None),
        (r#"[{"type":"update","id":"a$","block":"x"}"#, None),
        (r#"[{"type":"add","referenceId":"a$","position":"after","blocks":"[\"a"#, None),
        (
            r#"[{"type":"add","referenceId":"a$","position":"after","blocks":["a","b"#,
            Some(Pending::Add { reference_id: "a$", position: Position::After, blocks: &blocks }),
        ),
    ] {
        let mut parser = OperationParser::new();
        parser.push(input.as_bytes(), &mut Vec::new()).unwrap();
        assert_eq!(parser.pending(), expected, "{input}");
    }
}
