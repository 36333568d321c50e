-- The tables that all migrations together lead to. A new store gets them at once, and a test keeps the two alike.

CREATE TABLE documents (
    name TEXT PRIMARY KEY,
    updated_at INTEGER NOT NULL,
    deleted INTEGER NOT NULL,
    retired_clients BLOB NOT NULL,
    schema TEXT,
    log_length INTEGER NOT NULL DEFAULT 0,
    checksum INTEGER NOT NULL DEFAULT 0,
    title TEXT
);

CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    doc TEXT NOT NULL,
    records BLOB NOT NULL,
    position INTEGER NOT NULL DEFAULT 0,
    checksum INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX log_by_doc ON log (doc);

CREATE TABLE journal (
    id INTEGER PRIMARY KEY,
    doc TEXT NOT NULL,
    at INTEGER NOT NULL,
    record BLOB NOT NULL,
    checksum INTEGER NOT NULL DEFAULT 0,
    user_id TEXT
);

CREATE TABLE versions (
    doc TEXT NOT NULL,
    id TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    name TEXT,
    log_length INTEGER NOT NULL,
    log TEXT,
    checksum INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (doc, id)
);
CREATE INDEX versions_by_log ON versions (doc, log);

CREATE TABLE version_logs (
    doc TEXT NOT NULL,
    id TEXT NOT NULL,
    records BLOB NOT NULL,
    checksum INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (doc, id)
);

CREATE TABLE revocations (
    user_id TEXT NOT NULL,
    doc TEXT NOT NULL,
    until INTEGER NOT NULL,
    checksum INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (user_id, doc)
);

CREATE TABLE spending (
    user_id TEXT PRIMARY KEY,
    day INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    checksum INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE forks (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    doc TEXT NOT NULL,
    owner TEXT NOT NULL,
    agent TEXT,
    is_open INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    state TEXT NOT NULL,
    batch TEXT,
    checksum INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX forks_by_doc ON forks (doc, is_open);
CREATE INDEX forks_by_owner ON forks (owner, is_open);
CREATE INDEX forks_by_use ON forks (is_open, used_at);
CREATE INDEX forks_by_batch ON forks (batch, is_open) WHERE batch IS NOT NULL;

CREATE TABLE fork_records (
    doc TEXT NOT NULL,
    fork TEXT NOT NULL,
    key_hash BLOB NOT NULL,
    key TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (doc, fork, key_hash)
);

CREATE TABLE fork_memories (fork TEXT PRIMARY KEY, memory TEXT NOT NULL, checksum INTEGER NOT NULL DEFAULT 0);

CREATE TABLE merges (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    doc TEXT NOT NULL,
    user_id TEXT,
    user_name TEXT,
    summary TEXT NOT NULL,
    accepted_by TEXT,
    accepted_by_name TEXT,
    checksum INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX merges_by_doc ON merges (doc, number);
CREATE INDEX merges_by_user ON merges (user_id);
CREATE INDEX merges_by_accepter ON merges (accepted_by);

CREATE TABLE answers (
    key BLOB PRIMARY KEY,
    user_id TEXT NOT NULL,
    at INTEGER NOT NULL,
    target BLOB NOT NULL,
    body_hash BLOB,
    status INTEGER NOT NULL,
    fork TEXT,
    body TEXT NOT NULL,
    checksum INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX answers_by_time ON answers (at);
CREATE INDEX answers_by_fork ON answers (fork);
CREATE INDEX answers_by_user ON answers (user_id);

CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    doc TEXT NOT NULL,
    user_id TEXT,
    due INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    claim TEXT,
    body TEXT NOT NULL,
    checksum INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX outbox_by_time ON outbox (due);
CREATE INDEX outbox_by_doc ON outbox (doc, kind);
CREATE INDEX outbox_by_claim ON outbox (claim);

CREATE TABLE merge_texts (
    doc TEXT NOT NULL,
    merge_id TEXT NOT NULL,
    version TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    record BLOB NOT NULL,
    yjs_update BLOB NOT NULL,
    PRIMARY KEY (doc, merge_id)
);
CREATE INDEX merge_texts_by_version ON merge_texts (doc, version);

CREATE TABLE fork_reviewers (
    fork TEXT NOT NULL,
    user_id TEXT NOT NULL,
    doc TEXT NOT NULL,
    is_named INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (fork, user_id, is_named)
);
CREATE INDEX fork_reviewers_by_user ON fork_reviewers (user_id);

CREATE TABLE batches (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    agent TEXT,
    title TEXT,
    created_at INTEGER NOT NULL,
    is_closed INTEGER NOT NULL,
    accepting TEXT,
    accepted TEXT,
    checksum INTEGER NOT NULL
);
CREATE INDEX batches_by_owner ON batches (owner, is_closed);
CREATE INDEX batches_being_accepted ON batches (id) WHERE accepting IS NOT NULL;

CREATE TABLE batch_reviewers (
    batch TEXT NOT NULL,
    user_id TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (batch, user_id)
);

CREATE TABLE usage (
    day INTEGER NOT NULL,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    model TEXT NOT NULL,
    runs INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cached_input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (day, tenant, user_id, model)
);
CREATE INDEX usage_by_user ON usage (user_id);

CREATE TABLE removals (
    doc TEXT NOT NULL,
    number INTEGER NOT NULL,
    record BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (doc, number)
);

CREATE TABLE store_state (commits INTEGER NOT NULL, journal_rows INTEGER NOT NULL, settled_at INTEGER NOT NULL);

CREATE TABLE authors (
    doc TEXT NOT NULL,
    client INTEGER NOT NULL,
    clock INTEGER NOT NULL,
    user_id TEXT,
    agent TEXT,
    model TEXT,
    accepted_by TEXT,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (doc, client, clock)
);
CREATE INDEX authors_by_user ON authors (user_id);
CREATE INDEX authors_by_accepter ON authors (accepted_by) WHERE accepted_by IS NOT NULL;

CREATE TABLE editors (
    doc TEXT NOT NULL,
    at TEXT NOT NULL,
    user_id TEXT NOT NULL,
    name TEXT,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (doc, at, user_id)
);
CREATE INDEX editors_by_user ON editors (user_id);

CREATE TABLE last_editors (doc TEXT PRIMARY KEY, user_id TEXT NOT NULL, checksum INTEGER NOT NULL);

CREATE TABLE outbox_users (
    doc TEXT NOT NULL,
    event TEXT NOT NULL,
    user_id TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (doc, event, user_id)
);

CREATE TABLE contributions (
    user_id TEXT NOT NULL,
    doc TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    created_on INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (user_id, doc)
);
CREATE INDEX contributions_by_doc ON contributions (doc);

CREATE TABLE agent_tokens (hash BLOB PRIMARY KEY, expires_at INTEGER NOT NULL, checksum INTEGER NOT NULL);
