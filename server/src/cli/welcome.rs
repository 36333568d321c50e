//! What someone who has just started the server sees.

use std::io::{IsTerminal, Write};
use std::net::SocketAddr;
use std::time::Duration;

use yfork_content::{Editor, Format, Schema};

use crate::common::{Access, ApiError, DocName, User};
use crate::document::CommandError;
use crate::document::commands::Create;
use crate::service::Services;
use crate::service::auth::Claims;
use crate::service::convert::{ContentPlace, ImportTarget, import};
use crate::store::ListQuery;

const DOCUMENT: &str = "welcome";
/// What the page's editor has beside StarterKit.
const PAGE_EXTENSIONS: [&str; 3] = ["table", "taskList", "image"];
const DEMO_USERS: [(&str, &str); 2] = [("alice", "Alice"), ("bob", "Bob")];
const LINK_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// Makes the document that the sign-in links open, in a store that has never held one.
pub async fn create(state: &Services) -> Result<(), ApiError> {
    let any = ListQuery { include_deleted: true, limit: 1, ..ListQuery::default() };
    if !state.storage.read(move |store| store.list(&any)).await?.is_empty() {
        return Ok(());
    }
    let schema = Schema::extended(Editor::Tiptap, PAGE_EXTENSIONS).ok();
    let target = ImportTarget {
        place: &ContentPlace::default(),
        extensions: None,
        stored: schema.as_ref(),
        default: &state.limits.default_schema,
    };
    let update = import(include_bytes!("welcome.html").into(), Format::Html, target)?.update;
    match state
        .documents
        .call(&DocName::parse(DOCUMENT)?, Create { update, schema, user: User::new("yfork", None) })
        .await
    {
        // Another node of a new cluster was first.
        Err(CommandError::Exists) => Ok(()),
        created => Ok(created?),
    }
}

/// Prints the address. Sign-in links open every document, so they are only for a trial: on a terminal, with a secret
/// that the server made, and an address that no other machine reaches.
pub fn announce(state: &Services, address: SocketAddr) -> anyhow::Result<()> {
    let mut out = std::io::stdout().lock();
    writeln!(out, "yfork is listening on http://{address}")?;
    let is_trial = state.auth.keys.is_generated && address.ip().is_loopback();
    if !(is_trial && out.is_terminal() && cfg!(feature = "page")) {
        return Ok(());
    }
    writeln!(out, "\nOpen these in two windows to write together:")?;
    for (user, name) in DEMO_USERS {
        let docs = [("*".into(), Access::Write)].into();
        let claims = Claims { name: Some(name.into()), docs, ..Claims::new(user.into(), LINK_LIFETIME) };
        writeln!(out, "\n  {name}: http://{address}/#doc={DOCUMENT}&token={}", state.auth.keys.sign(&claims)?)?;
    }
    Ok(writeln!(out)?)
}
