//! What a document's title may be.

use super::error::ApiError;

const MAX_TITLE_CHARS: usize = 1000;

/// The title without the spaces around it. A blank one is none.
pub fn checked_title(title: Option<String>) -> Result<Option<String>, ApiError> {
    let title = title.as_deref().map(str::trim).filter(|title| !title.is_empty());
    if title.is_some_and(|title| title.chars().count() > MAX_TITLE_CHARS || title.contains(char::is_control)) {
        let rule = format!("a title has up to {MAX_TITLE_CHARS} characters and no control characters");
        return Err(ApiError::invalid_request(rule));
    }
    Ok(title.map(String::from))
}
