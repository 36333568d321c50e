//! The commands `backup`, `restore` and `check`.

use std::path::PathBuf;

use anyhow::bail;

use crate::store::{self, Damage, Inventory, StoreLocation};

const REMEDY: &str =
    "Restore an intact version of a damaged document, or delete it. `yfork check --repair` clears other damage.";

#[derive(Debug, clap::Args)]
pub struct BackupOptions {
    /// The backup's path
    file: PathBuf,

    #[command(flatten)]
    store: StoreLocation,
}

#[derive(Debug, clap::Args)]
pub struct CheckOptions {
    #[command(flatten)]
    store: StoreLocation,

    /// Keep what is intact and drop the rest; stop the server first
    #[arg(long)]
    repair: bool,
}

pub fn backup(BackupOptions { file, store }: BackupOptions) -> anyhow::Result<()> {
    let (inventory, written) = store::backup(&store, &file)?;
    if !inventory.damage.is_empty() {
        list("Damaged", &inventory.damage);
        let kept = if written == file { String::new() } else { format!(", and {} is unchanged", file.display()) };
        bail!("the store is damaged, so {} holds only what is intact{kept}\n{REMEDY}", written.display());
    }
    summarize("Backed up", &inventory);
    Ok(())
}

pub fn restore(BackupOptions { file, store }: BackupOptions) -> anyhow::Result<()> {
    let inventory = store::restore(&store, &file)?;
    list("Damaged when it was backed up", &inventory.damage);
    summarize("Restored", &inventory);
    Ok(())
}

pub fn check(CheckOptions { store, repair }: CheckOptions) -> anyhow::Result<()> {
    if repair {
        list("Found", &store::repair(&store)?);
    }
    let inventory = store::check(&store)?;
    if !inventory.damage.is_empty() {
        list(if repair { "Still damaged" } else { "Damaged" }, &inventory.damage);
        bail!("the store is damaged\n{REMEDY}");
    }
    summarize("Intact", &inventory);
    Ok(())
}

fn list(heading: &str, damage: &[Damage]) {
    damage.iter().for_each(|damage| eprintln!("{heading}: {damage}"));
}

fn summarize(result: &str, Inventory { documents, open_forks, .. }: &Inventory) {
    println!("{result}. Documents: {documents}. Open forks: {open_forks}.");
}
