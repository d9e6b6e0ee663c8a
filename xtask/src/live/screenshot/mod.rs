//! `cargo xtask live screenshot`: pictures of the workbench, with real agents in it.

mod plan;
mod review;
mod stage;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use ttypool_protocol::screen::Size;

use super::handle::Live;
use super::{Setup, runner};
use crate::Result;
use crate::picture::{self, Palette};
use crate::window::Window;

/// For the agents to draw themselves again at their panes' size.
const SETTLING: Duration = Duration::from_millis(1500);

/// Each view's name, and the keys that open it with the text that each then waits for.
const VIEWS: &[(&str, &[(&str, &str)])] = &[
    ("workbench", &[]),
    ("prefix", &[("\x11", "detach")]),
    ("sidebar", &[("\x11s", "")]),
    ("inbox", &[("\x11i", "Inbox")]),
    ("picker", &[("\x11f", " of "), ("kind=task", "")]),
    ("manager", &[("\x11m", " of ")]),
    ("edit", &[("\x11e", "Tags")]),
    ("create", &[("\x11t", "Tags")]),
    ("copy", &[("\x11[", "copy mode"), ("?total\r", ""), ("Vj", "")]),
    ("search", &[("\x11/", ""), ("total\r", "")]),
    ("palette", &[("\x11:", ""), ("split", "")]),
    ("help", &[("\x11?", "")]),
    ("workspaces", &[("\x11w", "")]),
    ("confirm", &[("\x11X", "")]),
    // These come last, since they need more agents than the others show.
    ("board", &[("\x11B", "In progress")]),
    (
        "review",
        &[
            ("\x11V", "all turns"),
            ("/codes\\[\r", ""),
            ("c", "Comment on"),
            (review::COMMENT, ""),
            ("\r", "1 to send"),
        ],
    ),
];

#[derive(clap::Args)]
pub struct Options {
    /// Only this view; repeat for more
    #[arg(long = "view", value_name = "NAME", default_value = "workbench")]
    #[arg(value_parser = PossibleValuesParser::new(VIEWS.iter().map(|(name, _)| name)))]
    views: Vec<String>,
    /// Every view
    #[arg(long, conflicts_with = "views")]
    all: bool,
    /// On a terminal with a white background
    #[arg(long)]
    light: bool,
    /// Apply this bundled profile first
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    #[arg(long, default_value_t = 150)]
    cols: u16,
    #[arg(long, default_value_t = 42)]
    rows: u16,
    /// Where each VIEW.svg goes [default: docs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(setup: &Setup, options: &Options) -> Result<()> {
    let size = Size { cols: options.cols, rows: options.rows }.checked()?;
    let out = options.out.clone().unwrap_or_else(|| super::xtask_dir().with_file_name("docs"));
    std::fs::create_dir_all(&out)?;
    let [first, others @ ..] = stage::AGENTS;
    let mut live = Live::new(setup, first, (size.cols / 2, size.rows))?;
    others.iter().try_for_each(|agent| live.sandbox.add_agent(agent, &live.model.url()))?;
    let palette = if options.light { &picture::LIGHT } else { &picture::DARK };
    // The pool tells new programs of the colours that its last window had.
    shoot(&live, &[], size, palette)?;
    stage::set(&live).map_err(|cause| format!("{cause}\n{}", runner::evidence(&live)))?;
    if let Some(profile) = &options.profile {
        live.succeed(&["config", "profile", profile])?;
    }
    for (name, steps) in VIEWS {
        if options.all || options.views.iter().any(|wanted| wanted == name) {
            let staged = match *name {
                "board" => plan::set(&live),
                "review" => review::set(&live),
                _ => Ok(()),
            };
            staged.map_err(|cause| format!("{cause}\n{}", runner::evidence(&live)))?;
            let path = out.join(format!("{name}.svg"));
            std::fs::write(&path, shoot(&live, steps, size, palette)?)?;
            println!("{}", path.display());
        }
    }
    Ok(())
}

/// In a window of its own, so that no view has to be closed.
fn shoot(live: &Live, steps: &[(&str, &str)], size: Size, palette: &Palette) -> Result<String> {
    let mut window = Window::open(live.sandbox.command("ttypool"), size)?;
    window.screen.set_default_colors(palette.colors());
    for (keys, text) in [("", "Ctrl-Q")].iter().chain(steps) {
        window.press(keys)?;
        window.expect(text)?;
        window.watch(SETTLING)?;
    }
    // Not in the middle of a frame.
    window.expect("")?;
    Ok(picture::svg(&window.screen.rows(), size, palette))
}
