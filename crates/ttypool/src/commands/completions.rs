//! `ttypool completions`.

use clap_complete::Shell;
use serde_json::json;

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
    pub fn run(self, mut cli: clap::Command, out: &Output) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "ttypool", &mut script);
        let script = String::from_utf8_lossy(&script);
        let fields = json!({"shell": self.shell.to_string(), "script": script});
        out.result("completions", fields, || script.to_string())
    }
}
