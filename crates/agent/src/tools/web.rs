//! The `WebFetch` tool, which fetches a page as text.

use std::time::Duration;

use reqwest::Url;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use serde::Deserialize;
use ttypool_gateway::web;

use super::context::ToolContext;
use super::{Output, off_thread};
use crate::approval::{ApprovalRequest, Permission};
use crate::event::Entry;

const FETCH_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 5;
const MAX_PAGE_BYTES: usize = 4 << 20;
const COLUMNS: usize = 200;

#[derive(Deserialize)]
pub struct FetchArguments {
    url: String,
    prompt: Option<String>,
    #[serde(default)]
    offset: usize,
}

fn failed(error: reqwest::Error) -> String {
    format!("Cannot fetch it: {}.", web::with_causes(&error))
}

pub async fn fetch(
    context: &ToolContext<'_>,
    FetchArguments { url, prompt, offset }: FetchArguments,
) -> Output {
    let mut response =
        follow(context, Url::parse(&url).map_err(|error| format!("{url} is no URL: {error}."))?)
            .await?;
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    let kind = kind.unwrap_or_default().to_lowercase();
    let status = response.status();
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes.extend(chunk);
        if bytes.len() > MAX_PAGE_BYTES {
            return Err(format!("The page is over {} MiB.", MAX_PAGE_BYTES >> 20));
        }
    }
    if bytes.contains(&0) {
        return Err(format!("The page is binary ({kind}, {} bytes).", bytes.len()));
    }
    let page = off_thread(move |_| match kind.contains("html") {
        true => html2text::from_read(&bytes[..], COLUMNS)
            .map_err(|error| format!("Cannot read the page: {error}.")),
        false => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    });
    let page = page.await?;
    let start = page.floor_char_boundary(offset);
    let end = page.floor_char_boundary(start + context.max_result_bytes / 2);
    let mut text = page[start..end].to_owned();
    if end < page.len() {
        text += &format!("\n[There is more: read on with offset {end}.]");
    }
    text.extend(prompt.map(|prompt| format!("\n[You were looking for: {prompt}]")));
    if status.is_success() {
        Ok(text)
    } else {
        Err(format!("The server answered {status}.\n{text}"))
    }
}

/// Requests `url` and follows its redirects. Each site on the way needs its own approval.
async fn follow(context: &ToolContext<'_>, mut url: Url) -> Result<reqwest::Response, String> {
    let mut approved = None;
    for _ in 0..=MAX_REDIRECTS {
        if !["http", "https"].contains(&url.scheme()) {
            return Err(format!("Only http and https are fetched, and not {url}."));
        }
        let site = url.origin().ascii_serialization();
        if approved.replace(site.clone()).as_ref() != Some(&site) {
            let proposal = Some(Entry::Proposal { text: url.to_string(), is_diff: false });
            let permission =
                Permission::Rule { rule: format!("WebFetch({site})"), in_short: "this site" };
            context
                .approver
                .approve(ApprovalRequest { action: format!("Fetch {url}"), proposal, permission })
                .await?;
        }
        let client = web::client(&url).map_err(|error| error.message)?;
        let response =
            client.get(url.clone()).timeout(FETCH_TIMEOUT).send().await.map_err(failed)?;
        let next = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
        match next {
            Some(next) if response.status().is_redirection() => url = next,
            _ => return Ok(response),
        }
    }
    Err(format!("It redirects more than {MAX_REDIRECTS} times."))
}
