//! Making a live document read as an upload does, with one forward edit.
//!
//! The edit is worked out from the stored log, away from the document's task, and then merges with what people have
//! typed meanwhile as any client's update would.

use bytes::Bytes;
use yfork_content::{Editor, Format, Node, Schema, Source, plain_text, write_document};
use yfork_forks::{Replacement, replace_blocks, replace_data};
use yfork_yjs::guard::{Replica, UpdateLimits};
use yfork_yjs::history::{ItemCopy, Rewound, rewind};

use super::Services;
use super::auth::Caller;
use super::convert::{self, Content, Imported, Place, Target};
use super::data;
use super::jobs::Job;
use super::quotas::Amount;
use super::versions;
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName};
use crate::document::commands::Replace;
use crate::document::{CommandError, client_id, damaged, replica_of, require_applied};
use crate::store::StoredDocument;

/// A whole document as a request brings it. Cheap to clone.
#[derive(Clone)]
pub struct WholeBody {
    pub bytes: Bytes,
    /// None for a Yjs update.
    pub format: Option<Format>,
    pub charset: Option<String>,
    pub place: Place,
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
) -> Result<Imported, ApiError> {
    // Two at once would each add their own copy of what is new.
    let _lock = services.locks.take(versions::history_lock(doc)).await?;
    let size = versions::log_size(services, doc, None).await?;
    let admitted = Job::Replace(body.format, body.bytes.len(), size).admit(services, caller).await?;
    let (stored, limits) = (services.documents.stored(doc).await?, services.limits.clone());
    let work = move || match body.format {
        Some(format) => edit_towards_content(&stored, &body, format, &limits).map(|edit| (edit, Vec::new())),
        None => edit_towards_update(&stored, &body.as_update(), limits.for_replica()),
    };
    let (mut imported, copies) = admitted.run(work).await?;
    let update = std::mem::take(&mut imported.update);
    if !update.is_empty() {
        let amount = Amount::bytes(update.len());
        let replacing = services.documents.call(doc, Replace { update, copies, user: caller.as_user() });
        services.quotas.account(caller).spend_on(doc, amount, replacing).await?;
    }
    Ok(imported)
}

fn edit_towards_content(
    stored: &StoredDocument,
    body: &WholeBody,
    format: Format,
    limits: &Limits,
) -> Result<Imported, ApiError> {
    let default = &limits.default_schema;
    let Content { doc: shown, schema: present, mut root, titles, is_empty, .. } =
        Content::of(stored, &body.place, default)?;
    if root.editor == Editor::Json {
        let (json, schema) =
            (data::read_roots(body.source(), format, Some(&root.fragment))?, convert::stored_schema(stored)?);
        let (schema, mut replica) = (
            schema.as_ref().or(default.for_editor(Some(Editor::Json))),
            replica_of(&stored.updates, limits.for_replica())?,
        );
        let update = replace_data(&mut replica, &root, json, schema, &mut rand::rng());
        let update = update.map_err(|cause| ApiError::bad_request("invalid_content", cause))?;
        return Ok(Imported { update: update.unwrap_or_default().into(), ..Imported::default() });
    }
    // With no declared schema, the types that the document holds show what its editor has.
    let is_learned = format != Format::Json && body.extensions.is_none() && !is_empty;
    let ceiling = convert::stored_schema(stored)?.or_else(|| is_learned.then(|| present.clone()));
    let place = Place { editor: body.place.editor.or((!is_empty).then_some(root.editor)), ..body.place.clone() };
    let target = Target { place: &place, extensions: body.extensions.as_deref(), stored: ceiling.as_ref(), default };
    let yfork_content::Imported { doc, mut schema, dropped } = convert::read(body.source(), format, target)?;
    let needs = Schema::of(&doc, schema.editor()).beyond_stock();
    if is_empty {
        root = convert::root_for(&place, &schema);
    } else if format != Format::Text
        && write_document(&shown, &present, format) == write_document(&doc, &schema, format)
    {
        return Ok(Imported { dropped, needs, ..Imported::default() });
    } else {
        schema.learn(&shown);
    }
    let blocks = without_titles(doc, &shown.blocks()[..titles], &schema);
    drop(shown);
    let mut replica = replica_of(&stored.updates, limits.for_replica())?;
    let update = replace_blocks(&mut replica, &root, Replacement { blocks, schema: &schema, format }, &mut rand::rng());
    let update = update.map_err(|error| CommandError::from(yfork_forks::ForkError::from(error)))?;
    Ok(Imported { update: update.unwrap_or_default().into(), dropped, needs })
}

/// A read gives the titles from other roots before the body, and they must not come back as part of it.
fn without_titles(doc: Node, titles: &[&Node], schema: &Schema) -> Vec<Node> {
    let blocks = doc.into_blocks();
    let is_repeated = |(block, title): &(&Node, &&Node)| plain_text(block, schema) == plain_text(title, schema);
    let repeated = blocks.iter().zip(titles).take_while(is_repeated).count();
    schema.document(blocks.into_iter().skip(repeated).collect()).into_blocks()
}

/// Works for every root of any shape: the body is merged in, and then the document goes back to the body's state.
fn edit_towards_update(
    stored: &StoredDocument,
    body: &[u8],
    limits: UpdateLimits,
) -> Result<(Imported, Vec<ItemCopy>), ApiError> {
    let (verdict, wanted) = Replica::without_doc(client_id(), limits).apply_one(body, |_, _| {});
    require_applied(verdict)?;
    // The old content and the new are side by side only here, so together they may be over the limit.
    let roomy = UpdateLimits { max_document_bytes: limits.max_document_bytes.saturating_mul(4), ..limits };
    let mut replica = replica_of(&stored.updates, roomy)?;
    let before = replica.state_vector();
    let (verdict, merged) = replica.apply_one(body, |_, _| {});
    require_applied(verdict)?;
    let Rewound { update: back, copies } =
        rewind(&[replica.snapshot()], wanted.as_slice(), client_id()).map_err(damaged)?;
    let (verdict, rewound) = replica.apply_one(&back, |_, _| {});
    require_applied(verdict)?;
    let update = merged.or(rewound).map(|_| replica.diff(&before)).unwrap_or_default();
    Ok((Imported { update: update.into(), ..Imported::default() }, copies))
}
