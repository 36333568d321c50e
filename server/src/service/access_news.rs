//! Tells every node of a revocation, a recheck or an agent's token, before the request that brought it is answered.

use super::Services;
use super::auth::Caller;
use crate::common::ApiError;
use crate::host::cluster::{AccessNews, Notice};
use crate::store::Write;

/// Resolves once every node has acted on it.
pub async fn spread(services: &Services, news: AccessNews) -> Result<(), ApiError> {
    if let Some(cluster) = &services.cluster {
        cluster.announce(Notice::Access(news.clone())).await?;
    }
    services.auth.hear(news);
    Ok(())
}

/// An MCP client that signed in through the identity provider holds a token in the user's own name. It is an agent all
/// the same: here, and on every node and route where it shows that token later.
pub async fn verify_at_mcp(services: &Services, token: &str) -> Result<Caller, ApiError> {
    let (caller, unmarked) = services.auth.verify_at_mcp(token).await?;
    if let Some(agent_token) = unmarked {
        services.storage.commit(vec![Write::AgentToken(agent_token.clone())]).await?;
        spread(services, AccessNews::AgentToken(agent_token)).await?;
    }
    Ok(caller)
}
