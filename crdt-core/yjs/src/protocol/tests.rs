use super::hocuspocus::{Body, Frame};
use super::presence::PresenceEntry;
use super::*;
use crate::codec::{DecodeError, json};

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../../../../tests/fixtures/bad-updates/", $name, ".bin"))
    };
}

#[test]
fn y_websocket_frames_have_these_bytes() {
    let cases: [(Message, &[u8]); 7] = [
        (Message::SyncStep1(&[0]), &[0, 0, 1, 0]),
        (Message::SyncStep2(&[0, 0]), &[0, 1, 2, 0, 0]),
        (Message::Update(&[7]), &[0, 2, 1, 7]),
        (Message::Presence(&[0]), &[1, 1, 0]),
        (Message::PresenceQuery, &[3]),
        (Message::Saved(&[1, 5]), &[102, 1, 5]),
        (Message::Other { kind: 200, payload: &[9] }, &[200, 1, 9]),
    ];
    for (message, bytes) in cases {
        assert_eq!(message.encode(), bytes);
        assert_eq!(Message::decode(bytes), Ok(message));
    }
}

#[test]
fn hocuspocus_frames_have_these_bytes() {
    let cases: [(Body, &[u8]); 8] = [
        (Body::Message(Message::Update(&[7])), &[0, 2, 1, 7]),
        (Body::Token("t"), b"\x02\x00\x01t"),
        (Body::TokenRequest, &[2, 0]),
        (Body::Denied("no"), b"\x02\x01\x02no"),
        (Body::Authenticated("readonly"), b"\x02\x02\x08readonly"),
        (Body::Stateless("hi"), b"\x05\x02hi"),
        (Body::Close("bye"), b"\x07\x03bye"),
        (Body::SyncStatus(true), &[8, 1]),
    ];
    for (body, tail) in cases {
        let (frame, bytes) = (Frame { address: "a\0s", body }, [b"\x03a\0s", tail].concat());
        assert_eq!(frame.encode(), bytes);
        assert_eq!(Frame::decode(&bytes), Ok(frame));
        assert_eq!(frame.document(), "a");
    }
}

#[test]
fn hocuspocus_variants_read_as_their_plain_form() {
    let body = |bytes: &'static [u8]| Frame::decode(bytes).unwrap().body;
    assert_eq!(body(b"\x01a\x02\x00\x01t\x054.8.0"), Body::Token("t"));
    assert_eq!(body(b"\x01a\x07"), Body::Close(""));
    assert_eq!(body(b"\x01a\x04\x00\x01\x00"), Body::Message(Message::SyncStep1(&[0])));
}

#[test]
fn bad_frames_name_their_fault() {
    assert_eq!(Message::decode(&[]), Err(DecodeError::Truncated));
    assert_eq!(Message::decode(fixture!("message-huge-length")), Err(DecodeError::Truncated));
    assert_eq!(Message::decode(&[1, 1, 0, 0]), Err(DecodeError::TrailingBytes));
    assert_eq!(Message::decode(&[0, 3, 0]), Err(DecodeError::UnknownTag { what: "sync message", tag: 3 }));
    assert_eq!(Message::decode(&[0xff; 12]), Err(DecodeError::OutOfRange("number")));
    assert_eq!(Frame::decode(&[1, 0xff, 3]), Err(DecodeError::InvalidUtf8));
}

#[test]
fn state_vectors_hold_what_javascript_can_count() {
    let largest_client = [1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x0f, 5];
    assert_eq!(state_vector::decode(&largest_client).unwrap().get(&yrs::ClientID::new((1 << 53) - 1)), 5);
    let beyond = [1, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x10, 5];
    assert_eq!(state_vector::decode(&beyond), Err(DecodeError::OutOfRange("number")));
    assert_eq!(state_vector::decode(fixture!("sv-huge-count")), Err(DecodeError::Truncated));
}

#[test]
fn presence_is_checked_unless_its_clock_is_known() {
    let payload = presence::encode([PresenceEntry { client: 5, clock: 2, state: Some("{") }]);
    let passes = [None, Some(1), Some(2), Some(3)].map(|known| presence::decode_after(&payload, |_| known).is_ok());
    assert_eq!(passes, [false, false, true, true]);
}

#[test]
fn presence_passes_only_what_clients_can_parse() {
    let through = |state: &str| {
        let payload = presence::encode([PresenceEntry { client: 5, clock: 1, state: Some(state) }]);
        presence::decode(&payload).map(|entries| entries[0].state.map(str::to_owned))
    };
    let brackets_in_text = format!(r#"["\"{}"]"#, "[".repeat(600));
    for state in [r#"{"name":"\ud83d"}"#, "1e999", &brackets_in_text] {
        assert_eq!(through(state), Ok(Some(state.to_owned())));
    }
    assert_eq!(through(" null "), Ok(None));
    for state in ["", "undefined", "{\"a\":1,}", "\"\n\"", "01", "1 2", r#""\x""#] {
        assert_eq!(through(state), Err(DecodeError::InvalidJson), "{state}");
    }
    assert_eq!(through(&("[".repeat(257) + &"]".repeat(257))), Err(DecodeError::TooDeep { limit: 256 }));
    assert_eq!(presence::decode(fixture!("awareness-bad-json")), Err(DecodeError::InvalidJson));
    assert_eq!(presence::decode(fixture!("awareness-huge-count")), Err(DecodeError::Truncated));
}

#[test]
fn only_lone_surrogates_are_replaced() {
    assert_eq!(
        json::well_formed(r#""\ud83d\ude00 \ud83d \\ud83d \ude00\u0041""#),
        r#""\ud83d\ude00 � \\ud83d �\u0041""#
    );
}
