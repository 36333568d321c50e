//! What Redis holds: which nodes are alive, who holds each lease, and a list of mail for each node.
//!
//! A lease lasts as long as its node's heartbeat, so a node renews all of its leases with one call.

use std::sync::LazyLock;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult, Script};

/// A node that has sent no heartbeat for this long is dead, and its leases are free.
pub const LIFETIME: Duration = Duration::from_secs(3);
/// How often a node that waits for a lease asks again.
pub const POLL: Duration = Duration::from_millis(20);
/// Time for the largest batch of mail to cross the network.
const MAIL_TIMEOUT: Duration = Duration::from_secs(20);
/// Mail for a dead node goes by itself.
const MAIL_LIFETIME_SECONDS: i64 = 60;
const BATCHES_PER_READ: usize = 64;

/// Names one membership. A node that loses it joins again under a new id.
pub type NodeId = u64;

/// One batch of mail.
type Encoded = Vec<u8>;

const PRELUDE: &str = "
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000)
    local function alive(node) return node and tonumber(redis.call('ZSCORE', 'yfork:nodes', node) or 0) > now end
";

/// Takes a node, its lifetime and NX or XX. Buries the dead first, so that none of them is revived.
static HEARTBEAT: LazyLock<Script> = LazyLock::new(|| {
    script(
        "for _, dead in ipairs(redis.call('ZRANGEBYSCORE', 'yfork:nodes', '-inf', now)) do
            for _, name in ipairs(redis.call('SMEMBERS', 'yfork:held:' .. dead)) do
                if redis.call('HGET', 'yfork:leases', name) == dead then redis.call('HDEL', 'yfork:leases', name) end
            end
            redis.call('DEL', 'yfork:held:' .. dead, 'yfork:mail:' .. dead)
            redis.call('ZREM', 'yfork:nodes', dead)
        end
        redis.call('ZADD', 'yfork:nodes', ARGV[3], now + ARGV[2], ARGV[1])
        return redis.call('ZRANGE', 'yfork:nodes', 0, -1)",
    )
});

/// Takes a lease's name and a node.
static CLAIM: LazyLock<Script> = LazyLock::new(|| {
    script(
        "local holder = redis.call('HGET', 'yfork:leases', ARGV[1])
        if alive(holder) then return holder end
        if not alive(ARGV[2]) then return false end
        redis.call('HSET', 'yfork:leases', ARGV[1], ARGV[2])
        redis.call('SADD', 'yfork:held:' .. ARGV[2], ARGV[1])
        return ARGV[2]",
    )
});

/// Takes a lease's name and its holder.
static RELEASE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if redis.call('HGET', 'yfork:leases', ARGV[1]) == ARGV[2] then redis.call('HDEL', 'yfork:leases', ARGV[1]) end
        redis.call('SREM', 'yfork:held:' .. ARGV[2], ARGV[1])",
    )
});

fn script(body: &str) -> Script {
    Script::new(&[PRELUDE, body].concat())
}

/// The nodes and their leases. Cheap to clone.
#[derive(Clone)]
pub struct Roster(MultiplexedConnection);

impl Roster {
    pub async fn connect(client: &Client) -> RedisResult<Self> {
        connect(client, LIFETIME).await.map(Self)
    }

    /// Adds a node, and gives all that are alive.
    pub async fn join(&self, node: NodeId) -> RedisResult<Vec<NodeId>> {
        self.heartbeat(node, LIFETIME, "NX").await
    }

    /// Gives all nodes that are alive. This one is not among them if it was too late, or if Redis has forgotten it.
    pub async fn renew(&self, node: NodeId) -> RedisResult<Vec<NodeId>> {
        self.heartbeat(node, LIFETIME, "XX").await
    }

    /// Frees a node's leases now.
    pub async fn leave(&self, node: NodeId) -> RedisResult<()> {
        self.heartbeat(node, Duration::ZERO, "XX").await?;
        self.renew(node).await.map(drop)
    }

    /// Gives a free lease to `node`, and tells who holds it. `None` if it is free and `node` is dead.
    pub async fn claim(&self, name: &str, node: NodeId) -> RedisResult<Option<NodeId>> {
        CLAIM.arg(name).arg(node).invoke_async(&mut self.0.clone()).await
    }

    pub async fn release(&self, name: &str, node: NodeId) -> RedisResult<()> {
        RELEASE.arg(name).arg(node).invoke_async(&mut self.0.clone()).await
    }

    async fn heartbeat(&self, node: NodeId, lifetime: Duration, mode: &str) -> RedisResult<Vec<NodeId>> {
        HEARTBEAT.arg(node).arg(lifetime.as_millis() as u64).arg(mode).invoke_async(&mut self.0.clone()).await
    }
}

/// A connection for mail. It is apart from the roster's, so that a large batch delays no heartbeat.
///
/// Mail waits in lists rather than channels: Redis disconnects a subscriber that is a large document behind.
pub struct Post(MultiplexedConnection);

impl Post {
    pub async fn connect(client: &Client) -> RedisResult<Self> {
        connect(client, MAIL_TIMEOUT).await.map(Self)
    }

    pub async fn send(&mut self, batches: Vec<(NodeId, Encoded)>) -> RedisResult<()> {
        let mut pipeline = redis::pipe();
        for (node, batch) in batches {
            pipeline.rpush(mail_key(node), batch).expire(mail_key(node), MAIL_LIFETIME_SECONDS);
        }
        pipeline.exec_async(&mut self.0).await
    }

    /// Waits a while for mail, and takes it in order.
    pub async fn receive(&mut self, node: NodeId) -> RedisResult<Vec<Encoded>> {
        let (key, mut pipeline) = (mail_key(node), redis::pipe());
        pipeline.cmd("BLPOP").arg(&key).arg(LIFETIME.as_secs()).cmd("LPOP").arg(&key).arg(BATCHES_PER_READ);
        let (first, rest): (Option<(String, Encoded)>, Option<Vec<Encoded>>) =
            pipeline.query_async(&mut self.0).await?;
        Ok(first.map(|(_, batch)| batch).into_iter().chain(rest.into_iter().flatten()).collect())
    }
}

fn mail_key(node: NodeId) -> String {
    format!("yfork:mail:{node}")
}

async fn connect(client: &Client, timeout: Duration) -> RedisResult<MultiplexedConnection> {
    let config =
        AsyncConnectionConfig::new().set_connection_timeout(Some(LIFETIME)).set_response_timeout(Some(timeout));
    client.get_multiplexed_async_connection_with_config(&config).await
}
