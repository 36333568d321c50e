//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use crate::auth::{Access, Actor, Claims, Keys};
use crate::config::{Config, DataFolder, parse_duration};
use crate::store::StoreLocation;
use crate::store::backup::{Contents, backup, restore};

/// A Yjs sync server with private AI drafts
#[derive(Debug, clap::Parser)]
#[command(name = "yfork", version)]
pub enum Cli {
    /// Run the server
    Serve(Box<Config>),
    /// Print an access token
    Token(TokenOptions),
    /// Copy the store to a file, even while it is being served
    Backup(BackupOptions),
    /// Fill a new store from a backup
    Restore(BackupOptions),
    /// Make documents of files, or of a Hocuspocus SQLite database
    Import(crate::transfer::ImportOptions),
    /// Write every document to a file
    Export(crate::transfer::ExportOptions),
}

#[derive(Debug, clap::Args)]
pub struct BackupOptions {
    /// The backup
    file: PathBuf,

    #[command(flatten)]
    store: StoreLocation,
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

    /// A name, or a prefix ending in *, with none, read, suggest or write; repeat for several
    #[arg(long, value_name = "PATTERN=ACCESS", default_value = "*=write", value_parser = parse_grant)]
    doc: Vec<(String, Access)>,

    /// Make the token of an agent that drafts for the user
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    agent: Option<String>,

    /// Allow the admin routes
    #[arg(long, conflicts_with = "agent")]
    admin: bool,

    /// How long the token lasts
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = parse_duration)]
    ttl: Duration,
}

impl Cli {
    pub fn run(self) -> anyhow::Result<()> {
        crate::monitoring::start_logging()?;
        match self {
            Self::Serve(config) => tokio::runtime::Runtime::new()?.block_on(crate::serve::run(*config)),
            Self::Token(options) => print_token(options),
            Self::Backup(BackupOptions { file, store }) => backup(&store, &file).map(|held| report("Backed up", held)),
            Self::Restore(BackupOptions { file, store }) => restore(&store, &file).map(|held| report("Restored", held)),
            Self::Import(options) => crate::transfer::import(options),
            Self::Export(options) => crate::transfer::export(options),
        }
    }
}

fn report(done: &str, Contents { documents, open_forks }: Contents) {
    println!("{done}. Documents: {documents}. Open forks: {open_forks}.");
}

fn print_token(options: TokenOptions) -> anyhow::Result<()> {
    let claims = Claims {
        name: options.name,
        docs: options.doc.into_iter().collect(),
        act: options.agent.map(|sub| Actor { sub }),
        admin: options.admin,
        ..Claims::new(options.user, options.ttl)
    };
    println!("{}", Keys::load(&options.data)?.sign(&claims)?);
    Ok(())
}

fn parse_grant(text: &str) -> Result<(String, Access), String> {
    let split = text.rsplit_once('=').filter(|(pattern, _)| !pattern.is_empty());
    let (pattern, access) = split.ok_or("expected PATTERN=ACCESS, such as 'team-a/*=write'")?;
    let access = clap::ValueEnum::from_str(access.trim(), true);
    Ok((pattern.into(), access.map_err(|_| "the access is none, read, suggest or write")?))
}
