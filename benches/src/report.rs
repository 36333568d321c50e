//! The results, as a Markdown table.

use std::time::Duration;

use clap::ValueEnum;

use crate::scenario::Scenario;
use crate::server::{Product, Usage};

/// A run in which every delivery arrived and the sampled clients converged.
pub struct Measurement {
    pub usage: Usage,
    /// How long each delivery or join took, in ascending order.
    pub latencies: Vec<Duration>,
    /// What else the run showed, if anything.
    pub note: String,
}

impl Measurement {
    pub fn new(usage: Usage, mut latencies: Vec<Duration>) -> Self {
        latencies.sort_unstable();
        Self { usage, latencies, note: String::new() }
    }

    pub fn cpu_micros_each(&self) -> f64 {
        self.usage.cpu.as_secs_f64() * 1e6 / self.latencies.len() as f64
    }

    fn latency_millis(&self, percentile: usize) -> f64 {
        self.latencies[(self.latencies.len() - 1) * percentile / 100].as_secs_f64() * 1e3
    }
}

pub struct Row {
    pub scenario: Scenario,
    pub product: Product,
    pub result: anyhow::Result<Measurement>,
}

impl Row {
    /// The run with the median CPU, or one that failed.
    pub fn median(mut runs: Vec<Self>) -> Option<Self> {
        let cpu = |run: &Self| run.result.as_ref().ok().map(|measured| measured.usage.cpu);
        runs.sort_by_key(cpu);
        let middle = if runs.first()?.result.is_err() { 0 } else { runs.len() / 2 };
        Some(runs.swap_remove(middle))
    }

    /// The row, with ratios to yfork's if that is among `rows`.
    pub fn line(&self, rows: &[Row]) -> String {
        let head = format!("| {} | {} |", name(&self.scenario), name(&self.product));
        let measured = match &self.result {
            Ok(measured) => measured,
            Err(error) => return format!("{head} failed: {error:#} | | | | | | |"),
        };
        let yfork = rows.iter().find(|row| row.scenario == self.scenario && row.product == Product::Yfork);
        let yfork = yfork.and_then(|row| row.result.as_ref().ok());
        let ratio =
            |of: fn(&Measurement) -> f64| yfork.map_or(String::new(), |base| format!("{:.1}", of(measured) / of(base)));
        format!(
            "{head} {} | {:.2} | {} | {:.1} | {:.1} | {:.0} | {} |",
            measured.latencies.len(),
            measured.cpu_micros_each(),
            ratio(Measurement::cpu_micros_each),
            measured.latency_millis(50),
            measured.latency_millis(99),
            measured.usage.peak_mebibytes,
            ratio(|measured| measured.usage.peak_mebibytes),
        )
    }
}

pub fn print_table(rows: &[Row]) {
    println!(
        "| Scenario | Server | Deliveries | CPU each (µs) | × yfork | p50 (ms) | p99 (ms) | Peak RSS (MiB) | × yfork |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    for row in rows {
        println!("{}", row.line(rows));
    }
    println!();
    for Row { scenario, product, result } in rows {
        if let Some(measured) = result.as_ref().ok().filter(|measured| !measured.note.is_empty()) {
            println!("- {}, {}: {}.", name(scenario), name(product), measured.note);
        }
    }
}

pub fn name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
