//! One open fork beside its document. Each request goes on to the module that does the work.

use crate::accept::{Choice, find_again};
use crate::api::{
    AcceptOptions, BlockPage, Budget, CommentView, OverlayFrame, ReadQuery, Signature, Status, SuggestionView,
    TextSelection, Topic,
};
use crate::error::ForkError;
use crate::fork::{
    Comment, CommentSubject, Commenter, CopyingWrite, OpenFork, comment_name, concerns, parse_name, public_id,
};
use crate::layout::Root;
use crate::medium::{Medium, Preparation};
use crate::operations::{CallReport, ToolCall, WriteOptions, about_change};
use crate::preview::Drawing;
use crate::record::{Merge, PendingRecords, save_fork};
use crate::shared::{Blocks, Moment};
use rand::RngExt;
use rand::rngs::StdRng;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use yfork_content::{Editor, Format, Schema};
use yrs::StateVector;

/// An open fork, with what it has only while it is being written or watched.
pub struct LoadedFork {
    pub state: OpenFork,
    /// Whether it came from the store, and has not been beside the document since.
    pub is_unmet: bool,
    call: Option<Box<ToolCall>>,
    drawing: Option<Box<Drawing>>,
    /// Its weight when it was last counted.
    counted: usize,
    /// Whether it is listed in [`Supplies::unsaved`].
    is_unsaved: bool,
}

/// What all the forks of a document draw on.
pub struct Supplies {
    pub records: PendingRecords,
    /// The forks whose records have yet to be made. One that closes first is spared that.
    pub unsaved: Vec<Arc<str>>,
    pub rng: StdRng,
    pub budget: Budget,
    /// The weight of all the forks.
    pub weight: usize,
    /// Picks the next overlay's client id. It starts at random, so that a reload is unlikely to repeat one.
    pub overlays: u64,
}

/// One open fork, beside the shared document as it is now. It holds a transaction, so drop it before any write.
pub struct Fork<'a> {
    loaded: &'a mut LoadedFork,
    supplies: &'a mut Supplies,
    medium: Box<dyn Medium + 'a>,
}

impl LoadedFork {
    pub fn new(state: OpenFork, supplies: &mut Supplies) -> Self {
        supplies.weight += state.weight();
        Self { counted: state.weight(), state, is_unmet: false, call: None, drawing: None, is_unsaved: false }
    }

    /// Makes the records of what has changed.
    pub fn save(&mut self, records: &mut PendingRecords) {
        self.is_unsaved = false;
        save_fork(&mut self.state, records);
    }

    /// The moments whose snapshots it may still ask for.
    pub fn moments(&self) -> impl Iterator<Item = Moment> {
        self.state.moments().chain(self.call.as_deref().and_then(ToolCall::base))
    }

    /// Gives up its share of the budget.
    pub fn close(self, supplies: &mut Supplies) -> OpenFork {
        supplies.weight -= self.counted;
        self.state
    }
}

impl<'a> Fork<'a> {
    pub(crate) fn new(loaded: &'a mut LoadedFork, supplies: &'a mut Supplies, medium: Box<dyn Medium + 'a>) -> Self {
        if std::mem::take(&mut loaded.is_unmet) {
            medium.blocks().into_iter().for_each(|blocks| loaded.state.look_up_neighbours(blocks));
        }
        Self { loaded, supplies, medium }
    }

    /// Where in the Y.Doc its content is, and in which editor's form.
    pub fn root(&self) -> &Root {
        &self.loaded.state.root
    }

    /// The schema that all its suggestions fit.
    pub fn schema(&self) -> &Schema {
        self.loaded.state.schema.get()
    }

    /// How many suggestions are not yet settled.
    pub fn live_count(&self) -> usize {
        self.loaded.state.suggestions.len()
    }

    /// The weight that it may grow to: what the other forks leave of the budget.
    fn max_weight(&self) -> usize {
        let Supplies { budget, weight, .. } = &*self.supplies;
        budget.forks.saturating_sub(weight - self.loaded.counted).max(budget.each_fork)
    }

    pub(crate) fn require_room(&self) -> Result<(), ForkError> {
        if self.loaded.state.weight() > self.max_weight() { Err(ForkError::Full) } else { Ok(()) }
    }

    /// A page of blocks, with every pending change applied. The fork remembers what was read.
    pub fn read(&mut self, query: &ReadQuery) -> Result<BlockPage, ForkError> {
        if query.as_reviewer {
            let schema = self.loaded.state.schema.clone();
            self.loaded.state.reads.is_paused = true;
            let page = self.read(&ReadQuery { as_reviewer: false, short_ids: false, ..query.clone() });
            (self.loaded.state.reads.is_paused, self.loaded.state.schema) = (false, schema);
            return page;
        }
        // A full fork can still be reviewed, unless reads are what fills it.
        if self.loaded.state.reads.weight() > self.max_weight() {
            return Err(ForkError::Full);
        }
        if !query.at_retry_point {
            self.show_unfinished();
            return self.medium.read(&mut self.loaded.state, query);
        }
        self.hide_unfinished();
        self.loaded.state.visit_retry_point(self.medium.blocks());
        let page = self.medium.read(&mut self.loaded.state, query);
        self.hide_unfinished();
        page
    }

    /// Every suggestion that has not been replaced, oldest first. The view of one that has not changed is shared.
    pub fn suggestions(&mut self) -> Vec<Arc<SuggestionView>> {
        self.show_unfinished();
        self.medium.describe(&self.loaded.state)
    }

    /// Begins a tool call whose blocks are in `format`. `base` names the read that its writer works from.
    pub fn begin(&mut self, base: Option<&str>, format: Format) -> Result<(), ForkError> {
        let LoadedFork { state, call, .. } = &mut *self.loaded;
        if call.is_some() {
            return Err(ForkError::Busy);
        }
        save_fork(state, &mut self.supplies.records);
        let moment_of = |base: &str| state.reads.moment_of(base).ok_or_else(|| ForkError::UnknownBase(base.to_owned()));
        *call = Some(ToolCall::new(state, base.map(moment_of).transpose()?, format, self.supplies.rng.random()).into());
        Ok(())
    }

    /// Takes more of the input, in chunks of any size. False means that no more can be read, and the call should end.
    pub fn write(&mut self, bytes: &[u8]) -> bool {
        let max_weight = self.max_weight();
        let LoadedFork { state, call, .. } = &mut *self.loaded;
        call.as_mut().is_some_and(|call| call.write(bytes, state, &*self.medium, max_weight))
    }

    /// Ends the call, whether or not its input is whole. An unfinished operation is withdrawn.
    pub fn end(&mut self) -> CallReport {
        self.hide_unfinished();
        self.loaded.call.take().map(|call| call.end()).unwrap_or_default()
    }

    fn show_unfinished(&mut self) {
        let max_weight = self.max_weight();
        if let LoadedFork { state, call: Some(call), .. } = &mut *self.loaded {
            call.show_unfinished(state, &*self.medium, max_weight);
        }
    }

    fn suggest_gathered(&mut self) {
        let max_weight = self.max_weight();
        if let LoadedFork { state, call: Some(call), .. } = &mut *self.loaded {
            call.suggest_gathered(state, &*self.medium, max_weight);
        }
    }

    /// Takes the unfinished operation out of the fork, so that something else can be committed.
    fn hide_unfinished(&mut self) {
        self.suggest_gathered();
        self.loaded.call.iter_mut().for_each(|call| call.forget_gathered());
        self.loaded.state.suggestions.roll_back(0);
        self.loaded.call.iter_mut().for_each(|call| call.forget_unfinished());
    }

    fn choose(&mut self, ids: Option<&[String]>, wanted: Option<Status>) -> Result<Choice, ForkError> {
        self.suggest_gathered();
        let suggestions = &self.loaded.state.suggestions;
        let choice = match ids {
            Some(ids) => Choice::named(suggestions, ids, wanted)?,
            None if self.loaded.call.is_some() => return Err(ForkError::Busy),
            None => Choice::all(suggestions),
        };
        self.hide_unfinished();
        Ok(choice)
    }

    /// Forgets the named suggestions and changes, or all of them and the call that is writing. Gives their ids.
    pub fn reject(&mut self, ids: Option<&[String]>) -> Result<Vec<String>, ForkError> {
        if ids.is_none() {
            self.end();
        }
        let Choice { live, done } = self.choose(ids, Some(Status::Rejected))?;
        self.loaded.state.reject(&live);
        Ok([done, live].concat())
    }

    /// Proposes stale suggestions and changes again over today's text, and gives the ids that take their place.
    pub fn rebase(&mut self, ids: &[String]) -> Result<Vec<String>, ForkError> {
        let Choice { live, .. } = self.choose(Some(ids), None)?;
        self.require_room()?;
        let state = &mut self.loaded.state;
        let local = live.iter().flat_map(|name| state.suggestions.local_names(name)).collect();
        let rebased = self.medium.rebase(local, state, &mut self.supplies.rng);
        state.commit();
        // A suggestion that is rebased change by change keeps its id.
        let (asked, mut given) = (HashSet::<&str>::from_iter(live.iter().map(String::as_str)), HashSet::new());
        let public = rebased.into_iter().map(|name| state.suggestions.public_name(name));
        let public = public.map(|name| asked.get(parse_name(&name).0).map_or(name.clone(), |id| (*id).to_owned()));
        Ok(public.filter(|name| given.insert(name.clone())).collect())
    }

    /// Replaces the plain text that a change inserts, and gives its new id. One that is left with nothing to do is
    /// rejected, and has none.
    pub fn amend(&mut self, change: &str, after: &str) -> Result<Option<String>, ForkError> {
        self.choose(Some(&[change.to_owned()]), None)?;
        let room = self.max_weight().saturating_sub(self.loaded.state.weight());
        let [local] = &self.loaded.state.suggestions.local_names(change)[..] else {
            return Err(ForkError::CannotAmend(
                change.to_owned(),
                "it has several changes; name one of them".to_owned(),
            ));
        };
        let amended = self.medium.amend(local, after, &mut self.loaded.state, room)?;
        self.loaded.state.commit();
        let amended = amended.map(|name| self.loaded.state.suggestions.public_name(name));
        amended.iter().for_each(|name| self.loaded.state.comments.rename_change(change, name));
        Ok(amended)
    }

    /// What an earlier accept has merged counts as accepted.
    pub(crate) fn prepare_accept(&mut self, options: &AcceptOptions) -> Result<Preparation, ForkError> {
        let Choice { live, done } = self.choose(options.ids, Some(Status::Accepted))?;
        let prepared = self.medium.prepare(live, options, &self.loaded.state, &mut self.supplies.rng)?;
        Ok(Preparation { accepted: [done, prepared.accepted].concat(), ..prepared })
    }

    pub(crate) fn propose_inverse(&mut self, merge: &Merge) -> Result<(), ForkError> {
        let inverse = merge.inverse(self.schema(), self.medium.now())?;
        let inverse = match self.medium.blocks() {
            Some(blocks) => find_again(inverse, &|item| merge.is_later(item), blocks, self.schema()),
            None => inverse,
        };
        self.medium.propose_inverse(inverse, &mut self.loaded.state, &mut self.supplies.rng);
        self.require_room()
    }

    pub(crate) fn forget_removed_text(&mut self) {
        self.hide_unfinished();
        self.medium.forget_removed_text(&mut self.loaded.state);
        // What a model wrote may repeat such text anywhere.
        self.loaded.state.comments.remove_where(|_, it| it.by.model.is_some() || it.by.agent.is_some());
        self.medium.forget_removed_quotes(&mut self.loaded.state);
    }

    pub(crate) fn follow(&mut self, copying: &CopyingWrite) {
        self.rework(|state, blocks| state.follow(copying, blocks));
    }

    /// Asks something of a fork of blocks.
    pub(crate) fn inspect<T>(&self, ask: impl FnOnce(&OpenFork, &Blocks) -> T) -> Option<T> {
        self.medium.blocks().map(|blocks| ask(&self.loaded.state, blocks))
    }

    /// Changes a fork of blocks for good. Its unfinished operation returns when it is next shown.
    pub(crate) fn rework(&mut self, change: impl FnOnce(&mut OpenFork, &Blocks)) {
        self.hide_unfinished();
        if let Some(blocks) = self.medium.blocks() {
            change(&mut self.loaded.state, blocks);
        }
    }

    /// Makes the present suggestions the ones that [`Self::return_to_retry_point`] brings back.
    pub fn set_retry_point(&mut self) {
        let state = &mut self.loaded.state;
        state.retry.set(state.suggestions.last_number());
        state.comments.set_retry_point();
    }

    /// Rejects all that was suggested since the retry point, and brings back what that replaced.
    pub fn return_to_retry_point(&mut self) {
        self.hide_unfinished();
        self.loaded.state.return_to_retry_point();
        self.rework(OpenFork::catch_up);
    }

    /// Rejects those of these suggestions that are live. Their blocks get back what they had at the retry point.
    pub fn withdraw(&mut self, ids: &[String]) {
        self.hide_unfinished();
        self.loaded.state.withdraw(ids);
        self.rework(OpenFork::catch_up);
    }

    /// The update that turns the shared document into this fork. From now on [`Self::frame`] keeps it current.
    ///
    /// If the fork has viewers already, send them a frame first.
    pub fn overlay(&mut self) -> Vec<u8> {
        if self.loaded.drawing.is_none() {
            self.loaded.drawing = Some(Drawing::new(&self.medium.state_vector(), &mut self.supplies.overlays).into());
            // The first frame holds all of it.
            if let Some(update) = self.frame(None).update {
                return update;
            }
        }
        self.loaded.drawing.as_deref().map(Drawing::encode).unwrap_or_default()
    }

    /// What viewers need after a change to the suggestions, or after the shared document took the update `shared`.
    ///
    /// Both travel as one update: a person's text that lands in a struck range is never seen with its mark.
    pub fn frame(&mut self, shared: Option<&[u8]>) -> OverlayFrame {
        if self.loaded.drawing.is_some() {
            self.show_unfinished();
        }
        let LoadedFork { state, drawing, .. } = &mut *self.loaded;
        drawing.as_deref_mut().map(|it| self.medium.draw(it, state, shared)).unwrap_or_default()
    }

    /// The overlay's client id, while the fork is watched.
    pub fn view_client(&self) -> Option<u64> {
        self.loaded.drawing.as_deref().map(Drawing::client)
    }

    /// Whether a viewer holds an earlier overlay, and so must start again from a fresh Y.Doc.
    pub fn is_retired(&self, viewer: &StateVector) -> bool {
        Drawing::is_retired(self.loaded.drawing.as_deref(), viewer, &self.medium.state_vector())
    }

    /// Drops the overlay, once nobody watches.
    pub fn unwatch(&mut self) {
        self.loaded.drawing = None;
    }
}

/// Comments, and suggestions by hand.
impl Fork<'_> {
    /// Says who writes the comments of the calls that follow, and whether those may do nothing but comment.
    pub fn set_commenter(&mut self, signature: Signature, only_comments: bool) {
        self.loaded.state.comments.commenter = Commenter { signature, only_comments };
    }

    /// Whether it has any comment.
    pub fn has_comments(&self) -> bool {
        self.loaded.state.comments.iter().next().is_some()
    }

    /// Every comment, oldest first.
    pub fn comments(&self) -> Vec<CommentView> {
        let state = &self.loaded.state;
        let subjects = Vec::from_iter(state.comments.iter().map(|(_, comment)| &comment.subject));
        if subjects.is_empty() {
            return Vec::new();
        }
        let (mut views, mut by_number) = (Vec::<CommentView>::new(), HashMap::<u64, usize>::new());
        for ((number, comment), place) in state.comments.iter().zip(self.medium.places(&subjects, state)) {
            let Comment { by, text, reply_to, subject: CommentSubject { quote, change, .. }, .. } = comment;
            let (block, quote, change, range, outdated) = match reply_to.and_then(|it| views.get(*by_number.get(&it)?))
            {
                Some(it) => (it.block.clone(), it.quote.clone(), it.change.clone(), it.range, it.outdated),
                None => (place.block, quote.clone(), change.clone(), place.range, place.is_outdated),
            };
            let (id, text, by, reply_to) = (comment_name(number), text.clone(), by.clone(), reply_to.map(comment_name));
            by_number.insert(number, views.len());
            views.push(CommentView { id, block, quote, text, by, reply_to, change, range, outdated });
        }
        views
    }

    /// Like [`Self::comments`], with the short block ids that a model reads.
    pub fn comments_with_short_ids(&mut self) -> Vec<CommentView> {
        let mut comments = self.comments();
        if self.root().editor != Editor::Json {
            for id in comments.iter_mut().filter_map(|comment| comment.block.as_mut()) {
                *id = public_id(&self.loaded.state.short_id(id.trim_end_matches('$'), self.medium.blocks()));
            }
        }
        comments
    }

    /// Adds a comment, and gives its id.
    pub fn comment(&mut self, by: Signature, text: String, topic: Topic) -> Result<String, ForkError> {
        self.hide_unfinished();
        let (state, mut reply_to) = (&self.loaded.state, None);
        let subject = match topic {
            Topic::Fork => CommentSubject::default(),
            Topic::Comment(id) => {
                reply_to = Some(state.comments.find(&id)?);
                CommentSubject::default()
            }
            Topic::Change(id) => about_change(&id, state)?,
            Topic::Block(id, find) => self.about_block_now(&id, find.as_deref())?,
            Topic::Selection(selection) => self.medium.about_selection(&selection, state)?,
        };
        let room = self.max_weight().saturating_sub(self.loaded.state.weight());
        self.loaded.state.comments.add(Comment { by, text, reply_to, subject, is_retractable: false }, room)
    }

    /// A person sees the block as it is now, whatever the fork's reads showed, and wherever its selection is.
    fn about_block_now(&mut self, id: &str, find: Option<&str>) -> Result<CommentSubject, ForkError> {
        let state = &mut self.loaded.state;
        let id = state.long_id(id);
        let writers = (std::mem::take(&mut state.reads), std::mem::take(&mut state.focus), state.reader.take());
        let subject = self.medium.about_block(&id, find, state, Some(self.medium.now()));
        (state.reads, state.focus, state.reader) = writers;
        Ok(subject?)
    }

    /// Who wrote a comment.
    pub fn signature_of(&self, id: &str) -> Result<Signature, ForkError> {
        let comments = &self.loaded.state.comments;
        Ok(comments.get(comments.find(id)?).map(|comment| comment.by.clone()).unwrap_or_default())
    }

    /// Removes a comment, with or without the replies to it.
    pub fn remove_comment(&mut self, id: &str, with_replies: bool) -> Result<(), ForkError> {
        let comments = &mut self.loaded.state.comments;
        let number = comments.find(id)?;
        if with_replies {
            comments.remove_thread(number)
        } else {
            comments.remove_where(|it, _| it == number)
        }
        Ok(())
    }

    /// Removes all that a user wrote. Other people's replies stay.
    pub fn remove_comments_of(&mut self, user: &str) {
        self.loaded.state.comments.remove_where(|_, comment| comment.by.user == user);
    }

    pub(crate) fn anchor_comments(&mut self) {
        self.medium.anchor_comments(&mut self.loaded.state);
    }

    /// Suggests plain text in place of selected words, and gives the ids of the suggestions.
    pub fn replace_selection(&mut self, selection: &TextSelection, text: &str) -> Result<Vec<String>, ForkError> {
        if self.loaded.call.is_some() {
            return Err(ForkError::Busy);
        }
        let (seed, max_weight) = (self.supplies.rng.random(), self.max_weight());
        let options = WriteOptions {
            base: None,
            format: Format::Text,
            seed,
            is_unfinished: false,
            max_weight,
            checks_order: false,
        };
        let state = &mut self.loaded.state;
        let replaced = self.medium.replace_selection(selection, text, state, options);
        replaced.inspect_err(|_| state.suggestions.roll_back(0)).map(|()| state.commit())
    }
}

/// Whatever the request did, its weight and the blocks that it depends on are updated here, and its records fall due.
impl Drop for Fork<'_> {
    fn drop(&mut self) {
        let LoadedFork { state, counted, call, is_unsaved, .. } = &mut *self.loaded;
        // An unfinished operation may later stand in the place of what is to be stored.
        if call.is_some() {
            save_fork(state, &mut self.supplies.records);
        } else if !std::mem::replace(is_unsaved, true) {
            self.supplies.unsaved.push(state.id.clone());
        }
        self.supplies.weight = self.supplies.weight - std::mem::replace(counted, state.weight()) + *counted;
        let unwatched = state.suggestions.take_unwatched();
        if state.suggestions.len() == 0 && state.comments.iter().next().is_none() {
            return;
        }
        for block in BTreeSet::from_iter(unwatched) {
            let elements = concerns(&state.suggestions, block, state.schema.get());
            self.medium.watchers().watch_inside(&state.id, block, elements);
        }
    }
}
