//! `POST /v1/revocations`.

use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::extract::Json;
use crate::api::state::AppState;
use crate::common::error::Failure;
use crate::common::{ApiError, DocName, clock};
use crate::host::cluster::Notice;
use crate::service::auth::{Caller, MAX_USER_BYTES};
use crate::store::{Revocation, Write, pseudonym};

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Revocation)]
pub struct Revoke {
    /// The tokens' `sub`.
    user: String,
    /// Ends them in this document only.
    doc: Option<DocName>,
}

/// End a user's tokens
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
    caller: Caller,
    Json(request): Json<Revoke>,
) -> Result<Json<Revoke>, ApiError> {
    caller.require_admin()?;
    if !(1..=MAX_USER_BYTES).contains(&request.user.len()) {
        return Err(ApiError::bad_request(
            "invalid_request",
            format!("\"user\" must have 1 to {MAX_USER_BYTES} bytes"),
        ));
    }
    let doc = request.doc.as_deref().map(String::from);
    let revocation = Revocation { user: pseudonym(&request.user), doc, until: clock::now() };
    // Access ends at once, even if the store is failing and the admin has to repeat the request.
    state.auth.revoke(revocation.clone());
    let stored = state.storage.commit(vec![Write::Revoke(revocation.clone())]).await;
    if let Some(cluster) = &state.cluster {
        cluster.announce(Notice::Revoked(revocation)).await?;
    }
    stored?;
    Ok(Json(request))
}
