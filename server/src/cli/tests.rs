//! The whole server in this process, over a store whose disk the test controls.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use clap::Parser;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use yfork_yjs::guard::Replica;
use yfork_yjs::protocol::hocuspocus::{Body, Frame};
use yfork_yjs::protocol::{Message, state_vector};
use yrs::{GetString, Text, Transact, WriteTxn};

use super::Cli;
use crate::api::AppState;
use crate::common::{Access, ApiError, DocName, User};
use crate::document::commands::{Callable, Create, GetFork, PostUpdate, Responder, Save};
use crate::service::auth::{Claims, Keys};
use crate::store::*;

mod accept;

const PATIENCE: Duration = Duration::from_secs(60);

/// SQLite behind a disk that can stall or fail. A write that has not passed it is lost in a crash.
struct Disk {
    sqlite: Sqlite,
    /// Commits wait while a test holds this.
    platter: Mutex<()>,
    commits_begun: AtomicUsize,
    /// The content bytes of each commit.
    committed: Mutex<Vec<usize>>,
    failing: AtomicBool,
}

impl Disk {
    fn check(&self) -> Result<&Sqlite, StoreError> {
        if self.failing.load(SeqCst) { Err(StoreError::Unavailable("I/O error".into())) } else { Ok(&self.sqlite) }
    }

    /// The text that a restart would find.
    fn text_after_crash(&self, doc: &str) -> String {
        text_of(<dyn Store>::document(&self.sqlite, doc).unwrap().updates.iter().map(|update| &**update))
    }
}

impl Store for Disk {
    fn commit(&self, batches: &[&Batch]) -> Result<Vec<Ticket>, StoreError> {
        self.commits_begun.fetch_add(1, SeqCst);
        let _platter = self.platter.lock();
        self.committed.lock().push(batches.iter().flat_map(|batch| &batch.writes).map(Write::content_size).sum());
        self.check()?.commit(batches)
    }

    fn snapshot(&self, read: &mut Work) -> Result<(), StoreError> {
        self.check()?.snapshot(read)
    }

    fn fill(&self, work: &mut Work) -> Result<(), StoreError> {
        self.check()?.fill(work)
    }

    fn close(&self) -> Result<(), StoreError> {
        self.sqlite.close()
    }
}

struct Server {
    runtime: Runtime,
    state: AppState,
    disk: Arc<Disk>,
    address: SocketAddr,
    token: String,
    _folder: TempDir,
}

impl Server {
    fn start() -> Self {
        let (runtime, folder) = (Runtime::new().unwrap(), TempDir::new().unwrap());
        let Cli::Serve(config) =
            Cli::parse_from(["yfork", "serve", "--unload-after", "20ms", "--max-pending-size", "1MiB"])
        else {
            unreachable!()
        };
        let sqlite = Sqlite::open(folder.path()).unwrap();
        let (platter, commits_begun, committed, failing) = Default::default();
        let disk = Arc::new(Disk { sqlite, platter, commits_begun, committed, failing });
        let keys = Keys::new("secret", None, &Default::default()).unwrap();
        let claims =
            Claims { docs: [("*".into(), Access::Write)].into(), ..Claims::new("alice".into(), PATIENCE * 60) };
        let token = keys.sign(&claims).unwrap();
        let state = runtime.block_on(async { super::serve::start(&config, keys, disk.clone()) }).unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(crate::cli::serve::serve(state.clone(), listener, std::future::pending()));
        Self { runtime, state, disk, address, token, _folder: folder }
    }

    fn open(&self, path: &str) -> Socket {
        let url = format!("ws://{}{path}?token={}", self.address, self.token);
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Socket(tungstenite::client(url, stream).unwrap().0)
    }

    /// A client that has synced, and whose document is on disk.
    fn join(&self, doc: &str) -> Socket {
        let mut socket = self.open(&format!("/sync/{doc}"));
        socket.send(Message::SyncStep1(state_vector::EMPTY).encode());
        socket.send(SAVED.encode());
        socket.wait_for(&SAVED.encode()).unwrap();
        socket
    }

    fn call<C: Callable>(&self, doc: &str, command: C) -> Result<C::Reply, ApiError> {
        Ok(self.runtime.block_on(self.state.documents.call(&DocName::parse(doc)?, command))?)
    }

    fn create(&self, doc: &str, update: Vec<u8>) {
        self.call(doc, Create { update: update.into(), schema: None, user: User::new("alice", None) }).unwrap();
    }

    fn post(&self, doc: &str, update: Vec<u8>) -> Result<(), ApiError> {
        self.call(doc, PostUpdate { update: update.into(), user: User::new("alice", None) })
    }

    /// The text that a new client gets.
    fn text(&self, doc: &str) -> String {
        let mut socket = self.open(&format!("/sync/{doc}"));
        socket.send(Message::SyncStep1(state_vector::EMPTY).encode());
        loop {
            if let Ok(Message::SyncStep2(state)) = Message::decode(&socket.0.read().unwrap().into_data()) {
                return text_of([state]);
            }
        }
    }
}

const SAVED: Message = Message::Saved(&[1, 7]);

struct Socket(tungstenite::WebSocket<TcpStream>);

impl Socket {
    fn send(&mut self, frame: Vec<u8>) {
        self.0.send(frame.into()).unwrap();
    }

    /// Reads up to a message that holds `part`, or else gives the close code.
    fn wait_for(&mut self, part: &[u8]) -> Result<(), u16> {
        loop {
            match self.0.read().unwrap() {
                tungstenite::Message::Close(frame) => return Err(frame.unwrap().code.into()),
                tungstenite::Message::Binary(bytes) if bytes.windows(part.len()).any(|found| found == part) => {
                    return Ok(());
                }
                _ => {}
            }
        }
    }

    fn assert_silent(&mut self) {
        self.0.get_ref().set_read_timeout(Some(Duration::from_millis(300))).unwrap();
        let read = self.0.read();
        let timed_out = |error: &std::io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut);
        assert!(matches!(&read, Err(tungstenite::Error::Io(error)) if timed_out(error)), "{read:?}");
        self.0.get_ref().set_read_timeout(Some(PATIENCE)).unwrap();
    }
}

fn typing(client: u64, text: &str) -> Vec<u8> {
    Replica::new(client).edit(|txn| txn.get_or_insert_text("t").push(txn, text)).1
}

fn text_of<'a>(updates: impl IntoIterator<Item = &'a [u8]>) -> String {
    let replica = Replica::load(999, Default::default(), updates).unwrap();
    let text = replica.doc().get_or_insert_text("t");
    text.get_string(&replica.doc().transact())
}

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn message_102_waits_for_the_fsync() {
    let server = Server::start();
    let (mut alice, mut bob) = (server.join("notes"), server.join("notes"));
    let stalled = server.disk.platter.lock();
    alice.send(Message::Update(&typing(1, "hello")).encode());
    alice.send(SAVED.encode());
    bob.wait_for(b"hello").unwrap();
    alice.assert_silent();
    assert_eq!(server.disk.text_after_crash("notes"), "");
    drop(stalled);
    alice.wait_for(&SAVED.encode()).unwrap();
    assert_eq!(server.disk.text_after_crash("notes"), "hello");
}

#[test]
fn sync_status_waits_for_the_fsync() {
    let server = Server::start();
    let (mut alice, mut bob) = (server.open("/hocuspocus"), server.join("notes"));
    let frame = |body| Frame { address: "notes", body }.encode();
    alice.send(frame(Body::Token(&server.token)));
    alice.wait_for(b"read-write").unwrap();
    let (stalled, update) = (server.disk.platter.lock(), typing(1, "hello"));
    alice.send(frame(Body::Message(Message::Update(&update))));
    bob.wait_for(b"hello").unwrap();
    alice.assert_silent();
    drop(stalled);
    alice.wait_for(&frame(Body::SyncStatus(true))).unwrap();
    assert_eq!(server.disk.text_after_crash("notes"), "hello");
}

#[test]
fn nobody_sees_a_committed_update_before_its_fsync() {
    let server = Server::start();
    let mut bob = server.join("notes");
    let (stalled, begun) = (server.disk.platter.lock(), server.disk.commits_begun.load(SeqCst));
    std::thread::scope(|scope| {
        let posted = scope.spawn(|| server.post("notes", typing(1, "hello")));
        wait_until(|| server.disk.commits_begun.load(SeqCst) > begun);
        let mut joiner = server.open("/sync/notes");
        joiner.send(Message::SyncStep1(state_vector::EMPTY).encode());
        bob.assert_silent();
        joiner.assert_silent();
        drop(stalled);
        posted.join().unwrap().unwrap();
        assert_eq!((bob.wait_for(b"hello"), joiner.wait_for(b"hello")), (Ok(()), Ok(())));
    });
}

#[test]
fn a_late_store_holds_up_the_relay() {
    let server = Server::start();
    let (mut alice, mut bob) = (server.join("notes"), server.join("notes"));
    let stalled = server.disk.platter.lock();
    alice.send(Message::Update(&typing(1, "first")).encode());
    bob.wait_for(b"first").unwrap();
    wait_until(|| server.state.storage.is_behind(Instant::now()));
    alice.send(Message::Update(&typing(2, "second")).encode());
    bob.assert_silent();
    drop(stalled);
    bob.wait_for(b"second").unwrap();
}

#[test]
fn no_relayed_edit_waits_for_a_heavy_write() {
    let server = Server::start();
    let (storage, doc) = (&server.state.storage, DocName::parse("notes").unwrap());
    let append = |size| {
        storage.submit(vec![Write::Append {
            doc: doc.clone(),
            update: vec![0; size].into(),
            editors: Default::default(),
        }])
    };
    let stalled = server.disk.platter.lock();
    append(10);
    append(5 << 20);
    assert!(storage.is_behind(Instant::now()));
    drop(stalled);
    server.runtime.block_on(storage.flush()).unwrap();
    assert!(!storage.is_behind(Instant::now()));
    assert_eq!(Vec::from_iter(server.disk.committed.lock().iter().filter(|size| **size > 0)), [&10, &(5 << 20)]);
}

#[test]
fn a_failed_commit_is_undone_and_closes_the_sockets() {
    let server = Server::start();
    let mut bob = server.join("notes");
    server.disk.failing.store(true, SeqCst);
    let refused = server.post("notes", typing(1, "lost"));
    assert_eq!(refused.unwrap_err().code, "store_unavailable");
    assert_eq!(bob.wait_for(b"lost"), Err(1013));
    server.disk.failing.store(false, SeqCst);
    wait_until(|| server.state.storage.health().is_ok());
    assert_eq!(server.text("notes"), "");
}

#[test]
fn a_failed_load_is_a_retryable_close() {
    let server = Server::start();
    server.create("notes", typing(1, "hello"));
    wait_until(|| server.state.documents.loaded() == 0);
    server.disk.failing.store(true, SeqCst);
    assert_eq!(server.open("/sync/notes").wait_for(&[0]), Err(1013));
    server.disk.failing.store(false, SeqCst);
    assert_eq!(server.text("notes"), "hello");
}

#[test]
fn a_panic_reloads_one_document_and_harms_no_other() {
    let server = Server::start();
    let (mut alice, mut bob) = (server.join("broken"), server.join("fine"));
    alice.send(Message::Update(&typing(1, "kept")).encode());
    wait_until(|| server.text("broken") == "kept");
    // A responder runs on the document's task.
    let panicking = GetFork { fork: "none".into() }.into_call(Responder::new(|_| panic!("a test asked for it")));
    server.call("broken", Save {}).unwrap();
    server.state.documents.pass_on(&DocName::parse("broken").unwrap(), panicking);
    assert_eq!(alice.wait_for(b"anything"), Err(1011));
    assert_eq!(server.text("broken"), "kept");
    bob.send(SAVED.encode());
    bob.wait_for(&SAVED.encode()).unwrap();
}

#[test]
fn a_panic_before_the_load_leaves_the_document_in_reach() {
    let server = Server::start();
    server.create("notes", typing(1, "hello"));
    wait_until(|| server.state.documents.loaded() == 0);
    let panicking = Save {}.into_call(Responder::new(|_| panic!("a test asked for it")));
    let runtime = server.runtime.enter();
    server.state.documents.pass_on(&DocName::parse("notes").unwrap(), panicking);
    drop(runtime);
    wait_until(|| server.state.documents.loaded() == 0);
    assert_eq!(server.text("notes"), "hello");
}

#[test]
fn acknowledgements_do_not_pile_up_while_the_store_is_stalled() {
    let server = Server::start();
    let (mut alice, mut bob) = (server.join("notes"), server.join("notes"));
    let stalled = server.disk.platter.lock();
    alice.send(Message::Update(&typing(1, "hello")).encode());
    alice.send(SAVED.encode());
    bob.wait_for(b"hello").unwrap();
    (0..1100).for_each(|_| bob.send(Message::Saved(&[1; 1000]).encode()));
    assert_eq!(bob.wait_for(b"anything"), Err(1013));
    drop(stalled);
    alice.wait_for(&SAVED.encode()).unwrap();
}

#[test]
fn a_read_keeps_its_place_when_its_caller_gives_up() {
    let server = Server::start();
    let (stalled, begun) = (server.disk.platter.lock(), Arc::new(AtomicUsize::new(0)));
    let _runtime = server.runtime.enter();
    for _ in 0..40 {
        let (disk, begun) = (server.disk.clone(), begun.clone());
        let read = server.state.storage.read(move |_| {
            drop(disk.platter.lock());
            Ok(begun.fetch_add(1, SeqCst))
        });
        assert!(read.now_or_never().is_none());
    }
    drop(stalled);
    wait_until(|| Arc::strong_count(&begun) == 1);
    assert!(begun.load(SeqCst) <= 8);
}

#[test]
fn abandoned_documents_and_failed_opens_leave_no_tasks() {
    let count = if std::env::var_os("YFORK_SLOW").is_some() { 10_000 } else { 200 };
    let server = Server::start();
    let tasks = || server.runtime.metrics().num_alive_tasks();
    drop(server.join("first"));
    wait_until(|| server.state.documents.loaded() == 0);
    let at_rest = tasks();
    (0..count).for_each(|index| drop(server.join(&format!("abandoned-{index}"))));
    wait_until(|| server.state.documents.loaded() == 0);
    server.disk.failing.store(true, SeqCst);
    for index in 0..count {
        assert_eq!(server.open(&format!("/sync/failed-{index}")).wait_for(&[0]), Err(1013));
    }
    wait_until(|| server.state.documents.loaded() == 0 && tasks() <= at_rest);
}
