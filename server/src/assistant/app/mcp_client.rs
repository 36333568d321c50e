//! A client of the app's MCP server, over streamable HTTP. Every request carries a token that names the user.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde_json::{Value, json};
use sse_stream::SseByteStream;

use crate::common::outbound;
use crate::service::Services;
use crate::service::auth::{Actor, Caller, Claims};

const PROTOCOL_VERSION: &str = "2025-11-25";
const SESSION_HEADER: &str = "mcp-session-id";
const TOKEN_LIFETIME: Duration = Duration::from_secs(300);
/// A run waits this long for its tools before it goes on without them.
const SETUP_TIMEOUT: Duration = Duration::from_secs(10);
const CALL_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_RESPONSE_BYTES: usize = 4 << 20;
const MAX_LIST_PAGES: usize = 20;

#[derive(Clone)]
pub struct ToolServer {
    http: Client,
    url: Url,
}

/// One user's session. Dropping it ends the session.
pub struct McpSession {
    server: ToolServer,
    services: Services,
    caller: Caller,
    /// The session's id and the protocol's version, once they are agreed.
    headers: HeaderMap,
    requests_sent: AtomicU64,
}

impl ToolServer {
    pub fn new(url: &str) -> anyhow::Result<Self> {
        let url = outbound::parse_url(url).context("--tool-server must be an http or https URL")?;
        Ok(Self { http: outbound::client().build()?, url })
    }

    pub(super) async fn connect(&self, services: &Services, caller: &Caller) -> anyhow::Result<McpSession> {
        let (server, services, caller) = (self.clone(), services.clone(), caller.clone());
        let mut session = McpSession { server, services, caller, headers: HeaderMap::new(), requests_sent: 0.into() };
        let client = json!({"name": "yfork", "version": env!("CARGO_PKG_VERSION")});
        let offer = json!({"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client});
        let (headers, agreed) = session.request("initialize", offer, SETUP_TIMEOUT).await?;
        if let Some(id) = headers.get(SESSION_HEADER) {
            session.headers.insert(SESSION_HEADER, id.clone());
        }
        let version = agreed["protocolVersion"].as_str().unwrap_or(PROTOCOL_VERSION);
        session.headers.insert("mcp-protocol-version", HeaderValue::from_str(version)?);
        session.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}), SETUP_TIMEOUT).await?;
        Ok(session)
    }
}

impl McpSession {
    pub async fn list_tools(&self) -> anyhow::Result<Vec<Value>> {
        let (mut tools, mut params) = (Vec::new(), json!({}));
        for _ in 0..MAX_LIST_PAGES {
            let (_, page) = self.request("tools/list", params, SETUP_TIMEOUT).await?;
            tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
        Ok(tools)
    }

    /// A refusal by the protocol, as of bad arguments, is given as a tool's own error is.
    pub async fn call_tool(&self, name: &str, arguments: &Value) -> anyhow::Result<Value> {
        let (_, answer) =
            self.exchange("tools/call", json!({"name": name, "arguments": arguments}), CALL_TIMEOUT).await?;
        let refusal = || json!({"isError": true, "content": [{"type": "text", "text": answer["error"]["message"]}]});
        Ok(answer.get("result").cloned().unwrap_or_else(refusal))
    }

    async fn request(&self, method: &str, params: Value, timeout: Duration) -> anyhow::Result<(HeaderMap, Value)> {
        let (headers, answer) = self.exchange(method, params, timeout).await?;
        let result =
            answer.get("result").with_context(|| format!("it refused {method} ({})", answer["error"]["code"]))?;
        Ok((headers, result.clone()))
    }

    async fn exchange(&self, method: &str, params: Value, timeout: Duration) -> anyhow::Result<(HeaderMap, Value)> {
        let id = self.requests_sent.fetch_add(1, Relaxed) + 1;
        let response =
            self.post(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}), timeout).await?;
        Ok((response.headers().clone(), read_answer(response, id).await?))
    }

    async fn post(&self, message: &Value, timeout: Duration) -> anyhow::Result<Response> {
        let post = self.signed(Method::POST)?.header(ACCEPT, "application/json, text/event-stream");
        let response =
            post.json(message).timeout(timeout).send().await.map_err(|error| anyhow!(outbound::cause(error)))?;
        ensure!(response.status().is_success(), "it answered HTTP {}", response.status().as_u16());
        Ok(response)
    }

    /// The token is not the user's own, which would let the tool server act in their documents. It grants nothing.
    fn signed(&self, method: Method) -> anyhow::Result<RequestBuilder> {
        let claims = Claims {
            name: self.caller.name.clone(),
            tenant: self.caller.tenant.clone(),
            act: Some(Actor { sub: self.caller.agent.clone().unwrap_or_else(|| "yfork-assistant".into()) }),
            ..Claims::new(self.caller.user.clone(), TOKEN_LIFETIME)
        };
        let request = self.server.http.request(method, self.server.url.clone()).headers(self.headers.clone());
        Ok(request.bearer_auth(self.services.auth.keys.sign(&claims)?))
    }
}

impl Drop for McpSession {
    fn drop(&mut self) {
        if self.headers.contains_key(SESSION_HEADER)
            && let Ok(request) = self.signed(Method::DELETE)
        {
            tokio::spawn(request.timeout(SETUP_TIMEOUT).send());
        }
    }
}

/// The answer is the body, or one event of a stream that may carry notifications first.
async fn read_answer(response: Response, id: u64) -> anyhow::Result<Value> {
    let media_type = response.headers().get(CONTENT_TYPE);
    let is_stream = media_type.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
    let mut received = 0;
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| std::io::Error::other(outbound::cause(error)))?;
        received += chunk.len();
        if received > MAX_RESPONSE_BYTES { Err(std::io::Error::other("its answer is over 4 MiB")) } else { Ok(chunk) }
    });
    if !is_stream {
        let body = chunks.try_collect::<Vec<_>>().await?.concat();
        return serde_json::from_slice(&body).ok().context("its answer is not JSON");
    }
    let mut events = SseByteStream::new(chunks).boxed();
    while let Some(event) = events.try_next().await? {
        let message: Value = serde_json::from_str(event.data.as_deref().unwrap_or_default()).unwrap_or_default();
        if message["id"] == id && message.get("method").is_none() {
            return Ok(message);
        }
    }
    bail!("its stream ended with no answer")
}
