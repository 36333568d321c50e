//! A fork beside today's lines: which of its changes are pending, and where they are.

use super::root::PlainText;
use crate::change::{Plot, Splice, Stale};
use crate::fork::{OpenFork, Suggestion};
use crate::items::{ItemId, units};
use crate::shared::{LAST_LINE, Lines};
use std::collections::BTreeMap;
use std::ops::Range;
use yfork_yjs::sequence::UnitPlace;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub text: &'a PlainText<'a>,
    pub fork: &'a OpenFork,
}

/// A pending suggestion, with the place of its change.
pub type Plotted<'a> = (&'a Suggestion, Plot<'a>);

pub fn splice_of(suggestion: &Suggestion) -> Option<&Splice> {
    suggestion.first().splice()
}

impl<'a> Judge<'a> {
    pub fn lines(self) -> Lines<'a> {
        self.text.lines()
    }

    /// Where a suggestion's change is, or why it is stale.
    pub fn plot(self, suggestion: &'a Suggestion) -> Result<Plot<'a>, Stale> {
        let mut plot = self.plot_alone(suggestion)?;
        // Operations replace what they overlap, but a person's edit can bring a stale change back under a newer one.
        let older = plot.lines.iter().flat_map(|lines| self.plotted_in(lines.clone(), suggestion.number));
        if Vec::from_iter(older).iter().any(|(_, other)| plot.collides_with(other)) {
            return Err(Stale::SameLines);
        }
        if let Some((boundary, _)) = &mut plot.dropped {
            let is_last = splice_of(suggestion).and_then(Splice::dropped).is_some_and(|it| it.below == Some(LAST_LINE));
            // An empty last line counts only while a suggestion writes in it.
            if is_last && !self.plotted_in(UnitPlace::END..UnitPlace::END, u64::MAX).is_empty() {
                boundary.above = Some(UnitPlace::END);
            }
            let is_inside = |end| {
                let mut others = self.plotted_in(end..end, u64::MAX).into_iter();
                others.any(|(_, other)| other.lines.is_some_and(|lines| lines.contains(&end)))
            };
            if boundary.above.is_some_and(is_inside) {
                return Err(Stale::SameLines);
            }
        }
        Ok(plot)
    }

    fn plot_alone(self, suggestion: &'a Suggestion) -> Result<Plot<'a>, Stale> {
        Plot::of(splice_of(suggestion).ok_or(Stale::Invalid)?, self.lines())
    }

    /// The suggestions below a number that fit the text and change some of these lines.
    fn plotted_in(self, within: Range<UnitPlace>, below: u64) -> Vec<Plotted<'a>> {
        let (start, end) = (self.lines().start(within.start), self.lines().end(within.end));
        let anchored = self.anchored_in(within).into_iter().filter(|suggestion| suggestion.number < below);
        let plotted = anchored.filter_map(|suggestion| Some((suggestion, self.plot_alone(suggestion).ok()?)));
        plotted.filter(|(_, plot)| plot.lines.as_ref().is_some_and(|it| it.start <= end && start <= it.end)).collect()
    }

    /// The pending suggestions that change some of these lines.
    pub fn pending_in(self, within: Range<UnitPlace>) -> Vec<Plotted<'a>> {
        let mut plotted = self.plotted_in(within, u64::MAX);
        plotted.retain(|(suggestion, _)| self.plot(suggestion).is_ok());
        plotted
    }

    /// The suggestions that were made to change a unit of these lines, oldest first.
    pub fn anchored_in(self, within: Range<UnitPlace>) -> Vec<&'a Suggestion> {
        if self.fork.suggestions.len() == 0 {
            return Vec::new();
        }
        let passage = self.lines().passage(within);
        self.anchored_to(passage.all_runs(), passage.line)
    }

    pub fn anchored_to<'b>(self, runs: impl Iterator<Item = (ItemId, &'b str)>, line: ItemId) -> Vec<&'a Suggestion> {
        let ranges = runs.map(|(id, text)| id..=id.plus(units(text) - 1)).chain([line..=line]);
        let found = ranges.flat_map(|ids| self.fork.suggestions.anchored_to(ids));
        let changing = found.filter(|suggestion| splice_of(suggestion).and_then(Splice::seen).is_some());
        BTreeMap::from_iter(changing.map(|suggestion| (suggestion.number, suggestion))).into_values().collect()
    }

    /// All pending suggestions, oldest first.
    pub fn pending(self) -> Vec<Plotted<'a>> {
        let live = self.fork.suggestions.oldest_first().into_iter();
        live.filter_map(|suggestion| Some((suggestion, self.watched_plot(suggestion).ok()?))).collect()
    }

    /// The pending suggestions that put whole lines somewhere, in the order of the text.
    pub fn drops(self) -> Vec<Plotted<'a>> {
        let dropping = self.fork.suggestions.iter().filter(|it| splice_of(it).and_then(Splice::dropped).is_some());
        let mut drops = Vec::from_iter(dropping.filter_map(|it| Some((it, self.plot(it).ok()?))));
        drops.sort_by_key(|(suggestion, plot)| (plot.dropped.map(|(boundary, _)| boundary), suggestion.number));
        drops
    }

    /// Like [`Self::plot`]. From now on a write to the lines that the answer depends on tells the fork.
    pub fn watched_plot(self, suggestion: &'a Suggestion) -> Result<Plot<'a>, Stale> {
        let (lines, splice) = (self.lines(), splice_of(suggestion));
        let mut places = Vec::from_iter(splice.into_iter().flat_map(Splice::anchors).filter_map(|id| lines.place(id)));
        let plot = self.plot(suggestion);
        if let Ok(plot) = &plot {
            places.extend(plot.lines.iter().flat_map(|within| lines.ends(within.clone())));
            // The marks of whole lines stand against the lines on either side.
            let beside = plot.taken().map(|taken| [lines.end_above(taken.start), lines.end_below(taken.end)]);
            let around = plot.dropped.map(|(to, _)| [to.above, lines.end_below(to.above.unwrap_or(UnitPlace::START))]);
            places.extend(beside.into_iter().chain(around).flatten().flatten());
        }
        places.sort_unstable();
        let (mut watchers, mut done) = (self.text.common.watchers.borrow_mut(), None);
        for place in places {
            if done < Some(place) {
                watchers.watch(&self.fork.id, lines.id(*done.insert(lines.end(place))));
            }
        }
        plot
    }
}
