//! What a command found in a store or a backup.

use crate::store::error::{StoreError, unless_damaged};
use crate::store::inspection::Damage;
use crate::store::sql::{Sql, params};

pub struct Inventory {
    pub documents: u64,
    pub open_forks: u64,
    pub damage: Vec<Damage>,
}

impl Inventory {
    pub fn of(db: &dyn Sql, damage: Vec<Damage>) -> Result<Self, StoreError> {
        let count = |rows| {
            let count = unless_damaged(db.one(&format!("SELECT count(*) FROM {rows}"), params![]));
            count.map(|count| count.flatten().unwrap_or(0))
        };
        Ok(Self {
            documents: count("documents WHERE deleted = 0")?,
            open_forks: count("forks WHERE is_open = 1")?,
            damage,
        })
    }
}
