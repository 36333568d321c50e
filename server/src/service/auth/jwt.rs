//! Checking a JWT against one key.

use jsonwebtoken::errors::{Error, ErrorKind};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use super::settings::Parties;
use crate::common::ApiError;

/// What a token must say, besides its signature.
pub fn rules(algorithm: Algorithm, parties: &Parties) -> Validation {
    let mut rules = Validation::new(algorithm);
    // The expiry is checked on every use, with no leeway. The leeway here forgives a signer's fast clock in `nbf`.
    rules.validate_exp = false;
    rules.validate_nbf = true;
    rules.required_spec_claims.clear();
    if let Some(issuer) = &parties.jwt_issuer {
        rules.set_issuer(&[issuer]);
        rules.required_spec_claims.insert("iss".into());
    }
    rules.validate_aud = !parties.jwt_audience.is_empty();
    if rules.validate_aud {
        rules.set_audience(&parties.jwt_audience);
        rules.required_spec_claims.insert("aud".into());
    }
    rules
}

/// The token's claims, or `None` if none of these keys signed it.
pub fn claims<'a>(
    token: &str,
    keys: impl IntoIterator<Item = &'a DecodingKey>,
    rules: &Validation,
) -> Result<Option<Value>, ApiError> {
    let mut results = keys.into_iter().map(|key| jsonwebtoken::decode(token, key, rules).map(|token| token.claims));
    let is_other_key = |error: &Error| matches!(error.kind(), ErrorKind::InvalidSignature);
    results.find(|result| !result.as_ref().is_err_and(is_other_key)).transpose().map_err(explain)
}

fn explain(error: Error) -> ApiError {
    ApiError::unauthorized(match error.kind() {
        ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
        ErrorKind::InvalidIssuer => "the token's \"iss\" is not --jwt-issuer".into(),
        ErrorKind::InvalidAudience => "the token's \"aud\" is not a --jwt-audience".into(),
        ErrorKind::MissingRequiredClaim(name) => format!("the token has no \"{name}\", which this server needs"),
        ErrorKind::InvalidClaimFormat(name) => format!("the token's \"{name}\" is malformed"),
        _ => "the token is not a JWT that this server can read".into(),
    })
}
