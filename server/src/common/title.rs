//! What a document's title and a version's name may be.

use super::error::ApiError;

const MAX_TITLE_CHARS: usize = 1000;
const MAX_VERSION_NAME_CHARS: usize = 200;

pub fn checked_title(title: Option<String>) -> Result<Option<String>, ApiError> {
    checked_label(title, "a title", MAX_TITLE_CHARS)
}

pub fn checked_version_name(name: Option<String>) -> Result<Option<String>, ApiError> {
    checked_label(name, "a version's name", MAX_VERSION_NAME_CHARS)
}

/// The label without the spaces around it. A blank one is none.
fn checked_label(label: Option<String>, what: &str, max_chars: usize) -> Result<Option<String>, ApiError> {
    let label = label.as_deref().map(str::trim).filter(|label| !label.is_empty());
    if label.is_some_and(|label| label.chars().count() > max_chars || label.contains(char::is_control)) {
        let rule = format!("{what} has up to {max_chars} characters and no control characters");
        return Err(ApiError::invalid_request(rule));
    }
    Ok(label.map(String::from))
}
