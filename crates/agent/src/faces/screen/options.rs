//! How the REPL and the TUI differ, and what the environment changes in them.

use ttypool_protocol::Result;

use crate::environment::{bad_variable, switch, variable};

#[derive(Clone, Copy, PartialEq)]
pub enum Dump {
    Nothing,
    LastTurn,
    All,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub is_full_screen: bool,
    /// Ctrl-C at an empty prompt must be pressed twice.
    pub confirms_quit: bool,
    pub has_links: bool,
    pub dump: Dump,
}

impl Layout {
    pub fn repl() -> Result<Self> {
        const DUMP: &str = "STREAM_EXIT_SCROLLBACK_DUMP";
        let dump = match variable(DUMP).map(|value| value.to_lowercase()).as_deref() {
            None | Some("full") => Dump::All,
            Some("anchor") => Dump::LastTurn,
            Some(other) => match ttypool_config::boolean(other) {
                Ok(true) => Dump::All,
                Ok(false) => Dump::Nothing,
                Err(_) => {
                    return Err(bad_variable(
                        DUMP,
                        format!("{other:?} is not full, anchor or off"),
                    ));
                }
            },
        };
        let has_links = switch("OSC8_LINKS")?.unwrap_or(false);
        Ok(Self { is_full_screen: false, confirms_quit: false, has_links, dump })
    }

    pub fn tui(alternate_screen: bool) -> Result<Self> {
        let is_full_screen = switch("TUI_ALT_SCREEN")?.unwrap_or(alternate_screen);
        Ok(Self { is_full_screen, confirms_quit: true, dump: Dump::Nothing, ..Self::repl()? })
    }
}
