//! Lists that come in pages.

use serde::Deserialize;
use utoipa::IntoParams;

const DEFAULT_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// 100 by default, and 1,000 at most.
    pub limit: Option<usize>,
}

impl Paging {
    pub fn after(&self) -> Option<String> {
        self.after.clone().filter(|after| !after.is_empty())
    }

    /// How many entries to read. One more than the page holds shows whether another page follows.
    pub fn wanted(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE) + 1
    }

    /// Cuts what was read down to the page, and gives its `next`.
    pub fn cut<T>(&self, entries: &mut Vec<T>, key: impl Fn(&T) -> &String) -> Option<String> {
        let has_more = entries.len() >= self.wanted();
        entries.truncate(self.wanted() - 1);
        entries.last().filter(|_| has_more).map(key).cloned()
    }
}
