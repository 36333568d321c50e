//! Thousands of real documents open on one yfork, with a twentieth of them being typed in.

use anyhow::{Result, ensure};
use tokio::task::JoinSet;
use yfork_yjs::protocol::state_vector;

use crate::connection::{Connection, NOTHING};
use crate::histories::Sample;
use crate::pairs::type_keys;
use crate::server::Server;

const TYPED_SHARE: usize = 20;
/// The readers share sockets, so that the load needs fewer open files than there are documents.
const DOCUMENTS_PER_SOCKET: usize = 10;

/// The server must be spoken to in Hocuspocus's framing. Gives the figures as a sentence.
pub async fn measure(server: &mut Server, sample: &Sample, count: usize) -> Result<String> {
    let (names, http) = (Vec::from_iter((0..count).map(|number| format!("fleet-{number}"))), reqwest::Client::new());
    for name in &names {
        let upload = http.put(format!("http://{}/v1/docs/{name}", server.address())).bearer_auth(&server.token);
        let upload = upload.header("content-type", "application/octet-stream").body(sample.document.clone());
        let answer = upload.send().await?;
        ensure!(answer.status().is_success(), "an upload was refused: {}", answer.text().await?);
    }
    server.restart().await?;

    let mut readers = JoinSet::new();
    for shared in names.chunks(DOCUMENTS_PER_SOCKET) {
        let (mut reader, _) = Connection::join(server, &shared[0]).await?;
        for name in &shared[1..] {
            reader.turn_to(server, name).await?;
            reader.sync(state_vector::EMPTY, NOTHING).await?;
        }
        readers.spawn(async move { reader.listen().await });
    }
    let mut pairs = Vec::new();
    for name in names.iter().step_by(TYPED_SHARE) {
        pairs.push([Connection::join(server, name).await?.0, Connection::join(server, name).await?.0]);
    }
    let mut latencies = type_keys(&mut pairs, &sample.keys).await?;
    ensure!(readers.try_join_next().is_none(), "a reader was disconnected");
    latencies.sort_unstable();
    Ok(format!(
        "{count} open documents of {} KiB, {} of them typed in: {:.0} MiB, and {:.0} MiB at the peak. The p99 of a key is {:.1?}.",
        sample.document.len() >> 10,
        pairs.len(),
        server.mebibytes()?,
        server.peak_mebibytes()?,
        latencies[latencies.len() * 99 / 100],
    ))
}
