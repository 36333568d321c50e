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
    by_user: HashMap<String, Vec<Arc<UnreadNews>>>,
    /// Dropping a sender tells its run that it has ended.
    runs: HashMap<RunId, watch::Sender<()>>,
    interruptions: watch::Sender<()>,
}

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
        for news in self.0.lock().by_user.get(&header.owner).into_iter().flatten() {
            let mut changed = news.changed.lock();
            if !changed.iter().any(|known| known.id == header.id) {
                changed.push(header.clone());
                news.wake.notify_one();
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

    pub fn subscribe(&self, user: &str) -> Subscription {
        let news = Arc::new(UnreadNews::default());
        self.0.lock().by_user.entry(user.to_owned()).or_default().push(news.clone());
        Subscription { notices: self.clone(), user: user.to_owned(), news }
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

/// The changes to one user's forks, until it is dropped.
pub struct Subscription {
    notices: Notices,
    user: String,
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
        let by_user = &mut self.notices.0.lock().by_user;
        let subscribers = by_user.entry(self.user.clone()).or_default();
        subscribers.retain(|news| !Arc::ptr_eq(news, &self.news));
        if subscribers.is_empty() {
            by_user.remove(&self.user);
        }
    }
}
