//! The log, on standard error.

use std::io::{IsTerminal, stderr};

use anyhow::Context;
use tracing_subscriber::filter::{FilterExt, LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

const DEFAULT_FILTER: &str = "warn,yfork=info";

/// Text for a terminal and a line of JSON an event for anything else, unless `YFORK_LOG_FORMAT` says which.
pub fn start_logging() -> anyhow::Result<()> {
    let is_json = match std::env::var("YFORK_LOG_FORMAT").unwrap_or_default().to_ascii_lowercase().as_str() {
        "" => !stderr().is_terminal(),
        "json" => true,
        "text" => false,
        _ => anyhow::bail!("YFORK_LOG_FORMAT is json or text"),
    };
    let format = fmt::layer().with_writer(stderr).with_target(false);
    let format = if is_json {
        format.json().flatten_event(true).boxed()
    } else {
        format.with_ansi(stderr().is_terminal()).boxed()
    };
    let wanted = wanted_events()?;
    // Libraries log whole requests and frames, which hold tokens and drafts, so no filter may turn that on.
    let allowed = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("rmcp", LevelFilter::OFF)
        .with_target("yfork", LevelFilter::TRACE);
    tracing_subscriber::registry().with(format.with_filter(wanted.and(allowed))).init();
    // A panic's own message can quote the text that it was working on.
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string);
        tracing::error!(location, reason = panic.payload().downcast_ref::<&str>(), "a task panicked");
    }));
    Ok(())
}

fn wanted_events() -> anyhow::Result<Targets> {
    let filter = std::env::var("YFORK_LOG").unwrap_or_default().replace(' ', "");
    let filter = Some(filter.trim_matches(',')).filter(|filter| !filter.is_empty()).unwrap_or(DEFAULT_FILTER);
    filter.parse().with_context(|| format!("YFORK_LOG is not a filter such as {DEFAULT_FILTER}"))
}
