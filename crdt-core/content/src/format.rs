//! The formats that content travels in.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A textual form of content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Plain HTML, with `data-` attributes for what it has no name for.
    #[default]
    Html,
    /// CommonMark with GitHub's and Obsidian's additions, and HTML for what those cannot say.
    Markdown,
    /// Bare text. A blank line parts blocks.
    Text,
    /// ProseMirror's JSON.
    Json,
    /// Elements named after the editor's own types. It is written, never read.
    Xml,
}

impl Format {
    /// Whether someone who rewrites text in this format can be expected to repeat the mark with this key.
    pub fn shows_mark(self, key: &str) -> bool {
        match key {
            "bold" | "italic" | "strike" | "code" | "link" | "highlight" => self != Self::Text,
            "underline" | "textColor" | "backgroundColor" | "subscript" | "superscript" => {
                !matches!(self, Self::Text | Self::Markdown)
            }
            _ => false,
        }
    }

    /// Whether a read in this format shows the mark with this key and value. It hides a link to a local file, for one.
    pub fn shows_mark_with(self, key: &str, value: &serde_json::Value) -> bool {
        self.shows_mark(key) && value.get("href").is_none_or(|href| crate::attrs::is_safe(key, "href", href))
    }
}

/// Whom content is written for, or comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    /// A model, which pays for each token and copies a run of spaces as it sees it.
    Block,
    /// Browsers and editors, which need the standard forms.
    Document,
}
