//! A long run with many sockets, in which people type while AI drafts stream into forks of their documents.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use reqwest::{Body, Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::time::sleep;
use yfork_yjs::protocol::state_vector;

use crate::connection::{Connection, NOTHING};
use crate::report::Measurement;
use crate::room::{Room, Shape};
use crate::server::Server;
use crate::{documents, typing};

const STREAMS: usize = 200;
/// A user may have only 100 forks open.
const STREAMS_PER_USER: usize = 50;
const WORDS_PER_DRAFT: usize = 250;
const TIME_PER_WORD: Duration = Duration::from_millis(40);
const SAMPLE_EVERY: Duration = Duration::from_secs(30);

pub async fn measure(server: &Server, documents: usize, shape: Shape) -> Result<Measurement> {
    let mut rooms = Room::open_many(server, documents, shape).await?;
    let http = Client::builder().no_proxy().build()?;
    let users = (0..STREAMS / STREAMS_PER_USER).map(|user| server.token_for(&format!("writer-{user}")));
    let tokens = users.collect::<Result<Vec<_>>>()?;
    let writers = Vec::from_iter((0..STREAMS).map(|number| Writer {
        server,
        http: &http,
        token: &tokens[number / STREAMS_PER_USER],
        document: rooms[number % documents].name.clone(),
    }));

    let (drafts, mut memory) = (Cell::new(0), Vec::new());
    let load = async {
        let writing = writers.iter().zip(0..).map(|(writer, number)| writer.keep_drafting(number, &drafts));
        tokio::select! {
            typed = typing::deliver(&mut rooms, 0..shape.keys) => typed,
            failed = try_join_all(writing) => failed.map(drop),
            failed = sample_memory(server, &mut memory) => failed,
        }
    };
    let ((), usage) = server.measure(load).await?;
    typing::check_convergence(&rooms, server).await?;
    let note = format!("{} drafts arrived whole; RSS every {SAMPLE_EVERY:?} was {memory:.0?} MiB", drafts.get());
    Ok(Measurement { note, ..Measurement::new(usage, typing::take_latencies(&rooms)) })
}

async fn sample_memory(server: &Server, samples: &mut Vec<f64>) -> Result<()> {
    loop {
        sleep(SAMPLE_EVERY).await;
        samples.push(server.mebibytes()?);
    }
}

/// A model that streams into forks of one document, and the owner who watches them.
struct Writer<'a> {
    server: &'a Server,
    http: &'a Client,
    token: &'a str,
    document: String,
}

impl Writer<'_> {
    async fn keep_drafting(&self, number: u32, drafts: &Cell<usize>) -> Result<()> {
        sleep(TIME_PER_WORD * WORDS_PER_DRAFT as u32 * number / STREAMS as u32).await;
        loop {
            self.draft().await?;
            drafts.update(|count| count + 1);
        }
    }

    /// Streams one new paragraph, checks that the owner saw all of it, and rejects it.
    async fn draft(&self) -> Result<()> {
        let origin = format!("http://{}/v1", self.server.address());
        let fork = self.call(self.http.post(format!("{origin}/docs/{}/forks", self.document)).json(&json!({}))).await?;
        let fork = fork["id"].as_str().context("a fork has no id")?;
        let page = self.call(self.http.get(format!("{origin}/forks/{fork}/blocks?limit=1"))).await?;
        let mut owner = Connection::watch(self.server, fork, self.token).await?;
        let mut seen = owner.sync(state_vector::EMPTY, NOTHING).await?;

        let words = Vec::from_iter((0..WORDS_PER_DRAFT).map(|word| format!(" word{word}")));
        let text = words.concat();
        let anchor = &page["blocks"][0]["id"];
        let opening =
            format!(r#"{{"operations":[{{"type":"add","referenceId":{anchor},"position":"after","blocks":["<p>"#);
        let deltas = stream::iter([opening].into_iter().chain(words).chain([r#"</p>"]}]}"#.into()]));
        let paced = deltas.then(|delta| async {
            sleep(TIME_PER_WORD).await;
            anyhow::Ok(delta)
        });
        self.call(self.http.post(format!("{origin}/forks/{fork}/operations")).body(Body::wrap_stream(paced))).await?;

        // The answer to step 1 only marks the end. The draft must have come before it.
        seen.extend(owner.sync(state_vector::EMPTY, NOTHING).await?);
        seen.pop();
        ensure!(documents::read(seen)?.contains(text.trim_start()), "an owner missed part of a draft");
        self.call(self.http.post(format!("{origin}/forks/{fork}/reject")).json(&json!({}))).await.map(drop)
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value> {
        Ok(request.bearer_auth(self.token).send().await?.error_for_status()?.json().await?)
    }
}
