//! One document's clients, and the account of which key has reached whom.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::sync::{Mutex, Notify};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use yfork_yjs::guard::{Replica, UpdateLimits};
use yfork_yjs::protocol::{Message, presence};
use yrs::Update;
use yrs::updates::decoder::Decode;

use crate::connection::{Connection, NOTHING, Received, Receiver, Sender};
use crate::documents::{self, Habit, Script};
use crate::server::Server;

const OPENED_AT_ONCE: usize = 20;

/// How typists send their keys.
#[derive(Clone, Copy)]
pub enum Pace {
    /// One key in each period, whatever the server does.
    Every(Duration),
    /// As fast as possible, with no more than so many that someone has not received.
    InFlight(usize),
}

impl Pace {
    pub fn per_second(keys: u32) -> Self {
        Self::Every(Duration::from_secs(1) / keys)
    }
}

/// Who is in each document, and what they do.
#[derive(Clone, Copy)]
pub struct Shape {
    pub clients: usize,
    /// The first so many clients type.
    pub typists: usize,
    pub keys: usize,
    pub pace: Pace,
    /// Whether a cursor update follows each key.
    pub cursors: bool,
    /// Whether clients send back the presence that they receive.
    pub echoes: bool,
    pub habit: Habit,
}

impl Shape {
    /// One client types, and one reads.
    pub fn pair(keys: usize, pace: Pace) -> Self {
        Self { clients: 2, typists: 1, keys, pace, cursors: false, echoes: false, habit: Habit::STEADY }
    }
}

struct Typist {
    script: Script,
    /// When in each period it types, from 0 to 1.
    phase: f64,
    /// For each key sent: when, and how many clients still lack it.
    sent: RefCell<Vec<(Instant, usize)>>,
    delivered: Notify,
}

/// What a room's typing and listening tasks share.
struct Ledger {
    typists: Vec<Typist>,
    /// The keys and cursor moves that were sent, times the clients that lack them.
    outstanding: Cell<usize>,
    latencies: RefCell<Vec<Duration>>,
    /// All that the first and the last client have received.
    samples: [RefCell<Vec<Bytes>>; 2],
}

pub struct Room {
    pub name: String,
    shape: Shape,
    document: Vec<u8>,
    ledger: Rc<Ledger>,
    senders: Vec<Rc<Mutex<Sender>>>,
    listeners: Vec<JoinHandle<anyhow::Error>>,
}

/// Writes a document to the server. It stays loaded while the returned connection is open.
async fn upload(server: &Server, name: &str, document: &Replica) -> Result<Connection> {
    let (mut author, _) = Connection::join(server, name).await?;
    author.sender.send(Message::Update(&document.snapshot())).await?;
    author.sync(&document.encode_state_vector(), NOTHING).await?;
    Ok(author)
}

impl Room {
    /// Opens rooms named `room-0` and so on, each with a short document.
    pub async fn open_many(server: &Server, count: usize, shape: Shape) -> Result<Vec<Self>> {
        let open = |number| {
            let mut rng = StdRng::seed_from_u64(number as u64);
            Self::open(server, format!("room-{number}"), documents::short(shape.typists, &mut rng), shape, rng)
        };
        stream::iter(0..count).map(open).buffered(OPENED_AT_ONCE).try_collect().await
    }

    /// Uploads the document, makes its keystrokes, and connects its clients.
    pub async fn open(server: &Server, name: String, original: Replica, shape: Shape, mut rng: StdRng) -> Result<Self> {
        let document = original.snapshot();
        let typists = (0..shape.typists).map(|paragraph| {
            let script = Script::new(&document, paragraph, shape.keys, shape.habit, &mut rng)?;
            Ok(Typist { script, phase: rng.random(), sent: RefCell::default(), delivered: Notify::new() })
        });
        let typists = typists.collect::<Result<_>>()?;
        let ledger =
            Ledger { typists, outstanding: 0.into(), latencies: RefCell::default(), samples: Default::default() };
        let mut room =
            Self { name, shape, document, ledger: ledger.into(), senders: Vec::new(), listeners: Vec::new() };

        let author = upload(server, &room.name, &original).await?;
        room.seat(author, vec![room.document.clone().into()]);
        while room.senders.len() < shape.clients {
            let (connection, updates) = Connection::join(server, &room.name).await?;
            room.seat(connection, updates);
        }
        Ok(room)
    }

    fn seat(&mut self, connection: Connection, known: Vec<Bytes>) {
        let seat = self.senders.len();
        let sample = [0, self.shape.clients - 1].iter().position(|&sampled| sampled == seat);
        if let Some(sample) = sample {
            self.ledger.samples[sample].replace(known);
        }
        let seen = vec![Seen::default(); self.shape.typists];
        let sender = Rc::new(Mutex::new(connection.sender));
        let echo = self.shape.echoes.then(|| sender.clone());
        let listener = Listener { ledger: self.ledger.clone(), seat, sample, seen, echo };
        self.listeners.push(tokio::task::spawn_local(listener.run(connection.receiver)));
        self.senders.push(sender);
    }

    /// Has each typist send these of its keys.
    pub async fn type_keys(&mut self, keys: Range<usize>, start: Instant) -> Result<()> {
        let typing = self.ledger.typists.iter().zip(&self.senders);
        let typing = typing.map(|(typist, sender)| typist.run(sender, keys.clone(), start, &self.shape, &self.ledger));
        try_join_all(typing).await.map(drop)
    }

    pub fn outstanding(&self) -> usize {
        self.ledger.outstanding.get()
    }

    /// Fails if a client was disconnected, or got something that nobody sent.
    pub async fn check_listeners(&mut self) -> Result<()> {
        match self.listeners.iter_mut().find(|listener| listener.is_finished()) {
            Some(listener) => Err(listener.await?),
            None => Ok(()),
        }
    }

    pub fn take_latencies(&self) -> Vec<Duration> {
        self.ledger.latencies.take()
    }

    /// What a client with these updates shows once it also has every key.
    pub fn read_with_all_keys<'a>(&'a self, updates: impl IntoIterator<Item = &'a [u8]>) -> Result<String> {
        documents::read(updates.into_iter().chain(self.all_keys()))
    }

    /// Sends every key in one update, instead of typing.
    pub async fn upload_all_keys(&self, server: &Server) -> Result<()> {
        let typed = Replica::load(0, UpdateLimits::default(), [&self.document[..]].into_iter().chain(self.all_keys()))?;
        upload(server, &self.name, &typed).await.map(drop)
    }

    fn all_keys(&self) -> impl Iterator<Item = &[u8]> {
        self.ledger.typists.iter().flat_map(|typist| &typist.script.keys).map(Vec::as_slice)
    }

    /// Fails unless the first client, the last one and a new one all show what was typed.
    pub async fn check_convergence(&self, server: &Server) -> Result<()> {
        let keys_of = |seat: usize| self.ledger.typists.get(seat).into_iter().flat_map(|typist| &typist.script.keys);
        let expected = self.read_with_all_keys([&self.document[..]])?;
        for (sample, seat) in self.ledger.samples.iter().zip([0, self.shape.clients - 1]) {
            let received = sample.take();
            let updates = received.iter().map(Bytes::as_ref).chain(keys_of(seat).map(|key| &key[..]));
            ensure!(documents::read(updates)? == expected, "a client of {} diverged", self.name);
        }
        let (_, stored) = Connection::join(server, &self.name).await?;
        ensure!(documents::read(stored)? == expected, "the server's copy of {} diverged", self.name);
        Ok(())
    }
}

impl Typist {
    async fn run(
        &self,
        sender: &Mutex<Sender>,
        keys: Range<usize>,
        start: Instant,
        shape: &Shape,
        ledger: &Ledger,
    ) -> Result<()> {
        let others = shape.clients - 1;
        for (step, key) in keys.enumerate() {
            match shape.pace {
                Pace::Every(period) => sleep_until(start + period.mul_f64(step as f64 + self.phase)).await,
                Pace::InFlight(limit) => {
                    while key >= limit && self.sent.borrow()[key - limit].1 > 0 {
                        self.delivered.notified().await;
                    }
                }
            }
            self.sent.borrow_mut().push((Instant::now(), others));
            ledger.outstanding.update(|count| count + others * (1 + usize::from(shape.cursors)));
            let mut sender = sender.lock().await;
            sender.send(Message::Update(&self.script.keys[key])).await?;
            if shape.cursors {
                sender.send(Message::Presence(&self.script.cursor(key))).await?;
            }
        }
        Ok(())
    }
}

/// How many of a typist's keys and cursor moves a client has. A later cursor stands for those before it.
#[derive(Clone, Default)]
struct Seen {
    keys: usize,
    cursors: usize,
}

struct Listener {
    ledger: Rc<Ledger>,
    seat: usize,
    sample: Option<usize>,
    seen: Vec<Seen>,
    echo: Option<Rc<Mutex<Sender>>>,
}

impl Listener {
    async fn run(mut self, mut receiver: Receiver) -> anyhow::Error {
        loop {
            if let Err(error) = self.listen_once(&mut receiver).await {
                return error;
            }
        }
    }

    async fn listen_once(&mut self, receiver: &mut Receiver) -> Result<()> {
        match receiver.next().await? {
            Received::Update(update) | Received::Step2(update) => self.note_update(&update),
            Received::Presence(entries) => match (self.note_presence(&entries)?, &self.echo) {
                (true, Some(sender)) => sender.lock().await.send(Message::Presence(&entries)).await,
                _ => Ok(()),
            },
            Received::Step1 => Ok(()),
        }
    }

    /// The seat of another typist.
    fn other(&self, client: u64) -> Option<usize> {
        self.ledger.typists.iter().position(|typist| typist.script.client == client).filter(|&seat| seat != self.seat)
    }

    fn note_update(&mut self, update: &[u8]) -> Result<()> {
        if let Some(sample) = self.sample {
            self.ledger.samples[sample].borrow_mut().push(Bytes::copy_from_slice(update));
        }
        for (client, ranges) in Update::decode_v1(update)?.insertions(true).iter() {
            let Some(seat) = self.other(client.get()) else { continue };
            for range in ranges {
                self.note_keys(seat, range.start as usize..range.end as usize)?;
            }
        }
        Ok(())
    }

    fn note_keys(&mut self, seat: usize, keys: Range<usize>) -> Result<()> {
        let (typist, seen, now) = (&self.ledger.typists[seat], &mut self.seen[seat].keys, Instant::now());
        ensure!(keys.start <= *seen, "the server skipped an update");
        let (mut sent, mut latencies) = (typist.sent.borrow_mut(), self.ledger.latencies.borrow_mut());
        let new = sent.get_mut(*seen..keys.end.max(*seen)).context("a key arrived that nobody sent")?;
        for (at, lacking) in &mut *new {
            latencies.push(now - *at);
            *lacking -= 1;
        }
        if new.first().is_some_and(|(_, lacking)| *lacking == 0) {
            typist.delivered.notify_one();
        }
        *seen += new.len();
        self.ledger.outstanding.update(|count| count - new.len());
        Ok(())
    }

    /// Tells whether any of it was new.
    fn note_presence(&mut self, entries: &[u8]) -> Result<bool> {
        let before = self.ledger.outstanding.get();
        for entry in presence::decode(entries)?.iter().filter(|entry| entry.state.is_some()) {
            let Some(seat) = self.other(entry.client) else { continue };
            let new = (entry.clock as usize).saturating_sub(self.seen[seat].cursors);
            self.seen[seat].cursors += new;
            self.ledger.outstanding.update(|count| count - new);
        }
        Ok(self.ledger.outstanding.get() < before)
    }
}
