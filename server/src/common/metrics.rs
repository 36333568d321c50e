//! Every Prometheus metric. Labels take their values from fixed sets, never from names or content.

use std::sync::LazyLock;

use prometheus::{
    Histogram, HistogramVec, IntCounter, IntCounterVec, IntGauge, TextEncoder, register_histogram,
    register_histogram_vec, register_int_counter, register_int_counter_vec, register_int_gauge,
};

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics::new().expect("the metrics' names are valid"));

const QUICK_SECONDS: [f64; 13] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.035, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];
const MODEL_SECONDS: [f64; 9] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 120.0];

pub struct Metrics {
    pub connections: IntGauge,
    pub loaded_documents: IntGauge,
    pub mailbox_bytes: IntGauge,
    pub request_memory: IntGauge,
    pub updates: IntCounter,
    pub delivery_seconds: Histogram,
    pub store_up: IntGauge,
    pub store_queue: IntGauge,
    pub commit_seconds: Histogram,
    pub commit_failures: IntCounter,
    pub open_forks: IntGauge,
    pub closed_forks: IntCounterVec,
    pub active_runs: IntGauge,
    pub runs: IntCounterVec,
    pub model_tokens: IntCounterVec,
    pub model_errors: IntCounterVec,
    pub first_output_seconds: Histogram,
    pub refusals: IntCounterVec,
    pub http_requests: IntCounterVec,
    pub http_seconds: HistogramVec,
    pub pending_webhooks: IntGauge,
    pub webhook_attempts: IntCounterVec,
}

impl Metrics {
    #[rustfmt::skip]
    fn new() -> prometheus::Result<Self> {
        let gauge = |name: &str, help: &str| register_int_gauge!(name, help);
        let counter = |name: &str, help: &str| register_int_counter!(name, help);
        let histogram = |name: &str, help: &str, buckets: &[f64]| register_histogram!(name, help, buckets.to_vec());
        Ok(Self {
            connections: gauge("yfork_connections", "Open WebSockets.")?,
            loaded_documents: gauge("yfork_documents_loaded", "Documents in memory.")?,
            mailbox_bytes: gauge("yfork_document_queue_bytes", "Messages and commands that wait for their documents.")?,
            request_memory: gauge("yfork_request_memory_bytes", "What large requests have reserved.")?,
            updates: counter("yfork_updates_total", "Yjs updates from sockets, in batches that changed a document.")?,
            delivery_seconds: histogram("yfork_delivery_seconds",
                "From a document taking a batch's first update to the batch being handed to every socket.", &QUICK_SECONDS)?,
            store_up: gauge("yfork_store_up", "1 while the store reads and writes.")?,
            store_queue: gauge("yfork_store_queue_batches", "Batches of writes that are not on disk yet.")?,
            commit_seconds: histogram("yfork_store_commit_seconds", "One store transaction, with its fsync.", &QUICK_SECONDS)?,
            commit_failures: counter("yfork_store_commit_failures_total", "Store transactions that failed.")?,
            open_forks: gauge("yfork_forks_open", "Open forks in the store.")?,
            closed_forks: counters("yfork_forks_closed_total", "Forks closed. Expiry counts as a reject.",
                "reason", &["accept", "reject"])?,
            active_runs: gauge("yfork_runs_active", "Runs that are going, outside writers' included.")?,
            runs: counters("yfork_runs_total", "Runs that ended, outside writers' included.",
                "outcome", &["done", "stopped", "refused", "truncated", "step_limit", "failed"])?,
            model_tokens: counters("yfork_model_tokens_total", "Tokens of the server's model. Input includes cached input.",
                "kind", &["input", "cached_input", "output"])?,
            model_errors: counters("yfork_model_errors_total", "Model calls that failed for good.",
                "code", &["network_error", "provider_error", "parse_error"])?,
            first_output_seconds: histogram("yfork_model_first_output_seconds",
                "From asking the model to its first output, with retries.", &MODEL_SECONDS)?,
            refusals: register_int_counter_vec!("yfork_refusals_total",
                "Error answers by code, and sockets closed by the server by limit or close code.", &["transport", "cause"])?,
            http_requests: register_int_counter_vec!("yfork_http_requests_total",
                "HTTP requests answered.", &["method", "route", "status"])?,
            http_seconds: register_histogram_vec!("yfork_http_request_seconds",
                "From a request to its answer's headers.", &["method", "route"], QUICK_SECONDS.to_vec())?,
            pending_webhooks: gauge("yfork_webhooks_pending", "Events in the store's outbox.")?,
            webhook_attempts: counters("yfork_webhook_attempts_total", "Attempts to deliver an event.",
                "result", &["delivered", "failed", "abandoned"])?,
        })
    }

    pub fn render(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&prometheus::gather())
    }
}

/// Counters that start at zero, so that a rate sees the first increase.
fn counters(name: &str, help: &str, label: &str, values: &[&str]) -> prometheus::Result<IntCounterVec> {
    let counters = register_int_counter_vec!(name, help, &[label])?;
    values.iter().for_each(|value| counters.with_label_values(&[value]).reset());
    Ok(counters)
}
