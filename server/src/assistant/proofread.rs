//! A run of the proofreader. It reads the fork page by page, and writes operations as a model would.

use serde_json::{Value, json};
use yfork_content::{Format, ReadOptions, Schema, read_blocks, write_block};
use yfork_forks::{BlockView, ReadQuery, Start};

use super::spelling;
use crate::common::ApiError;
use crate::document::forks::view::Outcome;
use crate::service::forks::Run;
use crate::service::forks::{CallOptions, RunEnd};

/// Stands for the model in a run and in the merge history.
pub const NAME: &str = "builtin:spelling";
const PAGE_BLOCKS: usize = 500;

pub async fn run(run: &Run) -> RunEnd {
    let result = tokio::select! {
        () = run.stopped() => return RunEnd::new(Outcome::Stopped, None),
        result = correct_all(run) => result,
    };
    match result {
        Ok(0) => run.reply("No misspellings found.").await,
        Ok(_) => {}
        Err(error) => return RunEnd::new(Outcome::Failed, Some(error.into())),
    }
    RunEnd::new(Outcome::Done, None)
}

/// Gives the number of blocks that it corrected.
async fn correct_all(run: &Run) -> Result<usize, ApiError> {
    let schema = run.fork().schema().await?;
    let (mut next, mut corrected) = (Some(Start::Top), 0);
    while let Some(start) = next {
        let query = ReadQuery { format: Format::Json, start, limit: PAGE_BLOCKS, ..ReadQuery::default() };
        let page = run.fork().blocks(query).await?;
        let schema = schema.clone();
        let updates = move || Vec::from_iter(page.blocks.iter().filter_map(|block| update(block, &schema)));
        let operations = tokio::task::spawn_blocking(updates).await.map_err(ApiError::internal)?;
        if !operations.is_empty() {
            run.begin_call(CallOptions { format: Format::Json, base: Some(page.base) }).await?;
            run.write(json!({"operations": operations}).to_string().into()).await;
            let end = run.end_call().await?;
            end.error.map_or(Ok(()), |error| Err(ApiError::internal(error.message)))?;
            corrected += operations.len();
        }
        next = page.next.map(Start::After);
    }
    Ok(corrected)
}

/// The operation that corrects a block, if it needs one.
fn update(block: &BlockView, schema: &Schema) -> Option<Value> {
    if !block.editable {
        return None;
    }
    let mut node = read_blocks(&block.block.to_string(), Format::Json, schema, ReadOptions::default()).ok()?.pop()?;
    let changed = spelling::correct(&mut node, &|name| schema.is_code(name));
    changed.then(|| json!({"type": "update", "id": block.id, "block": write_block(&node, schema, Format::Json)}))
}
