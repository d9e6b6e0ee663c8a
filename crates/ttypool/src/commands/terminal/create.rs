use std::path::PathBuf;

use ttypool_client::Client;
use ttypool_config::typed;
use ttypool_protocol::ops::{Create, Origin};
use ttypool_protocol::screen::Size;
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{EndpointId, Result};

use super::attach;
use crate::arguments::{EnvArgs, key_value, within};
use crate::output::{Outcome, Output, lines};

/// Start a command in a new terminal, and return at once
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ttypool terminal create --name tests --tag kind=task -- cargo test
  ttypool new --attach")]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Attach to it at once
    #[arg(long)]
    attach: bool,
    /// The program and its arguments [default: your shell]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

#[derive(clap::Args)]
pub struct Options {
    /// The directory to start in [default: this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    #[command(flatten)]
    options: CreateOptions,
}

/// What any new terminal may be given.
#[derive(clap::Args)]
pub struct CreateOptions {
    /// The terminal's name, which also becomes its id [default: the program's, and a number]
    #[arg(long)]
    name: Option<String>,
    /// Reuse the name of a finished terminal, which is kept as NAME~N
    #[arg(long, requires = "name")]
    replace: bool,
    /// Label it; repeat for more tags
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = key_value)]
    tags: Vec<(String, String)>,
    #[command(flatten)]
    env: EnvArgs,
    /// The terminal's width [default: 120]
    #[arg(long, allow_negative_numbers = true, value_parser = within(Size::COLS))]
    cols: Option<u16>,
    /// The terminal's height [default: 40]
    #[arg(long, allow_negative_numbers = true, value_parser = within(Size::ROWS))]
    rows: Option<u16>,
    /// The machine to start it on, where directories start from the home directory
    #[arg(long, value_name = "ID", default_value = LOCAL)]
    endpoint: EndpointId,
}

impl Options {
    pub fn request(self, command: Vec<String>) -> Result<Create> {
        self.options.request(command, self.cwd.unwrap_or_else(|| ".".into()))
    }
}

/// Makes a terminal that is about to be attached start at the size of the window.
pub fn fit_to_window(create: &mut Create) -> Result<()> {
    let window = crate::view::window()?.clamped();
    create.cols.get_or_insert(window.cols);
    create.rows.get_or_insert(window.rows);
    Ok(())
}

impl CreateOptions {
    pub fn request(self, command: Vec<String>, cwd: PathBuf) -> Result<Create> {
        let endpoint = Some(self.endpoint).filter(|id| id != LOCAL);
        let mut origin = Origin::from(self.env);
        typed::keep_path_as_given(&mut origin.context, &cwd);
        Ok(Create {
            command,
            name: self.name,
            replace: self.replace,
            cwd: if endpoint.is_some() {
                cwd.to_string_lossy().into_owned()
            } else {
                typed::start_directory(cwd)?
            },
            endpoint,
            tags: self.tags.into_iter().collect(),
            cols: self.cols,
            rows: self.rows,
            origin,
        })
    }
}

impl Args {
    pub fn run(self, client: &Client, out: &Output) -> Outcome {
        let mut request = self.options.request(self.command)?;
        if self.attach {
            fit_to_window(&mut request)?;
        }
        let created = client.call(request)?;
        out.result("terminal_created", &created, || lines([&created.target]))?;
        if self.attach {
            attach::attach_to_new(client, out, &created.pinned_target())
        } else {
            Ok(0)
        }
    }
}
