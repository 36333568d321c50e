//! Errors that end a command say what to do next.

use anyhow::anyhow;

pub trait Advise<T> {
    /// Puts `advice` on a line of its own, after the error and its causes.
    fn advise(self, advice: &str) -> anyhow::Result<T>;
}

impl<T> Advise<T> for anyhow::Result<T> {
    fn advise(self, advice: &str) -> anyhow::Result<T> {
        self.map_err(|error| anyhow!("{error:#}\n{advice}"))
    }
}
