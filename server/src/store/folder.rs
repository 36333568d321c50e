//! The data folder.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::common::advice::Advise;

#[derive(Clone, Debug, clap::Args)]
pub struct DataFolder {
    /// Folder for the store and the secret
    #[arg(long = "data", env = "YFORK_DATA", value_name = "DIR", default_value = "./yfork-data")]
    path: PathBuf,
}

impl DataFolder {
    pub const ADVICE: &str = "Let this user write to the folder, or choose another with --data.";

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder's path. A new folder is private to its owner, since it holds drafts and the secret.
    pub fn create(&self) -> anyhow::Result<&Path> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.path);
        created
            .with_context(|| format!("cannot create the data folder {}", self.path.display()))
            .advise(Self::ADVICE)?;
        Ok(&self.path)
    }
}
