//! The flags that say whose tokens count, and who decides their access.

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use crate::common::units::parse_duration;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Tokens")]
pub struct AuthSettings {
    /// An identity provider's keys, to take its tokens too
    #[arg(long, env = "YFORK_JWKS_URL", value_name = "URL", requires_all = ["jwt_issuer", "jwt_audience"])]
    pub jwks_url: Option<String>,

    /// A client of the provider that people sign in with; repeat for several. Any other client's token is an agent's
    #[arg(long, env = "YFORK_JWT_CLIENT", value_name = "ID", value_delimiter = ',', requires = "jwks_url")]
    pub jwt_client: Vec<String>,

    #[command(flatten)]
    pub parties: Parties,

    /// Where to ask for the access of tokens that have no docs claim, signed with YFORK_WEBHOOK_SECRET
    #[arg(long, env = "YFORK_AUTHORIZE_URL", value_name = "URL", hide_env_values = true)]
    pub authorize_url: Option<String>,

    /// How long an answer of --authorize-url holds
    #[arg(long, env = "YFORK_AUTHORIZE_CACHE", value_name = "TIME", default_value = "1m", value_parser = parse_duration)]
    pub authorize_cache: Duration,
}

/// Whom tokens must be from and for.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Parties {
    /// The iss of every token
    #[arg(long, env = "YFORK_JWT_ISSUER", value_name = "ISSUER", value_parser = NonEmptyStringValueParser::new())]
    pub jwt_issuer: Option<String>,

    /// An aud that tokens may have; repeat for several. One that ends in /mcp marks an agent's token
    #[arg(long, env = "YFORK_JWT_AUDIENCE", value_name = "AUDIENCE", value_delimiter = ',')]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub jwt_audience: Vec<String>,
}

impl Parties {
    /// The audiences that OAuth gives to MCP clients: one for each address of the server.
    pub fn mcp_audiences(&self) -> impl Iterator<Item = &str> {
        self.jwt_audience.iter().map(String::as_str).filter(|audience| is_mcp(audience))
    }

    /// The audience of people's tokens.
    pub fn own_audience(&self) -> Option<&str> {
        self.jwt_audience.iter().map(String::as_str).min_by_key(|audience| is_mcp(audience))
    }
}

fn is_mcp(audience: &str) -> bool {
    audience.trim_end_matches('/').ends_with("/mcp")
}
