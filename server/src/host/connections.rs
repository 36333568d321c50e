//! Who is connected to this node: how many connections each user has, and what an admin is shown of them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::common::{Access, ApiError, DocName};

/// One client in one document.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = DocumentConnection)]
pub struct ConnectionView {
    pub user: String,
    /// The name that the token gives.
    pub name: Option<String>,
    pub agent: Option<String>,
    #[schema(inline)]
    pub access: Access,
    #[schema(inline)]
    pub protocol: SyncProtocol,
    /// What the socket's URL says.
    pub editor_version: Option<String>,
    pub connected_at: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SyncProtocol {
    YWebsocket,
    Hocuspocus,
}

/// Which open documents to list.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CensusQuery {
    pub prefix: String,
    /// Whether `prefix` is a whole name.
    pub is_exact: bool,
    pub user: Option<String>,
    pub after: String,
    pub limit: usize,
}

/// Open documents by name, each with its connections.
pub type Census = BTreeMap<String, Vec<ConnectionView>>;

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Connections(Arc<Mutex<Register>>);

#[derive(Default)]
struct Register {
    by_document: BTreeMap<String, HashMap<u64, Box<ConnectionView>>>,
    by_user: HashMap<Arc<str>, usize>,
    last_id: u64,
}

/// Counts as one of a user's connections until it is dropped.
pub struct Registration {
    connections: Connections,
    user: Arc<str>,
    listed: Option<(DocName, u64)>,
}

impl Connections {
    /// Refuses a user who has `limit` connections here already.
    pub fn register(&self, user: &str, limit: usize) -> Result<Registration, ApiError> {
        let (user, mut register) = (Arc::<str>::from(user), self.0.lock());
        if register.by_user.get(&user).copied().unwrap_or(0) >= limit {
            let message = format!("this user has {limit} connections already (--max-user-connections)");
            return Err(ApiError::too_many("too_many_connections", message));
        }
        *register.by_user.entry(user.clone()).or_default() += 1;
        Ok(Registration { connections: self.clone(), user, listed: None })
    }

    pub fn has_writer(&self, doc: &str) -> bool {
        self.0.lock().by_document.get(doc).is_some_and(|all| all.values().any(|it| it.access == Access::Write))
    }

    /// The first documents that have connections here, or are among `loaded`.
    pub fn census(&self, query: &CensusQuery, loaded: Vec<DocName>) -> Census {
        let is_named = |name: &str| if query.is_exact { name == query.prefix } else { name.starts_with(&query.prefix) };
        let is_wanted = |it: &&ConnectionView| query.user.as_ref().is_none_or(|user| *user == it.user);
        let first = (&query.prefix).max(&query.after).as_str();
        let register = self.0.lock();
        let range = register.by_document.range::<str, _>((Bound::Included(first), Bound::Unbounded));
        let connected = (range.take_while(|(name, _)| is_named(name)).filter(|(name, _)| **name != query.after))
            .map(|(name, all)| (name.clone(), Vec::from_iter(all.values().map(Box::as_ref).filter(is_wanted).cloned())))
            .filter(|(_, connections)| !connections.is_empty());
        let mut census = Census::from_iter(connected.take(query.limit));
        drop(register);
        for name in loaded.iter().filter(|name| query.user.is_none() && is_named(name) && ***name > *query.after) {
            census.entry(name.to_string()).or_default();
        }
        census.into_iter().take(query.limit).collect()
    }
}

impl Registration {
    /// Shows the connection to admins. A later call replaces all but the time of connecting.
    pub fn list(&mut self, doc: &DocName, mut view: ConnectionView) {
        let register = &mut *self.connections.0.lock();
        let (doc, id) = self.listed.get_or_insert_with(|| {
            register.last_id += 1;
            (doc.clone(), register.last_id)
        });
        let all = register.by_document.entry(doc.to_string()).or_default();
        if let Some(earlier) = all.remove(id) {
            view.connected_at = earlier.connected_at;
        }
        all.insert(*id, Box::new(view));
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let Register { by_document, by_user, .. } = &mut *self.connections.0.lock();
        match by_user.get_mut(&self.user) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(by_user.remove(&self.user)),
        }
        if let Some((doc, id)) = &self.listed
            && let Some(all) = by_document.get_mut(&**doc)
            && all.remove(id).is_some()
            && all.is_empty()
        {
            by_document.remove(&**doc);
        }
    }
}
