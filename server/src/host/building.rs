//! Builds a document's yrs document on another thread, and keeps the calls that wait for it.

use std::future::pending;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use yfork_yjs::guard::{BuiltDoc, DocBuild};

use super::mailbox::{Inbox, Letter};
use crate::common::memory::Pool;
use crate::common::{ApiError, DocName};
use crate::document::commands::Call;

/// Several times what the largest allowed document takes, unless very many of its items compete for one place.
const MAX_BUILD_TIME: Duration = Duration::from_secs(60);

/// Dropping it gives up the build.
#[derive(Default)]
pub struct Building {
    result: Option<oneshot::Receiver<BuiltDoc>>,
    waiting: Vec<Call>,
}

impl Building {
    pub fn is_running(&self) -> bool {
        self.result.is_some()
    }

    /// It begins once the pool has room for it.
    pub fn start(&mut self, build: DocBuild, doc: DocName, pool: Pool) {
        let (sender, result) = oneshot::channel();
        self.result = Some(result);
        tokio::spawn(async move {
            let reservation = pool.reserve(&doc, build.memory()).await;
            spawn_blocking(move || {
                let deadline = Instant::now() + MAX_BUILD_TIME;
                let built = build.run(|| !sender.is_closed() && Instant::now() < deadline);
                drop((built.map(|built| sender.send(built)), reservation));
            });
        });
    }

    pub fn keep(&mut self, call: Call) {
        self.waiting.push(call);
    }

    /// Waits for the build's end. If that has no result, the calls have been refused.
    pub async fn finished(&mut self) -> Option<BuiltDoc> {
        let Some(result) = &mut self.result else { return pending().await };
        let built = result.await.ok();
        self.result = None;
        if built.is_none() {
            self.waiting.drain(..).for_each(|call| call.refuse(too_costly().into()));
        }
        built
    }

    /// Makes the calls the next letters.
    pub fn put_back(&mut self, inbox: &mut Inbox) {
        self.waiting.drain(..).rev().for_each(|call| inbox.put_back(Letter::Call(Box::new(call)).into()));
    }
}

fn too_costly() -> ApiError {
    let message = format!(
        "the document's history could not be made ready for forks within {} s; it can still be synced and exported",
        MAX_BUILD_TIME.as_secs()
    );
    ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "unsupported", message)
}
