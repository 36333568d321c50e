//! The schema that holds a store's tables, and bringing them up to date.
//!
//! Hosted services publish the tables in `public`, and an app's own are there too. So the store has a schema of its own.

use super::session::PostgresSession;
use crate::store::error::StoreError;
use crate::store::format;
use crate::store::sql::{Sql, params};

/// The first halves of two advisory locks. The second is the schema, so that one database can hold several stores.
const IN_USE_LOCK: i64 = 0x7966_726b;
const MIGRATION_LOCK: i64 = IN_USE_LOCK + 1;

/// What only this store needs. A backup leaves it out.
const OWN_TABLES: &str = "
    CREATE TABLE store_format (version INTEGER NOT NULL);
    INSERT INTO store_format VALUES (0);
    CREATE SEQUENCE epoch_numbers;
    CREATE TABLE epochs (doc TEXT PRIMARY KEY, number INTEGER NOT NULL);
    CREATE TABLE writers (id INTEGER PRIMARY KEY, last_ticket INTEGER NOT NULL);
";

/// All that format 1 put in `public`.
const FORMAT_1_RELATIONS: &str = "store_format epoch_numbers epochs writers documents log journal versions version_logs
    revocations spending forks fork_records fork_memories merges answers outbox";

/// A schema's name.
pub struct StoreSchema(String);

impl StoreSchema {
    /// Where the store is, with its format; or where a new one goes, with zero. The session must be a fresh one.
    ///
    /// That is `yfork`, unless the user's current schema is another than `public`. Such a schema is used if it holds a
    /// store or nothing at all, and otherwise lends its name to `yfork_NAME`.
    pub fn find(db: &dyn Sql) -> Result<(Self, usize), StoreError> {
        let current: Option<Option<String>> = db.one("SELECT CAST(current_schema() AS TEXT)", params![])?;
        let current = Self(current.flatten().unwrap_or_else(|| "public".into()));
        let own = Self(if current.is_public() { "yfork".into() } else { format!("yfork_{}", current.0) });
        // Making the schema `yfork` makes it the current one of a user with that name.
        for schema in [&own, &current] {
            if let version @ 1.. = schema.version(db)? {
                return Ok((Self(schema.0.clone()), version));
            }
        }
        let relations =
            "SELECT count(*) FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid WHERE nspname = ?1";
        let is_free = !current.is_public() && db.one(relations, params![current.0])? == Some(0_i64);
        Ok((if is_free { current } else { own }, 0))
    }

    /// Makes or migrates the store, in the caller's transaction. Nodes that start together take turns.
    pub fn prepare(session: &PostgresSession) -> Result<Self, StoreError> {
        let db: &dyn Sql = session;
        db.script(&format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK}, 0)"))?;
        // Any other encoding would refuse some users' text.
        if db.one("SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')", params![])? != Some(true) {
            return Err(StoreError::Unfit("the database's encoding must be UTF8".into()));
        }
        let (mut schema, version) = Self::find(db)?;
        if format::require_known(version.max(1))? == format::VERSION {
            return Ok(schema);
        }
        // A server of the earlier format must not go on writing.
        schema.lock(db, "pg_advisory_xact_lock")?;
        if schema.is_public() {
            schema = Self("yfork".into());
            schema.create(db)?;
            schema.take_from_public(db)?;
        }
        schema.create(db)?;
        schema.enter(db)?;
        if version == 0 {
            db.script(OWN_TABLES)?;
        } else {
            tracing::info!(from = version, to = format::VERSION, "migrating the store to a new format");
        }
        format::migrate(db, version, format::VERSION)?;
        db.execute("UPDATE store_format SET version = ?1", params![format::VERSION]).map(|()| schema)
    }

    /// Makes the session's statements mean this schema's tables, and no others.
    pub fn enter(&self, db: &dyn Sql) -> Result<(), StoreError> {
        db.execute("SELECT set_config('search_path', ?1, false)", params![self.quoted()])
    }

    /// Marks the store as in use, with one of PostgreSQL's advisory lock functions.
    pub fn lock(&self, db: &dyn Sql, function: &str) -> Result<(), StoreError> {
        // The session of a server that was just killed may take a moment to go.
        db.script("SET lock_timeout = '2s'")?;
        db.execute(&format!("SELECT {function}({IN_USE_LOCK}, hashtext(?1))"), params![self.0])?;
        db.script("RESET lock_timeout")
    }

    fn is_public(&self) -> bool {
        self.0 == "public"
    }

    fn quoted(&self) -> String {
        format!("\"{}\"", self.0.replace('"', "\"\""))
    }

    /// Zero if it holds no store.
    pub fn version(&self, db: &dyn Sql) -> Result<usize, StoreError> {
        let tables =
            "SELECT count(*) FROM pg_tables WHERE schemaname = ?1 AND tablename IN ('store_format', 'fork_records')";
        if db.one(tables, params![self.0])? != Some(2_i64) {
            return Ok(0);
        }
        let version = db.one::<u32>(&format!("SELECT version FROM {}.store_format", self.quoted()), params![])?;
        Ok(version.ok_or(StoreError::Foreign)? as usize)
    }

    /// A user who may not make schemas can still use one that was made for them.
    fn create(&self, db: &dyn Sql) -> Result<(), StoreError> {
        let name = self.quoted();
        if db.one::<i64>("SELECT 1 FROM pg_namespace WHERE nspname = ?1", params![self.0])?.is_some() {
            return Ok(());
        }
        if db.one("SELECT has_database_privilege(current_database(), 'CREATE')", params![])? != Some(true) {
            let remedy = format!("CREATE SCHEMA {name} AUTHORIZATION <yfork's user>");
            let problem = format!("this user may not make a schema; have an administrator run {remedy}");
            return Err(StoreError::Unfit(problem));
        }
        db.script(&format!("CREATE SCHEMA {name}"))
    }

    fn take_from_public(&self, db: &dyn Sql) -> Result<(), StoreError> {
        for relation in FORMAT_1_RELATIONS.split_whitespace() {
            db.script(&format!("ALTER TABLE public.{relation} SET SCHEMA {}", self.quoted()))?;
        }
        // An earlier yfork would find `public` empty, and serve every document as new. With this name taken, it stops.
        if db.one("SELECT has_schema_privilege('public', 'CREATE')", params![])? == Some(true) {
            db.script("CREATE TYPE public.store_format AS ENUM ()")?;
        }
        Ok(())
    }
}
