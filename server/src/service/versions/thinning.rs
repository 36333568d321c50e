//! Removes unnamed versions as they age.

use std::time::Duration;

use crate::common::clock;
use crate::service::Services;
use crate::store::{Storage, StoreError, VersionWrite, Write};

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = HOUR.saturating_mul(24);
/// Past each age, only the first version in each period is kept.
const TIERS: [(Duration, Duration); 2] = [(DAY, HOUR), (DAY.saturating_mul(7), DAY)];
/// Edits wait behind each commit, so each removes only a few.
const REMOVALS_PER_COMMIT: usize = 32;

/// Runs until the server stops.
pub async fn thin_versions(state: Services) {
    let retention = state.limits.version_retention;
    loop {
        tokio::select! {
            () = state.stopping() => return,
            // The store reports its own failures, and the next round tries again.
            _ = async {
                let _ = thin(&state.storage, Duration::from_millis(clock::settled_millis() as u64), retention).await;
                tokio::time::sleep((retention / 4).min(HOUR)).await;
            } => {}
        }
    }
}

async fn thin(storage: &Storage, now: Duration, retention: Duration) -> Result<(), StoreError> {
    let rules = TIERS.into_iter().map(|(age, period)| (age, period, 1)).chain([(retention, DAY, 0)]);
    for (age, period, keep) in rules {
        let (before, period) = (now.saturating_sub(age).as_millis() as i64, period.as_millis() as i64);
        let surplus = storage.read(move |store| store.surplus_versions(before, period, keep)).await?;
        for few in surplus.chunks(REMOVALS_PER_COMMIT) {
            let remove = few.iter().cloned().map(|(doc, id)| Write::Version(doc, VersionWrite::Remove { id }));
            storage.commit(remove.collect()).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::common::DocName;
    use crate::store::{Sqlite, Version, VersionKind};

    #[tokio::test]
    async fn keeps_all_for_a_day_then_one_an_hour_then_one_a_day_and_named_ones_for_ever() {
        let folder = tempfile::tempdir().unwrap();
        let storage = Storage::start(Arc::new(Sqlite::open(folder.path()).unwrap())).unwrap();
        let (doc, now) = (DocName::parse("a").unwrap(), DAY * 20);
        let add = |half_hour: u32| {
            let kind = if half_hour == 3 { VersionKind::Named } else { VersionKind::Accept };
            let created_at = (HOUR * half_hour / 2).as_millis() as i64;
            let version = Version { id: format!("v{half_hour:04}"), created_at, kind, name: None };
            Write::Version(doc.clone(), VersionWrite::Add { version, log_length: 0, unless_after: None })
        };
        storage.commit((0..20 * 48).map(add).collect()).await.unwrap();

        thin(&storage, now, DAY * 10).await.unwrap();

        let (_, left) = storage.read(|store| store.versions("a", None, 1000)).await.unwrap();
        let left: Vec<u32> = left.iter().rev().map(|version| version.id[1..].parse().unwrap()).collect();
        let (daily, hourly) = ((10 * 48..13 * 48).step_by(48), (13 * 48..19 * 48).step_by(2));
        assert_eq!(left, [3].into_iter().chain(daily).chain(hourly).chain(19 * 48..20 * 48).collect::<Vec<_>>());
    }
}
