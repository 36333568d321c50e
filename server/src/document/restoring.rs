//! Naming the present state, and going back to an earlier one.

use yfork_core::replica::Replica;

use super::room::{client_id, replica_of, require_applied};
use super::task::Document;

use crate::store::{Version, VersionKind};
use crate::{ApiError, versions};

impl Document {
    pub(super) async fn name_version(&mut self, name: Option<String>) -> Result<Version, ApiError> {
        let room = &mut self.room;
        room.require_present()?;
        let (version, write) = room.history.mark(&room.name, VersionKind::Named, name);
        room.storage.commit(vec![write]).await?;
        Ok(version)
    }

    /// Gives the version of the state that was replaced. No edit comes between the two, so nothing is lost.
    pub(super) async fn restore(&mut self, id: String) -> Result<Version, ApiError> {
        let Self { room, drafts, .. } = self;
        room.require_present()?;
        room.storage.flush().await?;
        let stored = versions::load(&room.storage, &room.name, id).await?;
        // The version may be large though the document is small now.
        let (verdict, applied) = tokio::task::block_in_place(|| {
            let earlier = replica_of(&stored.updates, room.limits.for_replica())?;
            let update = room.replica.rewind_to(&earlier, unused_client_id(&room.replica));
            Ok::<_, ApiError>(room.replica.apply_one(&update, |doc, touched| drafts.before_change(doc, touched)))
        })?;
        let (before, write) = room.history.mark(&room.name, VersionKind::Restore, None);
        let mut writes = drafts.changed(room);
        let restored = require_applied(verdict);
        writes.extend(restored.is_ok().then_some(write));
        room.commit(applied, writes).await?;
        restored.map(|()| before)
    }
}

fn unused_client_id(replica: &Replica) -> u64 {
    let known = replica.state_vector();
    std::iter::repeat_with(client_id).find(|id| !known.contains_client(&yrs::ClientID::new(*id))).unwrap_or_default()
}
