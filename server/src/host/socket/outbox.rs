//! The sending half of a socket.
//!
//! Whoever has something to send writes it to the socket at once, so a broadcast wakes no other task. Only what the
//! kernel will not take is queued, and the socket's own task sends that later.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::task::{Context, Poll, Waker};

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::net::tcp::OwnedWriteHalf;
use tungstenite::protocol::frame::coding::Control;

use super::frames;
use crate::common::limits::Limits;
use crate::document::Close;

pub struct Outbox(Mutex<OutboxState>);

struct OutboxState {
    /// Gone once the close frame is out or the connection is lost.
    writer: Option<OwnedWriteHalf>,
    queue: VecDeque<Chunk>,
    /// By lane, the bytes that may still be queued. The first chunk is free, so one large message always fits.
    credit: [isize; 2],
    closing: bool,
    was_refused: bool,
    activity: Activity,
    waker: Option<Waker>,
}

/// Whole frames, so a close frame may follow any chunk.
struct Chunk {
    bytes: Chain<Bytes, Bytes>,
    lane: Lane,
    cost: isize,
}

/// Which limit a message counts against while it waits.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Lane {
    /// Changes as they happen, and what one client alone is sent: the limit on pending bytes.
    Live,
    /// The whole document, which its readers share: the limit on a document's size.
    State,
}

/// What happened since it was last taken.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// A message was sent or queued.
    pub sent: bool,
    /// The client took some of its backlog.
    pub drained: bool,
    /// There is a backlog now.
    pub behind: bool,
}

impl Outbox {
    pub fn new(writer: OwnedWriteHalf, limits: &Limits) -> Self {
        Self(Mutex::new(OutboxState {
            writer: Some(writer),
            queue: VecDeque::new(),
            credit: [limits.max_pending_size, limits.max_document_size]
                .map(|limit| limit.try_into().unwrap_or(isize::MAX)),
            closing: false,
            was_refused: false,
            activity: Activity::default(),
            waker: None,
        }))
    }

    /// Sends framed messages. A reader that is too far behind is closed; nothing is ever skipped.
    pub fn send(&self, frames: &Bytes) {
        let mut state = self.0.lock();
        state.activity.sent = true;
        state.send(frames);
    }

    /// Sends one message as its start and a shared body.
    pub fn send_large(&self, head: Bytes, body: Bytes, lane: Lane) {
        let mut state = self.0.lock();
        state.activity.sent = true;
        state.enqueue(head.chain(body), lane);
    }

    pub fn send_control(&self, kind: Control, payload: &[u8]) {
        self.0.lock().send(&frames::control(kind, payload));
    }

    /// Drops the backlog and ends the connection. Only the first close counts.
    pub fn close(&self, close: &Close) {
        self.0.lock().close(close);
    }

    pub fn is_closing(&self) -> bool {
        self.0.lock().closing
    }

    /// Whether it was closed for a reason that connecting again would meet too.
    pub fn was_refused(&self) -> bool {
        self.0.lock().was_refused
    }

    pub fn take_activity(&self) -> Activity {
        let mut state = self.0.lock();
        Activity { behind: !state.queue.is_empty(), ..std::mem::take(&mut state.activity) }
    }

    /// Sends the backlog as the client takes it. Ready once the socket is closing.
    pub fn poll_drain(&self, context: &mut Context) -> Poll<()> {
        let mut state = self.0.lock();
        state.drain(context);
        if state.closing {
            return Poll::Ready(());
        }
        state.waker.get_or_insert_with(|| context.waker().clone());
        Poll::Pending
    }

    /// After `close`: ready once the close frame is out.
    pub fn poll_closed(&self, context: &mut Context) -> Poll<()> {
        let mut state = self.0.lock();
        state.drain(context);
        if !state.queue.is_empty() {
            return Poll::Pending;
        }
        state.writer = None;
        Poll::Ready(())
    }

    /// Has the task that waits in `poll_drain` look around.
    pub fn wake(&self) {
        self.0.lock().wake();
    }

    /// Gives up on the client.
    pub fn abandon(&self) {
        self.0.lock().abandon();
    }
}

impl OutboxState {
    fn send(&mut self, frames: &Bytes) {
        let written = match &self.writer {
            // An error will come again when the socket's task tries the rest.
            Some(writer) if self.queue.is_empty() && !self.closing => writer.try_write(frames).unwrap_or(0),
            _ => 0,
        };
        if written < frames.len() {
            self.enqueue(frames.slice(written..).chain(Bytes::new()), Lane::Live);
        }
    }

    fn enqueue(&mut self, bytes: Chain<Bytes, Bytes>, lane: Lane) {
        if self.closing {
            return;
        }
        if self.credit[lane as usize] < 0 {
            return self.close(&Close::try_later("the client reads too slowly (--max-pending-size)"));
        }
        let cost = (bytes.remaining() + size_of::<Chunk>()) as isize;
        if self.queue.is_empty() {
            self.wake();
        } else {
            self.credit[lane as usize] -= cost;
        }
        self.queue.push_back(Chunk { bytes, lane, cost });
    }

    fn close(&mut self, close: &Close) {
        if self.closing {
            return;
        }
        close.count();
        self.was_refused = close.is_final();
        self.queue.truncate(1);
        self.credit = [0; 2];
        self.enqueue(frames::control(Control::Close, &close.payload()).chain(Bytes::new()), Lane::Live);
        self.closing = true;
        self.wake();
    }

    fn drain(&mut self, context: &mut Context) {
        while let (Some(writer), Some(chunk)) = (&self.writer, self.queue.front_mut()) {
            let Poll::Ready(ready) = writer.as_ref().poll_write_ready(context) else { return };
            match ready.and_then(|()| writer.try_write(chunk.bytes.chunk())) {
                Ok(written) => chunk.bytes.advance(written),
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                Err(_) => return self.abandon(),
            }
            self.activity.drained = true;
            if !chunk.bytes.has_remaining() {
                self.queue.pop_front();
                match self.queue.front() {
                    Some(next) => self.credit[next.lane as usize] += next.cost,
                    None => self.queue = VecDeque::new(),
                }
            }
        }
    }

    fn abandon(&mut self) {
        (self.writer, self.queue, self.closing) = (None, VecDeque::new(), true);
    }

    fn wake(&self) {
        self.waker.iter().for_each(Waker::wake_by_ref);
    }
}
