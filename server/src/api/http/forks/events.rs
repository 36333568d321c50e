//! `/v1/events`. A stream hears only which forks changed, and reads them at its own pace, so a slow reader costs no
//! memory and a fast writer no more than a bounded rate.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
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
use crate::service::forks::listing::{open_handles, prefixes_in_reach};
use crate::service::forks::{ForkHandle, Standing};
use crate::store::Reviewers;

const MIN_PAUSE: Duration = Duration::from_millis(30);
/// Each event holds a whole fork, so a large one is sent less often: about 2 MB a second.
const PAUSE_PER_BYTE: Duration = Duration::from_nanos(500);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    /// Only the forks of this document.
    #[param(value_type = Option<String>)]
    doc: Option<DocName>,
    /// Only the forks that the caller owns, or only those that they review.
    #[param(inline)]
    role: Option<Standing>,
}

struct Feed {
    state: AppState,
    caller: Caller,
    doc: Option<DocName>,
    role: Option<Standing>,
    subscription: Subscription,
    /// The forks that were open at the start, until they are sent.
    initial: Option<Vec<ForkHandle>>,
    sent: HashMap<String, Sent>,
    hasher: RandomState,
    rests_until: Instant,
    /// The documents in which the reader has reviewed a fork, and for each the end of their access to it.
    reviewed_docs: HashSet<DocName>,
    lost_access: FuturesUnordered<BoxFuture<'static, ()>>,
    /// Whether the reader has lost a fork that they were reviewing, which ends the stream.
    is_over: bool,
}

/// What the reader knows of an open fork.
struct Sent {
    /// The fork without its reply, suggestions and comments.
    outline: ForkView,
    /// The hash of the fork without its reply.
    hash: u64,
    reply_bytes: usize,
    /// The suggestions that it has been told are settled.
    settled: HashSet<String>,
}

/// Follow the forks that the caller owns or reviews
///
/// The event `fork` holds a whole fork, and `reply` holds `{fork, text}` with more of the model's reply.
#[utoipa::path(
    get, path = "/v1/events", operation_id = "followForks", tag = "Forks",
    params(EventFilter),
    responses(
        (status = 200, description = "Server-sent events, until the token ends", content(("text/event-stream"))),
        (status = 403, description = "The token may not read the document", body = Failure),
        (status = 429, description = "`too_many_connections`: the user has too many open", body = Failure),
    ),
)]
pub async fn events(
    State(state): State<AppState>,
    caller: Caller,
    Query(EventFilter { doc, role }): Query<EventFilter>,
) -> Result<impl IntoResponse, ApiError> {
    let registration = state.register_connection(&caller)?;
    let mut interruptions = state.documents.notices().interruptions();
    let subscription = state.documents.notices().subscribe(&caller.user, prefixes_in_reach(&caller, doc.as_ref()));
    // A fork that was announced a moment ago may still be on its way to the store.
    state.storage.flush().await?;
    let initial = open_handles(&state, &caller, doc.as_ref(), role).await?;
    let feed = Feed {
        initial: Some(initial),
        state: state.clone(),
        caller: caller.clone(),
        doc: doc.clone(),
        role,
        subscription,
        sent: HashMap::new(),
        hasher: RandomState::new(),
        rests_until: Instant::now(),
        reviewed_docs: HashSet::new(),
        lost_access: FuturesUnordered::new(),
        is_over: false,
    };
    let ended = async move {
        let _registration = registration;
        tokio::select! {
            _ = caller.ended(doc.as_deref()) => {}
            () = caller.narrowed(), if doc.is_none() => {}
            () = state.stopping() => {}
            _ = interruptions.changed() => {}
        }
    };
    let rounds = stream::unfold(feed, async |mut feed| feed.next().await.map(|events| (events, feed)));
    // Some proxies and clients hold the headers back until the body begins.
    let events = stream::iter([Event::default().comment("")]).chain(rounds.flat_map(stream::iter));
    let events = Sse::new(events.take_until(ended).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    Ok(([("x-accel-buffering", "no")], events))
}

impl Feed {
    /// None ends the stream, and its reader starts afresh.
    async fn next(&mut self) -> Option<Vec<Event>> {
        let (is_initial, changed) = match self.initial.take() {
            _ if self.is_over => return None,
            Some(handles) => (true, handles.into_iter().map(|fork| (fork.id().to_owned(), Some(fork))).collect()),
            None => (false, self.changed().await?),
        };
        let (mut events, mut bytes) = (Vec::new(), 0);
        for (id, handle) in changed {
            let in_reach = match handle {
                Some(handle) => handle.get_if_in_reach().await.ok()?,
                None => None,
            };
            let is_lost = in_reach.is_none();
            let Some(fork) = in_reach.or_else(|| self.sent.get(&id).map(Sent::as_closed)) else { continue };
            if fork.owner != self.caller.user {
                self.is_over |= is_lost;
                self.watch_access(&fork.doc);
            }
            bytes += self.report(fork, !is_initial, &mut events);
        }
        self.rests_until = Instant::now() + MIN_PAUSE.max(PAUSE_PER_BYTE * bytes as u32);
        Some(events)
    }

    /// The id of each fork that changed, with no handle if it is not the reader's to see. None once access is lost.
    async fn changed(&mut self) -> Option<Vec<(String, Option<ForkHandle>)>> {
        let news = async {
            sleep_until(self.rests_until).await;
            self.subscription.next().await
        };
        let mut headers = tokio::select! {
            biased;
            Some(()) = self.lost_access.next() => return None,
            headers = news => headers,
        };
        headers.retain(|header| {
            let standing = if header.owner == self.caller.user { Standing::Owner } else { Standing::Reviewer };
            self.doc.as_ref().is_none_or(|doc| *doc == header.doc) && self.role.is_none_or(|role| role == standing)
        });
        Some(headers.into_iter().map(|it| (it.id.clone(), ForkHandle::new(&self.state, &self.caller, it))).collect())
    }

    /// A stream of many documents would otherwise not notice that its reader has lost this one.
    fn watch_access(&mut self, doc: &DocName) {
        if self.reviewed_docs.insert(doc.clone()) {
            let (caller, doc) = (self.caller.clone(), doc.clone());
            self.lost_access.push(Box::pin(async move {
                caller.ended(Some(&doc)).await;
            }));
        }
    }

    /// Adds the events that bring the reader up to date, and gives the fork's size. More of the reply comes first,
    /// since a `fork` event holds all of it.
    fn report(&mut self, fork: ForkView, with_delta: bool, events: &mut Vec<Event>) -> usize {
        let known = self.sent.remove(&fork.id);
        let settled = fork.suggestions.iter().filter(|it| it.is_settled()).map(|it| it.id.clone()).collect();
        let mut fork = fork.without_old(|it| known.as_ref().is_none_or(|known| !known.settled.contains(&it.id)));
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
            (fork.suggestions, fork.comments) = Default::default();
            self.sent.insert(fork.id.clone(), Sent { outline: fork, hash, reply_bytes: reply.len(), settled });
        }
        whole.len()
    }
}

impl Sent {
    /// For a fork whose document was deleted or is no longer the reader's to see.
    fn as_closed(&self) -> ForkView {
        ForkView {
            status: ForkStatus::Closed,
            title: None,
            run: None,
            reviewers: Reviewers::default(),
            ..self.outline.clone()
        }
    }
}

fn run_number(fork: &ForkView) -> Option<u64> {
    fork.run.as_ref().map(|run| run.number)
}

fn to_json(fork: &ForkView) -> String {
    serde_json::to_string(fork).expect("a fork is plain JSON")
}
