//! `ttypool mcp`.

use std::time::Duration;

use ttypool_config::{Places, duration};
use ttypool_gateway::mcp;

use crate::output::Outcome;

/// Serve the pool to an agent over MCP, on standard input and output
///
/// New terminals get this command's environment and directory. `ttypool setup` adds it to the
/// agents that you have.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add pool -- ttypool mcp --timeout 5m")]
pub struct Args {
    /// When a wait that names no time-out answers "still running"; keep it below the client's limit
    /// [default: 45s]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<Duration>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let origin = ttypool_client::origin();
        mcp::serve_stdio(
            Places::from_env()?,
            origin,
            self.timeout.unwrap_or(mcp::DEFAULT_TIMEOUT),
        )?;
        Ok(0)
    }
}
