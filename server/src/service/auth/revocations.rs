//! Which tokens an admin has ended.

use std::collections::HashMap;
use std::time::Duration;

use crate::store::Revocation;

/// The user of a revocation that ends everyone's tokens. No pseudonym is empty.
pub const EVERYONE: &str = "";

/// Each user's cutoffs, by the user's pseudonym.
#[derive(Debug, Default)]
pub struct Revocations(HashMap<String, Cutoffs>);

/// Tokens issued until these times are void.
#[derive(Debug, Default)]
struct Cutoffs {
    everywhere: Option<Duration>,
    documents: HashMap<String, Duration>,
    prefixes: HashMap<String, Duration>,
}

impl Revocations {
    pub fn add(&mut self, Revocation { user, doc, until }: Revocation) {
        let cutoffs = self.0.entry(user).or_default();
        let cutoff = match doc.as_deref().map(|pattern| (pattern, pattern.strip_suffix('*'))) {
            Some((_, Some(prefix))) => cutoffs.prefixes.entry(prefix.to_owned()).or_default(),
            Some((name, None)) => cutoffs.documents.entry(name.to_owned()).or_default(),
            None => cutoffs.everywhere.get_or_insert_default(),
        };
        *cutoff = until.max(*cutoff);
    }

    /// Whether a token that this user was issued at this time is void altogether.
    pub fn end_everywhere(&self, user: &str, issued_at: Duration) -> bool {
        self.0.get(user).and_then(|cutoffs| cutoffs.everywhere).is_some_and(|until| issued_at <= until)
    }

    /// How many of this user's own revocations make it void in some documents.
    pub fn count_narrowing(&self, user: &str, issued_at: Duration) -> usize {
        let cutoffs = self.0.get(user).into_iter().flat_map(|it| it.documents.values().chain(it.prefixes.values()));
        cutoffs.filter(|until| issued_at <= **until).count()
    }

    /// Whether it is void in this document.
    pub fn end_in(&self, doc: &str, user: &str, issued_at: Duration) -> bool {
        [user, EVERYONE].into_iter().filter_map(|user| self.0.get(user)).any(|cutoffs| {
            let prefixes = cutoffs.prefixes.iter().filter(|(prefix, _)| doc.starts_with(*prefix));
            prefixes.map(|(_, until)| until).chain(cutoffs.documents.get(doc)).any(|until| issued_at <= *until)
        })
    }
}
