//! The person's keys, less those that follow the prefix.

use ttypool_config::Places;
use ttypool_screen::input::Input;
use ttypool_screen::keys::{Key, KeyCode};
use ttypool_workbench::settings::Settings;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Detach,
    History,
}

/// Returns the workbench's prefix key. A mistake in the config gives the default, since it must not
/// keep the person out.
pub fn prefix(places: &Places) -> Key {
    Settings::load(&places.config).unwrap_or_default().prefix
}

pub struct Keyboard {
    pub window: ttypool_workbench::keyboard::Keyboard,
    pub prefix: Key,
    awaits_command: bool,
}

impl Keyboard {
    pub fn new(places: &Places) -> Self {
        let window = ttypool_workbench::keyboard::Keyboard::expecting_answers();
        Self { window, prefix: prefix(places), awaits_command: false }
    }

    pub fn awaits_command(&self) -> bool {
        self.awaits_command
    }

    /// Returns what is for the program, and the command that ended it, if any.
    pub fn read(&mut self, is_readable: bool) -> (Vec<Input>, Option<Action>) {
        let mut passed = Vec::new();
        let Some(decoded) = self.window.read(is_readable) else {
            return (passed, Some(Action::Detach));
        };
        for input in decoded {
            let key = input.key();
            let us_key = input.us_key();
            let is_a_key = key.is_some() || matches!(input, Input::Other(_));
            match (self.awaits_command && is_a_key, [key, us_key].contains(&Some(self.prefix))) {
                (false, true) => self.awaits_command = true,
                (false, false) => passed.push(input),
                (true, is_prefix) => {
                    self.awaits_command = false;
                    match us_key.or(key).map(|key| key.code) {
                        _ if is_prefix => passed.push(input),
                        Some(KeyCode::Char('d')) => return (passed, Some(Action::Detach)),
                        Some(KeyCode::Char('[')) => return (passed, Some(Action::History)),
                        _ => {}
                    }
                }
            }
        }
        (passed, None)
    }
}
