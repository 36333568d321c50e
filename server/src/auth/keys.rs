//! The secrets that sign and verify tokens.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::errors::ErrorKind as TokenError;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};

use super::Claims;
use crate::ApiError;
use crate::config::DataFolder;

const STRONG_SECRET_BYTES: usize = 32;

pub struct Keys {
    signing: EncodingKey,
    current: DecodingKey,
    previous: Option<DecodingKey>,
    validation: Validation,
}

impl Keys {
    /// Takes `YFORK_SECRET`, or else the data folder's secret, which is made on first use.
    pub fn load(data: &DataFolder) -> anyhow::Result<Self> {
        let secret = match secret_variable("YFORK_SECRET")? {
            Some(secret) => secret,
            None => folder_secret(data.create()?)?,
        };
        if secret.len() < STRONG_SECRET_BYTES {
            tracing::warn!("the secret is short enough to guess; use at least {STRONG_SECRET_BYTES} random characters");
        }
        Self::new(&secret, secret_variable("YFORK_SECRET_PREVIOUS")?.as_deref())
    }

    pub fn new(secret: &str, previous: Option<&str>) -> anyhow::Result<Self> {
        let mut validation = Validation::new(Algorithm::HS256);
        // `Auth` checks the expiry itself, with no leeway; the leeway here forgives a signer's fast clock in `nbf`.
        validation.validate_exp = false;
        validation.validate_nbf = true;
        validation.validate_aud = false;
        Ok(Self {
            signing: EncodingKey::from_secret(secret.as_bytes())?,
            current: DecodingKey::from_secret(secret.as_bytes())?,
            previous: previous.map(|secret| DecodingKey::from_secret(secret.as_bytes())).transpose()?,
            validation,
        })
    }

    pub fn sign(&self, claims: &Claims) -> anyhow::Result<String> {
        Ok(jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &self.signing)?)
    }

    /// Checks the signature and the shape of the claims.
    pub fn verify(&self, token: &str) -> Result<Claims, ApiError> {
        let decode = |key| jsonwebtoken::decode::<Claims>(token, key, &self.validation);
        let decoded = match (decode(&self.current), &self.previous) {
            (Err(error), Some(previous)) if matches!(error.kind(), TokenError::InvalidSignature) => decode(previous),
            (decoded, _) => decoded,
        };
        decoded.map(|token| token.claims).map_err(|error| {
            ApiError::unauthorized(match error.kind() {
                TokenError::InvalidSignature => "the token was not signed with this server's secret".into(),
                TokenError::ImmatureSignature => "the token is not valid yet".into(),
                TokenError::Json(cause) if cause.is_data() && jsonwebtoken::decode_header(token).is_ok() => {
                    format!("the token's claims are wrong: {cause}")
                }
                _ => "the token is not an HS256 JWT".into(),
            })
        })
    }
}

fn secret_variable(name: &str) -> anyhow::Result<Option<String>> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty());
    value.map(|value| value.into_string().ok().with_context(|| format!("{name} is not UTF-8"))).transpose()
}

fn folder_secret(folder: &Path) -> anyhow::Result<String> {
    let path = folder.join("secret");
    if !path.exists() {
        create_secret(&path).with_context(|| format!("cannot create {}", path.display()))?;
    }
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let secret = text.trim_start_matches('\u{feff}').trim();
    ensure!(!secret.is_empty(), "{} is empty; delete it to get a new secret", path.display());
    Ok(secret.into())
}

/// The secret appears whole or not at all, and of two commands that race, the first wins.
fn create_secret(path: &Path) -> io::Result<()> {
    let draft = path.with_extension(rand::random::<u32>().to_string());
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(&draft)?;
    file.write_all(BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; STRONG_SECRET_BYTES]>()).as_bytes())?;
    file.sync_all()?;
    let linked = fs::hard_link(&draft, path);
    fs::remove_file(&draft)?;
    linked.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}
