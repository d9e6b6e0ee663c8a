//! `ttypool digest`.

use ttypool_client::Client;
use ttypool_protocol::EndpointId;
use ttypool_protocol::digest::Digest;
use ttypool_protocol::ops::ReadDigest;

use crate::arguments::duration_ms;
use crate::output::{Outcome, Output, Tint, age};
use crate::table::Table;

/// Tell what has finished, failed and changed while you were away, and what waits
///
/// It reads the pool's own records on every machine. No agent is asked, and nothing is marked as seen.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ttypool digest\n  ttypool digest --since 2d --json")]
pub struct Args {
    /// How far back to look
    #[arg(long, value_name = "DURATION", value_parser = duration_ms, default_value = "8h")]
    since: u64,
    /// Ask only this machine
    #[arg(long, value_name = "ID")]
    endpoint: Option<EndpointId>,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let digest = Client::from_env()?
            .call(ReadDigest { since_ms: Some(self.since), endpoint: self.endpoint })?;
        out.note_unreachable(&digest.unreachable);
        out.note_each(digest.warnings.clone());
        if digest.sections().iter().all(|(_, list)| list.is_empty()) && !out.is_json() {
            out.note("nothing has happened, and nothing waits");
        }
        out.result("digest", &digest, || page(&digest, out))
    }
}

fn page(digest: &Digest, out: &Output) -> String {
    let tints = [Tint::Yellow, Tint::Red, Tint::Green, Tint::Plain];
    let mut sections = Vec::new();
    for ((heading, list), tint) in
        digest.sections().into_iter().zip(tints).filter(|(own, _)| !own.1.is_empty())
    {
        let mut table = Table::default();
        for news in list {
            table.push([
                (format!("  {}", news.target), Tint::Plain),
                (format!("{} ago", age(news.at)), Tint::Dim),
                (news.with_files(), Tint::Plain),
            ]);
        }
        sections.push(format!("{}\n{}", out.tinted(tint, heading), table.render_to_fit(out)));
    }
    sections.join("\n")
}
