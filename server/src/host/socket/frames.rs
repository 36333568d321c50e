//! WebSocket frames over tungstenite's header codec.
//!
//! Its full client keeps buffers for every socket and frames a broadcast once for each reader. Here an idle socket
//! has no buffer, and the same framed bytes go to all readers.

use std::io::Cursor;

use bytes::{Buf, Bytes, BytesMut};
use tungstenite::protocol::frame::FrameHeader;
use tungstenite::protocol::frame::coding::{Control, Data, OpCode};

use crate::common::ApiError;
use crate::document::Close;

const MAX_CONTROL_PAYLOAD: u64 = 125;

#[derive(Debug, PartialEq)]
pub enum SocketFrame {
    Message(Bytes),
    Ping(Bytes),
    Pong,
    Close,
}

/// Turns a client's bytes into whole messages.
#[derive(Default)]
pub struct Decoder {
    unread: BytesMut,
    /// The start of a message that arrives in several frames.
    fragments: Option<Vec<u8>>,
    /// What the unfinished frame still lacks.
    missing: usize,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    /// The bytes held of an unfinished message.
    pub fn buffered(&self) -> usize {
        self.unread.len() + self.fragments.as_ref().map_or(0, Vec::len)
    }

    /// The bytes that it will hold once the unfinished frame has arrived.
    pub fn expected(&self) -> usize {
        self.buffered() + self.missing
    }

    /// Refuses a message over `max_size` from its header alone.
    pub fn next(&mut self, max_size: usize) -> Result<Option<SocketFrame>, Close> {
        while let Some((header, payload)) = self.next_frame(max_size)? {
            let message = match (header.opcode, self.fragments.as_mut()) {
                (OpCode::Control(Control::Ping), _) => return Ok(Some(SocketFrame::Ping(payload))),
                (OpCode::Control(Control::Pong), _) => return Ok(Some(SocketFrame::Pong)),
                (OpCode::Control(Control::Close), _) => return Ok(Some(SocketFrame::Close)),
                (OpCode::Data(Data::Binary), None) if header.is_final => {
                    return Ok(Some(SocketFrame::Message(payload)));
                }
                (OpCode::Data(Data::Binary), None) => self.fragments.insert(Vec::new()),
                (OpCode::Data(Data::Continue), Some(message)) => message,
                (OpCode::Data(Data::Text), _) => return Err(Close::malformed("messages must be binary, not text")),
                _ => return Err(Close::malformed("a WebSocket frame is out of order")),
            };
            message.extend_from_slice(&payload);
            if header.is_final {
                return Ok(self.fragments.take().map(|message| SocketFrame::Message(message.into())));
            }
        }
        Ok(None)
    }

    fn next_frame(&mut self, max_size: usize) -> Result<Option<(FrameHeader, Bytes)>, Close> {
        if self.unread.is_empty() {
            self.unread = BytesMut::new();
            return Ok(None);
        }
        let mut cursor = Cursor::new(&self.unread[..]);
        let Some((header, length)) = FrameHeader::parse(&mut cursor).map_err(Close::malformed)? else {
            return Ok(None);
        };
        let mask = header.mask.filter(|_| !(header.rsv1 || header.rsv2 || header.rsv3));
        let mask = mask.ok_or_else(|| Close::malformed("a WebSocket frame is unmasked or uses an extension"))?;
        if let OpCode::Control(_) = header.opcode {
            if length > MAX_CONTROL_PAYLOAD || !header.is_final {
                return Err(Close::malformed("a WebSocket control frame is too long"));
            }
        } else if length.saturating_add(self.fragments.as_ref().map_or(0, Vec::len) as u64) > max_size as u64 {
            return Err(ApiError::over_limit("the message's size", max_size, "max-message-size").into());
        }
        let (start, length) = (cursor.position() as usize, length as usize);
        self.missing = length.saturating_sub(self.unread.len() - start);
        if self.missing > 0 {
            return Ok(None);
        }
        self.unread.advance(start);
        let mut payload = self.unread.split_to(length);
        unmask(&mut payload, mask);
        Ok(Some((header, payload.freeze())))
    }
}

fn unmask(payload: &mut [u8], mask: [u8; 4]) {
    let (words, rest) = payload.as_chunks_mut::<4>();
    words.iter_mut().for_each(|word| *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(mask)).to_ne_bytes());
    rest.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}

/// Starts a binary message of `length` bytes.
pub fn begin_message(out: &mut Vec<u8>, length: usize) {
    write_header(out, OpCode::Data(Data::Binary), length);
}

pub fn message(payload: &[u8]) -> Bytes {
    whole(OpCode::Data(Data::Binary), payload)
}

pub fn control(kind: Control, payload: &[u8]) -> Bytes {
    whole(OpCode::Control(kind), payload)
}

fn whole(opcode: OpCode, payload: &[u8]) -> Bytes {
    let mut frame = Vec::new();
    write_header(&mut frame, opcode, payload.len());
    frame.extend_from_slice(payload);
    frame.into()
}

fn write_header(out: &mut Vec<u8>, opcode: OpCode, length: usize) {
    let header = FrameHeader { opcode, ..FrameHeader::default() };
    header.format(length as u64, out).expect("writing to a Vec cannot fail");
}

#[cfg(test)]
mod tests {
    use tungstenite::protocol::frame::Frame as Sent;

    use super::*;

    fn masked(mut frame: Sent) -> Vec<u8> {
        frame.header_mut().mask = Some([7, 200, 31, 90]);
        let mut bytes = Vec::new();
        frame.format(&mut bytes).unwrap();
        bytes
    }

    fn data(payload: &[u8], kind: Data, is_final: bool) -> Vec<u8> {
        masked(Sent::message(payload.to_vec(), OpCode::Data(kind), is_final))
    }

    fn decode(bytes: &[u8], chunk: usize, max_size: usize) -> Result<Vec<SocketFrame>, u16> {
        let (mut decoder, mut frames) = (Decoder::default(), Vec::new());
        for chunk in bytes.chunks(chunk) {
            decoder.push(chunk);
            while let Some(frame) = decoder.next(max_size).map_err(|close| close.code)? {
                frames.push(frame);
            }
        }
        Ok(frames)
    }

    #[test]
    fn reads_the_same_however_the_bytes_arrive() {
        let long: Vec<u8> = (0..70_001).map(|index| index as u8).collect();
        let bytes = [
            data(b"frag", Data::Binary, false),
            masked(Sent::ping(&b"hi"[..])),
            data(b"mented", Data::Continue, true),
            data(&long, Data::Binary, true),
            masked(Sent::close(None)),
        ];
        let expected = [
            SocketFrame::Ping("hi".into()),
            SocketFrame::Message("fragmented".into()),
            SocketFrame::Message(long.into()),
            SocketFrame::Close,
        ];
        for chunk in [1, 3, 1000, usize::MAX] {
            assert_eq!(decode(&bytes.concat(), chunk, 70_001).unwrap(), expected);
        }
    }

    #[test]
    fn refuses_a_long_message_before_its_payload() {
        assert_eq!(decode(&data(&[0; 101], Data::Binary, true)[..6], 6, 100), Err(4413));
        let fragments = [data(&[0; 60], Data::Binary, false), data(&[0; 60], Data::Continue, true)];
        assert_eq!(decode(&fragments.concat(), 9, 100), Err(4413));
    }

    #[test]
    fn refuses_frames_that_break_the_protocol() {
        let unmasked = vec![0x82, 1, 0];
        for bytes in [unmasked, data(b"a", Data::Continue, true), data(b"a", Data::Text, true)] {
            assert_eq!(decode(&bytes, 64, 100), Err(4400));
        }
    }
}
