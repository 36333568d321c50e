//! The secrets that sign and verify tokens.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::claims::Claims;
use super::jwt;
use super::settings::Parties;
use crate::common::ApiError;
use crate::common::advice::Advise;
use crate::store::DataFolder;

/// What RFC 7518 asks of an HS256 key. Whoever holds one token can guess at the secret offline.
const MIN_SECRET_BYTES: usize = 32;
const MAKE_A_SECRET: &str = "Make one with: openssl rand -base64 32";

pub struct Keys {
    /// Whether the secret is the data folder's, and not one that an operator set.
    pub is_generated: bool,
    pub parties: Parties,
    signing: EncodingKey,
    current: DecodingKey,
    previous: Option<DecodingKey>,
    validation: Validation,
}

impl Keys {
    /// Takes `YFORK_SECRET`, or else the data folder's secret, which is made on first use.
    pub fn load(data: &DataFolder, parties: &Parties) -> anyhow::Result<Self> {
        Self::from_environment(parties, || folder_secret(data.create()?))
    }

    /// Takes `YFORK_SECRET` only, since the nodes of a cluster must all have the same.
    pub fn shared(parties: &Parties) -> anyhow::Result<Self> {
        let missing = anyhow!("a cluster needs YFORK_SECRET, with the same value on every node");
        Self::from_environment(parties, || Err(missing).advise(MAKE_A_SECRET))
    }

    fn from_environment(parties: &Parties, or_else: impl FnOnce() -> anyhow::Result<String>) -> anyhow::Result<Self> {
        let given = secret_variable("YFORK_SECRET")?;
        let is_generated = given.is_none();
        let keys =
            Self::new(&given.map_or_else(or_else, Ok)?, secret_variable("YFORK_SECRET_PREVIOUS")?.as_deref(), parties)?;
        Ok(Self { is_generated, ..keys })
    }

    pub fn new(secret: &str, previous: Option<&str>, parties: &Parties) -> anyhow::Result<Self> {
        Ok(Self {
            is_generated: false,
            signing: EncodingKey::from_secret(secret.as_bytes())?,
            current: DecodingKey::from_secret(secret.as_bytes())?,
            previous: previous.map(|secret| DecodingKey::from_secret(secret.as_bytes())).transpose()?,
            validation: jwt::rules(Algorithm::HS256, parties),
            parties: parties.clone(),
        })
    }

    /// The token also names the issuer and the audience that the server asks for.
    pub fn sign(&self, claims: &Claims) -> anyhow::Result<String> {
        let mut claims = json!(claims);
        for (name, party) in [("iss", self.parties.jwt_issuer.as_deref()), ("aud", self.parties.own_audience())] {
            party.into_iter().for_each(|party| claims[name] = party.into());
        }
        Ok(jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.signing)?)
    }

    pub fn verify(&self, token: &str) -> Result<Value, ApiError> {
        let other_secret =
            "the token was not signed with this server's secret; check YFORK_SECRET, or --data of `yfork token`";
        let keys = [&self.current].into_iter().chain(&self.previous);
        jwt::claims(token, keys, &self.validation)?.ok_or_else(|| ApiError::unauthorized(other_secret))
    }
}

fn secret_variable(name: &str) -> anyhow::Result<Option<String>> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    let secret = value.into_string().ok().with_context(|| format!("{name} is not UTF-8"));
    secret.and_then(|secret| long_enough(secret, name)).map(Some).advise(MAKE_A_SECRET)
}

fn long_enough(secret: String, source: impl Display) -> anyhow::Result<String> {
    ensure!(
        secret.len() >= MIN_SECRET_BYTES,
        "{source} is too short: a secret needs at least {MIN_SECRET_BYTES} bytes"
    );
    Ok(secret)
}

fn folder_secret(folder: &Path) -> anyhow::Result<String> {
    let path = folder.join("secret");
    if !path.exists() {
        create_secret(&path).with_context(|| format!("cannot create {}", path.display())).advise(DataFolder::ADVICE)?;
    }
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()));
    let text = text.advise("Run yfork as the user who owns the data folder, or set YFORK_SECRET.")?;
    let secret = text.trim_start_matches('\u{feff}').trim();
    long_enough(secret.into(), path.display()).advise("Delete the file, and yfork makes a new one.")
}

/// The file appears whole or not at all, and only its owner can read it. If two commands race, the first wins.
fn create_secret(path: &Path) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; MIN_SECRET_BYTES]>()).as_bytes())?;
    file.as_file().sync_all()?;
    let placed = file.persist_noclobber(path).map(drop).map_err(io::Error::from);
    placed.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}
