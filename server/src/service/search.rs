//! Finding text across documents. It reads their stored logs, so it loads none and holds up nobody's typing.

use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use yfork_content::Format;

use super::auth::Caller;
use super::convert::{Content, ContentPlace};
use super::jobs::Job;
use super::listing::{DocumentFilter, list_documents};
use super::paging::Paging;
use super::{Services, versions};
use crate::common::{ApiError, DocName};

const DEFAULT_DOCUMENTS: usize = 50;
/// A page ends once it has read this many documents or bytes, whatever it has found.
const MAX_READ_DOCUMENTS: usize = 500;
const MAX_READ_BYTES: usize = 32 << 20;
const CONCURRENT_READS: usize = 4;
const MAX_TEXT_BYTES: usize = 1000;
const MAX_EXCERPTS: usize = 3;
/// How many bytes an excerpt shows on either side of its match.
const CONTEXT_BYTES: usize = 80;

pub struct Search {
    pub text: String,
    pub prefix: Option<String>,
    pub after: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct SearchPage {
    docs: Vec<SearchHit>,
    /// The documents whose text could not be read, so that nobody takes them to lack the words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<String>,
    next: Option<String>,
}

#[derive(Serialize)]
struct SearchHit {
    doc: String,
    matches: usize,
    excerpts: Vec<String>,
}

/// One page of the documents that the caller may read and that hold the text, in name order.
pub async fn search(state: &Services, caller: &Caller, search: Search) -> Result<SearchPage, ApiError> {
    let Search { text, prefix, after, limit } = search;
    if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
        return Err(ApiError::invalid_request(format!("give a text of 1 to {MAX_TEXT_BYTES} bytes")));
    }
    let paging = Paging { after, limit: Some(MAX_READ_DOCUMENTS) };
    let listed = list_documents(state, caller.clone(), DocumentFilter::with_prefix(prefix), paging).await?;
    let reads = Vec::from_iter(listed.docs.iter().map(|entry| search_one(state, caller, &entry.name, &text)));
    let mut results = stream::iter(reads).buffered(CONCURRENT_READS);
    let (mut page, mut bytes) = (SearchPage { next: listed.next.clone(), ..SearchPage::default() }, 0);
    for (place, entry) in listed.docs.iter().enumerate() {
        match results.next().await {
            Some(Ok((size, hit))) => {
                bytes += size;
                page.docs.extend((hit.matches > 0).then_some(hit));
            }
            Some(Err(error)) if error.status == StatusCode::UNPROCESSABLE_ENTITY || error.code == "damaged" => {
                page.unreadable.push(entry.name.clone());
            }
            Some(Err(error)) if error.status != StatusCode::NOT_FOUND => return Err(error),
            _ => {}
        }
        let is_full = page.docs.len() + page.unreadable.len() >= limit.unwrap_or(DEFAULT_DOCUMENTS).max(1);
        if (is_full || bytes >= MAX_READ_BYTES) && place + 1 < listed.docs.len() {
            page.next = Some(entry.name.clone());
            break;
        }
    }
    Ok(page)
}

/// Also gives the size of the document's log.
async fn search_one(state: &Services, caller: &Caller, doc: &str, text: &str) -> Result<(usize, SearchHit), ApiError> {
    let name = DocName::parse(doc)?;
    let size = versions::log_size(state, &name, None).await?;
    let admitted = Job::Export(Some(Format::Text), size).admit(state, caller).await?;
    let (stored, limits, needle) = (state.documents.stored(&name).await?, state.limits.clone(), fold_case(text));
    let (matches, excerpts) = admitted
        .run(move || {
            let content = Content::of(&stored, &ContentPlace::default(), &limits.default_schema)?;
            Ok(find_in(&content.write(Format::Text), &needle))
        })
        .await?;
    Ok((size, SearchHit { doc: doc.to_owned(), matches, excerpts }))
}

/// How often `needle` occurs, and the words around the first occurrences.
fn find_in(text: &str, needle: &str) -> (usize, Vec<String>) {
    let (folded, mut excerpts, mut shown) = (fold_case(text), Vec::new(), 0);
    for (at, _) in folded.match_indices(needle) {
        if at >= shown && excerpts.len() < MAX_EXCERPTS {
            let start = text.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES));
            let end = text.ceil_char_boundary(at + needle.len() + CONTEXT_BYTES);
            let start = text[start..at].rfind('\n').map_or(start, |newline| start + newline + 1);
            shown = text[at + needle.len()..end].find('\n').map_or(end, |newline| at + needle.len() + newline);
            excerpts.push(text[start..shown].trim_end_matches('\r').to_owned());
        }
    }
    (folded.matches(needle).count(), excerpts)
}

/// Lower case in which every character keeps its place. The few whose length would change stay as they are.
fn fold_case(text: &str) -> String {
    let fold = |letter: char| match letter {
        'ς' => 'σ',
        _ => letter.to_lowercase().next().filter(|lower| lower.len_utf8() == letter.len_utf8()).unwrap_or(letter),
    };
    text.chars().map(fold).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_the_matching_line_in_its_own_letters() {
        let text = format!("İİİ first\nThe ÉCLAIR and an éclair\n{} ΟΔΟΣ", "ü".repeat(100));
        assert_eq!(find_in(&text, &fold_case("Éclair")), (2, vec!["The ÉCLAIR and an éclair".into()]));
        assert_eq!(find_in(&text, &fold_case("οδος")), (1, vec![format!("{} ΟΔΟΣ", "ü".repeat(40))]));
    }
}
