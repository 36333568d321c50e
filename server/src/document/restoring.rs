//! Naming the present state, and going back to an earlier one.

use super::room::require_applied;
use super::task::Document;
use crate::common::ApiError;
use crate::store::{Version, VersionKind};

impl Document {
    pub async fn name_version(&mut self, name: Option<String>) -> Result<Version, ApiError> {
        let room = &mut self.room;
        room.require_present()?;
        let (version, write) = room.history.mark(&room.name, VersionKind::Named, name);
        room.storage.commit(vec![write]).await?;
        Ok(version)
    }

    /// Gives the version of the state that was replaced. No edit comes between the two, so nothing is lost.
    pub async fn restore(&mut self, update: &[u8]) -> Result<Version, ApiError> {
        let Self { room, drafts, .. } = self;
        room.require_present()?;
        room.storage.health()?;
        let (verdict, applied) = tokio::task::block_in_place(|| {
            room.replica.apply_one(update, |doc, touched| drafts.before_change(doc, touched))
        });
        let (before, write) = room.history.mark(&room.name, VersionKind::Restore, None);
        let mut writes = drafts.changed(room);
        let restored = require_applied(verdict);
        writes.extend(restored.is_ok().then_some(write));
        room.commit(applied, writes).await?;
        restored.map(|()| before)
    }
}
