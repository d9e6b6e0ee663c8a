//! `ttypool`, with no command.

use std::io::{self, IsTerminal};

use ttypool_client::Client;
use ttypool_protocol::Error;

use crate::output::{Outcome, Output};

pub fn run(workspace: Option<String>, out: &Output) -> Outcome {
    if out.is_json() || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        let error = Error::usage("the workbench needs a terminal on standard input and output");
        return Err(error.hint("`ttypool --help` lists the commands for scripts").into());
    }
    let code = ttypool_workbench::run(Client::from_env()?, workspace)?;
    if code == 0 {
        out.note("[detached; `ttypool` comes back to it]");
    }
    Ok(code)
}
