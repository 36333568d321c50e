-- Format 2. `to_format_2` then fills in the new columns.

UPDATE documents SET updated_at = recent.at
    FROM (SELECT doc, max(at) AS at FROM journal GROUP BY doc) AS recent WHERE recent.doc = name;
INSERT INTO log (doc, records) SELECT doc, record FROM journal ORDER BY id;
DELETE FROM journal;

ALTER TABLE documents ADD COLUMN log_length INTEGER NOT NULL DEFAULT 0;
ALTER TABLE log ADD COLUMN position INTEGER NOT NULL DEFAULT 0;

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
INSERT INTO merge_texts SELECT doc, id, '', 0, record, yjs_update FROM merges;
ALTER TABLE merges DROP COLUMN record;
ALTER TABLE merges DROP COLUMN yjs_update;

ALTER TABLE merges ADD COLUMN accepted_by TEXT;
ALTER TABLE merges ADD COLUMN accepted_by_name TEXT;
UPDATE merges SET accepted_by = user_id, accepted_by_name = user_name;
CREATE INDEX merges_by_accepter ON merges (accepted_by);

CREATE TABLE fork_reviewers (
    fork TEXT NOT NULL,
    user_id TEXT NOT NULL,
    doc TEXT NOT NULL,
    is_named INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (fork, user_id, is_named)
);
CREATE INDEX fork_reviewers_by_user ON fork_reviewers (user_id);

ALTER TABLE forks ADD COLUMN batch TEXT;
CREATE INDEX forks_by_batch ON forks (batch, is_open) WHERE batch IS NOT NULL;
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

ALTER TABLE documents ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE log ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE journal ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE versions ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE version_logs ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE revocations ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE forks ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE fork_memories ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE merges ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE answers ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;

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
ALTER TABLE journal ADD COLUMN user_id TEXT;
CREATE TABLE outbox_users (
    doc TEXT NOT NULL,
    event TEXT NOT NULL,
    user_id TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (doc, event, user_id)
);

ALTER TABLE documents ADD COLUMN title TEXT;

CREATE TABLE contributions (
    user_id TEXT NOT NULL,
    doc TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    created_on INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (user_id, doc)
);
CREATE INDEX contributions_by_doc ON contributions (doc);
CREATE INDEX answers_by_user ON answers (user_id);

CREATE TABLE agent_tokens (hash BLOB PRIMARY KEY, expires_at INTEGER NOT NULL, checksum INTEGER NOT NULL);
