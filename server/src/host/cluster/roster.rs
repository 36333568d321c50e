//! What Redis holds: which nodes are alive, who holds each lease, and a list of mail for each node.
//!
//! A lease lasts as long as its node's heartbeat, so a node renews all of its leases with one call.

use std::sync::LazyLock;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, RedisResult, Script, ScriptInvocation};

/// A node that has sent no heartbeat for this long is dead, and its leases are free.
pub const LIFETIME: Duration = Duration::from_secs(3);
/// How often a node that waits for a lease asks again.
pub const POLL: Duration = Duration::from_millis(20);
/// Time for the largest batch of mail to cross the network.
const MAIL_TIMEOUT: Duration = Duration::from_secs(20);
/// Mail for a dead node goes by itself.
const MAIL_LIFETIME_SECONDS: i64 = 60;
const BATCHES_PER_READ: usize = 64;
const THIS_RELEASE: &str = concat!("yfork ", env!("CARGO_PKG_VERSION"));

/// Names one membership. A node that loses it joins again under a new id.
pub type NodeId = u64;

/// One batch of mail.
type Encoded = Vec<u8>;

/// Each node's id, scored by the time until which it is alive.
const NODES: &str = "yfork:nodes";
/// The holder of each lease.
const LEASES: &str = "yfork:leases";
/// The release that each node runs.
const RELEASES: &str = "yfork:releases";

/// Every script gets these three keys first. Managed services refuse a script that makes up a key's name by itself.
const PRELUDE: &str = "
    local nodes, leases, releases = KEYS[1], KEYS[2], KEYS[3]
    local time = redis.call('TIME')
    local now = time[1] * 1000 + math.floor(time[2] / 1000)
    local function alive(node) return node and tonumber(redis.call('ZSCORE', nodes, node) or 0) > now end
    local function living() return redis.call('ZRANGEBYSCORE', nodes, '(' .. now, '+inf') end
    local function free(name, holder)
        if redis.call('HGET', leases, name) == holder then redis.call('HDEL', leases, name) end
    end
";

/// Takes a node, its lifetime and its release. Gives a living node's other release, if there is one, and then adds none.
static JOIN: LazyLock<Script> = LazyLock::new(|| {
    script(
        "for _, node in ipairs(living()) do
            local release = redis.call('HGET', releases, node) or 'an earlier release'
            if release ~= ARGV[3] then return release end
        end
        redis.call('HSET', releases, ARGV[1], ARGV[3])
        redis.call('ZADD', nodes, now + ARGV[2], ARGV[1])",
    )
});

/// Takes a node and its lifetime. Gives the living and the dead, and revives none.
static HEARTBEAT: LazyLock<Script> = LazyLock::new(|| {
    script(
        "if alive(ARGV[1]) then redis.call('ZADD', nodes, now + ARGV[2], ARGV[1]) end
        return {living(), redis.call('ZRANGEBYSCORE', nodes, '-inf', now)}",
    )
});

/// Takes the keys of a dead node's leases and mail, and the node.
static BURY: LazyLock<Script> = LazyLock::new(|| {
    script(
        "for _, name in ipairs(redis.call('SMEMBERS', KEYS[4])) do free(name, ARGV[1]) end
        redis.call('DEL', KEYS[4], KEYS[5])
        redis.call('HDEL', releases, ARGV[1])
        redis.call('ZREM', nodes, ARGV[1])",
    )
});

/// Takes the key of a node's leases, a lease's name and the node.
static CLAIM: LazyLock<Script> = LazyLock::new(|| {
    script(
        "local holder = redis.call('HGET', leases, ARGV[1])
        if alive(holder) then return holder end
        if not alive(ARGV[2]) then return false end
        redis.call('HSET', leases, ARGV[1], ARGV[2])
        redis.call('SADD', KEYS[4], ARGV[1])
        return ARGV[2]",
    )
});

/// Takes the same as `CLAIM`.
static RELEASE: LazyLock<Script> =
    LazyLock::new(|| script("free(ARGV[1], ARGV[2]) redis.call('SREM', KEYS[4], ARGV[1])"));

fn script(body: &str) -> Script {
    Script::new(&[PRELUDE, body].concat())
}

fn invocation(script: &Script) -> ScriptInvocation<'_> {
    script.key(&[NODES, LEASES, RELEASES])
}

/// Nodes of two releases may not understand each other's mail, so the second does not join.
#[derive(Debug, thiserror::Error)]
#[error("its nodes run {0}, and this one runs {THIS_RELEASE}")]
pub struct OtherRelease(String);

/// The nodes and their leases. Cheap to clone.
#[derive(Clone)]
pub struct Roster(MultiplexedConnection);

impl Roster {
    pub async fn connect(client: &Client) -> RedisResult<Self> {
        connect(client, LIFETIME).await.map(Self)
    }

    /// Adds a node, and gives all that are alive.
    pub async fn join(&self, node: NodeId) -> anyhow::Result<Vec<NodeId>> {
        match self.run(invocation(&JOIN).arg(node).arg(LIFETIME.as_millis() as u64).arg(THIS_RELEASE)).await? {
            Some(release) => Err(OtherRelease(release).into()),
            None => Ok(self.renew(node).await?),
        }
    }

    /// Gives all nodes that are alive. This one is not among them if it was too late, or if Redis has forgotten it.
    pub async fn renew(&self, node: NodeId) -> RedisResult<Vec<NodeId>> {
        self.heartbeat(node, LIFETIME).await
    }

    /// Frees a node's leases now.
    pub async fn leave(&self, node: NodeId) -> RedisResult<()> {
        self.heartbeat(node, Duration::ZERO).await.map(drop)
    }

    /// Gives a free lease to `node`, and tells who holds it. `None` if it is free and `node` is dead.
    pub async fn claim(&self, name: &str, node: NodeId) -> RedisResult<Option<NodeId>> {
        self.run(invocation(&CLAIM).key(held_key(node)).arg(name).arg(node)).await
    }

    pub async fn release(&self, name: &str, node: NodeId) -> RedisResult<()> {
        self.run(invocation(&RELEASE).key(held_key(node)).arg(name).arg(node)).await
    }

    async fn heartbeat(&self, node: NodeId, lifetime: Duration) -> RedisResult<Vec<NodeId>> {
        let (living, dead): (_, Vec<NodeId>) =
            self.run(invocation(&HEARTBEAT).arg(node).arg(lifetime.as_millis() as u64)).await?;
        for node in dead {
            self.run::<()>(invocation(&BURY).key(held_key(node)).key(mail_key(node)).arg(node)).await?;
        }
        Ok(living)
    }

    async fn run<T: FromRedisValue>(&self, invocation: &ScriptInvocation<'_>) -> RedisResult<T> {
        invocation.invoke_async(&mut self.0.clone()).await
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

fn held_key(node: NodeId) -> String {
    format!("yfork:held:{node}")
}

fn mail_key(node: NodeId) -> String {
    format!("yfork:mail:{node}")
}

async fn connect(client: &Client, timeout: Duration) -> RedisResult<MultiplexedConnection> {
    let config =
        AsyncConnectionConfig::new().set_connection_timeout(Some(LIFETIME)).set_response_timeout(Some(timeout));
    client.get_multiplexed_async_connection_with_config(&config).await
}
