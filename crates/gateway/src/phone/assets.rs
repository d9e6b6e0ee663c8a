//! The page's files, which are built into the binary. Each page holds its own script and style.

use std::sync::LazyLock;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::secret::sha256;
use crate::http::refusal;

pub const POLICY: &str = "default-src 'none'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; img-src 'self'; manifest-src 'self'; worker-src 'self'";

macro_rules! text_of {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../../page/", $name))),*) };
}

/// A browser needs these to install the page, also before it is paired. They tell nothing of the pool.
const PUBLIC_FILES: [(&str, &str, &[u8]); 5] = [
    ("/manifest.json", "application/manifest+json", text_of!("manifest.json").as_bytes()),
    ("/worker.js", "text/javascript; charset=utf-8", text_of!("worker.js").as_bytes()),
    ("/icon.svg", "image/svg+xml", text_of!("icon.svg").as_bytes()),
    ("/icon-192.png", "image/png", include_bytes!("../../page/icon-192.png")),
    ("/icon-512.png", "image/png", include_bytes!("../../page/icon-512.png")),
];

struct Page {
    html: String,
    policy: String,
}

impl Page {
    fn new(html: &str, style: &str, script: &str) -> Self {
        let hash = |text: &str| BASE64_STANDARD.encode(sha256(text.as_bytes()));
        let (script_hash, style_hash) = (hash(script), hash(style));
        Self {
            html: html.replace("/* style */", style).replace("/* script */", script),
            policy: format!(
                "{POLICY}; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'"
            ),
        }
    }

    fn respond(&'static self) -> Response {
        ([(CONTENT_SECURITY_POLICY, self.policy.as_str())], Html(self.html.as_str()))
            .into_response()
    }
}

pub async fn page() -> Response {
    static PAGE: LazyLock<Page> = LazyLock::new(|| {
        let style = text_of!("base.css" "home.css" "session.css" "review.css");
        Page::new(text_of!("index.html"), style, include_str!(concat!(env!("OUT_DIR"), "/page.js")))
    });
    PAGE.respond()
}

/// Returns the page for a browser that is not paired.
pub fn pairing_page() -> Response {
    static PAGE: LazyLock<Page> = LazyLock::new(|| {
        Page::new(text_of!("pair.html"), text_of!("base.css"), text_of!("pair.js"))
    });
    PAGE.respond()
}

pub fn public_files<S: Clone + Send + Sync + 'static>() -> Router<S> {
    PUBLIC_FILES.into_iter().fold(Router::new(), |router, (path, kind, bytes)| {
        router.route(path, get(async move || ([(CONTENT_TYPE, kind)], bytes)))
    })
}

pub async fn not_found() -> Response {
    refusal(StatusCode::NOT_FOUND, "no_route", "there is no such file", "the page is at /")
}
