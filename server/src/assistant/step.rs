//! What the calls of one answer came to, for the loop and for the model.

use super::provider::{Call, Stop};
use crate::service::forks::{CallEnd, Outcome, RunError};

const MAX_REPORTED_FAILURES: usize = 50;

#[derive(Default)]
pub struct Step {
    edits: Vec<CallEnd>,
    /// A call that is no edit waits for its result.
    pub has_other_calls: bool,
}

impl Step {
    pub fn note_edit(&mut self, call: &mut Call, end: CallEnd) {
        call.result = report(&end);
        self.edits.push(end);
    }

    /// How the run ends with this step, unless the model has more to do.
    pub fn outcome(&self, stop: Option<Stop>) -> Option<Outcome> {
        // llama.cpp reports a call that it cut off as complete.
        let is_cut_off = self.edits.iter().flat_map(|edit| &edit.error).any(RunError::is_truncation);
        let is_clean =
            self.edits.iter().all(|edit| edit.error.is_none() && edit.results.iter().all(|result| result.ok));
        match stop {
            Some(Stop::Refused) => Some(Outcome::Refused),
            _ if is_cut_off || stop == Some(Stop::Length) => Some(Outcome::Truncated),
            _ => (is_clean && !self.has_other_calls).then_some(Outcome::Done),
        }
    }

    pub fn has_edits(&self) -> bool {
        !self.edits.is_empty()
    }

    /// The ids of the suggestions that its edits made.
    pub fn suggestions(&self) -> Vec<String> {
        let results = self.edits.iter().flat_map(|edit| &edit.results);
        results.flat_map(|result| result.suggestions.iter().flatten().cloned()).collect()
    }

    pub fn is_empty_edit(&self) -> bool {
        self.has_edits() && self.edits.iter().all(|edit| edit.error.is_none() && edit.results.is_empty())
    }

    pub fn parse_failure(&self) -> Option<RunError> {
        let error = self.edits.iter().find_map(|edit| edit.error.as_ref())?;
        let message = format!("The model's edit could not be read: {}. Retry, or use another model.", error.message);
        Some(RunError::new("parse_error", message))
    }
}

/// An edit's result, for the model.
fn report(end: &CallEnd) -> String {
    let failed = end.results.iter().zip(1..).filter_map(|(result, number)| Some((number, result.error.as_ref()?)));
    let failed = failed.map(|(number, error)| format!("Operation {number} failed ({}): {}", error.code, error.message));
    let unread = end.error.iter().map(|error| format!("The rest was not read ({}): {}", error.code, error.message));
    let failures = Vec::from_iter(failed.take(MAX_REPORTED_FAILURES).chain(unread));
    let applied = end.results.iter().filter(|result| result.ok).count();
    match (applied, failures.is_empty()) {
        (0, true) => "Nothing was changed. Answer the user in plain text.".into(),
        (_, true) => "Applied.".into(),
        _ => format!("{}\nOperations applied: {applied}. Send again only what failed, corrected.", failures.join("\n")),
    }
}
