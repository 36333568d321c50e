//! The checks that both protocols make before a client enters a document, once its access is known.

use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::api::state::AppState;
use crate::common::editor_version::EditorVersion;
use crate::common::{Access, ApiError, DocName, clock};
use crate::document::Inbound;
use crate::host::connections::{ConnectionView, Registration, SyncProtocol};
use crate::service::auth::Caller;
use crate::service::quotas::{Account, Amount};
use crate::store::Existence;

const MAX_SHOWN_VERSION_CHARS: usize = 64;

#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct EditorQuery {
    /// The version of the app's editor, for `--min-editor-version`. `any` is for a client that deletes nothing unknown.
    editor_version: Option<String>,
}

impl EditorQuery {
    /// Readers are turned away too, since their editors would delete from an offline copy that is sent later.
    fn require_current(&self, state: &AppState) -> Result<(), ApiError> {
        let Some(oldest) = &state.limits.min_editor_version else { return Ok(()) };
        let is_current = |given: &str| given == "any" || given.parse::<EditorVersion>().is_ok_and(|it| it >= *oldest);
        if self.editor_version.as_deref().is_some_and(is_current) {
            return Ok(());
        }
        let message = format!("outdated editor: reload to get editorVersion {oldest} or later (--min-editor-version)");
        Err(ApiError::new(StatusCode::UPGRADE_REQUIRED, "outdated_editor", message))
    }
}

/// A client's place among its user's connections, until it is dropped.
pub struct Pass {
    registration: Registration,
    account: Account,
}

impl Pass {
    pub fn new(state: &AppState, caller: &Caller) -> Result<Self, ApiError> {
        Ok(Self { registration: state.register_connection(caller)?, account: state.quotas.account(caller) })
    }

    /// For a client of the shared document, and again whenever it shows a new token.
    pub async fn enter(
        &mut self,
        state: &AppState,
        caller: &Caller,
        (doc, access): (&DocName, Access),
        protocol: SyncProtocol,
        editor: &EditorQuery,
    ) -> Result<(), ApiError> {
        editor.require_current(state)?;
        self.account = state.quotas.account(caller);
        if access == Access::Write && would_create(state, doc).await? {
            self.account.spend(doc, Amount::new_document(0)).await?;
        }
        let shorten = |version: &String| version.chars().take(MAX_SHOWN_VERSION_CHARS).collect();
        let view = ConnectionView {
            user: caller.user.clone(),
            name: caller.name.clone(),
            agent: caller.agent.clone(),
            access,
            protocol,
            editor_version: editor.editor_version.as_ref().map(shorten),
            connected_at: clock::rfc3339(clock::now_millis()),
        };
        self.registration.list(doc, view);
        Ok(())
    }

    /// Counts the updates among the messages. One that only deletes is free, and so is a provider's empty step 2.
    pub async fn pay_for(&self, doc: &DocName, messages: &[Inbound]) -> Result<(), ApiError> {
        let added = messages.iter().map(|message| match message {
            Inbound::Update { update, .. } if update.first() != Some(&0) => update.len(),
            _ => 0,
        });
        match added.sum() {
            0 => Ok(()),
            bytes => self.account.spend(doc, Amount::bytes(bytes)).await,
        }
    }
}

async fn would_create(state: &AppState, doc: &DocName) -> Result<bool, ApiError> {
    if !state.limits.sockets_create_documents || state.documents.connections().has_writer(doc) {
        return Ok(false);
    }
    let doc = doc.clone();
    Ok(state.storage.read(move |store| store.existence(&doc)).await? == Existence::Missing)
}
