//! `ttypool usage`.

use ttypool_client::Client;
use ttypool_config::duration;
use ttypool_protocol::EndpointId;
use ttypool_protocol::ops::ReadUsage;
use ttypool_protocol::usage::{Grouping, Usage, UsageReport};

use crate::arguments::duration_ms;
use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

/// Show the tokens that agents have used, and their cost
///
/// It reads the stores of Claude Code, Codex and the built-in agent, so it also counts what has run
/// outside the pool. The cost is at list prices, whatever your plan.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ttypool usage --since 7d\n  ttypool usage --by session --json"
)]
pub struct Args {
    /// What each row stands for
    #[arg(long, value_enum, ignore_case = true, default_value = "day")]
    by: By,
    /// Count only what is newer than this [default: all]
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    since: Option<u64>,
    /// Ask this machine, in place of the local one
    #[arg(long, value_name = "ID")]
    endpoint: Option<EndpointId>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Session,
    Project,
    Day,
    Agent,
    Model,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let (by, heading) = match self.by {
            By::Session => (Grouping::Session, "SESSION"),
            By::Project => (Grouping::Project, "PROJECT"),
            By::Day => (Grouping::Day, "DAY"),
            By::Agent => (Grouping::Agent, "AGENT"),
            By::Model => (Grouping::Model, "MODEL"),
        };
        let origin = ttypool_client::origin();
        let report = Client::from_env()?.call(ReadUsage {
            by,
            since_ms: self.since,
            endpoint: self.endpoint,
            origin,
        })?;
        out.note_each(report.warnings.clone());
        if report.items.is_empty() && !out.is_json() {
            out.note("no agent's store has a request");
            return Ok(0);
        }
        let code = out.result("usage", &report, || page(&report, by, heading, out))?;
        if !report.total.unpriced_models.is_empty() {
            let models = report.total.unpriced_models.join(", ");
            out.note(format!(
                r#"no price is known for {models}; the config can give one, as [prices."MODEL"]"#
            ));
        }
        Ok(code)
    }
}

fn page(report: &UsageReport, by: Grouping, heading: &str, out: &Output) -> String {
    let mut table = Table::default();
    let of_sessions = ["CONTEXT", "DIRECTORY"].into_iter().filter(|_| by == Grouping::Session);
    table.heading([heading].into_iter().chain(Usage::HEADINGS).chain(of_sessions));
    for row in report.items.iter().chain(Some(&report.total).filter(|_| report.items.len() > 1)) {
        let name = row.session.as_ref().map(|own| own.name(&row.key)).unwrap_or(row.key.clone());
        let more = row.session.iter().flat_map(|own| [own.context(), own.directory.clone()]);
        table.push(
            [name].into_iter().chain(row.cells()).chain(more).map(|text| (text, Tint::Plain)),
        );
    }
    let limits =
        report.limits.iter().map(|limit| limit.in_words(&duration::until(limit.resets_at)));
    table.render_to_fit(out) + &lines(limits)
}
