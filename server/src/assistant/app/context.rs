//! A run's `context`: texts from the app, and other documents that the caller may read.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use yfork_content::Format;
use yfork_forks::{ForkOptions, ReadQuery};

use crate::assistant::reading::quote;
use crate::common::{Access, ApiError, DocName};
use crate::service::Services;
use crate::service::auth::Caller;
use crate::service::forks::peek;

const MAX_ENTRIES: usize = 100;
const MAX_TITLE_BYTES: usize = 1000;

/// A `text`, or a `doc` that the caller may read.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ContextEntry {
    title: Option<String>,
    text: Option<String>,
    doc: Option<DocName>,
}

/// The context as the model reads it.
#[derive(Default)]
pub struct AppContext {
    /// Empty, or a section and a blank line.
    pub text: String,
    /// The titles of the entries that did not fit whole.
    pub cut: Vec<String>,
}

impl AppContext {
    /// The entries share `budget`. Texts are trimmed in place to what can be shown, since a retry keeps them.
    pub async fn gather(
        services: &Services,
        caller: &Caller,
        entries: &mut [ContextEntry],
        budget: usize,
    ) -> Result<Self, ApiError> {
        if entries.len() > MAX_ENTRIES || entries.iter().flat_map(|it| &it.title).any(|it| it.len() > MAX_TITLE_BYTES) {
            let message = format!("\"context\" may have {MAX_ENTRIES} entries, with titles of {MAX_TITLE_BYTES} bytes");
            return Err(ApiError::too_large(message));
        }
        for doc in entries.iter().filter_map(|entry| entry.doc.as_ref()).collect::<Vec<_>>() {
            caller.require(doc, Access::Read).await?;
        }
        let mut texts = Vec::new();
        for entry in &mut *entries {
            texts.push(entry.read(services, caller, budget).await?);
        }
        let share = fair_share(texts.iter().map(String::len).collect(), budget);
        let (mut lines, mut cut) = (Vec::new(), Vec::new());
        for (entry, text) in entries.iter().zip(&texts) {
            let title = entry.title.as_deref().or(entry.doc.as_deref()).unwrap_or("Untitled");
            let shown = &text[..text.floor_char_boundary(share)];
            let note = if shown.len() < text.len() { ",\"cut\":true" } else { "" };
            cut.extend((!note.is_empty()).then(|| title.to_owned()));
            lines.push(format!("{{\"title\":{},\"text\":{}{note}}}", quote(title), quote(shown)));
        }
        let text = format!(
            "The app gives this context, to read and not to edit:\n<context>\n{}\n</context>\n\n",
            lines.join("\n")
        );
        Ok(if lines.is_empty() { Self::default() } else { Self { text, cut } })
    }
}

impl ContextEntry {
    /// Its text, which is longer than `budget` if there is more.
    async fn read(&mut self, services: &Services, caller: &Caller, budget: usize) -> Result<String, ApiError> {
        let enough = budget.saturating_add(1);
        match (&mut self.text, &self.doc) {
            (Some(text), None) => {
                text.truncate(text.ceil_char_boundary(enough));
                Ok(text.clone())
            }
            (None, Some(doc)) => {
                let query = ReadQuery {
                    format: Format::Markdown,
                    limit: enough,
                    max_bytes: enough.saturating_mul(4),
                    ..ReadQuery::default()
                };
                let page = peek(services, caller, doc, ForkOptions::default(), query).await;
                let page =
                    page.map_err(|error| ApiError { message: format!("context \"{doc}\": {error}"), ..error })?;
                let blocks = page
                    .blocks
                    .iter()
                    .map(|block| block.block.as_str().map_or_else(|| block.block.to_string(), str::to_owned));
                let mut text = Vec::from_iter(blocks).join("\n\n");
                text.truncate(text.ceil_char_boundary(enough));
                Ok(text)
            }
            _ => Err(ApiError::invalid_request("an entry of \"context\" needs either \"text\" or \"doc\"")),
        }
    }
}

/// The most that any one text may take, so that short ones stay whole and the long ones share what is left.
fn fair_share(mut sizes: Vec<usize>, mut budget: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = budget / (sizes.len() - index);
        if *size > share {
            return share;
        }
        budget -= size;
    }
    usize::MAX
}
