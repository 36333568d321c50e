//! The y-websocket protocol: one document or fork to a socket, with the token in the URL.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use bytes::Bytes;
use yfork_yjs::protocol::Message;

use super::connection::Session;
use super::entry::{EditorQuery, Pass};
use super::recheck::Recheck;
use super::{Credentials, Upgrade};
use crate::api::extract::Path;
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{Access, ApiError, DocName};
use crate::document::{Close, Inbound, Role};
use crate::host::connections::SyncProtocol;
use crate::host::mailbox::Seat;
use crate::host::socket::{Outbox, Peer};
use crate::service::auth::Caller;

/// A presence message with no entries.
pub const KEEP_ALIVE: Message = Message::Presence(&[0]);

/// What a socket shows: a document, or one of its forks.
pub struct SocketTarget {
    pub doc: DocName,
    pub fork: Option<String>,
}

/// Sync a document by y-websocket
///
/// The name may hold plain slashes. A writer's first connection creates the document.
#[utoipa::path(
    get, path = "/sync/{*doc}", operation_id = "syncDocument", tag = "Sockets",
    security(()),
    params(Credentials, EditorQuery),
    responses(
        (status = 101, description = "The socket is open. A refusal follows as a close code"),
        (status = 426, description = "The request is not a WebSocket upgrade", body = Failure),
    ),
)]
pub async fn open_document(upgrade: Upgrade, doc: Result<Path<DocName>, ApiError>) -> Response {
    serve_target(upgrade, |_, _| async { Ok(SocketTarget { doc: doc?.0, fork: None }) })
}

/// Verifies the token, lets `resolve` say what the socket shows, and checks read access to that document.
/// An error becomes the matching close code.
pub fn serve_target<F>(mut upgrade: Upgrade, resolve: impl FnOnce(AppState, Caller) -> F + Send + 'static) -> Response
where
    F: Future<Output = Result<SocketTarget, ApiError>> + Send,
{
    let (token, editor) = (upgrade.token.take(), std::mem::take(&mut upgrade.editor));
    upgrade.accept(|state, outbox| YWebsocketClient::admit(state, outbox, token, editor, resolve))
}

struct YWebsocketClient {
    caller: Caller,
    seat: Seat,
    can_write: bool,
    pass: Pass,
    _recheck: Option<Recheck>,
}

impl YWebsocketClient {
    async fn admit<F: Future<Output = Result<SocketTarget, ApiError>>>(
        state: AppState,
        outbox: Arc<Outbox>,
        token: Option<String>,
        editor: EditorQuery,
        resolve: impl FnOnce(AppState, Caller) -> F,
    ) -> Result<Self, ApiError> {
        let token = token.ok_or_else(|| ApiError::unauthorized("add ?token= to the URL; `yfork token` makes one"))?;
        let caller = state.auth.verify(&token).await?;
        let SocketTarget { doc, fork } = resolve(state.clone(), caller.clone()).await?;
        let access = caller.require(&doc, Access::Read).await?;
        let mut pass = Pass::new(&state, &caller)?;
        if fork.is_none() {
            pass.enter(&state, &caller, (&doc, access), SyncProtocol::YWebsocket, &editor).await?;
        }
        let role = fork.map_or_else(|| Role::for_access(access), |fork| Role::viewer(fork, caller.as_visitor(access)));
        let can_write = role == Role::Writer;
        let seat = state.documents.join(doc, Peer::new(caller.as_user(), outbox, None), role);
        Ok(Self { _recheck: Recheck::start(&caller, &seat, access), caller, seat, can_write, pass })
    }
}

impl Session for YWebsocketClient {
    async fn receive(&mut self, messages: &[Bytes]) -> Result<(), Close> {
        let mut inbound = Vec::with_capacity(messages.len());
        let decoded = messages.iter().try_for_each(|frame| {
            inbound.extend(Inbound::new(Message::decode(frame).map_err(Close::malformed)?, frame));
            Ok(())
        });
        // A read-only provider answers step 1 like any other, so its updates are dropped without a word.
        inbound.retain(|message| self.can_write || !matches!(message, Inbound::Update { .. }));
        self.pass.pay_for(&self.seat.doc, &inbound).await?;
        self.seat.deliver(inbound).await;
        decoded
    }

    fn check_tokens(&mut self) -> Result<Duration, Close> {
        self.caller.check(Some(&self.seat.doc))?;
        Ok(self.caller.time_left())
    }

    fn keep_alive(&self) {
        self.seat.peer.send(&[KEEP_ALIVE]);
    }

    fn user(&self) -> Option<&str> {
        Some(&self.caller.user)
    }
}
