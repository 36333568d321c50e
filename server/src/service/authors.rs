//! Reading who wrote a document.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use utoipa::ToSchema;
use yfork_forks::{WrittenQuery, WrittenText, read_written_values};
use yfork_yjs::history::Past;

use super::auth::Caller;
use super::jobs::Job;
use super::{Services, versions};
use crate::common::{Access, ApiError, DocName};
use crate::document::CommandError;
use crate::document::commands::ReadWritten;
use crate::store::{Author, AuthorsRead, Authorship, StoredDocument, damaged};

/// The names that users' tokens gave, by user.
type UserNames = BTreeMap<String, String>;

#[derive(Serialize, ToSchema)]
pub struct AuthoredPage {
    blocks: Vec<AuthoredBlock>,
    /// The names of these users, where a token gave one.
    #[schema(value_type = BTreeMap<String, String>)]
    names: UserNames,
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct AuthoredBlock {
    id: String,
    /// Together they are the block's plain text.
    spans: Vec<AuthoredSpan>,
}

#[derive(Serialize, ToSchema)]
struct AuthoredSpan {
    text: String,
    #[serde(flatten)]
    author: Author,
}

/// The author of every Yjs item, for a client that has the document.
#[derive(Serialize, ToSchema)]
pub struct ItemAuthors {
    authors: Vec<Author>,
    /// For each client id, pairs of a clock and a place in `authors`, in order. An item's author is that of the last
    /// pair whose clock is not above its own. If there is none, it has no author.
    #[schema(value_type = BTreeMap<String, Vec<Vec<u32>>>)]
    clients: BTreeMap<u64, Vec<(u32, usize)>>,
    /// The names of these users, where a token gave one.
    #[schema(value_type = BTreeMap<String, String>)]
    names: UserNames,
}

pub async fn blocks(
    state: &Services,
    caller: &Caller,
    doc: &DocName,
    query: WrittenQuery,
) -> Result<AuthoredPage, ApiError> {
    caller.require(doc, Access::Read).await?;
    // The text is read first, so that all of it is in the store when its authors are.
    let page = state.documents.call(doc, ReadWritten(query.clone())).await?;
    with_authorship(state, caller, doc, move |stored, authorship, mut names| {
        let page = match page {
            Some(page) => page,
            None => {
                read_written_values(&Past::of(&stored.updates).map_err(damaged)?, &query).map_err(CommandError::from)?
            }
        };
        let block = |(id, texts)| AuthoredBlock { id, spans: spans_of(texts, authorship) };
        let blocks = Vec::from_iter(page.blocks.into_iter().map(block));
        keep_names_of(blocks.iter().flat_map(|block| &block.spans).map(|span| &span.author), &mut names);
        Ok(AuthoredPage { blocks, names, next: page.next })
    })
    .await
}

pub async fn items(state: &Services, caller: &Caller, doc: &DocName) -> Result<ItemAuthors, ApiError> {
    caller.require(doc, Access::Read).await?;
    with_authorship(state, caller, doc, |_, authorship, mut names| {
        let (mut authors, mut places, mut clients) = (Vec::new(), HashMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (first, author) in &authorship.0 {
            let place = *places.entry(author).or_insert_with(|| {
                authors.push(author.clone());
                authors.len() - 1
            });
            clients.entry(first.client.get()).or_default().push((first.clock, place));
        }
        keep_names_of(authors.iter(), &mut names);
        Ok(ItemAuthors { authors, clients, names })
    })
    .await
}

/// Runs `read` as a job, once the copies in the document's log have the authors of their originals.
async fn with_authorship<T: Send + 'static>(
    state: &Services,
    caller: &Caller,
    doc: &DocName,
    read: impl FnOnce(&StoredDocument, &Authorship, UserNames) -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    let admitted = Job::Authors(versions::log_size(state, doc, None).await?).admit(state, caller).await?;
    let (stored, mut authorship) = state.documents.stored_with(doc, AuthorsRead::All).await?;
    let (services, doc, named) = (state.clone(), doc.clone(), doc.clone());
    let names = state.storage.read(move |store| store.editors_names(&named)).await?;
    let follow_and_read = move || {
        services.copies.follow(&doc, &stored.updates, &mut authorship)?;
        read(&stored, &authorship, names)
    };
    admitted.run(follow_and_read).await
}

fn spans_of(texts: Vec<WrittenText>, authorship: &Authorship) -> Vec<AuthoredSpan> {
    let mut spans: Vec<AuthoredSpan> = Vec::new();
    // A separator is nobody's, so it joins the span before it, or else the first.
    let mut leading = String::new();
    let mut add = |text: &str, author: Option<&Author>| match (spans.last_mut(), author) {
        _ if text.is_empty() => {}
        (Some(last), _) if author.is_none_or(|author| *author == last.author) => last.text.push_str(text),
        (_, Some(author)) => {
            spans.push(AuthoredSpan { text: std::mem::take(&mut leading) + text, author: author.clone() });
        }
        (_, None) => leading.push_str(text),
    };
    for text in texts {
        match text {
            WrittenText::Separator(separator) => add(separator.encode_utf8(&mut [0; 4]), None),
            WrittenText::Item(item, text) => add(&text, Some(authorship.author_of(item.into()))),
            WrittenText::Characters(first, text) => {
                let (units, mut start) = (Vec::from_iter(text.encode_utf16()), 0);
                for (len, author) in authorship.parts(first.into(), units.len() as u32) {
                    // Two senders can each deliver half of a character.
                    let is_second_half = |at: usize| units.get(at).is_some_and(|unit| (0xdc00..0xe000).contains(unit));
                    let [from, to] = [start, start + len as usize].map(|at| at + usize::from(is_second_half(at)));
                    add(&String::from_utf16_lossy(&units[from..to]), Some(author));
                    start += len as usize;
                }
            }
        }
    }
    spans
}

fn keep_names_of<'a>(authors: impl Iterator<Item = &'a Author>, names: &mut UserNames) {
    let users =
        HashSet::<&str>::from_iter(authors.flat_map(|it| [&it.user, &it.accepted_by]).flatten().map(|it| &**it));
    names.retain(|user, _| users.contains(user.as_str()));
}
