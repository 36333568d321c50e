//! Why a socket is closed.

use std::fmt::Display;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};

use crate::common::ApiError;
use crate::common::metrics::METRICS;

/// A WebSocket close code and its reason. y-websocket reconnects after every code but 4400 to 4499.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Close {
    pub code: u16,
    pub reason: String,
}

impl Close {
    pub const NORMAL: u16 = 1000;
    pub const FAILED: u16 = 1011;
    pub const RESTARTING: u16 = 1012;
    pub const TRY_LATER: u16 = 1013;
    pub const TOKEN_EXPIRED: u16 = 4001;
    pub const MALFORMED: u16 = 4400;

    pub fn new(code: u16, reason: impl Display) -> Self {
        Self { code, reason: reason.to_string() }
    }

    pub fn malformed(reason: impl Display) -> Self {
        Self::new(Self::MALFORMED, reason)
    }

    pub fn try_later(reason: impl Display) -> Self {
        Self::new(Self::TRY_LATER, reason)
    }

    /// Whether connecting again would meet the same refusal.
    pub fn is_final(&self) -> bool {
        (4400..4500).contains(&self.code)
    }

    /// Counts a refusal under the flag of its limit, if the reason ends with one, or else under its code.
    pub fn count(&self) {
        let cause = match self.code {
            Self::NORMAL | Self::RESTARTING => return,
            Self::TRY_LATER | 4413 => self.reason.strip_suffix(')').and_then(|reason| reason.rsplit_once("(--")),
            _ => None,
        };
        let code = self.code.to_string();
        METRICS.refusals.with_label_values(&["socket", cause.map_or(&code, |(_, flag)| flag)]).inc();
    }

    /// The close frame's payload, which has room for 123 bytes of the reason.
    pub fn payload(&self) -> Vec<u8> {
        let end = (0..=123).rev().find(|&end| self.reason.is_char_boundary(end)).unwrap_or(0);
        [&self.code.to_be_bytes(), &self.reason.as_bytes()[..end]].concat()
    }
}

impl From<ApiError> for Close {
    fn from(error: ApiError) -> Self {
        let code = match error.status {
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => Self::TRY_LATER,
            StatusCode::UNPROCESSABLE_ENTITY => Self::MALFORMED,
            StatusCode::GONE => 4404,
            status if status.is_client_error() => 4000 + status.as_u16(),
            _ => Self::FAILED,
        };
        Self { code, reason: error.message }
    }
}
