//! `/v1/events`. A stream hears only which forks changed, and reads them at its own pace, so a slow reader costs no
//! memory and a fast writer no more than a bounded rate.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use utoipa::IntoParams;

use crate::api::extract::Query;
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{ApiError, DocName};
use crate::document::forks::view::{ForkStatus, ForkView};
use crate::host::notices::Subscription;
use crate::service::auth::Caller;
use crate::service::forks::ForkHandle;
use crate::service::forks::opening::open_handles;

const MIN_PAUSE: Duration = Duration::from_millis(30);
/// Each event holds a whole fork, so a large one is sent less often: about 2 MB a second.
const PAUSE_PER_BYTE: Duration = Duration::from_nanos(500);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// Only the forks of this document.
    #[param(value_type = Option<String>)]
    doc: Option<DocName>,
}

struct Feed {
    state: AppState,
    caller: Caller,
    doc: Option<DocName>,
    subscription: Subscription,
    /// The forks that were open at the start, until they are sent.
    initial: Option<Vec<ForkHandle>>,
    sent: HashMap<String, Sent>,
    hasher: RandomState,
    rests_until: Instant,
}

/// What the reader knows of an open fork.
struct Sent {
    /// The fork without its reply and suggestions.
    outline: ForkView,
    /// The hash of the fork without its reply.
    hash: u64,
    reply_bytes: usize,
}

/// Follow the caller's forks
///
/// The event `fork` holds a whole fork, and `reply` holds `{fork, text}` with more of the model's reply.
#[utoipa::path(
    get, path = "/v1/events", operation_id = "followForks", tag = "Forks",
    params(Filter),
    responses(
        (status = 200, description = "Server-sent events, until the token ends", content(("text/event-stream"))),
        (status = 403, description = "The token may not read the document", body = Failure),
    ),
)]
pub async fn events(
    State(state): State<AppState>,
    caller: Caller,
    Query(Filter { doc }): Query<Filter>,
) -> Result<impl IntoResponse, ApiError> {
    let mut interruptions = state.documents.notices().interruptions();
    let subscription = state.documents.notices().subscribe(&caller.user);
    // A fork that was announced a moment ago may still be on its way to the store.
    state.storage.flush().await?;
    let feed = Feed {
        initial: Some(open_handles(&state, &caller, doc.as_ref()).await?),
        state: state.clone(),
        caller: caller.clone(),
        doc: doc.clone(),
        subscription,
        sent: HashMap::new(),
        hasher: RandomState::new(),
        rests_until: Instant::now(),
    };
    let ended = async move {
        tokio::select! {
            _ = caller.ended(doc.as_deref()) => {}
            () = caller.narrowed(), if doc.is_none() => {}
            () = state.stopping() => {}
            _ = interruptions.changed() => {}
        }
    };
    let rounds = stream::unfold(feed, async |mut feed| feed.next().await.ok().map(|events| (events, feed)));
    // Some proxies and clients hold the headers back until the body begins.
    let events = stream::iter([Event::default().comment("")]).chain(rounds.flat_map(stream::iter));
    let events = Sse::new(events.take_until(ended).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    Ok(([("x-accel-buffering", "no")], events))
}

impl Feed {
    /// An error ends the stream, and its reader starts afresh.
    async fn next(&mut self) -> Result<Vec<Event>, ApiError> {
        let (is_initial, handles) = match self.initial.take() {
            Some(handles) => (true, handles),
            None => (false, self.changed().await),
        };
        let (mut events, mut bytes) = (Vec::new(), 0);
        for handle in handles {
            let fork = handle.get_if_in_reach().await?.or_else(|| self.sent.get(handle.id()).map(Sent::as_closed));
            bytes += fork.map_or(0, |fork| self.report(fork, !is_initial, &mut events));
        }
        self.rests_until = Instant::now() + MIN_PAUSE.max(PAUSE_PER_BYTE * bytes as u32);
        Ok(events)
    }

    async fn changed(&self) -> Vec<ForkHandle> {
        sleep_until(self.rests_until).await;
        let headers = self.subscription.next().await.into_iter();
        let wanted = headers.filter(|header| self.doc.as_ref().is_none_or(|doc| *doc == header.doc));
        wanted.filter_map(|header| ForkHandle::new(&self.state, &self.caller, header)).collect()
    }

    /// Adds the events that bring the reader up to date, and gives the fork's size. More of the reply comes first,
    /// since a `fork` event holds all of it.
    fn report(&mut self, mut fork: ForkView, with_delta: bool, events: &mut Vec<Event>) -> usize {
        let known = self.sent.remove(&fork.id);
        let whole = to_json(&fork);
        let reply = fork.run.as_mut().map(|run| std::mem::take(&mut run.reply)).unwrap_or_default();
        let hash = if reply.is_empty() { self.hasher.hash_one(&whole) } else { self.hasher.hash_one(to_json(&fork)) };
        let same_run = known.as_ref().filter(|known| run_number(&known.outline) == run_number(&fork));
        let text = reply.get(same_run.map_or(0, |known| known.reply_bytes)..).unwrap_or_default();
        if with_delta && !text.is_empty() {
            events.push(Event::default().event("reply").data(json!({"fork": fork.id, "text": text}).to_string()));
        }
        if known.is_none_or(|known| known.hash != hash) {
            events.push(Event::default().event("fork").data(&whole));
        }
        if fork.status != ForkStatus::Closed {
            fork.suggestions = Vec::new();
            self.sent.insert(fork.id.clone(), Sent { outline: fork, hash, reply_bytes: reply.len() });
        }
        whole.len()
    }
}

impl Sent {
    /// For a fork whose document was deleted or is no longer the reader's to see.
    fn as_closed(&self) -> ForkView {
        ForkView { status: ForkStatus::Closed, title: None, run: None, ..self.outline.clone() }
    }
}

fn run_number(fork: &ForkView) -> Option<u64> {
    fork.run.as_ref().map(|run| run.number)
}

fn to_json(fork: &ForkView) -> String {
    serde_json::to_string(fork).expect("a fork is plain JSON")
}
