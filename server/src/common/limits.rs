//! What one client may cost the server. Each refusal names the flag that sets its limit.

use std::time::Duration;

use yfork_yjs::guard;

use super::default_schema::DefaultSchema;
use super::editor_version::EditorVersion;
use super::units::{parse_duration, parse_lifetime, parse_size};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Largest socket message or request body [default: a sixteenth more than --max-document-size]
    #[arg(long, env = "YFORK_MAX_MESSAGE_SIZE", value_name = "SIZE", value_parser = parse_size)]
    max_message_size: Option<usize>,

    /// Memory for the bodies, answers and conversions of large requests; more of them wait
    #[arg(long, env = "YFORK_MAX_REQUEST_MEMORY", value_name = "SIZE", default_value = "384MiB", value_parser = parse_size)]
    pub max_request_memory: usize,

    /// Largest document, as an encoded Yjs state
    #[arg(long, env = "YFORK_MAX_DOCUMENT_SIZE", value_name = "SIZE", default_value = "64MiB", value_parser = parse_size)]
    pub max_document_size: usize,

    /// Most levels of nested types, or of arrays and objects in one value
    #[arg(long, env = "YFORK_MAX_DEPTH", value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..=512))]
    pub max_depth: u16,

    /// Most memory in one document for updates that arrived before those that they build on
    #[arg(long, env = "YFORK_MAX_HELD_SIZE", value_name = "SIZE", default_value = "8MiB", value_parser = parse_size)]
    pub max_held_size: usize,

    /// Largest presence state of one client
    #[arg(long, env = "YFORK_MAX_PRESENCE_SIZE", value_name = "SIZE", default_value = "256KiB", value_parser = parse_size)]
    pub max_presence_size: usize,

    /// Most presence ids that one socket may hold in a document
    #[arg(long, env = "YFORK_MAX_PRESENCE_IDS", value_name = "N", default_value_t = 64)]
    pub max_presence_ids: usize,

    /// Most messages a second from one socket, averaged over ten seconds
    #[arg(long, env = "YFORK_MAX_MESSAGE_RATE", value_name = "N", default_value_t = 100_000)]
    pub max_message_rate: u32,

    /// Most open sockets
    #[arg(long, env = "YFORK_MAX_CONNECTIONS", value_name = "N", default_value_t = 100_000)]
    pub max_connections: u32,

    /// Most connections of one user to one node: sockets, documents on Hocuspocus sockets, and event streams
    #[arg(long, env = "YFORK_MAX_USER_CONNECTIONS", value_name = "N", default_value_t = 10_000)]
    pub max_user_connections: usize,

    /// Most connections to one document
    #[arg(long, env = "YFORK_MAX_DOCUMENT_CONNECTIONS", value_name = "N", default_value_t = 100_000)]
    pub max_document_connections: usize,

    /// Most that one user's writing may take up in the store
    #[arg(long, env = "YFORK_MAX_USER_STORAGE", value_name = "SIZE", default_value = "4GiB", value_parser = parse_size)]
    pub max_user_storage: usize,

    /// Most documents that one user may create in a day
    #[arg(long, env = "YFORK_MAX_USER_NEW_DOCUMENTS", value_name = "N", default_value_t = 50_000)]
    pub max_user_new_documents: u64,

    /// Most documents on one Hocuspocus socket
    #[arg(long, env = "YFORK_MAX_SOCKET_DOCUMENTS", value_name = "N", default_value_t = 1000)]
    pub max_socket_documents: usize,

    /// Most bytes waiting for a slow reader, besides its first sync, before it is disconnected
    #[arg(long, env = "YFORK_MAX_PENDING_SIZE", value_name = "SIZE", default_value = "16MiB", value_parser = parse_size)]
    pub max_pending_size: usize,

    /// Time for a Hocuspocus socket to send its token
    #[arg(long, env = "YFORK_AUTH_TIMEOUT", value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub auth_timeout: Duration,

    /// Time for a request's headers to arrive, and the longest pause in its body or in reading its answer
    #[arg(long, env = "YFORK_REQUEST_TIMEOUT", value_name = "TIME", default_value = "30s", value_parser = parse_duration)]
    pub request_timeout: Duration,

    /// Time after which a socket that neither answers nor reads is closed
    #[arg(long, env = "YFORK_SOCKET_TIMEOUT", value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    pub socket_timeout: Duration,

    /// Time that a document nobody uses stays in memory
    #[arg(long, env = "YFORK_UNLOAD_AFTER", value_name = "TIME", default_value = "15s", value_parser = parse_duration)]
    pub unload_after: Duration,

    /// Time without an edit after which a document's content leaves memory, while its clients stay connected
    #[arg(long, env = "YFORK_SLEEP_AFTER", value_name = "TIME", default_value = "45s", value_parser = parse_duration)]
    pub sleep_after: Duration,

    /// Most open forks of one user, their agents' included
    #[arg(long, env = "YFORK_MAX_OPEN_FORKS", value_name = "N", default_value_t = 100)]
    pub max_open_forks: usize,

    /// Time after which a fork that nobody uses is rejected
    #[arg(long, env = "YFORK_FORK_EXPIRY", value_name = "TIME", default_value = "30d", value_parser = parse_lifetime)]
    pub fork_expiry: Duration,

    /// Time between automatic versions of a document that is being edited
    #[arg(long, env = "YFORK_VERSION_INTERVAL", value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    pub version_interval: Duration,

    /// Time that versions without a name are kept
    #[arg(long, env = "YFORK_VERSION_RETENTION", value_name = "TIME", default_value = "90d", value_parser = parse_lifetime)]
    pub version_retention: Duration,

    /// Whether a writer's first connection creates a document; if not, only a PUT does
    #[arg(
        long,
        env = "YFORK_SOCKETS_CREATE_DOCUMENTS",
        value_name = "BOOL",
        default_value = "true",
        hide_possible_values = true
    )]
    #[arg(action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new())]
    pub sockets_create_documents: bool,

    /// Turns away sockets whose URL has a lower editorVersion, or none
    #[arg(long, env = "YFORK_MIN_EDITOR_VERSION", value_name = "VERSION")]
    pub min_editor_version: Option<EditorVersion>,

    /// A field of presence states, such as user.id, that must be the token's user; other states are ignored
    #[arg(long, env = "YFORK_PRESENCE_USER_FIELD", value_name = "PATH")]
    pub presence_user_field: Option<String>,

    #[command(flatten)]
    pub default_schema: DefaultSchema,
}

impl Limits {
    /// By default a whole document fits, since a client that was offline sends all that it wrote as one message.
    pub fn max_message_size(&self) -> usize {
        self.max_message_size.unwrap_or(self.max_document_size.saturating_add(self.max_document_size / 16))
    }

    /// The limits that the update guard enforces.
    pub fn for_replica(&self) -> guard::UpdateLimits {
        guard::UpdateLimits {
            max_depth: self.max_depth.into(),
            max_document_bytes: self.max_document_size,
            max_held_bytes: self.max_held_size,
        }
    }
}
