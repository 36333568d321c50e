//! Epochs, lost answers and the format, against a PostgreSQL of the test's own.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use super::*;

pub struct PostgresServer {
    process: Child,
    port: u16,
    _folder: TempDir,
}

impl PostgresServer {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/support/postgres.sh"));
        let process = command.arg(folder.path()).arg(port.to_string()).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { process, port, _folder: folder };
        let deadline = Instant::now() + Duration::from_secs(120);
        while !server.psql("postgres", "SELECT 1") {
            assert!(
                server.process.try_wait().unwrap().is_none() && Instant::now() < deadline,
                "PostgreSQL did not start"
            );
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }

    pub fn new_database(&self) -> String {
        let database = format!("test_{}", rand::random::<u32>());
        assert!(self.psql("postgres", &format!("CREATE DATABASE {database}")));
        self.url(&database)
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{database}", self.port)
    }

    fn psql(&self, database: &str, sql: &str) -> bool {
        Command::new("psql").args([&self.url(database), "-Xc", sql]).output().unwrap().status.success()
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        let _ = Command::new("kill").args(["-QUIT", &self.process.id().to_string()]).status();
        let _ = self.process.wait();
    }
}

fn node(url: &str) -> Storage {
    Storage::start(Arc::new(Postgres::open(url, Sharing::Cluster).unwrap())).unwrap()
}

async fn log(storage: &Storage, doc: &'static str) -> Vec<Bytes> {
    storage.read(move |store| store.document(doc)).await.unwrap().updates
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_home_cannot_write_and_harms_no_other_document() {
    let server = PostgresServer::start();
    let url = server.new_database();
    let (first, second) = (node(&url), node(&url));
    assert!(matches!(Postgres::open(&url, Sharing::Alone), Err(StoreError::Locked)));
    let (old, other) = (first.claim(&name("a")).await.unwrap(), first.claim(&name("b")).await.unwrap());
    old.commit(vec![create("a"), append("a", "before")]).await.unwrap();
    let new = second.claim(&name("a")).await.unwrap();

    let (refused, kept) = (old.submit(vec![append("a", "late")]), other.submit(vec![create("b"), append("b", "fine")]));
    assert!(matches!(old.flush().await, Err(StoreError::Fenced)));
    old.lost().await;
    other.saved(kept).await;
    assert!(!old.is_saved(refused));
    drop(old);
    first.flush().await.unwrap();
    new.commit(vec![append("a", "after")]).await.unwrap();
    assert_eq!(
        (log(&first, "a").await, log(&first, "b").await),
        (vec!["before".into(), "after".into()], vec!["fine".into()])
    );

    drop(new);
    second.flush().await.unwrap();
    let claimed = first.read(|store| store.read(|db| db.all::<String>("SELECT doc FROM epochs", params![]))).await;
    assert_eq!(claimed.unwrap(), ["b"]);
}

#[test]
fn a_commit_is_stored_once_across_a_lost_connection_and_a_later_format_is_refused() {
    let server = PostgresServer::start();
    let store: &dyn Store = &Postgres::open(&server.url("postgres"), Sharing::Cluster).unwrap();
    let batch = |ticket, writes| Batch { ticket: Ticket(ticket), writes, ..Batch::default() };
    let (first, second) = (batch(1, vec![create("a"), append("a", "one")]), batch(2, vec![append("a", "two")]));
    store.commit(&[&first]).unwrap();
    let cut = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'yfork'";
    assert!(server.psql("postgres", cut));
    // As the writer does when the first commit's answer never came.
    store.commit(&[&first, &second]).or_else(|_| store.commit(&[&first, &second])).unwrap();
    assert_eq!(store.document("a").unwrap().updates, ["one", "two"]);

    assert!(server.psql("postgres", "UPDATE yfork.store_format SET version = 999"));
    let url = server.url("postgres");
    assert!(matches!(Postgres::open(&url, Sharing::Cluster), Err(StoreError::TooNew { found: 999, .. })));
    assert!(matches!(Postgres::open_to_read(&url), Err(StoreError::TooNew { found: 999, .. })));
}
