//! A bare relay: the least that any server must do. It reads sockets and writes them, and checks and stores nothing.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Cursor;
use std::net::SocketAddr;
use std::rc::Rc;

use anyhow::{Result, ensure};
use tokio::io::AsyncReadExt;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::accept_hdr_async;
use tokio_tungstenite::tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use yfork_yjs::protocol::Message;

use crate::connection::NOTHING;

type Channels = RefCell<HashMap<String, Rc<RefCell<Channel>>>>;

#[derive(Default)]
struct Channel {
    clients: Vec<Rc<OwnedWriteHalf>>,
    /// Every update so far, framed, for those who join.
    history: Vec<u8>,
}

struct NotePath<'a>(&'a mut String);

impl Callback for NotePath<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        request.uri().path().clone_into(self.0);
        Ok(response)
    }
}

pub async fn serve(address: SocketAddr) -> Result<()> {
    let (listener, channels) = (TcpListener::bind(address).await?, Rc::<Channels>::default());
    loop {
        let (stream, channels) = (listener.accept().await?.0, channels.clone());
        tokio::task::spawn_local(async move { serve_client(stream, &channels).await });
    }
}

async fn serve_client(mut stream: TcpStream, channels: &Channels) -> Result<()> {
    let mut path = String::new();
    stream.set_nodelay(true)?;
    accept_hdr_async(&mut stream, NotePath(&mut path)).await?;
    let (mut reader, writer) = stream.into_split();
    let (channel, writer) = (channels.borrow_mut().entry(path).or_default().clone(), Rc::new(writer));
    channel.borrow_mut().clients.push(writer.clone());
    let (mut unread, mut frames) = (Vec::with_capacity(1024), Vec::new());
    while reader.read_buf(&mut unread).await? > 0 {
        let mut channel = channel.borrow_mut();
        while let Some(payload) = take_message(&mut unread)? {
            match Message::decode(&payload)? {
                Message::SyncStep1(_) => {
                    let mut answer = channel.history.clone();
                    frame(&Message::SyncStep2(NOTHING).encode(), &mut answer)?;
                    write(&writer, &answer)?;
                }
                Message::Update(_) => {
                    frame(&payload, &mut channel.history)?;
                    frame(&payload, &mut frames)?;
                }
                _ => frame(&payload, &mut frames)?,
            }
        }
        if !frames.is_empty() {
            channel.clients.retain(|client| Rc::ptr_eq(client, &writer) || write(client, &frames).is_ok());
            frames.clear();
        }
    }
    Ok(())
}

fn take_message(unread: &mut Vec<u8>) -> Result<Option<Vec<u8>>> {
    let mut cursor = Cursor::new(&unread[..]);
    let Some((header, length)) = FrameHeader::parse(&mut cursor)? else { return Ok(None) };
    let (start, end) = (cursor.position() as usize, (cursor.position() + length) as usize);
    let Some(masked) = unread.get(start..end) else { return Ok(None) };
    let payload =
        masked.iter().zip(header.mask.unwrap_or_default().iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
    unread.drain(..end);
    Ok(Some(payload))
}

fn frame(payload: &[u8], out: &mut Vec<u8>) -> Result<()> {
    FrameHeader { opcode: OpCode::Data(Data::Binary), ..FrameHeader::default() }.format(payload.len() as u64, out)?;
    out.extend_from_slice(payload);
    Ok(())
}

/// It keeps no backlog, so it suits only loads that the kernel's buffers can hold.
fn write(client: &OwnedWriteHalf, frames: &[u8]) -> Result<()> {
    ensure!(client.try_write(frames)? == frames.len(), "a client reads too slowly");
    Ok(())
}
