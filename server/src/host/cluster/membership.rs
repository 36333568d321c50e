//! One membership of this node in the cluster. Any doubt about it, such as an error from Redis, a late heartbeat or a
//! lost batch, ends it with all its leases and links, and the node joins again under a new id.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use parking_lot::Mutex;
use redis::Client;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::dispatch;
use super::link::Link;
use super::local::LocalNode;
use super::packet::{MailBatch, Notice, Packet};
use super::roster::{LIFETIME, NodeId, Post, Roster};
use crate::common::wire;
use crate::document::QUICK_BYTES;
use crate::host::runtime::run_work;

const HEARTBEAT: Duration = Duration::from_millis(250);

pub struct Membership {
    pub id: NodeId,
    pub roster: Roster,
    /// Measured from before the last heartbeat was sent, so it passes before other nodes may take the leases.
    valid_until: Mutex<Instant>,
    pub ended: CancellationToken,
    links: Mutex<HashMap<NodeId, Arc<Link>>>,
    has_mail: Arc<Notify>,
}

impl Membership {
    pub async fn join(client: &Client) -> anyhow::Result<Self> {
        let (id, roster, started) = (rand::random(), Roster::connect(client).await?, Instant::now());
        let nodes = roster.join(id).await?;
        let member = Self {
            id,
            roster,
            valid_until: Mutex::new(started + LIFETIME),
            ended: CancellationToken::new(),
            links: Mutex::default(),
            has_mail: Arc::default(),
        };
        member.meet(&nodes);
        Ok(member)
    }

    pub fn is_valid(&self, now: Instant) -> bool {
        now < *self.valid_until.lock() && !self.ended.is_cancelled()
    }

    /// The link to a node, made on first use. Once the membership has ended, it is born broken.
    pub fn link(&self, node: NodeId) -> Arc<Link> {
        let mut links = self.links.lock();
        let new = || {
            let link = Link::new(node, self.has_mail.clone());
            if self.ended.is_cancelled() {
                link.sever();
            }
            Arc::new(link)
        };
        links.entry(node).or_insert_with(new).clone()
    }

    pub fn links(&self) -> Vec<Arc<Link>> {
        self.links.lock().values().cloned().collect()
    }

    /// Tells every other node. The future resolves once each has acted on it, or is gone.
    pub fn announce(&self, notice: Notice) -> impl Future<Output = ()> + use<> {
        let tell = |link: &Arc<Link>| {
            let notice = notice.clone();
            link.confirm(move |call| Packet::Notice(notice, Some(call)))
        };
        let heard = futures_util::future::join_all(self.links().iter().map(tell).collect::<Vec<_>>());
        async { drop(heard.await) }
    }

    /// Keeps the membership and carries its mail, until it must end.
    pub async fn serve(&self, client: &Client, node: &LocalNode) -> anyhow::Result<()> {
        tokio::select! {
            biased;
            () = self.ended.cancelled() => Ok(()),
            result = self.send_heartbeats(node) => result,
            result = self.send_mail(client) => result,
            result = self.receive_mail(client, node) => result,
        }
    }

    /// Ends the membership here. Other nodes learn of it from the roster.
    pub fn end(&self, node: &LocalNode) {
        self.ended.cancel();
        self.part_with(self.links(), node);
        node.wake_all();
    }

    async fn send_heartbeats(&self, node: &LocalNode) -> anyhow::Result<()> {
        loop {
            sleep(HEARTBEAT).await;
            // A link that is made during the call may be to a node that joined after Redis answered.
            let (mut gone, started) = (self.links(), Instant::now());
            let nodes = self.roster.renew(self.id).await?;
            ensure!(nodes.contains(&self.id) && self.is_valid(Instant::now()), "the membership has lapsed");
            *self.valid_until.lock() = started + LIFETIME;
            self.meet(&nodes);
            gone.retain(|link| !nodes.contains(&link.node));
            if !gone.is_empty() {
                tracing::info!(nodes = nodes.len(), "a node has left the cluster");
                self.part_with(gone, node);
                node.wake_all();
            }
        }
    }

    fn meet(&self, nodes: &[NodeId]) {
        nodes.iter().filter(|node| **node != self.id).for_each(|node| drop(self.link(*node)));
    }

    fn part_with(&self, links: Vec<Arc<Link>>, node: &LocalNode) {
        for link in links {
            self.links.lock().remove(&link.node);
            dispatch::undo(&link, node);
        }
    }

    async fn send_mail(&self, client: &Client) -> anyhow::Result<()> {
        let mut post = Post::connect(client).await?;
        loop {
            self.has_mail.notified().await;
            let mut mail = Vec::new();
            for link in self.links() {
                while let Some(batch) = link.next_batch(self.id)? {
                    mail.push((link.node, batch));
                }
            }
            if !mail.is_empty() {
                post.send(mail).await?;
            }
        }
    }

    async fn receive_mail(&self, client: &Client, node: &LocalNode) -> anyhow::Result<()> {
        let mut post = Post::connect(client).await?;
        loop {
            for bytes in post.receive(self.id).await? {
                match run_work(bytes.len() / 16 <= QUICK_BYTES, || wire::decode::<MailBatch>(&bytes)) {
                    Ok(batch) => self.receive(batch, bytes.len(), node)?,
                    // If it was a node's batch after all, that node's next one shows the gap.
                    Err(error) => tracing::warn!(%error, "skipped mail that cannot be read"),
                }
            }
        }
    }

    fn receive(&self, batch: MailBatch, bytes: usize, node: &LocalNode) -> anyhow::Result<()> {
        if batch.number > 0 && !self.links.lock().contains_key(&batch.from) {
            // The last words of a node that has been declared dead.
            return Ok(());
        }
        let link = self.link(batch.from);
        let expected = std::mem::replace(&mut link.ties().received, batch.number + 1);
        ensure!(batch.number == expected, "mail was lost; Redis must not evict keys");
        link.note_read(&batch, bytes);
        batch.packets.into_iter().for_each(|packet| dispatch::handle(packet, &batch.payloads, &link, node));
        Ok(())
    }
}
