-- Format 1. Tables are in SQLite's words, and `postgres::dialect` translates the types.
-- Times are milliseconds since the Unix epoch, and a flag is 0 or 1.

CREATE TABLE documents (
    name TEXT PRIMARY KEY,
    updated_at INTEGER NOT NULL,
    deleted INTEGER NOT NULL,
    retired_clients BLOB NOT NULL,
    schema TEXT
);
CREATE TABLE log (id INTEGER PRIMARY KEY, doc TEXT NOT NULL, records BLOB NOT NULL);
CREATE INDEX log_by_doc ON log (doc);
CREATE TABLE journal (id INTEGER PRIMARY KEY, doc TEXT NOT NULL, at INTEGER NOT NULL, record BLOB NOT NULL);

CREATE TABLE versions (
    doc TEXT NOT NULL,
    id TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    name TEXT,
    log_length INTEGER NOT NULL,
    log TEXT,
    PRIMARY KEY (doc, id)
);
CREATE INDEX versions_by_log ON versions (doc, log);
CREATE TABLE version_logs (doc TEXT NOT NULL, id TEXT NOT NULL, records BLOB NOT NULL, PRIMARY KEY (doc, id));

CREATE TABLE revocations (user_id TEXT NOT NULL, doc TEXT NOT NULL, until INTEGER NOT NULL, PRIMARY KEY (user_id, doc));
CREATE TABLE spending (user_id TEXT PRIMARY KEY, day INTEGER NOT NULL, tokens INTEGER NOT NULL);

CREATE TABLE forks (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    doc TEXT NOT NULL,
    owner TEXT NOT NULL,
    agent TEXT,
    is_open INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    state TEXT NOT NULL
);
CREATE INDEX forks_by_doc ON forks (doc, is_open);
CREATE INDEX forks_by_owner ON forks (owner, is_open);
CREATE INDEX forks_by_use ON forks (is_open, used_at);
CREATE TABLE fork_records (
    doc TEXT NOT NULL,
    fork TEXT NOT NULL,
    -- A key may hold an editor's block id, which can be longer than PostgreSQL can index.
    key_hash BLOB NOT NULL,
    key TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (doc, fork, key_hash)
);
CREATE TABLE fork_memories (fork TEXT PRIMARY KEY, memory TEXT NOT NULL);
CREATE TABLE merges (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    doc TEXT NOT NULL,
    user_id TEXT,
    user_name TEXT,
    summary TEXT NOT NULL,
    record BLOB NOT NULL,
    yjs_update BLOB NOT NULL
);
CREATE INDEX merges_by_doc ON merges (doc, number);
CREATE INDEX merges_by_user ON merges (user_id);
CREATE TABLE answers (
    key BLOB PRIMARY KEY,
    user_id TEXT NOT NULL,
    at INTEGER NOT NULL,
    target BLOB NOT NULL,
    body_hash BLOB,
    status INTEGER NOT NULL,
    fork TEXT,
    body TEXT NOT NULL
);
CREATE INDEX answers_by_time ON answers (at);
CREATE INDEX answers_by_fork ON answers (fork);

CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    doc TEXT NOT NULL,
    user_id TEXT,
    due INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    claim TEXT,
    body TEXT NOT NULL
);
CREATE INDEX outbox_by_time ON outbox (due);
CREATE INDEX outbox_by_doc ON outbox (doc, kind);
CREATE INDEX outbox_by_claim ON outbox (claim);
