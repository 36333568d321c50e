//! `POST /v1/revocations`.

use std::time::Duration;

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::extract::{Admin, Json};
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{ApiError, DocName, clock};
use crate::host::cluster::{AccessNews, Notice};
use crate::service::auth::{EVERYONE, MAX_USER_BYTES};
use crate::store::{Revocation, Write, pseudonym};

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Revocation)]
pub struct Revoke {
    /// The tokens' `sub`. With `doc` it may be left out, to end everyone's.
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    /// Ends them only in this document, or in all that start with a prefix that ends in `*`.
    doc: Option<DocName>,
}

/// End tokens
///
/// Those issued until now stop working, and their sockets and runs end.
#[utoipa::path(
    post, path = "/v1/revocations", operation_id = "revokeTokens", tag = "Administration",
    request_body = Revoke,
    responses(
        (status = 200, description = "What was revoked", body = Revoke),
        (status = 403, description = "The token is not an admin's", body = Failure),
    ),
)]
pub async fn revoke(
    State(state): State<AppState>,
    _: Admin,
    Json(request): Json<Revoke>,
) -> Result<Json<Revoke>, ApiError> {
    let user = match (&request.user, &request.doc) {
        (Some(user), _) if (1..=MAX_USER_BYTES).contains(&user.len()) => pseudonym(user),
        (None, Some(_)) => EVERYONE.to_owned(),
        _ => {
            let rule = format!("name a \"user\" of 1 to {MAX_USER_BYTES} bytes, a \"doc\", or both");
            return Err(ApiError::invalid_request(rule));
        }
    };
    let doc = request.doc.as_deref().map(String::from);
    request.doc.iter().try_for_each(DocName::require_pattern)?;
    let revocation = Revocation { user, doc, until: Duration::from_millis(clock::now_millis() as u64) };
    // Access ends at once, even if the store is failing and the admin has to repeat the request.
    state.auth.hear(AccessNews::Revoked(revocation.clone()));
    let stored = state.storage.commit(vec![Write::Revoke(revocation.clone())]).await;
    if let Some(cluster) = &state.cluster {
        cluster.announce(Notice::Access(AccessNews::Revoked(revocation))).await?;
    }
    stored?;
    Ok(Json(request))
}
