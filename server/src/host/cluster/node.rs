//! This node's place in the cluster: its present membership, and the leases that it holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use redis::io::tcp::TcpSettings;
use redis::{Client, IntoConnectionInfo};
use tokio::sync::{RwLock, RwLockReadGuard, oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use super::link::{Asker, Link};
use super::local::{LocalNode, reload_revocations};
use super::membership::Membership;
use super::packet::{Notice, Packet};
use super::roster::{LIFETIME, NodeId, OtherRelease, POLL};
use crate::common::advice::Advise;
use crate::common::{ApiError, wire};
use crate::document::commands::Responder;
use crate::host::connections::{Census, CensusQuery};

const REJOIN_AFTER: Duration = Duration::from_millis(200);
/// How long a node that stops has for each step of its handover.
const HANDOVER_TIME: Duration = Duration::from_secs(5);

/// This node's place in the cluster. Cheap to clone.
#[derive(Clone)]
pub struct Cluster(Arc<ClusterState>);

struct ClusterState {
    client: Client,
    /// `None` between memberships.
    member: watch::Sender<Option<Arc<Membership>>>,
    is_leaving: AtomicBool,
    /// Every home holds it for reading, so that a handover can wait for them all.
    homes: RwLock<()>,
}

/// Where a document lives.
pub enum Home<'a> {
    Here(Lease, RwLockReadGuard<'a, ()>),
    There(Arc<Link>),
}

/// This node's sole right to a name.
pub struct Lease {
    cluster: Cluster,
    member: Arc<Membership>,
    name: String,
}

impl Cluster {
    pub fn new(url: &str) -> anyhow::Result<Self> {
        let info = url.into_connection_info().context("--redis takes a URL such as redis://host:6379")?;
        let client = Client::open(info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))?;
        Ok(Self(Arc::new(ClusterState {
            client,
            member: watch::Sender::new(None),
            is_leaving: false.into(),
            homes: RwLock::new(()),
        })))
    }

    /// Joins the cluster, and from then on joins again whenever it must.
    pub async fn start(&self, node: &LocalNode) -> anyhow::Result<()> {
        let joined = Membership::join(&self.0.client).await;
        let mut member = if joined.as_ref().is_err_and(anyhow::Error::is::<OtherRelease>) {
            joined.context("cannot join the cluster").advise("Stop every node of one release before you start another.")
        } else {
            joined
                .context("cannot use Redis")
                .advise("Check the URL in --redis, and that Redis 6.2 or later runs there.")
        }?;
        let (cluster, node) = (self.clone(), node.clone());
        tokio::spawn(async move {
            loop {
                cluster.serve(Arc::new(member), &node).await;
                member = loop {
                    sleep(REJOIN_AFTER).await;
                    match Membership::join(&cluster.0.client).await {
                        _ if cluster.is_leaving() => return,
                        Ok(member) => break member,
                        Err(error) if error.is::<OtherRelease>() => {
                            tracing::error!(%error, "cannot join the cluster again");
                            sleep(LIFETIME).await;
                        }
                        Err(error) => tracing::debug!(%error, "cannot reach Redis"),
                    }
                };
            }
        });
        let _ = self.0.member.subscribe().wait_for(Option::is_some).await;
        Ok(())
    }

    pub fn health(&self) -> Result<(), ApiError> {
        self.member().map(drop).ok_or_else(unreachable)
    }

    /// Finds the document's home, which is this node if it has none.
    pub async fn locate(&self, doc: &str) -> Result<Home<'_>, ApiError> {
        let name = format!("doc {doc}");
        loop {
            let home = self.0.homes.try_read().ok().filter(|_| !self.is_leaving());
            let (home, member) = (home.ok_or_else(ApiError::shutting_down)?, self.await_member().await?);
            match claim(&member, &name).await? {
                Some(holder) if holder == member.id => return Ok(Home::Here(self.lease(member, name), home)),
                Some(holder) if member.link(holder).is_usable() => return Ok(Home::There(member.link(holder))),
                // The holder is leaving, or this node is about to join again.
                _ => sleep(POLL).await,
            }
        }
    }

    /// `None` if another node has this name. Callers on this node must take turns by themselves.
    pub async fn try_acquire(&self, name: &str) -> Result<Option<Lease>, ApiError> {
        let (name, member) = (format!("turn {name}"), self.await_member().await?);
        Ok((claim(&member, &name).await? == Some(member.id)).then(|| self.lease(member, name)))
    }

    /// Tells the other nodes, without waiting.
    pub fn tell(&self, notice: impl Fn() -> Notice) {
        self.links().iter().for_each(|link| link.send(Packet::Notice(notice(), None)));
    }

    /// Tells the other nodes, and waits until each has acted on it or is gone.
    pub async fn announce(&self, notice: Notice) -> Result<(), ApiError> {
        let member = self.await_member().await?;
        member.announce(notice).await;
        if member.is_valid(Instant::now()) { Ok(()) } else { Err(unreachable()) }
    }

    /// What is open on each of the other nodes. One that is gone meanwhile has no connections left.
    pub async fn census(&self, query: &CensusQuery) -> Result<Vec<Census>, ApiError> {
        let ask = |link: &Arc<Link>| {
            let (sender, answer) = oneshot::channel();
            let responder = Responder::new(|result| drop(sender.send(result)));
            link.ask(Asker::Reply(responder), |call| Packet::Census(query.clone(), call));
            answer
        };
        let answers =
            futures_util::future::join_all(Vec::from_iter(self.await_member().await?.links().iter().map(ask)));
        let answers = answers.await.into_iter().flatten().flatten();
        answers.map(|bytes| wire::decode(&bytes)).collect()
    }

    /// The run needs no ending if a link breaks.
    pub fn forget_run(&self, run: u64) {
        self.links().iter().for_each(|link| drop(link.ties().runs.remove(&run)));
    }

    fn is_leaving(&self) -> bool {
        self.0.is_leaving.load(Ordering::SeqCst)
    }

    /// Lets the other nodes finish what they have begun here, then saves and gives up every document, and leaves.
    pub async fn hand_over(&self, node: &LocalNode) {
        let Some(member) = self.member() else { return };
        let _ = timeout(HANDOVER_TIME, member.announce(Notice::Leaving)).await;
        self.0.is_leaving.store(true, Ordering::SeqCst);
        node.wake_all();
        let released = async {
            drop(self.0.homes.write().await);
            // Mail keeps its order, so once this is answered, the news of the runs that ended has arrived.
            member.announce(Notice::Leaving).await;
        };
        let _ = timeout(HANDOVER_TIME, released).await;
        member.ended.cancel();
        let _ = member.roster.leave(member.id).await;
    }

    async fn serve(&self, member: Arc<Membership>, node: &LocalNode) {
        let settling = async {
            // In this order no revocation is missed: it is either stored by now, or will be announced here.
            member.announce(Notice::Joined).await;
            reload_revocations(node.clone()).await;
            node.interrupt_listeners();
            self.0.member.send_replace(Some(member.clone()));
            tracing::info!(nodes = member.links().len() + 1, "joined the cluster");
            std::future::pending().await
        };
        let result = tokio::select! {
            result = member.serve(&self.0.client, node) => result,
            never = settling => never,
        };
        if let Err(error) = result {
            tracing::warn!(
                error = format!("{error:#}"),
                "lost the cluster; documents pause until this node has joined again"
            );
        }
        self.0.member.send_replace(None);
        member.end(node);
        // The leases go at once if Redis can be told. They wait for this node's last edits, or else lapse.
        let _ = timeout(LIFETIME, node.flush_all()).await;
        let _ = timeout(LIFETIME, node.storage().flush()).await;
        let _ = member.roster.leave(member.id).await;
    }

    fn member(&self) -> Option<Arc<Membership>> {
        self.0.member.borrow().clone().filter(|member| member.is_valid(Instant::now()))
    }

    /// A short break in the membership only delays a request.
    async fn await_member(&self) -> Result<Arc<Membership>, ApiError> {
        let mut members = self.0.member.subscribe();
        let valid = members.wait_for(|member| member.as_ref().is_some_and(|member| member.is_valid(Instant::now())));
        timeout(LIFETIME, valid).await.ok().and_then(|member| member.ok()?.clone()).ok_or_else(unreachable)
    }

    fn links(&self) -> Vec<Arc<Link>> {
        self.0.member.borrow().as_ref().map_or_else(Vec::new, |member| member.links())
    }

    fn lease(&self, member: Arc<Membership>, name: String) -> Lease {
        Lease { cluster: self.clone(), member, name }
    }
}

impl Lease {
    /// Whether the holder must stop: its membership is in doubt, or the node is leaving.
    pub fn is_over(&self, now: Instant) -> bool {
        !self.member.is_valid(now) || self.cluster.is_leaving()
    }

    pub async fn release(self) {
        if self.member.is_valid(Instant::now()) && self.member.roster.release(&self.name, self.member.id).await.is_err()
        {
            self.member.ended.cancel();
        }
    }
}

/// After an error it is unknown whether the lease was granted, so the membership ends.
async fn claim(member: &Membership, name: &str) -> Result<Option<NodeId>, ApiError> {
    member.roster.claim(name, member.id).await.map_err(|error| {
        tracing::warn!(%error, "cannot claim a lease");
        member.ended.cancel();
        unreachable()
    })
}

fn unreachable() -> ApiError {
    ApiError::unavailable("cluster_unavailable", "this node cannot reach Redis; try again later")
}
