//! The page's files, which are built into the binary.

use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::secret::sha256;
use crate::http::refusal;

macro_rules! policy {
    ($sources:literal) => {
        concat!("default-src 'none'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; ", $sources)
    };
}
pub const POLICY: &str =
    policy!("script-src 'self'; style-src 'self'; img-src 'self'; manifest-src 'self'");

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../page/", $name)))),*] };
}
const FILES: &[(&str, &str)] = files!(
    "index.html" "base.css" "style.css" "icon.svg" "manifest.json" "worker.js" "main.js" "dom.js" "link.js"
    "outbox.js" "tiles.js" "question.js" "inbox.js" "list.js" "terminal.js" "screen.js" "spans.js" "typing.js"
    "push.js" "gist.js" "history.js" "notices.js" "steady.js" "keys.js" "queue.js"
);

pub async fn serve(uri: Uri) -> Response {
    let wanted = Some(uri.path().trim_start_matches('/'))
        .filter(|name| !name.is_empty())
        .unwrap_or("index.html");
    let Some((name, text)) = FILES.iter().find(|(name, _)| *name == wanted) else {
        return refusal(
            StatusCode::NOT_FOUND,
            "no_route",
            "there is no such file",
            "the page is at /",
        );
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("json") => "application/manifest+json",
        _ => "text/javascript; charset=utf-8",
    };
    ([(CONTENT_TYPE, kind)], *text).into_response()
}

/// Returns the page for a browser that is not paired. It holds its own script and style, since
/// nothing else is served to such a browser.
pub fn pairing_page() -> Response {
    let script = include_str!("../../page/pair.js");
    let style = include_str!("../../page/base.css");
    let hash = |text: &str| BASE64_STANDARD.encode(sha256(text.as_bytes()));
    let policy = format!(
        policy!("script-src 'sha256-{}'; style-src 'sha256-{}'"),
        hash(script),
        hash(style)
    );
    let page = include_str!("../../page/pair.html")
        .replace("/* base.css */", style)
        .replace("/* pair.js */", script);
    ([(CONTENT_SECURITY_POLICY, policy)], Html(page)).into_response()
}
