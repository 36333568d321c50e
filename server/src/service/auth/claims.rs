//! What a token says.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Number, Value};

use crate::common::{Access, clock};

/// Tells a token from every other, and cannot be used in its place.
pub type TokenHash = [u8; 32];

/// A token's payload.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claims {
    pub sub: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub iat: Option<Number>,
    pub exp: Number,
    /// Access by name, or by a prefix ending in `*`.
    #[serde(default)]
    pub docs: BTreeMap<String, Access>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ai: Option<AiClaim>,
    /// The customer that the user belongs to.
    #[serde(default, deserialize_with = "tenant_name", skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub admin: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub act: Option<Actor>,
}

/// Apps may have a claim of this name for their own use, so no value of it makes a token invalid.
fn tenant_name<'de, D: Deserializer<'de>>(claim: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(claim)? {
        Value::String(name) => Some(name),
        Value::Number(id) => Some(id.to_string()),
        _ => None,
    })
}

/// The agent that works for the token's user.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Actor {
    pub sub: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "\"ai\" is true, false or {\"tokensPerDay\": a whole number, \"models\": [names]}")]
pub enum AiClaim {
    Allowed(bool),
    Limited(AiLimits),
}

/// What a token's user may do with the server's models.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AiLimits {
    pub tokens_per_day: Option<u64>,
    /// The names of the models that they may use. The first is their default.
    pub models: Option<Vec<String>>,
}

impl Claims {
    /// Claims that start now and grant nothing.
    pub fn new(user: String, lifetime: Duration) -> Self {
        let now = clock::now();
        Self {
            sub: user,
            name: None,
            iat: Some(now.as_secs().into()),
            exp: (now + lifetime).as_secs().into(),
            docs: BTreeMap::new(),
            ai: None,
            tenant: None,
            admin: false,
            act: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tenant_of_any_type_leaves_the_token_valid() {
        let tenant_of =
            |tenant| Claims::deserialize(json!({"sub": "alice", "exp": 1, "tenant": tenant})).unwrap().tenant;
        let tenants = [json!("acme"), json!(42), json!({"id": 42}), json!(null)].map(tenant_of);
        assert_eq!(tenants, [Some("acme".into()), Some("42".into()), None, None]);
    }
}
