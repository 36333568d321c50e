//! Suggestions as their reviewer sees them: a status, and HTML before and after.

use super::ids::public;
use super::suggestion::{Change, Suggestion};
use super::{Fork, Status, SuggestionView};
use crate::ydoc::ItemId;
use yfork_content::{Format, Node, write_block};

impl Fork<'_> {
    /// Every suggestion that has not been replaced, oldest first.
    pub fn suggestions(&mut self) -> Vec<SuggestionView> {
        self.refresh_draft();
        let settled = self.state.ledger.settled().iter().filter_map(|(id, settled)| {
            let (id, kind, block, status) = (id.clone(), settled.kind, public(&settled.block), settled.status?);
            let (before, after, item, reason, current) = Default::default();
            Some((settled.number, SuggestionView { id, kind, block, before, after, status, item, reason, current }))
        });
        let mut views: Vec<_> = settled.collect();
        views.extend(self.state.ledger.ids().iter().filter_map(|id| self.numbered_view(id)));
        views.sort_by_key(|(number, _)| *number);
        views.into_iter().map(|(_, view)| view).collect()
    }

    fn numbered_view(&mut self, id: &str) -> Option<(u64, SuggestionView)> {
        let number = self.state.ledger.get(id)?.number;
        // A stale one is never kept: what it shows as current may be another element than the one that it depends on.
        if self.stale(id).is_some() {
            return Some((number, self.describe(id)?));
        }
        if let Some(view) = &self.state.ledger.get(id)?.review.as_ref()?.view {
            return Some((number, view.clone()));
        }
        let view = self.describe(id)?;
        Some((number, self.review(id)?.view.insert(view).clone()))
    }

    fn describe(&mut self, id: &str) -> Option<SuggestionView> {
        let stale = self.stale(id);
        let standing = self.standing_for(id);
        self.common.follow(&self.state.id, standing.iter().map(ItemId::of));
        let now = standing.and_then(|block| self.blocks.own_node(&block).ok());
        let Suggestion { block, change, writing, review, .. } = self.state.ledger.get(id)?;
        let html = |node: &Node| write_block(node, self.schema(), Format::Html);
        let (before, after) = match (change, &review.as_ref()?.outcome) {
            (Change::Update(_), Ok(Some(after))) => (now.as_ref().map(html), Some(html(after))),
            (Change::Update(update), _) => (Some(html(&update.base.to_node())), Some(html(&update.proposal))),
            _ => (change.origin().map(|from| html(&from.node)), change.placed().map(|(node, _)| html(node))),
        };
        let status = match stale {
            _ if *writing => Status::Writing,
            Some(_) => Status::Stale,
            None => Status::Pending,
        };
        let stale = stale.filter(|_| status == Status::Stale);
        Some(SuggestionView {
            id: id.to_owned(),
            kind: change.kind(),
            block: public(block),
            before,
            after,
            status,
            item: change.items().next(),
            reason: stale.map(|stale| stale.to_string()),
            current: stale.map(|_| now.as_ref().map(html).unwrap_or_default()),
        })
    }
}
