//! What users have spent on models.

use axum::extract::State;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use crate::api::extract::{Admin, Json, Query};
use crate::api::route::{Route, route};
use crate::api::state::AppState;
use crate::common::ApiError;
use crate::common::error::Failure;
use crate::service::paging::Paging;
use crate::store::UsageRow;

const SECONDS_PER_DAY: i64 = 86_400;

pub fn routes() -> Vec<Route> {
    vec![route!(list)]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Period {
    /// The first UTC day, such as 2027-01-01.
    from: Option<String>,
    /// The last UTC day, which is included.
    to: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct UsagePage {
    usage: Vec<UsageEntry>,
    /// What to pass as `after` for the next page.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct UsageEntry {
    /// A UTC day, such as 2027-01-01.
    day: String,
    tenant: Option<String>,
    /// Null for users who have been erased.
    user: Option<String>,
    model: String,
    runs: u64,
    input_tokens: u64,
    /// A part of the input tokens.
    cached_input_tokens: u64,
    output_tokens: u64,
    #[serde(skip)]
    key: String,
}

/// List the use of models by day, tenant, user and model
#[utoipa::path(
    get, path = "/v1/usage", operation_id = "listUsage", tag = "Assistant",
    params(Period, Paging),
    responses(
        (status = 200, description = "A page, oldest first", body = UsagePage),
        (status = 403, description = "It needs an admin token", body = Failure),
    ),
)]
async fn list(
    State(state): State<AppState>,
    _: Admin,
    Query(Period { from, to }): Query<Period>,
    Query(paging): Query<Paging>,
) -> Result<Json<UsagePage>, ApiError> {
    let days = day_of("from", from)?.unwrap_or(0)..=day_of("to", to)?.unwrap_or(u32::MAX);
    let not_a_key = || ApiError::invalid_request("\"after\" is not the \"next\" of a page");
    let (after, limit) =
        (paging.after().map(|key| row_with_key(&key).ok_or_else(not_a_key)).transpose()?, paging.wanted());
    state.storage.flush().await?;
    let rows = state.storage.read(move |store| store.usage(days.clone(), after.as_ref(), limit)).await?;
    let mut usage = Vec::from_iter(rows.into_iter().map(UsageEntry::from));
    let next = paging.cut(&mut usage, |entry| &entry.key);
    Ok(Json(UsagePage { usage, next }))
}

/// Days since the Unix epoch. A time stands for its day.
fn day_of(parameter: &str, text: Option<String>) -> Result<Option<u32>, ApiError> {
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
    let time = text.parse::<Timestamp>().or_else(|_| Offset::UTC.to_timestamp(text.parse::<Date>()?.into()));
    let not_a_day = |_| ApiError::invalid_request(format!("\"{parameter}\" must be a day, such as 2027-01-31"));
    Ok(Some((time.map_err(not_a_day)?.as_second() / SECONDS_PER_DAY).try_into().unwrap_or(0)))
}

fn row_with_key(key: &str) -> Option<UsageRow> {
    let (day, tenant, user, model) = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(key).ok()?).ok()?;
    Some(UsageRow { day, tenant, user, model, runs: 0, input_tokens: 0, cached_input_tokens: 0, output_tokens: 0 })
}

impl From<UsageRow> for UsageEntry {
    fn from(row: UsageRow) -> Self {
        let UsageRow { day, tenant, user, model, runs, input_tokens, cached_input_tokens, output_tokens } = row;
        let key = BASE64_URL_SAFE_NO_PAD.encode(json!([day, tenant, user, model]).to_string());
        let midnight = Timestamp::from_second(i64::from(day) * SECONDS_PER_DAY).unwrap_or_default();
        let day = Offset::UTC.to_datetime(midnight).date().to_string();
        Self { day, tenant, user, model, runs, input_tokens, cached_input_tokens, output_tokens, key }
    }
}
