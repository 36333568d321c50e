//! A database's URL, and connecting to it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;
use tokio_postgres::Config;
use tokio_postgres::config::TargetSessionAttrs;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{PostgresConnection, failure};
use super::tls;
use crate::store::error::{StoreError, unavailable};

/// How long a host has to let a connection in, unless the URL says otherwise.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEEPALIVE_AFTER: Duration = Duration::from_secs(10);

/// Cheap to clone.
#[derive(Clone)]
pub struct PostgresTarget {
    hosts: Arc<[Config]>,
    tls: MakeRustlsConnect,
}

/// Why no connection was made.
pub enum ConnectError {
    /// PostgreSQL answered, and said no.
    Refused(StoreError),
    Unreachable(StoreError),
}

impl From<ConnectError> for StoreError {
    fn from(error: ConnectError) -> Self {
        let (ConnectError::Refused(cause) | ConnectError::Unreachable(cause)) = error;
        cause
    }
}

impl PostgresTarget {
    pub fn parse(url: &str) -> Result<Self, StoreError> {
        let (address, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        let parameters = library_parameters(query)?;
        let (mode, tls) = tls::configure(query)?;
        let addresses = address_of_each_host(address);
        let configure = |address: &String| {
            let mut config: Config = format!("{address}?{parameters}").parse().map_err(|_| malformed())?;
            let name = config.get_application_name().unwrap_or("yfork").to_owned();
            config.ssl_mode(mode).application_name(name).keepalives_idle(KEEPALIVE_AFTER);
            let has_choice = addresses.len() > 1 || config.get_hosts().len() > 1;
            if has_choice && config.get_target_session_attrs() == TargetSessionAttrs::Any {
                config.target_session_attrs(TargetSessionAttrs::ReadWrite);
            }
            Ok(config)
        };
        Ok(Self { hosts: addresses.iter().map(configure).collect::<Result<_, StoreError>>()?, tls })
    }

    /// Tries all hosts at once, so that one that is silent costs no time.
    pub async fn connect(&self) -> Result<PostgresConnection, ConnectError> {
        let mut attempts: FuturesUnordered<_> = self.hosts.iter().map(|host| self.connect_to(host)).collect();
        let mut error = ConnectError::Unreachable(malformed());
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(connection) => return Ok(connection),
                // A refusal, such as of the password, says more than another host's silence.
                Err(_) if matches!(error, ConnectError::Refused(_)) => {}
                Err(cause) => error = cause,
            }
        }
        Err(error)
    }

    async fn connect_to(&self, host: &Config) -> Result<PostgresConnection, ConnectError> {
        let patience = host.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        match timeout(patience, PostgresConnection::open(host, self.tls.clone())).await {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(error)) if error.as_db_error().is_some() => Err(ConnectError::Refused(failure(error))),
            Ok(Err(error)) => Err(ConnectError::Unreachable(failure(error))),
            Err(_) => Err(ConnectError::Unreachable(unavailable(format!("PostgreSQL did not answer in {patience:?}")))),
        }
    }
}

/// The parser's own message may quote a part of the password.
fn malformed() -> StoreError {
    unavailable("expected a URL such as postgres://user:password@host:5432/yfork?sslmode=verify-full")
}

/// The query without what `tls` reads. A parameter that is not understood is named.
fn library_parameters(query: &str) -> Result<String, StoreError> {
    // The query would then begin inside the password.
    if query.contains('@') {
        return Err(unavailable("in the URL, write ? in a password as %3F, and @ in a parameter as %40"));
    }
    let mut kept = Vec::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let name = pair.split('=').next().unwrap_or(pair);
        if !tls::PARAMETERS.contains(&name) {
            let unusable =
                |error| unavailable(format!("the URL's parameter {name} cannot be used: {}", cause_of(error)));
            format!("postgres://?{pair}").parse::<Config>().map_err(unusable)?;
            kept.push(pair);
        }
    }
    Ok(kept.join("&"))
}

fn cause_of(error: tokio_postgres::Error) -> String {
    std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// `postgres://me@a,b/db` gives `postgres://me@a/db` and `postgres://me@b/db`.
fn address_of_each_host(address: &str) -> Vec<String> {
    let Some(after_scheme) = address.find("://").map(|at| at + 3) else { return vec![address.into()] };
    let (start, rest) = address.split_at(address.find('@').map_or(after_scheme, |at| at + 1));
    let (hosts, database) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    hosts.split(',').map(|host| format!("{start}{host}{database}")).collect()
}
