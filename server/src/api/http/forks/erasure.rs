//! `DELETE /v1/users/{sub}`: forgetting a user.

use axum::extract::State;
use axum::http::StatusCode;

use crate::api::extract::{Admin, Path};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::common::error::Failure;
use crate::document::CommandError;
use crate::document::commands::{ForgetReviewer, Reject};
use crate::service::batches::finish_accepts_naming;
use crate::service::forks::opening::lock_opening;
use crate::store::{ForkWrite, Write};

/// Erase a user's forks, prompts and comments, and their name from history
#[utoipa::path(
    delete, path = "/v1/users/{sub}", operation_id = "eraseUser", tag = "Administration",
    responses(
        (status = 204, description = "They are erased"),
        (status = 403, description = "The token is not an admin's", body = Failure),
    ),
)]
pub async fn erase_user(
    State(state): State<AppState>,
    _: Admin,
    Path(user): Path<String>,
) -> Result<StatusCode, ApiError> {
    finish_accepts_naming(&state, &user).await?;
    let _no_new_forks = lock_opening(&state, &user).await?;
    let name = user.clone();
    let (own, naming) =
        state.storage.read(move |store| Ok((store.forks().open_of(&name)?, store.forks().open_naming(&name)?))).await?;
    // Rejecting each open fork first ends its run and its sockets, and takes it out of its document's memory.
    for fork in own {
        match state.documents.call(&fork.doc.clone(), Reject { fork, ids: None, reviewer: None }).await {
            Ok(_) | Err(CommandError::ForkClosed | CommandError::Damaged(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let mut erasures = vec![Write::EraseUser(user.clone())];
    for fork in naming {
        let erase = Write::Fork(ForkWrite::Erase { doc: fork.doc.clone(), fork: fork.id.clone() });
        match state.documents.call(&fork.doc, ForgetReviewer { fork: fork.id, user: user.clone() }).await {
            Ok(()) | Err(CommandError::ForkClosed) => {}
            // What cannot be read cannot be rid of one name, so all of it goes.
            Err(CommandError::ForkDamaged | CommandError::Damaged(_)) => erasures.push(erase),
            Err(error) => return Err(error.into()),
        }
    }
    state.storage.commit(erasures).await?;
    state.storage.purge().await?;
    Ok(StatusCode::NO_CONTENT)
}
