//! The settings of `yfork serve`.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use axum::http::{HeaderValue, Uri};

use crate::advice::Advise;
use crate::limits::Limits;
use crate::store::StoreLocation;

#[derive(Clone, Debug, clap::Args)]
pub struct Config {
    /// Address and port to listen on; port 0 picks a free one
    #[arg(long, env = "YFORK_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:1234")]
    pub listen: String,

    #[command(flatten)]
    pub store: StoreLocation,

    /// Redis or Valkey, such as redis://host:6379, to run as one node of a cluster
    #[arg(long, env = "YFORK_REDIS", hide_env_values = true, value_name = "URL", requires = "postgres")]
    pub redis: Option<String>,

    /// Web origin that may call the server; repeat for several [default: any]
    #[arg(long, env = "YFORK_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = parse_origin)]
    allow_origin: Vec<HeaderValue>,

    #[command(flatten)]
    pub limits: Limits,

    #[command(flatten)]
    pub assistant: crate::assistant::Settings,

    #[command(flatten)]
    pub webhooks: crate::webhooks::Settings,
}

impl Config {
    /// `None` when any origin is allowed.
    pub fn allowed_origins(&self) -> Option<&[HeaderValue]> {
        let any = self.allow_origin.is_empty() || self.allow_origin.iter().any(|origin| origin == "*");
        (!any).then_some(&self.allow_origin)
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct DataFolder {
    /// Folder for the store and the secret
    #[arg(long = "data", env = "YFORK_DATA", value_name = "DIR", default_value = "./yfork-data")]
    path: PathBuf,
}

impl DataFolder {
    pub const ADVICE: &str = "Let this user write to the folder, or choose another with --data.";

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder's path. A new folder is private to its owner, since it holds drafts and the secret.
    pub fn create(&self) -> anyhow::Result<&Path> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.path);
        created
            .with_context(|| format!("cannot create the data folder {}", self.path.display()))
            .advise(Self::ADVICE)?;
        Ok(&self.path)
    }
}

/// Reads `500ms`, `30s`, `15m`, `12h` or `30d`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const CENTURY: u64 = 100 * 365 * 86_400_000;
    let units = [("ms", 1), ("", 1000), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
    let millis = parse_quantity(text, &units).filter(|&millis| millis <= CENTURY);
    millis.map(Duration::from_millis).ok_or_else(|| "expected a time such as 30s, 15m, 12h or 30d".into())
}

/// Reads `4096`, `64KiB`, `32MiB` or `1GiB`, and `kB`, `MB` or `GB` as powers of ten.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let binary = [("", 1), ("b", 1), ("kib", 1 << 10), ("mib", 1 << 20), ("gib", 1 << 30)];
    let decimal = [("kb", 1_000), ("mb", 1_000_000), ("gb", 1_000_000_000)];
    let bytes = parse_quantity(text, &binary).or_else(|| parse_quantity(text, &decimal));
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or_else(|| "expected a size such as 4096, 64KiB or 32MiB".into())
}

fn parse_quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim_start()))?;
    number.parse::<u64>().ok()?.checked_mul(*factor).filter(|&quantity| quantity > 0)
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
    fn reads_quantities_with_units() {
        assert_eq!(parse_duration("30d"), Ok(Duration::from_secs(30 * 86_400)));
        assert_eq!(parse_duration("90"), Ok(Duration::from_secs(90)));
        assert_eq!(parse_size("2 mib"), Ok(2 << 20));
        assert_eq!(parse_size("20MB"), Ok(20_000_000));
        for bad in ["", "0", "-1", "1.5h", "3 weeks", "99999999999999999999"] {
            assert!(parse_duration(bad).is_err() && parse_size(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn writes_origins_as_browsers_do() {
        assert_eq!(parse_origin("HTTPS://App.example.com:443/").unwrap(), "https://app.example.com");
        assert_eq!(parse_origin("http://localhost:5173").unwrap(), "http://localhost:5173");
        assert!(parse_origin("app.example.com").is_err());
        assert!(parse_origin("https://app.example.com/editor").is_err());
    }
}
