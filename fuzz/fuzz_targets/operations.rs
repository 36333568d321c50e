//! The operation parser reads the same however its input is cut, and takes whatever is JSON.
#![no_main]

use libfuzzer_sys::fuzz_target;
use yfork_forks::operations::{InvalidOperation, Operation, OperationParser, ParseError};

type Outcome = (Vec<Result<Operation, InvalidOperation>>, Result<(), ParseError>, String);

fn parse(input: &[u8], piece: usize) -> Outcome {
    let (mut parser, mut operations) = (OperationParser::new(), Vec::new());
    let pushed = input.chunks(piece).try_for_each(|piece| {
        parser.pending();
        parser.push(piece, &mut operations)
    });
    (operations, pushed.and(parser.finish()), format!("{:?}", parser.pending()))
}

fuzz_target!(|input: &[u8]| {
    let whole = parse(input, usize::MAX);
    assert_eq!(parse(input, 1), whole);
    assert_eq!(parse(input, 2 + input.len() % 7), whole);

    let operations: Vec<Operation> = whole.0.into_iter().flatten().collect();
    let again = parse(&serde_json::to_vec(&operations).unwrap(), 3);
    assert_eq!((again.0, again.1), (operations.into_iter().map(Ok).collect(), Ok(())));

    if serde_json::from_slice::<Vec<serde_json::Value>>(input).is_ok() && input.len() < 512 {
        assert!(matches!(whole.1, Ok(()) | Err(ParseError::TooDeep)), "{:?}", whole.1);
    }
});
