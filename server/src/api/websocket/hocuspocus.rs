//! The Hocuspocus protocol: many documents to a socket, each with a token sent in a message.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::response::Response;
use bytes::Bytes;
use yfork_yjs::protocol::Message;
use yfork_yjs::protocol::hocuspocus::{Body, Frame, PING, PONG};

use super::connection::Session;
use super::entry::{EditorQuery, Pass};
use super::recheck::Recheck;
use super::y_websocket::KEEP_ALIVE;
use super::{Credentials, Upgrade};
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{Access, ApiError, DocName};
use crate::document::{Close, Inbound, Role};
use crate::host::connections::SyncProtocol;
use crate::host::mailbox::Seat;
use crate::host::socket::{Outbox, Peer, frames, peer};
use crate::service::auth::{Caller, Ended};

/// A provider is asked for a fresh token this long before its own expires, or halfway through a short one.
const REFRESH_AHEAD: Duration = Duration::from_secs(30);
const MAX_ADDRESS_BYTES: usize = 1024;

/// Sync documents by Hocuspocus's protocol
///
/// Each document's token comes in an auth message. The path may end in a slash.
#[utoipa::path(
    get, path = "/hocuspocus", operation_id = "syncHocuspocus", tag = "Sockets",
    security(()),
    params(Credentials, EditorQuery),
    responses(
        (status = 101, description = "The socket is open. A refusal follows as a close code"),
        (status = 426, description = "The request is not a WebSocket upgrade", body = Failure),
    ),
)]
pub async fn open(mut upgrade: Upgrade) -> Response {
    let (url_token, editor) = (upgrade.token.take(), std::mem::take(&mut upgrade.editor));
    // Providers of this protocol share one URL, and back off by themselves.
    upgrade.attempt = None;
    upgrade.accept(|state, outbox| async move {
        Ok(HocuspocusClient {
            state,
            outbox,
            url_token,
            editor,
            channels: HashMap::new(),
            vacant_since: Instant::now(),
            has_new_token: false,
        })
    })
}

struct HocuspocusClient {
    state: AppState,
    outbox: Arc<Outbox>,
    /// Stands in for an empty token.
    url_token: Option<String>,
    editor: EditorQuery,
    /// By address.
    channels: HashMap<String, Channel>,
    /// When the socket opened, or was last seen to have a document.
    vacant_since: Instant,
    has_new_token: bool,
}

/// One provider on the socket.
struct Channel {
    seat: Seat,
    caller: Caller,
    may_write: bool,
    pass: Pass,
    _recheck: Option<Recheck>,
    /// When the token has this long left, ask for another. `None` once asked.
    refresh_at: Option<Duration>,
    /// What the present read has brought.
    inbound: Vec<Inbound>,
}

impl Session for HocuspocusClient {
    async fn receive(&mut self, messages: &[Bytes]) -> Result<(), Close> {
        let mut address = "";
        for bytes in messages.iter().filter(|bytes| *bytes != PONG) {
            if bytes == PING {
                self.outbox.send(&frames::message(PONG));
                continue;
            }
            let frame = Frame::decode(bytes);
            // A run of plain messages for one document goes to its task together.
            if !matches!(frame, Ok(Frame { address: next, body: Body::Message(_) }) if next == address) {
                self.deliver(address).await;
            }
            let frame = frame.map_err(Close::malformed)?;
            address = frame.address;
            self.handle(frame, bytes).await?;
        }
        self.deliver(address).await;
        Ok(())
    }

    fn check_tokens(&mut self) -> Result<Duration, Close> {
        let (mut next, mut revoked) = (Duration::MAX, None);
        for channel in self.channels.values_mut() {
            self.vacant_since = Instant::now();
            match channel.caller.check(Some(&channel.seat.doc)) {
                Ok(()) => next = next.min(channel.ask_for_token()),
                Err(Ended::Expired) => return Err(Ended::Expired.into()),
                Err(ended) => channel.seat.peer.close(revoked.insert(Close::from(ended)).clone()),
            }
        }
        self.channels.retain(|_, channel| !channel.seat.peer.is_dismissed());
        if !self.channels.is_empty() {
            return Ok(next);
        }
        let patience = self.state.limits.auth_timeout;
        let late = || ApiError::unauthorized(format!("no valid token came in {patience:?} (--auth-timeout)")).into();
        revoked.map_or_else(|| patience.checked_sub(self.vacant_since.elapsed()).ok_or_else(late), Err)
    }

    fn has_new_token(&mut self) -> bool {
        std::mem::take(&mut self.has_new_token)
    }

    fn keep_alive(&self) {
        self.channels.values().take(1).for_each(|channel| channel.seat.peer.send(&[KEEP_ALIVE]));
    }

    fn user(&self) -> Option<&str> {
        self.channels.values().next().map(|channel| channel.caller.user.as_str())
    }
}

impl HocuspocusClient {
    async fn handle(&mut self, frame: Frame<'_>, bytes: &Bytes) -> Result<(), Close> {
        if frame.address.len() > MAX_ADDRESS_BYTES {
            return Err(Close::malformed(format!("an address has at most {MAX_ADDRESS_BYTES} bytes")));
        }
        let channel = self.channels.get_mut(frame.address).filter(|channel| !channel.seat.peer.is_dismissed());
        match (frame.body, channel) {
            (Body::Token(token), _) => Box::pin(self.authenticate(frame, token)).await?,
            (Body::Close(_), _) => self.leave(frame.address),
            (Body::Message(message), Some(channel)) => channel.take(message, bytes),
            (Body::Stateless(text), Some(channel)) if channel.may_write => {
                channel.inbound.push(Inbound::Stateless(bytes.slice_ref(text.as_bytes())))
            }
            // Edits that a provider sends while it fetches its token come again in the first sync.
            _ => {}
        }
        Ok(())
    }

    async fn deliver(&mut self, address: &str) {
        if let Some(channel) = self.channels.get_mut(address) {
            let inbound = std::mem::take(&mut channel.inbound);
            match channel.pass.pay_for(&channel.seat.doc, &inbound).await {
                Ok(()) => channel.seat.deliver(inbound).await,
                Err(refusal) => channel.seat.peer.close(refusal.into()),
            }
        }
    }

    async fn authenticate(&mut self, frame: Frame<'_>, token: &str) -> Result<(), Close> {
        let mut earlier = self.channels.remove(frame.address).map(|channel| (channel.seat, Some(channel.pass)));
        let (doc, caller, access, pass) = match self.admit(frame, token, earlier.as_mut()).await {
            Ok(admitted) => admitted,
            // A provider gives up after a denial, but connects again after its socket closes.
            Err(error) if error.status.is_server_error() => return Err(error.into()),
            Err(error) => {
                if let Some((seat, _)) = earlier {
                    self.vacate(&seat);
                }
                self.answer(frame, Body::Denied(&error.message));
                return Ok(());
            }
        };
        let role = Role::for_access(access);
        let may_write = role == Role::Writer;
        self.answer(frame, Body::Authenticated(if may_write { "read-write" } else { "readonly" }));
        let seat = match earlier {
            Some((seat, _)) if *seat.peer.user.id == caller.user && !seat.peer.is_dismissed() => seat,
            _ => {
                let peer = Peer::new(caller.as_user(), self.outbox.clone(), Some(frame.address.into()));
                self.state.documents.join(doc, peer, role)
            }
        };
        let refresh_at = Some(REFRESH_AHEAD.min(caller.time_left() / 2)).filter(|ahead| ahead.as_millis() > 250);
        self.channels.insert(
            frame.address.into(),
            Channel {
                _recheck: Recheck::start(&caller, &seat, access),
                seat,
                caller,
                may_write,
                pass,
                refresh_at,
                inbound: Vec::new(),
            },
        );
        self.has_new_token = true;
        Ok(())
    }

    /// `earlier` is what the provider has from its last token, if this one is to refresh that.
    async fn admit(
        &self,
        frame: Frame<'_>,
        token: &str,
        earlier: Option<&mut (Seat, Option<Pass>)>,
    ) -> Result<(DocName, Caller, Access, Pass), ApiError> {
        let token = Some(token).filter(|token| !token.is_empty()).or(self.url_token.as_deref());
        let token =
            token.ok_or_else(|| ApiError::unauthorized("give the provider a token; `yfork token` makes one"))?;
        let (caller, doc) = (self.state.auth.verify(token).await?, DocName::parse(frame.document())?);
        let access = caller.require(&doc, Access::Read).await?;
        let limit = self.state.limits.max_socket_documents;
        if self.channels.len() >= limit {
            return Err(ApiError::over_limit("the socket's number of documents", limit, "max-socket-documents"));
        }
        let kept = earlier.filter(|(seat, _)| *seat.peer.user.id == caller.user).and_then(|(_, pass)| pass.take());
        let mut pass = kept.map_or_else(|| Pass::new(&self.state, &caller), Ok)?;
        pass.enter(&self.state, &caller, (&doc, access), SyncProtocol::Hocuspocus, &self.editor).await?;
        Ok((doc, caller, access, pass))
    }

    fn leave(&mut self, address: &str) {
        if let Some(channel) = self.channels.remove(address) {
            self.vacate(&channel.seat);
        }
    }

    fn vacate(&mut self, seat: &Seat) {
        seat.peer.dismiss();
        self.vacant_since = Instant::now();
    }

    fn answer(&self, to: Frame, body: Body) {
        self.outbox.send(&peer::frame(Some(to.address), [body]));
    }
}

impl Channel {
    fn take(&mut self, message: Message, bytes: &Bytes) {
        match message {
            Message::SyncStep2(update) | Message::Update(update) if !self.may_write => {
                // Every provider answers step 1, and an answer that brings no items is no attempt to write.
                let harmless = matches!(message, Message::SyncStep2(_)) && update.first() == Some(&0);
                self.seat.peer.send_bodies([Body::SyncStatus(harmless)]);
            }
            _ => self.inbound.extend(Inbound::new(message, bytes)),
        }
    }

    /// Asks if it is time, and says when to look again.
    fn ask_for_token(&mut self) -> Duration {
        let left = self.caller.time_left();
        if self.refresh_at.take_if(|at| left <= *at).is_some() {
            self.seat.peer.send_bodies([Body::TokenRequest]);
        }
        left - self.refresh_at.unwrap_or_default()
    }
}
