//! `yfork check-model`: real runs of the assistant, on a throwaway store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::{Args, FromArgMatches};
use serde_json::{Value, json};
use yfork_content::Format;
use yfork_forks::ReadQuery;

use crate::assistant::{Assistant, AssistantSettings};
use crate::common::ids::random_id;
use crate::common::limits::Limits;
use crate::common::{ApiError, DocName, User};
use crate::document::commands::Create;
use crate::service::Services;
use crate::service::auth::{Auth, Caller, Keys};
use crate::service::convert::{ContentPlace, ImportTarget, import};
use crate::service::forks::{self, NewFork, Outcome, RunView};
use crate::store::Sqlite;

const DOCUMENT: &str = "<p>The meeting is on Mondya.</p><p>Bring your laptop.</p>";
const POLL: Duration = Duration::from_millis(25);

struct Trial {
    name: &'static str,
    /// The run's field and its text.
    request: (&'static str, &'static str),
    /// Judges the blocks as HTML, and the reply.
    is_right: fn(&[&str], &str) -> bool,
}

const TRIALS: [Trial; 5] = [
    Trial {
        name: "Fix a typo",
        request: ("prompt", "Fix the misspelt day."),
        is_right: |blocks, _| blocks == ["<p>The meeting is on Monday.</p>", "<p>Bring your laptop.</p>"],
    },
    Trial {
        name: "Add a block",
        request: ("prompt", "Add a paragraph about lunch at the end."),
        is_right: |blocks, _| blocks.len() > 2 && blocks[2..].concat().to_lowercase().contains("lunch"),
    },
    Trial {
        name: "Delete a block",
        request: ("prompt", "Remove the paragraph about the laptop."),
        is_right: |blocks, _| matches!(blocks, [only] if only.contains("meeting")),
    },
    Trial {
        name: "Format a word",
        request: ("prompt", "Make the word laptop bold."),
        is_right: |blocks, _| matches!(blocks, [_, "<p>Bring your <strong>laptop</strong>.</p>"]),
    },
    Trial {
        name: "Answer a question",
        request: ("question", "What should I bring?"),
        is_right: |_, reply| reply.to_lowercase().contains("laptop"),
    },
];

struct Bench {
    services: Services,
    assistant: Arc<Assistant>,
    doc: DocName,
}

pub fn run(settings: &AssistantSettings) -> anyhow::Result<()> {
    let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let bench = Bench::set_up(settings, folder.path()).await?;
        let models = bench.assistant.model_names();
        ensure!(!models.is_empty(), "no model is configured; give --provider and --model, or --models");
        let mut failed = Vec::new();
        for model in models {
            println!("{model}");
            if !bench.check(&model).await? {
                failed.push(model);
            }
        }
        ensure!(failed.is_empty(), "not every task passed with {}", failed.join(", "));
        println!("All tasks passed.");
        Ok(())
    })
}

impl Bench {
    async fn set_up(settings: &AssistantSettings, folder: &std::path::Path) -> anyhow::Result<Self> {
        let limits = Limits::from_arg_matches(
            &Limits::augment_args(clap::Command::new("yfork")).try_get_matches_from(["yfork"])?,
        )?;
        let keys = Keys::new(&random_id(), None, &Default::default())?;
        let services =
            Services::new(limits, Auth::new(keys, &Default::default())?, Arc::new(Sqlite::open(folder)?), None)?;
        let assistant = Arc::new(Assistant::new(settings, services.clone())?.for_check());
        let doc = DocName::parse("check")?;
        let target = ImportTarget {
            place: &ContentPlace::default(),
            extensions: None,
            stored: None,
            default: &services.limits.default_schema,
        };
        let update = import(DOCUMENT.as_bytes().into(), Format::Html, target)?.update;
        services
            .documents
            .call(&doc, Create { update, schema: None, user: User::new("yfork", None) })
            .await
            .map_err(ApiError::from)?;
        Ok(Self { services, assistant, doc })
    }

    /// Prints a line for each task, and says whether all passed.
    async fn check(&self, model: &str) -> anyhow::Result<bool> {
        let claims = json!({"sub": "check-model", "exp": u32::MAX, "docs": {"*": "write"}, "ai": {"models": [model]}});
        let caller =
            self.services.auth.verify(&self.services.auth.keys.sign(&serde_json::from_value(claims)?)?).await?;
        let mut all_passed = true;
        for trial in &TRIALS {
            let began = Instant::now();
            let (run, blocks) = self.attempt(&caller, trial).await?;
            let blocks = Vec::from_iter(blocks.iter().filter_map(Value::as_str));
            let passed = run.outcome == Some(Outcome::Done) && (trial.is_right)(&blocks, &run.reply);
            let (verdict, seconds) = (if passed { "ok" } else { "FAILED" }, began.elapsed().as_secs_f64());
            let [input, output] =
                ["inputTokens", "outputTokens"].map(|kind| run.usage.get(kind).unwrap_or(&Value::Null));
            println!("  {verdict:6}  {:17}  {seconds:.1} s, {input} tokens in and {output} out", trial.name);
            all_passed &= passed;
            if !passed {
                explanation(&run, &blocks).lines().for_each(|line| println!("          {line}"));
            }
            // The provider would refuse the other tasks too.
            if run.error.is_some_and(|error| error.code != "parse_error") {
                break;
            }
        }
        Ok(all_passed)
    }

    /// Gives the run once it has ended, and the blocks with its suggestions.
    async fn attempt(&self, caller: &Caller, trial: &Trial) -> anyhow::Result<(RunView, Vec<Value>)> {
        let fork = forks::create(&self.services, caller, &self.doc, NewFork::default()).await?;
        let request = serde_json::from_value(json!({trial.request.0: trial.request.1}))?;
        self.assistant.admit(caller, request).await?.start(&fork).await?;
        let run = loop {
            match fork.get().await?.run {
                Some(run) if run.outcome.is_some() => break run,
                _ => tokio::time::sleep(POLL).await,
            }
        };
        let blocks = fork.blocks(ReadQuery::default()).await?.blocks.into_iter().map(|block| block.block);
        fork.reject(None).await?;
        Ok((run, blocks.filter(|block| block != "<p></p>").collect()))
    }
}

fn explanation(run: &RunView, blocks: &[&str]) -> String {
    if let Some(error) = &run.error {
        return error.message.clone();
    }
    let is_unchanged = !run.question && blocks.concat() == DOCUMENT && !run.reply.is_empty();
    let hint =
        if is_unchanged { "\nThe model wrote words and made no edit. Its server may not support tools." } else { "" };
    format!(
        "The run ended as {}.\nThe document: {:?}\nThe reply: {:?}{hint}",
        json!(run.outcome),
        blocks.concat(),
        run.reply
    )
}
