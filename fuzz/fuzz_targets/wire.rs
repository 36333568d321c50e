//! Any bytes as a frame of either protocol, a state vector and presence. What decodes must survive a round trip.
#![no_main]

use std::sync::LazyLock;

use yfork_yjs::guard::{Replica, UpdateLimits};
use yfork_yjs::protocol::hocuspocus::Frame;
use yfork_yjs::protocol::{Message, presence, state_vector};

static DOCUMENT: LazyLock<Replica> = LazyLock::new(|| {
    let base = include_bytes!("../../tests/fixtures/bad-updates/base.bin");
    Replica::load(99, UpdateLimits::default(), [&base[..]]).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(message) = Message::decode(bytes) {
        assert_eq!(Message::decode(&message.encode()), Ok(message));
    }
    if let Ok(frame) = Frame::decode(bytes) {
        assert_eq!(Frame::decode(&frame.encode()), Ok(frame));
    }
    if let Ok(entries) = presence::decode(bytes) {
        assert_eq!(presence::decode(&presence::encode(entries.clone())), Ok(entries));
    }
    if let Ok(known) = state_vector::decode(bytes) {
        DOCUMENT.diff(&known);
    }
});
