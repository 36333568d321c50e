//! Making a live document read as an upload does, with one forward edit.
//!
//! The edit is worked out from the stored log, away from the document's task, and then merges with what people have
//! typed meanwhile as any client's update would.

use bytes::Bytes;
use yfork_content::{Editor, Format, Node, Schema, Source, plain_text, write_document};
use yfork_forks::layout::{self, Root};
use yfork_forks::{Replacement, replace_blocks, replace_data};
use yfork_yjs::guard::{Replica, UpdateLimits};
use yfork_yjs::history::{Past, ReturnedText, Rewound, rewind};

use super::auth::Caller;
use super::convert::{self, Content, ContentPlace, ImportTarget, ImportedUpdate};
use super::jobs::Job;
use super::quotas::Amount;
use super::{Services, data, versions};
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName};
use crate::document::commands::Overwrite;
use crate::document::{CommandError, client_id, replica_of, require_applied};
use crate::store::{AuthorsRead, StoredDocument, VersionKind, damaged};

/// A whole document as a request brings it. Cheap to clone.
#[derive(Clone)]
pub struct WholeBody {
    pub bytes: Bytes,
    /// None for a Yjs update.
    pub format: Option<Format>,
    pub charset: Option<String>,
    pub place: ContentPlace,
    pub extensions: Option<String>,
}

impl WholeBody {
    pub fn source(&self) -> Source<'_> {
        Source { bytes: &self.bytes, charset: self.charset.as_deref() }
    }

    /// The bytes as a Yjs update. No bytes are an empty document.
    pub fn as_update(&self) -> Bytes {
        if self.bytes.is_empty() { yrs::Update::EMPTY_V1.into() } else { self.bytes.clone() }
    }
}

/// Gives what the editor has no place for. The state before is kept as a version, unless nothing changes.
pub async fn replace(
    services: &Services,
    caller: &Caller,
    doc: &DocName,
    body: WholeBody,
) -> Result<ImportedUpdate, ApiError> {
    // Two at once would each add their own copy of what is new.
    let _lock = services.locks.take(versions::history_lock(doc)).await?;
    let size = versions::log_size(services, doc, None).await?;
    let admitted = Job::Replace(body.format, body.bytes.len(), size).admit(services, caller).await?;
    let (stored, authorship) = services.documents.stored_with(doc, AuthorsRead::Intact).await?;
    let (shared, name) = (services.clone(), doc.clone());
    let work = move || {
        if let Some(format) = body.format {
            return Ok((edit_towards_content(&stored, &body, format, &shared.limits)?, None));
        }
        let (edit, returned) = edit_towards_update(&stored, &body.as_update(), shared.limits.for_replica())?;
        let authors = returned.map(|it| shared.copies.authors_of(&it, &name, &stored.updates, authorship));
        Ok((edit, authors.transpose()?))
    };
    let (mut imported, returned) = admitted.run(work).await?;
    let update = std::mem::take(&mut imported.update);
    if !update.is_empty() {
        let amount = Amount::bytes(update.len());
        let overwrite = Overwrite { kind: VersionKind::Replace, update, returned, user: caller.as_user() };
        let replacing = services.documents.call(doc, overwrite);
        services.quotas.account(caller).spend_on(doc, amount, replacing).await?;
    }
    Ok(imported)
}

fn edit_towards_content(
    stored: &StoredDocument,
    body: &WholeBody,
    format: Format,
    limits: &Limits,
) -> Result<ImportedUpdate, ApiError> {
    let default = &limits.default_schema;
    let Content { doc: shown, schema: present, mut root, titles, is_empty, .. } =
        Content::of(stored, &body.place, default)?;
    if root.editor == Editor::Json {
        let (json, schema) =
            (data::read_roots(body.source(), format, Some(&root.fragment))?, convert::stored_schema(stored)?);
        let (schema, mut replica) = (
            default.behind(schema.as_ref()).or(default.for_editor(Some(Editor::Json))),
            replica_of(&stored.updates, limits.for_replica())?,
        );
        let update = replace_data(&mut replica, &root, json, schema, &mut rand::rng());
        let update = update.map_err(|cause| ApiError::bad_request("invalid_content", cause))?;
        return Ok(ImportedUpdate { update: update.unwrap_or_default().into(), ..ImportedUpdate::default() });
    }
    // With no declared schema, the types that the document holds show what its editor has.
    let is_learned = format != Format::Json && body.extensions.is_none() && !is_empty;
    let ceiling = convert::stored_schema(stored)?.or_else(|| is_learned.then(|| present.clone()));
    let place = ContentPlace { editor: body.place.editor.or((!is_empty).then_some(root.editor)), ..body.place.clone() };
    let target =
        ImportTarget { place: &place, extensions: body.extensions.as_deref(), stored: ceiling.as_ref(), default };
    let yfork_content::Imported { doc, mut schema, dropped } = convert::read(body.source(), format, target)?;
    let needs = Schema::of(&doc, schema.editor()).beyond_stock();
    if is_empty {
        root = convert::root_for(&place, &schema);
    } else if format != Format::Text
        && write_document(&shown, &present, format) == write_document(&doc, &schema, format)
    {
        return Ok(ImportedUpdate { dropped, needs, ..ImportedUpdate::default() });
    } else {
        schema.learn(&shown);
    }
    let parts = divide(doc, shown.blocks().split_at(titles), root, &schema, stored)?;
    drop(shown);
    let mut replica = replica_of(&stored.updates, limits.for_replica())?;
    let mut updates = Vec::new();
    for (root, blocks) in parts {
        let update =
            replace_blocks(&mut replica, &root, Replacement { blocks, schema: &schema, format }, &mut rand::rng());
        updates.extend(update.map_err(|error| CommandError::from(yfork_forks::ForkError::from(error)))?);
    }
    let update =
        if updates.len() > 1 { yrs::merge_updates_v1(updates).map_err(ApiError::internal)? } else { updates.concat() };
    Ok(ImportedUpdate { update: update.into(), dropped, needs, note: None })
}

/// The blocks for each root. A read gives the titles from other roots first, and they must not come back in the body.
fn divide(
    doc: Node,
    (titles, body): (&[&Node], &[&Node]),
    root: Root,
    schema: &Schema,
    stored: &StoredDocument,
) -> Result<Vec<(Root, Vec<Node>)>, ApiError> {
    let (mut blocks, mut parts) = (doc.into_blocks(), Vec::new());
    let reads_as = |block: &Node, other: &Node| plain_text(block, schema) == plain_text(other, schema);
    let repeated = blocks.iter().zip(titles).take_while(|(block, title)| reads_as(block, title)).count();
    blocks.drain(..repeated);
    // An upload may also be the body alone, so an edited title must be a heading such as the body does not begin with.
    let level = |block: &Node| block.content().attrs.get("level").cloned();
    if let ([title], [first, rest @ ..], [old_first, ..], 0) = (titles, &blocks[..], body, repeated)
        && level(first).is_some_and(|first| Some(first) == level(title))
        && (level(first) != level(old_first) || rest.first().is_some_and(|second| reads_as(second, old_first)))
        && let Some(title_root) = title_root(stored, &root)?
    {
        parts.push((title_root, vec![blocks.remove(0)]));
    }
    parts.push((root, schema.document(blocks).into_blocks()));
    Ok(parts)
}

/// The document's only title, if the body's editor wrote it.
fn title_root(stored: &StoredDocument, body: &Root) -> Result<Option<Root>, ApiError> {
    let past = Past::of(&stored.updates).map_err(damaged)?;
    let names = Vec::from_iter(past.root_names().filter(|name| layout::is_title(name) && *name != body.fragment));
    let [name] = names[..] else { return Ok(None) };
    Ok(layout::read_past(&past, Some(name), None).ok().map(|(root, _)| root).filter(|root| root.editor == body.editor))
}

/// Works for every root of any shape: the body is merged in, and then the document goes back to the body's state.
fn edit_towards_update(
    stored: &StoredDocument,
    body: &[u8],
    limits: UpdateLimits,
) -> Result<(ImportedUpdate, Option<ReturnedText>), ApiError> {
    let (verdict, wanted) = Replica::without_doc(client_id(), limits).apply_one(body, |_, _| {});
    require_applied(verdict)?;
    // The old content and the new are side by side only here, so together they may be over the limit.
    let roomy = UpdateLimits { max_document_bytes: limits.max_document_bytes.saturating_mul(4), ..limits };
    let mut replica = replica_of(&stored.updates, roomy)?;
    let before = replica.state_vector();
    let (verdict, merged) = replica.apply_one(body, |_, _| {});
    require_applied(verdict)?;
    let Rewound { update: back, mut returned } =
        rewind(&[replica.snapshot()], wanted.as_slice(), client_id()).map_err(damaged)?;
    if let Some(returned) = &mut returned {
        returned.log_length = stored.updates.len();
        // What only the body had is its sender's.
        for copy in &mut returned.copies {
            copy.len = copy.len.min(before.get(&copy.from.client).saturating_sub(copy.from.clock));
        }
        returned.copies.retain(|copy| copy.len > 0);
    }
    let (verdict, rewound) = replica.apply_one(&back, |_, _| {});
    require_applied(verdict)?;
    let update = merged.or(rewound).map(|_| replica.diff(&before)).unwrap_or_default();
    Ok((ImportedUpdate { update: update.into(), ..ImportedUpdate::default() }, returned))
}
