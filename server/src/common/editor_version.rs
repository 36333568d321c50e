//! The version of an app's editor, by which outdated ones are turned away.

use std::fmt;
use std::str::FromStr;

/// Numbers with dots between them, such as `7` or `2.10.1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EditorVersion(Vec<u64>);

impl FromStr for EditorVersion {
    type Err = &'static str;

    /// What follows `-` or `+`, as in `2.0.0-beta`, does not count.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let release = text.trim().trim_start_matches('v').split(['-', '+', ' ']).next().unwrap_or_default();
        let numbers = release.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>();
        let mut numbers = numbers.map_err(|_| "expected a version such as 7 or 2.10.1")?;
        while numbers.len() > 1 && numbers.last() == Some(&0) {
            numbers.pop();
        }
        Ok(Self(numbers))
    }
}

impl fmt::Display for EditorVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&Vec::from_iter(self.0.iter().map(u64::to_string)).join("."))
    }
}
