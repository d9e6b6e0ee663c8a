//! How the REPL and the TUI differ, and what the environment changes in them.

use ttypool_protocol::Result;

use crate::environment::{agent_variable, boolean_variable, invalid_variable};

/// What the REPL prints again, unwrapped, as it exits.
#[derive(Clone, Copy, PartialEq)]
pub enum ScrollbackDump {
    Nothing,
    LastTurn,
    All,
}

#[derive(Clone, Copy)]
pub struct ScreenOptions {
    pub is_full_screen: bool,
    /// Whether Ctrl-C at an empty prompt must be pressed twice.
    pub confirms_quit: bool,
    pub has_links: bool,
    pub dump: ScrollbackDump,
}

impl ScreenOptions {
    pub fn repl() -> Result<Self> {
        const DUMP: &str = "STREAM_EXIT_SCROLLBACK_DUMP";
        let dump = match agent_variable(DUMP).map(|value| value.to_lowercase()).as_deref() {
            None | Some("full") => ScrollbackDump::All,
            Some("anchor") => ScrollbackDump::LastTurn,
            Some(other) => match ttypool_config::boolean(other) {
                Ok(true) => ScrollbackDump::All,
                Ok(false) => ScrollbackDump::Nothing,
                Err(_) => {
                    return Err(invalid_variable(
                        DUMP,
                        format!("{other:?} is not full, anchor or off"),
                    ));
                }
            },
        };
        let has_links = boolean_variable("OSC8_LINKS")?.unwrap_or(false);
        Ok(Self { is_full_screen: false, confirms_quit: false, has_links, dump })
    }

    pub fn tui(alternate_screen: bool) -> Result<Self> {
        let is_full_screen = boolean_variable("TUI_ALT_SCREEN")?.unwrap_or(alternate_screen);
        Ok(Self {
            is_full_screen,
            confirms_quit: true,
            dump: ScrollbackDump::Nothing,
            ..Self::repl()?
        })
    }
}
