//! A socket's task: it reads messages for a session, and watches over the client, its token and the server.

use std::future::poll_fn;
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;
use tokio::net::tcp::OwnedReadHalf;
use tokio::time::{Instant, Sleep, sleep, timeout};
use tungstenite::protocol::frame::coding::Control;

use crate::api::backoff::Attempt;
use crate::api::extract::UPDATE_COPIES;
use crate::api::listener::{LINGER, linger};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::common::memory::{Reservation, SMALL_BYTES};
use crate::document::Close;
use crate::host::socket::Outbox;
use crate::host::socket::frames::{Decoder, SocketFrame};

/// Providers reconnect after 30 s without a message. A silent socket gets one within two heartbeats.
const HEARTBEAT: Duration = Duration::from_secs(10);
const RATE_WINDOW_SECONDS: u32 = 10;
const MAX_SIZE_BEFORE_TOKEN: usize = 256 << 10;
const READ_SIZE: usize = 32 << 10;

/// One protocol's side of a socket.
pub trait Session: Send + 'static {
    /// Handles the messages of one read.
    fn receive(&mut self, messages: &[Bytes]) -> impl Future<Output = Result<(), Close>> + Send;

    /// Enforces the tokens, and says how soon to do so again.
    fn check_tokens(&mut self) -> Result<Duration, Close>;

    /// Whether a token has arrived since this was last asked.
    fn has_new_token(&mut self) -> bool {
        false
    }

    /// Sends a message that means nothing.
    fn keep_alive(&self);

    /// A user whose token the client has shown.
    fn user(&self) -> Option<&str>;
}

pub struct Connection {
    state: AppState,
    pub outbox: Arc<Outbox>,
    reader: OwnedReadHalf,
    decoder: Decoder,
    /// What a refusal is counted under.
    attempt: Option<Attempt>,
    /// For the large message that is arriving.
    reservation: Option<Box<Reservation>>,
    /// When the present rate window began, and the frames since.
    rate: (Instant, u64),
    heard: bool,
    alive_at: Instant,
}

/// Why a socket's task goes on.
enum Event {
    Read,
    /// It is time to check the client and its tokens.
    Due,
    Closing,
}

impl Connection {
    /// `early` is what the client sent right behind its upgrade request.
    pub fn new(state: AppState, stream: TcpStream, early: &[u8], attempt: Option<Attempt>) -> Self {
        let (reader, writer) = stream.into_split();
        let outbox = Arc::new(Outbox::new(writer, &state.limits));
        let mut decoder = Decoder::default();
        decoder.push(early);
        let now = Instant::now();
        Self { state, outbox, reader, decoder, attempt, reservation: None, rate: (now, 0), heard: false, alive_at: now }
    }

    /// Counts it among the server's sockets until it is dropped.
    pub fn take_slot(&self) -> Result<(), Close> {
        let limit = self.state.limits.max_connections;
        let full = |_| Close::try_later(format!("over {limit} sockets (--max-connections)"));
        self.state.socket_slots.try_acquire().map_err(full)?.forget();
        self.state.sockets.add(&self.outbox);
        Ok(())
    }

    /// Serves the session until either side ends it.
    ///
    /// It gets a new task, which keeps no room for the handshake. Every wait but that for the next read is boxed for
    /// the same reason, since most sockets are idle.
    pub fn serve(mut self, mut session: impl Session) {
        tokio::spawn(async move {
            let is_restarting = self.exchange(&mut session).await.is_err_and(|close| {
                self.outbox.close(&close);
                close.code == Close::RESTARTING
            });
            if is_restarting {
                // Edits that the client sent before it saw the close frame still count.
                let _ = Box::pin(timeout(LINGER, self.read_to_end(&mut session))).await;
            }
            drop(session);
            Box::pin(self.finish()).await;
        });
    }

    /// Sends the close frame, and hangs up.
    pub async fn finish(mut self) {
        if let Some(attempt) = self.attempt.filter(|_| self.outbox.was_refused()) {
            self.state.backoff.note_refusal(attempt, Instant::now().into_std());
        }
        let _ = timeout(LINGER, poll_fn(|context| self.outbox.poll_closed(context))).await;
        self.outbox.abandon();
        linger(&mut self.reader, LINGER).await;
    }

    /// Ends with the reason to close, or with `Ok` if the outbox has been closed already.
    async fn exchange(&mut self, session: &mut impl Session) -> Result<(), Close> {
        let mut next_heartbeat = Instant::now() + self.heartbeat();
        let mut revocations = self.state.auth.revocations();
        let mut alarm = pin!(sleep(session.check_tokens()?.min(self.heartbeat())));
        loop {
            Box::pin(self.deliver(session)).await?;
            if session.has_new_token() {
                alarm.as_mut().reset(Instant::now());
            }
            let has_revocations = || revocations.has_changed().unwrap_or(false);
            match poll_fn(|context| self.poll_event(context, alarm.as_mut(), has_revocations)).await? {
                Event::Read => continue,
                Event::Closing => return Ok(()),
                Event::Due => revocations.mark_unchanged(),
            }
            let now = Instant::now();
            if now >= next_heartbeat {
                next_heartbeat = now + self.heartbeat();
                self.check_alive(session, now)?;
            }
            alarm.as_mut().reset(now + session.check_tokens()?.min(next_heartbeat - now));
        }
    }

    fn heartbeat(&self) -> Duration {
        HEARTBEAT.min(self.state.limits.socket_timeout / 4)
    }

    async fn read_to_end(&mut self, session: &mut impl Session) -> Result<(), Close> {
        poll_fn(|context| self.outbox.poll_closed(context)).await;
        loop {
            poll_fn(|context| self.poll_read(context)).await?;
            self.deliver(session).await?;
        }
    }

    /// Sends the backlog and reads. News of a revocation or a shutdown wakes the task through its outbox, so that is
    /// polled first.
    fn poll_event(
        &mut self,
        context: &mut Context,
        alarm: Pin<&mut Sleep>,
        has_revocations: impl Fn() -> bool,
    ) -> Poll<Result<Event, Close>> {
        if self.outbox.poll_drain(context).is_ready() {
            Poll::Ready(Ok(Event::Closing))
        } else if self.state.is_stopping() {
            Poll::Ready(Err(Close::new(Close::RESTARTING, "the server is shutting down")))
        } else if has_revocations() || alarm.poll(context).is_ready() {
            Poll::Ready(Ok(Event::Due))
        } else {
            self.poll_read(context).map_ok(|()| Event::Read)
        }
    }

    /// Reads through the stack, so that a waiting socket holds no buffer.
    fn poll_read(&mut self, context: &mut Context) -> Poll<Result<(), Close>> {
        let mut space = [MaybeUninit::uninit(); READ_SIZE];
        let mut buffer = ReadBuf::uninit(&mut space);
        let read = ready!(Pin::new(&mut self.reader).poll_read(context, &mut buffer));
        if read.is_err() || buffer.filled().is_empty() {
            return Poll::Ready(Err(Close::new(Close::NORMAL, "")));
        }
        self.heard = true;
        self.decoder.push(buffer.filled());
        Poll::Ready(Ok(()))
    }

    /// Hands over every whole message, even those just before a close or a bad frame.
    async fn deliver(&mut self, session: &mut impl Session) -> Result<(), Close> {
        let mut messages = Vec::new();
        let decoded = self.decode(&mut messages);
        if !messages.is_empty() {
            session.receive(&messages).await?;
        }
        drop(messages);
        decoded?;
        let expected = self.decoder.expected();
        match session.user() {
            Some(user) if expected > SMALL_BYTES => Box::pin(self.make_room(user, expected)).await,
            None if self.decoder.buffered() > MAX_SIZE_BEFORE_TOKEN => {
                Err(ApiError::unauthorized("send a token before a large message").into())
            }
            _ => Ok(()),
        }
    }

    /// The socket is not read until the memory budget has room for the rest of its message.
    async fn make_room(&mut self, user: &str, message_bytes: usize) -> Result<(), Close> {
        let reservation = self.reservation.get_or_insert_with(|| Box::new(self.state.memory.transfers.open(user)));
        let resized = timeout(self.state.limits.request_timeout, reservation.resize(message_bytes * UPDATE_COPIES));
        let no_room = |_| Close::try_later("there is no room for a large message now (--max-request-memory)");
        Ok(resized.await.map_err(no_room)??)
    }

    fn decode(&mut self, messages: &mut Vec<Bytes>) -> Result<(), Close> {
        while let Some(frame) = self.decoder.next(self.state.limits.max_message_size())? {
            self.count_frame()?;
            match frame {
                SocketFrame::Message(message) => messages.push(match self.reservation.take() {
                    Some(reservation) => reservation.attach(message),
                    None => message,
                }),
                SocketFrame::Ping(payload) => self.outbox.send_control(Control::Pong, &payload),
                SocketFrame::Pong => {}
                SocketFrame::Close => return Err(Close::new(Close::NORMAL, "")),
            }
        }
        Ok(())
    }

    fn count_frame(&mut self) -> Result<(), Close> {
        let (limit, (since, frames)) = (self.state.limits.max_message_rate, &mut self.rate);
        *frames += 1;
        if *frames > u64::from(limit) * u64::from(RATE_WINDOW_SECONDS) {
            if since.elapsed().as_secs() < RATE_WINDOW_SECONDS.into() {
                return Err(Close::try_later(format!("over {limit} messages a second (--max-message-rate)")));
            }
            self.rate = (Instant::now(), 0);
        }
        Ok(())
    }

    fn check_alive(&mut self, session: &impl Session, now: Instant) -> Result<(), Close> {
        let activity = self.outbox.take_activity();
        let heard = std::mem::take(&mut self.heard);
        if activity.drained || (heard && !activity.behind) {
            self.alive_at = now;
        }
        let (silence, patience) = (now - self.alive_at, self.state.limits.socket_timeout);
        if silence >= patience {
            return Err(Close::try_later(format!("no answer for {patience:?} (--socket-timeout)")));
        }
        if silence >= patience / 2 {
            self.outbox.send_control(Control::Ping, &[]);
        }
        if !activity.sent {
            session.keep_alive();
            self.outbox.take_activity();
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.state.sockets.remove(&self.outbox) {
            self.state.socket_slots.add_permits(1);
        }
    }
}
