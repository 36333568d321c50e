//! The webhook events that are still to be delivered. They name documents and users, and hold none of their text.
//!
//! Several nodes work on the table, inside the transactions that save their edits. So a statement passes over the rows
//! that another has locked, and never waits: whoever holds such a row is replacing it or sending it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::checked::CheckedTable;
use super::checked::ColumnType::{Integer, Text};
use crate::store::error::StoreError;
use crate::store::sql::{Param, Sql, params};
use crate::store::values::{Claimed, OutboxEvent};
use crate::store::write::OutboxWrite;

/// The column `claim` lasts for one attempt, so it is neither checked nor backed up.
pub static OUTBOX: CheckedTable = CheckedTable::new(
    "outbox",
    &["id"],
    &[
        ("id", Text),
        ("body", Text),
        ("attempts", Integer),
        ("kind", Text),
        ("doc", Text),
        ("user_id", Text),
        ("due", Integer),
    ],
);

/// The users of `doc.changed` events, whose ids sort by time. An event also names those of the earlier ones that were
/// not delivered, since it may have replaced them.
pub static OUTBOX_USERS: CheckedTable = CheckedTable::new(
    "outbox_users",
    &["doc", "event", "user_id"],
    &[("doc", Text), ("event", Text), ("user_id", Text)],
);

pub fn next_event_due(db: &dyn Sql) -> Result<Option<i64>, StoreError> {
    db.one("SELECT due FROM outbox ORDER BY due LIMIT 1", params![])
}

pub fn claimed_events(db: &dyn Sql, claim: &str) -> Result<Vec<Claimed>, StoreError> {
    let rows = OUTBOX.intact(db, &[], "AND claim = ?1", params![claim])?;
    let claimed = |(id, body, attempts, kind, doc): (String, String, _, String, String)| {
        let body = if kind == OutboxEvent::DOC_CHANGED { with_users(db, &doc, &id, body)? } else { body };
        Ok(Claimed { id, body, attempts })
    };
    rows.into_iter().map(claimed).collect()
}

fn with_users(db: &dyn Sql, doc: &str, event: &str, body: String) -> Result<String, StoreError> {
    let Ok(mut parsed) = serde_json::from_str::<Value>(&body) else { return Ok(body) };
    let Some(data) = parsed.get_mut("data").and_then(Value::as_object_mut) else { return Ok(body) };
    let rows = OUTBOX_USERS.intact::<(String, String, String)>(db, &["doc"], "AND event <= ?2", params![doc, event])?;
    data.insert("users".into(), json!(BTreeSet::from_iter(rows.into_iter().map(|(_, _, user)| user))));
    Ok(parsed.to_string())
}

pub fn counts(db: &dyn Sql) -> Result<(i64, i64), StoreError> {
    let select = "SELECT (SELECT count(*) FROM forks WHERE is_open = 1), (SELECT count(*) FROM outbox)";
    Ok(db.one(select, params![])?.unwrap_or_default())
}

pub fn apply(db: &dyn Sql, write: &OutboxWrite) -> Result<(), StoreError> {
    const THIS_ONE: &str = "id = (SELECT id FROM outbox WHERE id = ?1 /* unlocked */)";
    match write {
        OutboxWrite::Add(OutboxEvent { id, kind, doc, user, due, body }) => {
            if *kind == OutboxEvent::DOC_CHANGED {
                let replace = "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE doc = ?1 AND kind = ?2
                    AND id NOT IN (SELECT id FROM outbox WHERE doc = ?1 AND kind = ?2 AND attempts = 0 ORDER BY due LIMIT 1)
                    /* unlocked */)";
                db.execute(replace, params![doc, kind])?;
            }
            OUTBOX.insert(db, params![id, body, 0_i64, kind, doc, user, due])
        }
        OutboxWrite::Mention { id, doc, user } => OUTBOX_USERS.insert_if_new(db, params![doc, id, **user]),
        OutboxWrite::Claim { claim, now, until, limit } => {
            let changes = OUTBOX.set_integers(&[("due", "?3"), ("attempts", "attempts + 1")]);
            let update = format!(
                "WITH taken AS MATERIALIZED (SELECT id FROM outbox WHERE due <= ?2 ORDER BY due LIMIT ?4 /* unlocked */)
                 UPDATE outbox SET claim = ?1, {changes} WHERE id IN (SELECT id FROM taken)"
            );
            db.execute(&update, params![claim, now, until, limit])
        }
        OutboxWrite::Postpone { id, due } => {
            let changes = OUTBOX.set_integers(&[("due", "?2")]);
            db.execute(&format!("UPDATE outbox SET {changes} WHERE {THIS_ONE}"), params![id, due])
        }
        OutboxWrite::Remove { id } => {
            let users = "DELETE FROM outbox_users WHERE (doc, event, user_id) IN (SELECT doc, event, user_id
                FROM outbox_users WHERE doc = (SELECT doc FROM outbox WHERE id = ?1 AND kind = ?2) AND event <= ?1
                /* unlocked */)";
            db.execute(users, params![id, OutboxEvent::DOC_CHANGED])?;
            db.execute(&format!("DELETE FROM outbox WHERE {THIS_ONE}"), params![id])
        }
    }
}

pub fn erase_user(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    db.execute("DELETE FROM outbox_users WHERE user_id = ?1", params![user])?;
    erase_reviewer(db, user)?;
    db.execute("DELETE FROM outbox WHERE user_id = ?1", params![user])
}

/// Takes a user's name out of the events about other people's forks.
fn erase_reviewer(db: &dyn Sql, user: &str) -> Result<(), StoreError> {
    for (id, body) in OUTBOX.intact::<(String, String)>(db, &[], "AND user_id != ?1", params![user])? {
        let Ok(mut event) = serde_json::from_str::<Value>(&body) else { continue };
        let before = event.clone();
        event.pointer_mut("/data/acceptedBy").filter(|by| **by == user).map(Value::take);
        if let Some(Value::Array(users)) = event.pointer_mut("/data/reviewers/users") {
            users.retain(|named| named != user);
        }
        if event != before {
            OUTBOX.update(db, &["id"], "", params![id], &[("body", Param::Text(Some(&event.to_string())))])?;
        }
    }
    Ok(())
}
