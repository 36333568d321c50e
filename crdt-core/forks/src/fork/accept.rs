//! Settling suggestions: an accept replays them on the live document in one transaction, a reject forgets them.

use super::arrange::{Arranged, Moves, Site};
use super::blocks::Block;
use super::replay::Script;
use super::revert::{Applied, Merge};
use super::sightings::Sighting;
use super::suggestion::{Anchor, Change, Origin};
use super::{AcceptOptions, Acceptance, Fork, ForkError, Forks, OnConflict, Status};
use crate::ydoc::ItemId;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rustc_hash::{FxHashMap, FxHashSet};
use yfork_content::Node;
use yfork_yjs::guard::Replica;
use yrs::BranchID;

/// An accept that has been planned and checked, and has written nothing yet.
#[derive(Default)]
struct Prepared {
    ids: Vec<String>,
    sites: Vec<Site>,
    /// By suggestion: an updated block's own content before, and whether that is still what the writer saw.
    updated: FxHashMap<String, (Node, bool)>,
    /// The pending suggestions anchored to a block that is updated in place.
    neighbours: Vec<(String, Anchor)>,
    touched: Vec<BranchID>,
}

impl Forks {
    /// Merges the named suggestions, or all of them, into the shared document. On an error nothing has changed.
    ///
    /// Store the update and [`Self::take_records`] in one transaction before anyone sees either.
    pub fn accept(
        &mut self,
        replica: &mut Replica,
        fork: &str,
        options: &AcceptOptions,
    ) -> Result<Acceptance, ForkError> {
        let doc = replica.doc().clone();
        let (prepared, script, mut acceptance) = self.fork(&doc, fork)?.prepare(options)?;
        if !prepared.ids.is_empty() {
            self.before_change(&doc, &prepared.touched);
            let ((), update) = replica.edit(|txn| script.run(txn));
            acceptance.merged = Some((update, self.fork(&doc, fork)?.settle(prepared)));
        }
        Ok(acceptance)
    }
}

impl Fork<'_> {
    /// Forgets the named suggestions, or all of them and the call that is writing. Gives their ids.
    pub fn reject(&mut self, ids: Option<&[String]>) -> Result<Vec<String>, ForkError> {
        if ids.is_none() {
            self.end();
        }
        let (live, mut rejected) = self.choose(ids, Some(Status::Rejected))?;
        live.iter().for_each(|id| self.state.ledger.remove(id, Some(Status::Rejected)));
        self.commit();
        rejected.extend(live);
        Ok(rejected)
    }

    /// Sorts named suggestions into live ones and ones that already have the status `wanted`, and withdraws the draft.
    pub(super) fn choose(
        &mut self,
        ids: Option<&[String]>,
        wanted: Option<Status>,
    ) -> Result<(Vec<String>, Vec<String>), ForkError> {
        let ledger = &self.state.ledger;
        let Some(ids) = ids else {
            return if self.state.call.is_some() { Err(ForkError::Busy) } else { Ok((ledger.ids(), Vec::new())) };
        };
        let (mut live, mut done, mut named) = (Vec::new(), Vec::new(), FxHashSet::default());
        for id in ids.iter().filter(|id| named.insert(*id)) {
            match ledger.settled().get(id).map(|settled| settled.status) {
                _ if ledger.is_provisional(id) => return Err(ForkError::Busy),
                None if ledger.get(id).is_some() => live.push(id.clone()),
                None => return Err(ForkError::UnknownSuggestion(id.clone())),
                Some(None) => return Err(ForkError::Superseded(id.clone())),
                Some(status) if status == wanted => done.push(id.clone()),
                Some(_) => return Err(ForkError::Settled(id.clone())),
            }
        }
        self.withdraw_draft();
        Ok((live, done))
    }

    fn prepare(
        &mut self,
        &AcceptOptions { ids, on_conflict, schema }: &AcceptOptions,
    ) -> Result<(Prepared, Script, Acceptance), ForkError> {
        let (live, mut accepted) = self.choose(ids, Some(Status::Accepted))?;
        let (mut skipped, mut fresh): (Vec<_>, Vec<_>) = live.into_iter().partition(|id| self.stale(id).is_some());
        let (prepared, script) = match self.plan(&fresh) {
            Some(planned) => planned,
            // Together the blocks would stand in an order that the schema refuses. Edits in place are still sound.
            None => {
                skipped.extend(fresh.extract_if(.., |id| self.rearranges(id)));
                self.plan(&fresh).unwrap_or_default()
            }
        };
        if on_conflict == OnConflict::Fail && !skipped.is_empty() {
            return Err(ForkError::Stale(skipped));
        }
        for schema in self.state.narrowed.clone().iter().chain(schema) {
            for id in &prepared.ids {
                let updated = self.review(id).and_then(|review| review.outcome.clone().ok()?);
                let written = updated.as_ref().or(self.placed_node(id));
                written
                    .map_or(Ok(()), |node| schema.check(node))
                    .map_err(|it| ForkError::DoesNotFit(id.clone(), it))?;
            }
        }
        accepted.extend(prepared.ids.iter().cloned());
        Ok((prepared, script, Acceptance { accepted, skipped, merged: None }))
    }

    fn rearranges(&self, id: &str) -> bool {
        self.state.ledger.get(id).is_some_and(|suggestion| suggestion.change.rearranges())
    }

    fn plan(&mut self, ids: &[String]) -> Option<(Prepared, Script)> {
        let accepted = ids.iter().map(String::as_str).collect();
        let mut moves = Moves { accepted: &accepted, leaving: FxHashMap::default(), anchors: Vec::new() };
        let mut prepared = Prepared { ids: ids.to_vec(), ..Prepared::default() };
        let mut script = Script::default();
        let mut touched = Vec::new();
        for id in ids {
            let change = &self.state.ledger.get(id)?.change;
            touched.extend(change.target());
            moves.anchors.extend(change.placed().map(|(_, place)| place.anchor));
            if let Some(Origin { item, .. }) = change.origin() {
                moves.leaving.insert(*item, (id.clone(), None));
                touched.extend(self.blocks.descendants(Some(&self.blocks.get(*item)?)).iter().map(ItemId::of));
            }
            if let Change::Update(update) = change {
                self.plan_update(id, update.base.id, update.base.to_node(), &mut moves, &mut script, &mut prepared)?;
            }
        }
        prepared.sites = self.sites(&moves);
        self.script_sites(&prepared.sites, &mut script);
        touched.extend(prepared.sites.iter().filter_map(Site::parent));
        prepared.touched = touched.into_iter().map(|item| BranchID::Nested(item.into())).collect();
        if !prepared.sites.is_empty() {
            prepared.touched.push(BranchID::Root(self.layout().fragment.as_str().into()));
        }
        self.allows_sites(&prepared.sites).then_some((prepared, script))
    }

    fn plan_update(
        &mut self,
        id: &str,
        item: ItemId,
        seen: Node,
        moves: &mut Moves,
        script: &mut Script,
        prepared: &mut Prepared,
    ) -> Option<()> {
        let mut rng = StdRng::from_rng(&mut self.common.rng);
        let before = self.with_plan(id, |plan, schema| {
            let before = plan.element.to_node();
            if plan.patch.retype.is_some() {
                moves.leaving.insert(item, (id.to_owned(), Some(plan.result())));
            } else {
                script.edit(plan, schema, &mut rng);
            }
            before
        });
        let before = before.ok()?;
        let undisturbed = before == seen;
        prepared.updated.insert(id.to_owned(), (before, undisturbed));
        for anchor in [Anchor::Before(item), Anchor::After(item), Anchor::End(Some(item))] {
            prepared.neighbours.extend(self.pending_at(anchor).into_iter().map(|id| (id, anchor)));
        }
        Some(())
    }

    /// After the write: brings the rest of the fork up to date, and records how to revert.
    fn settle(&mut self, mut prepared: Prepared) -> Merge {
        // The fork's own accept may have rewritten every word of an anchor, and that must not make its neighbours stale.
        for (id, anchor) in &prepared.neighbours {
            let witness = self.witness(*anchor);
            self.amend_place(id, |place| place.witness = witness);
        }
        let mut arranged = Arranged::default();
        prepared.sites.into_iter().for_each(|site| self.settle_site(site, &mut arranged));
        let was_at: FxHashMap<&str, (usize, Anchor)> =
            arranged.left.iter().enumerate().map(|(rank, (id, anchor))| (id.as_str(), (rank, *anchor))).collect();
        let mut applied = Vec::new();
        for id in &prepared.ids {
            let Some((block, change)) = self.state.ledger.get(id).map(|it| (it.block.clone(), it.change.clone()))
            else {
                continue;
            };
            let updated = prepared.updated.remove(id);
            let now = arranged.arrived.get(id).cloned().or_else(|| self.blocks.get(change.target()?));
            if let Some(now) = &now {
                self.adopt(&block, now, updated.as_ref().is_none_or(|(_, undisturbed)| *undisturbed));
            }
            let before = updated.map(|(before, _)| before);
            applied.extend(self.applied(block, change, before, now, was_at.get(id.as_str()).copied()));
            self.state.ledger.remove(id, Some(Status::Accepted));
        }
        self.commit();
        if self.state.head.focus.is_selection() {
            self.save_head();
        }
        let filler = arranged.filler.and_then(|block| self.origin_now(&block)).map(Applied::Filled);
        Merge::new(self.layout().clone(), applied, filler)
    }

    /// Lets later operations reach what an accept wrote, by the id that they know.
    ///
    /// If the writer `knows` the block as it now is, that becomes its base. If a person's edit was merged in, the old base
    /// stays, so that an operation made without a new read turns stale and cannot undo that edit.
    fn adopt(&mut self, id: &str, block: &Block, knows: bool) {
        if knows {
            let state = Sighting { since: 0, mark: self.common.timeline.mark(), item: ItemId::of(block) };
            self.state.sightings.record(&self.state.id, id, 0, state, &mut self.common.outbox);
        }
        if self.state.head.focus.is_selection() {
            let nested = self.blocks.descendants(Some(block));
            let mut ids: Vec<String> = nested.iter().chain([block]).map(|block| self.id_of(block)).collect();
            ids.push(id.to_owned());
            ids.into_iter().for_each(|id| self.state.head.focus.extend(id));
        }
    }
}
