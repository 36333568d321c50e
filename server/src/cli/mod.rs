//! The command line.

mod check_model;
mod config;
mod logging;
mod maintenance;
mod serve;
#[cfg(test)]
mod tests;
mod transfer;
mod welcome;

use std::io::IsTerminal;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, CommandFactory, FromArgMatches};

use crate::common::Access;
use crate::common::units::parse_duration;
use crate::service::auth::{Actor, Claims, Keys, Parties};
use crate::store::DataFolder;
use config::Config;
use maintenance::{BackupOptions, CheckOptions};
use transfer::{ExportOptions, ImportOptions, export, import};

const GETTING_STARTED: &str = "\
Start with `yfork serve`, which needs no settings. `yfork help COMMAND` lists a command's options.";

const SERVE_HELP: &str = "\
Variables that have no flag:
  YFORK_SECRET           Signs tokens; at least 32 bytes [default: one made in the data folder]
  YFORK_SECRET_PREVIOUS  Still verifies tokens while the secret is being changed
  YFORK_MODEL_KEY        The model's key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
  YFORK_WEBHOOK_SECRET   Signs webhooks, and requests to --authorize-url
  YFORK_LOG              The log's filter [default: warn,yfork=info]
  YFORK_LOG_FORMAT       json or text [default: text on a terminal]

A SIZE is written as 4096, 64KiB or 20MB, and a TIME as 500ms, 30s, 15m, 12h or 30d.

Examples:
  yfork serve
  yfork serve --listen 0.0.0.0:1234 --data /var/lib/yfork
  ANTHROPIC_API_KEY=KEY yfork serve --provider anthropic --model NAME";

const TOKEN_HELP: &str = "\
The token is signed with YFORK_SECRET, or else with the secret in the data folder, so give the server's own.

Examples:
  yfork token --user alice
  yfork token --user bob --doc 'team-a/*=suggest' --doc handbook=read --ttl 1h
  yfork token --user alice --agent release-bot";

const BACKUP_HELP: &str = "\
The file holds documents, versions and private drafts, but not the secret.

Example:
  yfork backup yfork.backup --data ./yfork-data";

const RESTORE_HELP: &str = "\
It never overwrites: the store must be empty, with no server on it. Any backup fits either kind of store.

Example:
  yfork restore yfork.backup --data ./new-data";

const CHECK_HELP: &str = "\
It verifies every row, names each damaged document, and exits with 1 if it finds any damage.

Example:
  yfork check --data ./yfork-data";

const IMPORT_HELP: &str = "\
Stop the server first. A file's path, less its extension, names its document. No existing content is changed.

Examples:
  yfork import ./wiki --editor blocknote
  yfork import ./hocuspocus.sqlite";

const EXPORT_HELP: &str = "\
It works while the server runs. Versions and drafts are left out: `yfork backup` keeps those.

Example:
  yfork export ./out --format markdown";

const CHECK_MODEL_HELP: &str = "\
It takes the flags and variables that `yfork serve` does, and needs no server and no data folder. It shows the provider's
own words for an error, and exits with 1 if a task fails.

Example:
  ANTHROPIC_API_KEY=KEY yfork check-model --provider anthropic --model NAME";

/// A Yjs sync server with private AI drafts
#[derive(Debug, clap::Parser)]
#[command(name = "yfork", version, max_term_width = 120, after_help = GETTING_STARTED)]
pub enum Cli {
    /// Run the server
    #[command(after_help = SERVE_HELP)]
    Serve(Box<Config>),
    /// Print an access token
    #[command(after_help = TOKEN_HELP)]
    Token(TokenOptions),
    /// Copy the store to a file, even while it is being served
    #[command(after_help = BACKUP_HELP)]
    Backup(BackupOptions),
    /// Fill a new store from a backup
    #[command(after_help = RESTORE_HELP)]
    Restore(BackupOptions),
    /// Look for damage in the store, even while it is being served
    #[command(after_help = CHECK_HELP)]
    Check(CheckOptions),
    /// Make documents of files, or of a Hocuspocus SQLite database
    #[command(after_help = IMPORT_HELP)]
    Import(ImportOptions),
    /// Write every document to a file
    #[command(after_help = EXPORT_HELP)]
    Export(ExportOptions),
    /// Try the configured models on a few small tasks
    #[command(after_help = CHECK_MODEL_HELP)]
    CheckModel(Box<crate::assistant::AssistantSettings>),
}

#[derive(Debug, clap::Args)]
pub struct TokenOptions {
    /// The user's id
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    user: String,

    /// The name that others see
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    data: DataFolder,

    /// A document's name, or a prefix ending in *, with none, read, suggest or write; repeat for several
    #[arg(long, value_name = "PATTERN=ACCESS", default_value = "*=write", value_parser = parse_grant)]
    doc: Vec<(String, Access)>,

    /// Make the token of an agent that drafts for the user
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,

    /// Allow the admin routes
    #[arg(long, conflicts_with = "agent")]
    admin: bool,

    /// How long the token lasts, such as 15m, 12h or 30d
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = parse_duration)]
    ttl: Duration,

    #[command(flatten)]
    parties: Parties,
}

impl Cli {
    /// Reads the arguments and the environment. It exits after `--help` or a usage error.
    pub fn read() -> Self {
        let command = Self::command().mut_subcommands(|command| command.mut_args(ignore_empty_variable));
        let cli = command.try_get_matches().and_then(|matches| Self::from_arg_matches(&matches));
        cli.unwrap_or_else(|error| with_tip(error).exit())
    }

    pub fn run(self) -> anyhow::Result<()> {
        logging::start_logging()?;
        match self {
            Self::Serve(config) => crate::host::runtime::build()?.block_on(serve::run(*config)),
            Self::Token(options) => print_token(options),
            Self::Backup(options) => maintenance::backup(options),
            Self::Restore(options) => maintenance::restore(options),
            Self::Check(options) => maintenance::check(options),
            Self::Import(options) => import(options),
            Self::Export(options) => export(options),
            Self::CheckModel(settings) => check_model::run(&settings),
        }
    }
}

/// `YFORK_MODEL=` is how a settings file leaves something unset.
fn ignore_empty_variable(arg: Arg) -> Arg {
    let is_empty = arg.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    if is_empty { arg.env(None) } else { arg }
}

fn with_tip(mut error: clap::Error) -> clap::Error {
    let Some(ContextValue::String(arg)) = error.get(ContextKind::InvalidArg) else { return error };
    let tip = match arg.split(' ').next() {
        Some("--provider") => "for Ollama, Gemini and other services, use 'openai-compatible' with --model-url",
        Some("--port" | "--host") => "give the address and the port together, as in --listen 127.0.0.1:1234",
        _ => return error,
    };
    error.remove(ContextKind::SuggestedArg);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}

fn print_token(options: TokenOptions) -> anyhow::Result<()> {
    let claims = Claims {
        name: options.name,
        docs: options.doc.into_iter().collect(),
        act: options.agent.map(|sub| Actor { sub }),
        admin: options.admin,
        ..Claims::new(options.user, options.ttl)
    };
    let folder = options.data.path();
    let existed = folder.exists();
    println!("{}", Keys::load(&options.data, &options.parties)?.sign(&claims)?);
    if !existed && folder.exists() && std::io::stderr().is_terminal() {
        eprintln!(
            "\nThis made a new secret in {}, so only a server that runs on that folder takes the token.",
            folder.display()
        );
        eprintln!("If your server has another folder, name it with --data.");
    }
    Ok(())
}

fn parse_grant(text: &str) -> Result<(String, Access), String> {
    let split = text.rsplit_once('=').filter(|(pattern, _)| !pattern.is_empty());
    let (pattern, access) = split.ok_or("expected PATTERN=ACCESS, such as 'team-a/*=write'")?;
    let access = clap::ValueEnum::from_str(access.trim(), true);
    Ok((pattern.into(), access.map_err(|_| "the access is none, read, suggest or write")?))
}
