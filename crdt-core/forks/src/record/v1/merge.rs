//! A merge in format 1, which listed what the accept did.

use super::forms::{V1Anchor, V1Element, V1Node, V1Origin};
use crate::change::{Action, Beyond, Change, Differ, Fingerprint, Order, Placement, SeenBlock};
use crate::error::ForkError;
use crate::record::json::decode;
use crate::shared::Moment;
use serde::Deserialize;
use std::sync::Arc;
use yfork_content::Schema;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum V1Applied {
    Updated {
        before: V1Node,
        after: V1Element,
    },
    Added(V1Origin),
    /// The trailing paragraph.
    Filled(V1Origin),
    /// `was` is its rank among the blocks that were taken away, and its place.
    Deleted {
        node: V1Node,
        was: (usize, V1Anchor),
    },
    Moved {
        now: V1Origin,
        node: V1Node,
        was: (usize, V1Anchor),
    },
}

/// The changes that take back each thing that an accept did.
pub fn invert_applied(json: &str, schema: &Schema, at: Moment) -> Result<Vec<Vec<Change>>, ForkError> {
    let placement = |(rank, anchor): (usize, V1Anchor)| Placement {
        anchor: anchor.into(),
        order: Order::nth(rank),
        fingerprint: Fingerprint::default(),
        seen_at: at,
        beyond: Beyond::Unknown,
    };
    let invert = |applied| {
        vec![Change::only(match applied {
            V1Applied::Updated { before, after } => {
                let seen = Arc::new(SeenBlock { block: after.into(), at });
                return Change::all_in(
                    Differ::exact(schema).diff(&seen.block.to_node(), &before.into()),
                    &seen,
                    schema,
                );
            }
            V1Applied::Added(from) | V1Applied::Filled(from) => Action::Delete { from: from.into() },
            V1Applied::Deleted { node, was } => Action::Add { node: node.into(), to: placement(was) },
            V1Applied::Moved { now, node, was } => {
                Action::Move { from: now.into(), node: node.into(), to: placement(was) }
            }
        })]
    };
    Ok(decode::<Vec<V1Applied>>("merge", json.as_bytes())?.into_iter().map(invert).collect())
}
