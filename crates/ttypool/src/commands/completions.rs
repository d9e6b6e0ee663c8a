//! `ttypool completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::cli::Cli;
use crate::output::{Outcome, Output};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mkdir -p ~/.local/share/bash-completion/completions
  ttypool completions bash > ~/.local/share/bash-completion/completions/ttypool")]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

impl Args {
    pub fn run(self, out: &Output) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "ttypool", &mut script);
        let script = String::from_utf8_lossy(&script);
        let fields = json!({"shell": self.shell.to_string(), "script": script});
        out.result("completions", fields, || script.to_string())
    }
}
