//! `ttypool man`.

use std::path::PathBuf;

use serde_json::json;
use ttypool_protocol::Error;

use crate::output::{Outcome, Output, lines};

/// Write a man page for each command, such as ttypool-terminal-wait.1
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ttypool man ~/.local/share/man/man1")]
pub struct Args {
    /// Where to write them
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Args {
    pub fn run(self, cli: clap::Command, out: &Output) -> Outcome {
        let path = self.directory.to_string_lossy();
        std::fs::create_dir_all(&self.directory)
            .and_then(|()| clap_mangen::generate_to(cli, &self.directory))
            .map_err(|error| {
                Error::failed(format_args!("write man pages to {path}"), error)
                    .hint("name a directory of your own")
            })?;
        out.result("man_pages", json!({"path": path}), || lines([&path]))
    }
}
