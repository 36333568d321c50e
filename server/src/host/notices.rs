//! News from documents' tasks: which fork changed, and which run ended. A notice holds no content, so any number of
//! them for one fork take the room of one.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::cluster::{Cluster, Notice};
use crate::document::RunId;
use crate::store::ForkHeader;

/// Cheap to clone.
#[derive(Clone)]
pub struct Notices(Arc<Mutex<Listeners>>, Option<Cluster>);

#[derive(Default)]
struct Listeners {
    by_user: Subscribers,
    /// For the forks that are shared with writers, by what the document's name starts with.
    by_prefix: Subscribers,
    /// Dropping a sender tells its run that it has ended.
    runs: HashMap<RunId, watch::Sender<()>>,
    interruptions: watch::Sender<()>,
}

type Subscribers = HashMap<String, Vec<Arc<UnreadNews>>>;

#[derive(Default)]
struct UnreadNews {
    changed: Mutex<Vec<ForkHeader>>,
    wake: Notify,
}

impl Notices {
    pub fn new(cluster: Option<Cluster>) -> Self {
        Self(Arc::default(), cluster)
    }

    pub fn changed(&self, header: &ForkHeader) {
        self.1.iter().for_each(|cluster| cluster.tell(|| Notice::ForkChanged(header.clone())));
        self.hear_changed(header);
    }

    /// Another node's `changed`.
    pub fn hear_changed(&self, header: &ForkHeader) {
        let Listeners { by_user, by_prefix, .. } = &*self.0.lock();
        let named = header.reviewers.users.iter().chain([&header.owner]).filter_map(|user| by_user.get(user));
        let prefixes = header.reviewers.writers.then_some(0..=header.doc.len()).into_iter().flatten();
        let writers = prefixes.filter_map(|length| by_prefix.get(header.doc.get(..length)?));
        for news in named.chain(writers).flatten() {
            let mut changed = news.changed.lock();
            match changed.iter_mut().find(|known| known.id == header.id) {
                Some(known) => known.reviewers.clone_from(&header.reviewers),
                None => {
                    changed.push(header.clone());
                    news.wake.notify_one();
                }
            }
        }
    }

    /// Says that notices may have been lost, so that listeners start afresh.
    pub fn interrupt(&self) {
        self.0.lock().interruptions.send_replace(());
    }

    pub fn interruptions(&self) -> watch::Receiver<()> {
        self.0.lock().interruptions.subscribe()
    }

    /// It also hears of the forks that are shared with writers, in the documents that start with one of `prefixes`.
    pub fn subscribe(&self, user: &str, prefixes: Vec<String>) -> Subscription {
        let (news, mut listeners) = (Arc::new(UnreadNews::default()), self.0.lock());
        listeners.by_user.entry(user.to_owned()).or_default().push(news.clone());
        prefixes.iter().for_each(|prefix| listeners.by_prefix.entry(prefix.clone()).or_default().push(news.clone()));
        Subscription { notices: self.clone(), user: user.to_owned(), prefixes, news }
    }

    pub fn run_ended(&self, run: RunId) {
        self.1.iter().for_each(|cluster| cluster.tell(|| Notice::RunEnded(run)));
        self.hear_run_ended(run);
    }

    /// Another node's `run_ended`.
    pub fn hear_run_ended(&self, run: RunId) {
        self.1.iter().for_each(|cluster| cluster.forget_run(run));
        self.0.lock().runs.remove(&run);
    }

    /// The caller must see to it that `run_ended` follows.
    pub fn await_run(&self, run: RunId) -> RunSignal {
        let (sender, receiver) = watch::channel(());
        self.0.lock().runs.insert(run, sender);
        RunSignal(receiver)
    }
}

#[derive(Clone)]
pub struct RunSignal(watch::Receiver<()>);

impl RunSignal {
    pub async fn ended(mut self) {
        let _ = self.0.changed().await;
    }
}

/// The changes to the forks that one user owns or may be reviewing, until it is dropped.
pub struct Subscription {
    notices: Notices,
    user: String,
    prefixes: Vec<String>,
    news: Arc<UnreadNews>,
}

impl Subscription {
    /// Waits for a change, and gives the forks that changed since the last call.
    pub async fn next(&self) -> Vec<ForkHeader> {
        self.news.wake.notified().await;
        std::mem::take(&mut self.news.changed.lock())
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let leave = |subscribers: &mut Subscribers, key: &String| {
            let others = subscribers.entry(key.clone()).or_default();
            others.retain(|news| !Arc::ptr_eq(news, &self.news));
            if others.is_empty() {
                subscribers.remove(key);
            }
        };
        let mut listeners = self.notices.0.lock();
        leave(&mut listeners.by_user, &self.user);
        self.prefixes.iter().for_each(|prefix| leave(&mut listeners.by_prefix, prefix));
    }
}
