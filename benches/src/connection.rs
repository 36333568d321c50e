//! One client's socket, in either protocol.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message as SocketMessage;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use yfork_yjs::protocol::hocuspocus::{Body, Frame};
use yfork_yjs::protocol::{Message, state_vector};

use crate::server::Server;

/// The step 2 of a client that has nothing to give.
pub const NOTHING: &[u8] = yrs::Update::EMPTY_V1;

type Socket = WebSocketStream<TcpStream>;

pub struct Connection {
    pub sender: Sender,
    pub receiver: Receiver,
}

pub struct Sender {
    sink: SplitSink<Socket, SocketMessage>,
    /// The document's name, if frames have to carry it.
    address: Option<String>,
}

pub struct Receiver {
    stream: SplitStream<Socket>,
    addressed: bool,
}

/// What a server said, of the things that the load looks at.
pub enum Received {
    Step1,
    Step2(Bytes),
    Update(Bytes),
    Presence(Bytes),
}

impl Connection {
    pub async fn open(server: &Server, document: &str) -> Result<Self> {
        let (address, url) = server.locate(document);
        let mut connection = Self::connect(address, url).await?;
        if server.product.speaks_hocuspocus() {
            connection.turn_to(server, document).await?;
        }
        Ok(connection)
    }

    /// Opens one more document on a Hocuspocus socket. What is sent from now on goes to that one.
    pub async fn turn_to(&mut self, server: &Server, document: &str) -> Result<()> {
        (self.sender.address, self.receiver.addressed) = (Some(document.to_owned()), true);
        self.sender.send_frame(Frame { address: document, body: Body::Token(&server.token) }.encode()).await
    }

    /// Reads the socket, which answers the server's pings, until that fails.
    pub async fn listen(&mut self) -> Result<()> {
        loop {
            self.receiver.next().await?;
        }
    }

    /// Opens a fork's socket.
    pub async fn watch(server: &Server, fork: &str, token: &str) -> Result<Self> {
        let address = server.address();
        Self::connect(address, format!("ws://{address}/v1/forks/{fork}/sync?token={token}")).await
    }

    async fn connect(address: SocketAddr, url: String) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let config = WebSocketConfig::default().read_buffer_size(16 << 10).max_frame_size(None).max_message_size(None);
        let (sink, stream) = client_async_with_config(url, stream, Some(config)).await?.0.split();
        Ok(Self { sender: Sender { sink, address: None }, receiver: Receiver { stream, addressed: false } })
    }

    /// Opens the document as a new client does, and returns the updates that it got.
    pub async fn join(server: &Server, document: &str) -> Result<(Self, Vec<Bytes>)> {
        let mut connection = Self::open(server, document).await?;
        let updates = connection.sync(state_vector::EMPTY, NOTHING).await?;
        Ok((connection, updates))
    }

    /// Sends step 1, and collects updates up to the answer. The server's own step 1 gets `offer`.
    pub async fn sync(&mut self, state_vector: &[u8], offer: &[u8]) -> Result<Vec<Bytes>> {
        self.sender.send(Message::SyncStep1(state_vector)).await?;
        let mut updates = Vec::new();
        loop {
            match self.receiver.next().await? {
                Received::Step1 => self.sender.send(Message::SyncStep2(offer)).await?,
                Received::Update(update) => updates.push(update),
                Received::Step2(update) => return Ok([updates, vec![update]].concat()),
                Received::Presence(_) => {}
            }
        }
    }
}

impl Sender {
    pub async fn send(&mut self, message: Message<'_>) -> Result<()> {
        let frame = match &self.address {
            Some(address) => Frame { address, body: Body::Message(message) }.encode(),
            None => message.encode(),
        };
        self.send_frame(frame).await
    }

    async fn send_frame(&mut self, frame: Vec<u8>) -> Result<()> {
        Ok(self.sink.send(SocketMessage::binary(frame)).await?)
    }
}

impl Receiver {
    pub async fn next_update(&mut self) -> Result<Bytes> {
        loop {
            if let Received::Update(update) = self.next().await? {
                return Ok(update);
            }
        }
    }

    pub async fn next(&mut self) -> Result<Received> {
        loop {
            let frame = match self.stream.next().await.context("the server hung up")?? {
                SocketMessage::Binary(frame) => frame,
                SocketMessage::Close(reason) => bail!("the server closed the socket: {reason:?}"),
                _ => continue,
            };
            let body =
                if self.addressed { Frame::decode(&frame)?.body } else { Body::Message(Message::decode(&frame)?) };
            return Ok(match body {
                Body::Message(Message::SyncStep1(_)) => Received::Step1,
                Body::Message(Message::SyncStep2(update)) => Received::Step2(frame.slice_ref(update)),
                Body::Message(Message::Update(update)) => Received::Update(frame.slice_ref(update)),
                Body::Message(Message::Presence(entries)) => Received::Presence(frame.slice_ref(entries)),
                Body::Denied(reason) | Body::Close(reason) => bail!("the server closed the document: {reason}"),
                _ => continue,
            });
        }
    }
}
