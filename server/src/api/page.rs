//! The bundled page, which the build script makes from `client/page`.

use std::sync::{LazyLock, OnceLock};

use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use utoipa::openapi::path::Operation;
use utoipa::openapi::{Content, ResponseBuilder};

use super::route::Route;
use crate::common::embedded::unzip;

/// The page may use its own files and this server, and nothing else.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Weak, because the plain and the compressed file share it.
const ETAG: &str = concat!("W/\"", env!("YFORK_PAGE_VERSION"), "\"");

struct Asset {
    file: &'static str,
    gzipped: &'static [u8],
    /// Browsers take it compressed, so this is made only if another client asks.
    plain: OnceLock<String>,
}

macro_rules! asset {
    ($file:literal) => {
        Asset {
            file: $file,
            gzipped: include_bytes!(concat!(env!("OUT_DIR"), "/page/", $file, ".gz")),
            plain: OnceLock::new(),
        }
    };
}

static ASSETS: LazyLock<Vec<Asset>> = LazyLock::new(|| include!(concat!(env!("OUT_DIR"), "/page_files.rs")).into());

impl Asset {
    fn path(&self) -> String {
        if self.file == "index.html" { "/".to_owned() } else { format!("/assets/{}", self.file) }
    }

    fn media_type(&self) -> &'static str {
        match self.file.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        }
    }
}

pub fn routes() -> Vec<Route> {
    let route_of = |asset: &'static Asset| {
        let route =
            Route::unlisted(&asset.path(), get(move |request: HeaderMap| async move { serve(asset, &request) }));
        // The names of the parts that load on demand change with each build, so they are no part of the API.
        if asset.file.contains('-') { route } else { route.described_by(Box::new(|| describe(asset))) }
    };
    ASSETS.iter().map(route_of).collect()
}

fn describe(asset: &Asset) -> Operation {
    Operation::builder()
        .tag("Pages")
        .summary(Some("A file of the bundled editor page"))
        .security(Default::default())
        .response("200", ResponseBuilder::new().description("The file").content(asset.media_type(), Content::default()))
        .response("304", ResponseBuilder::new().description("It still has the tag in `If-None-Match`"))
        .build()
}

fn serve(asset: &'static Asset, request: &HeaderMap) -> Response {
    let lists = |name: HeaderName, wanted: &str| {
        let values = request.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        values.flat_map(|value| value.split(',')).any(|value| value.trim() == wanted)
    };
    let headers = [
        (header::CONTENT_TYPE, asset.media_type()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, ETAG),
        (header::VARY, "accept-encoding"),
    ];
    if lists(header::IF_NONE_MATCH, ETAG) {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else if lists(header::ACCEPT_ENCODING, "gzip") {
        (headers, [(header::CONTENT_ENCODING, "gzip")], asset.gzipped).into_response()
    } else {
        (headers, asset.plain.get_or_init(|| unzip(asset.gzipped)).as_str()).into_response()
    }
}
