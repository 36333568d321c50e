//! The settings of `yfork serve`.

use axum::http::{HeaderValue, Uri};

use crate::common::limits::Limits;
use crate::store::StoreLocation;

#[derive(Clone, Debug, clap::Args)]
pub struct Config {
    /// Address and port to listen on; port 0 picks a free one
    #[arg(long, env = "YFORK_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:1234")]
    pub listen: String,

    /// Address and port that serves /metrics with no token; on the main port it takes an admin's
    #[arg(long, env = "YFORK_METRICS_LISTEN", value_name = "ADDRESS")]
    pub metrics_listen: Option<String>,

    #[command(flatten)]
    pub store: StoreLocation,

    /// Redis or Valkey, such as redis://host:6379, to run as one node of a cluster
    #[arg(long, env = "YFORK_REDIS", hide_env_values = true, value_name = "URL", requires = "postgres")]
    pub redis: Option<String>,

    /// Web origin that may call the server; repeat for several [default: any]
    #[arg(long, env = "YFORK_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = parse_origin)]
    allow_origin: Vec<HeaderValue>,

    #[command(flatten)]
    pub auth: crate::service::auth::AuthSettings,

    #[command(flatten)]
    pub limits: Limits,

    #[command(flatten)]
    pub assistant: crate::assistant::AssistantSettings,

    #[command(flatten)]
    pub webhooks: crate::service::webhooks::WebhookSettings,
}

impl Config {
    /// `None` when any origin is allowed.
    pub fn allowed_origins(&self) -> Option<Vec<HeaderValue>> {
        let any = self.allow_origin.is_empty() || self.allow_origin.iter().any(|origin| origin == "*");
        (!any).then(|| self.allow_origin.clone())
    }
}

/// Writes an origin as browsers send it: lower case, with no final slash or default port.
fn parse_origin(text: &str) -> Result<HeaderValue, String> {
    let origin = text.trim().trim_end_matches('/').to_ascii_lowercase();
    let invalid = || "expected an origin such as https://app.example.com, or *".to_string();
    let uri: Uri = origin.parse().map_err(|_| invalid())?;
    let default_port = match uri.scheme_str() {
        _ if origin == "*" => "",
        Some(_) if uri.path() != "/" || uri.query().is_some() => return Err(invalid()),
        Some("https") => ":443",
        Some("http") => ":80",
        Some(_) => "",
        None => return Err(invalid()),
    };
    origin.strip_suffix(default_port).unwrap_or(&origin).parse().map_err(|_| invalid())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_origins_as_browsers_do() {
        assert_eq!(parse_origin("HTTPS://App.example.com:443/").unwrap(), "https://app.example.com");
        assert_eq!(parse_origin("http://localhost:5173").unwrap(), "http://localhost:5173");
        assert!(parse_origin("app.example.com").is_err());
        assert!(parse_origin("https://app.example.com/editor").is_err());
    }
}
