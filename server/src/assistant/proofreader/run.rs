//! A run of the proofreader. It reads the fork page by page, and writes operations as a model would.

use serde_json::{Value, json};
use yfork_content::{Editor, Format, Node, ReadOptions, Schema, plain_text, read_blocks, write_block};
use yfork_forks::{BlockView, ReadQuery, Start};

use super::lines::{self, ProseFinder};
use super::spelling::{self, DocumentClues};
use crate::common::ApiError;
use crate::service::forks::{CallOptions, Outcome, Run, RunEnd};

/// Stands for the model in a run and in the merge history.
pub const NAME: &str = "builtin:spelling";
const PAGE_BLOCKS: usize = 500;

/// A retry takes back the last run's corrections first. It needs nothing that could fail to put them back.
pub async fn run(run: &Run, only_comments: bool, is_retry: bool) -> RunEnd {
    let result = tokio::select! {
        () = run.stopped() => Ok(None),
        result = correct_all(run, only_comments, is_retry) => result.map(Some),
    };
    match result {
        Ok(None) => RunEnd::new(Outcome::Stopped, None),
        Ok(Some(corrected)) => {
            if corrected == 0 {
                run.reply("No misspellings found.").await;
            }
            RunEnd::new(Outcome::Done, None)
        }
        Err(error) => RunEnd::new(Outcome::Failed, Some(error.into())),
    }
}

/// Gives the number of its operations.
async fn correct_all(run: &Run, only_comments: bool, is_retry: bool) -> Result<usize, ApiError> {
    if is_retry {
        run.return_to_retry_point().await?;
    }
    let schema = run.fork().schema().await?;
    if schema.editor() == Editor::Json {
        return Err(ApiError::bad_request(
            "unsupported",
            "the spelling preset is for prose; ask a model to check JSON data",
        ));
    }
    let mut reader =
        Proofreader { schema, only_comments, clues: DocumentClues::default(), lines: ProseFinder::default() };
    let (mut next, mut corrected) = (Some(Start::Top), 0);
    while let Some(start) = next {
        let query =
            ReadQuery { format: Format::Json, json_as_text: true, start, limit: PAGE_BLOCKS, ..ReadQuery::default() };
        let page = run.fork().blocks(query).await?;
        let correcting = tokio::task::spawn_blocking(move || (reader.operations_for(&page.blocks), reader));
        let operations;
        (operations, reader) = correcting.await.map_err(ApiError::internal)?;
        if !operations.is_empty() {
            let call = CallOptions { format: Format::Json, base: Some(page.base) };
            let end = run.call_whole(call, &json!({"operations": operations})).await?;
            end.error.map_or(Ok(()), |error| Err(ApiError::internal(error.message)))?;
            corrected += operations.len();
        }
        next = page.next.map(Start::After);
    }
    Ok(corrected)
}

/// What a run carries from page to page.
struct Proofreader {
    schema: Schema,
    only_comments: bool,
    clues: DocumentClues,
    lines: ProseFinder,
}

impl Proofreader {
    /// The operations that correct these blocks, or comment on them. Those outside the selection still tell the language and the names.
    fn operations_for(&mut self, blocks: &[BlockView]) -> Vec<Value> {
        let Self { schema, only_comments, clues, lines } = self;
        let is_plain = schema.editor() == Editor::Text;
        let is_code = |name: &str| if is_plain { name == lines::CODE } else { schema.is_code(name) };
        let mut read = |block: &Value| {
            if is_plain {
                return Some(lines.read(block.as_str()?, clues));
            }
            read_blocks(block.as_str()?, Format::Json, schema, ReadOptions::default()).ok()?.pop()
        };
        let text_of = |node: &Node| if is_plain { lines::write(node) } else { plain_text(node, schema) };
        let mut nodes = Vec::from_iter(blocks.iter().filter_map(|block| Some((block, read(&block.block)?))));
        nodes.retain(|(_, node)| clues.take_in(node, &is_code));
        let updates = nodes.into_iter().filter(|(block, _)| block.editable).flat_map(|(block, mut node)| {
            let text = if *only_comments { text_of(&node) } else { String::new() };
            let corrections = spelling::correct(&mut node, clues, &is_code);
            if *only_comments || corrections.is_empty() {
                return Vec::from_iter(corrections.iter().map(|correction| comment(&block.id, &text, correction)));
            }
            let corrected = if is_plain { text_of(&node) } else { write_block(&node, schema, Format::Json) };
            vec![json!({"type": "update", "id": block.id, "block": corrected})]
        });
        updates.collect()
    }
}

/// A word that the block's text has several times gets a comment on the whole block.
fn comment(id: &str, text: &str, (wrong, right): &(String, String)) -> Value {
    let is_whole = |(at, _): &(usize, &str)| {
        !text[..*at].ends_with(char::is_alphanumeric) && !text[at + wrong.len()..].starts_with(char::is_alphanumeric)
    };
    let find = (text.match_indices(wrong.as_str()).filter(is_whole).count() == 1).then_some(wrong);
    json!({"type": "comment", "id": id, "find": find, "text": format!("“{wrong}” looks misspelt. Did you mean “{right}”?")})
}
