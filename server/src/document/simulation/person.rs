//! A Yjs client: an editor that someone types in, or the viewer of a fork.

use std::collections::VecDeque;

use bytes::Bytes;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use yfork_yjs::guard::{Replica, Verdict};
use yfork_yjs::protocol::state_vector;
use yrs::{ClientID, Map, Text, TransactionMut, WriteTxn};

use super::disk::SimulatedDisk;
use super::host::Delivery;
use super::words::{Screen, fork_of};
use crate::common::User;
use crate::document::{Acknowledgement, Arrival, Close, Inbound, Input, Outgoing, PeerId, Role};

pub struct SimulatedPerson {
    client: u64,
    replica: Replica,
    /// The number and the id of the fork that it watches.
    watches: Option<(usize, String)>,
    socket: Option<SimulatedSocket>,
}

struct SimulatedSocket {
    peer: PeerId,
    speaks_hocuspocus: bool,
    to_server: VecDeque<Inbound>,
    to_client: VecDeque<Delivery>,
    /// The person's own clock, as of the last update that was sent.
    sent_clock: u32,
    /// How many of its updates Hocuspocus has yet to hear are synced.
    unsynced: usize,
    has_misbehaved: bool,
}

impl SimulatedPerson {
    pub fn new(client: u64, watches: Option<(usize, String)>) -> Self {
        Self { client, replica: Replica::new(client), watches, socket: None }
    }

    pub fn replica(&self) -> &Replica {
        &self.replica
    }

    pub fn watched_fork(&self) -> Option<usize> {
        self.watches.as_ref().map(|(number, _)| *number)
    }

    pub fn peer(&self) -> Option<PeerId> {
        self.socket.as_ref().map(|socket| socket.peer)
    }

    pub fn connect(&mut self, peer: PeerId, speaks_hocuspocus: bool) -> Input {
        let owner = |number| crate::document::Visitor {
            user: format!("owner-{number}"),
            agent: None,
            access: crate::common::Access::Write,
        };
        let role = self.watches.clone().map_or(Role::Writer, |(number, fork)| Role::viewer(fork, owner(number)));
        if self.watches.is_some() {
            // The marks that it holds do not outlast its socket.
            self.replica = Replica::new(self.client);
        }
        self.socket = Some(SimulatedSocket {
            peer,
            speaks_hocuspocus,
            to_server: [Inbound::Sync(self.replica.encode_state_vector().into())].into(),
            to_client: VecDeque::new(),
            sent_clock: 0,
            unsynced: 0,
            has_misbehaved: false,
        });
        Input::Join(Arrival { peer, user: User::new(&format!("user-{}", self.client), None), role, speaks_hocuspocus })
    }

    /// Loses all that is on its way.
    pub fn disconnect(&mut self) -> Option<Input> {
        self.socket.take().map(|socket| Input::Leave(socket.peer))
    }

    /// Types a word after another. False if it has no text yet.
    pub fn type_word(&mut self, word: char, rng: &mut SmallRng) -> bool {
        let screen = Screen::of(&self.replica);
        let Some((text, shown)) = screen.texts.choose(rng) else { return false };
        let ends = Vec::from_iter(shown.chars().zip(1..).filter(|(letter, _)| !letter.is_ascii()));
        let Some(&(_, at)) = ends.choose(rng) else { return false };
        self.edit(|txn| text.insert(txn, at, &format!(" {word}")));
        true
    }

    /// Deletes a word, but never a paragraph's first.
    pub fn delete_word(&mut self, rng: &mut SmallRng) -> Option<char> {
        let screen = Screen::of(&self.replica);
        let (text, shown) = screen.texts.choose(rng)?;
        let words = Vec::from_iter(shown.chars().zip(0..).filter(|(letter, _)| !letter.is_ascii()).skip(1));
        let &(word, at) = words.choose(rng)?;
        self.edit(|txn| text.remove_range(txn, at, 1));
        Some(word)
    }

    pub fn replace_file(&mut self) {
        self.edit(|txn| _ = txn.get_or_insert_map("files").insert(txn, "picture", vec![0u8; 150_000]));
    }

    pub fn ask_if_saved(&mut self) {
        if let Some(socket) = &mut self.socket {
            socket.to_server.push_back(Inbound::Saved(Bytes::copy_from_slice(&socket.sent_clock.to_le_bytes())));
        }
    }

    /// Sends bytes that are not an update.
    pub fn misbehave(&mut self, rng: &mut SmallRng) {
        if let Some(socket) = &mut self.socket {
            let update = vec![200; rng.random_range(1..12)].into();
            socket.to_server.push_back(Inbound::Update { update, is_step_2: false });
            (socket.has_misbehaved, socket.unsynced) = (true, socket.unsynced + 1);
        }
    }

    /// The next message that reaches the server.
    pub fn transmit(&mut self) -> Option<Input> {
        let socket = self.socket.as_mut()?;
        Some(Input::Messages(socket.peer, vec![socket.to_server.pop_front()?]))
    }

    /// The server has sent this. What it promises must be true already.
    pub fn expect(&mut self, delivery: Delivery, disk: &SimulatedDisk) {
        let Some(socket) = &mut self.socket else { return };
        let promised = match &delivery {
            Delivery::Acknowledgement(Acknowledgement::Saved(clock)) => {
                u32::from_le_bytes(clock[..].try_into().unwrap())
            }
            Delivery::Acknowledgement(Acknowledgement::SyncStatus) => {
                socket.unsynced -= 1;
                if socket.unsynced == 0 { socket.sent_clock } else { 0 }
            }
            Delivery::Close(Close { code, reason }) => {
                let is_own_doing = if self.watches.is_some() { *code == 4404 } else { socket.has_misbehaved };
                assert!(is_own_doing || *code == Close::TRY_LATER, "harms no other: closed with {code}, {reason}");
                0
            }
            Delivery::Message(_) => 0,
        };
        if promised > 0 {
            let stored = disk.replica().state_vector().get(&ClientID::new(self.client));
            assert!(
                stored >= promised,
                "saved means on disk: clock {promised} was acknowledged, and {stored} is stored"
            );
        }
        socket.to_client.push_back(delivery);
    }

    /// Takes the next thing that the server has sent. False if there is none.
    pub fn receive(&mut self, disk: &SimulatedDisk) -> bool {
        let Some(delivery) = self.socket.as_mut().and_then(|socket| socket.to_client.pop_front()) else { return false };
        match delivery {
            Delivery::Message(Outgoing::Step1(known)) => {
                self.send_update(self.replica.diff(&state_vector::decode(&known).unwrap()), true);
            }
            Delivery::Message(Outgoing::Update(update) | Outgoing::State { update, .. }) => self.apply(&update, disk),
            Delivery::Close(_) => self.socket = None,
            Delivery::Message(_) | Delivery::Acknowledgement(_) => {}
        }
        true
    }

    fn apply(&mut self, update: &[u8], disk: &SimulatedDisk) {
        let verdict = self.replica.apply_one(update, |_, _| {}).0;
        assert!(!matches!(verdict, Verdict::Refused(_)), "valid at every frame: {verdict:?}");
        let screen = Screen::of(&self.replica);
        assert!(self.watches.is_some() || !screen.has_marks, "private: an editor was sent a suggestion's mark");
        for word in screen.words() {
            let is_others = fork_of(word).is_some_and(|fork| Some(fork) != self.watched_fork());
            assert!(!is_others || disk.has_held(word), "private: {word} was sent before its accept was on disk");
        }
    }

    fn edit(&mut self, edit: impl FnOnce(&mut TransactionMut)) {
        let ((), update) = self.replica.edit(edit);
        self.send_update(update, false);
    }

    fn send_update(&mut self, update: Vec<u8>, is_step_2: bool) {
        if let Some(socket) = &mut self.socket {
            // A deletion says nothing about what was typed before this socket opened.
            if update[0] > 0 || is_step_2 {
                socket.sent_clock = self.replica.state_vector().get(&ClientID::new(self.client));
            }
            socket.unsynced += usize::from(socket.speaks_hocuspocus);
            socket.to_server.push_back(Inbound::Update { update: update.into(), is_step_2 });
        }
    }
}
