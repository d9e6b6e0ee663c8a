//! `[workbench.commands.NAME]`: the commands that the person puts on keys.

use ttypool_protocol::layout::Side;

use super::choose;

#[derive(Clone)]
pub struct OwnCommand {
    pub name: String,
    /// The line that `sh` runs.
    pub run: String,
    pub place: Place,
}

/// Where a new terminal is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Popup,
    Split(Side),
    Tab,
    Float,
    /// It gets no pane.
    Background,
}

impl Place {
    pub fn named(name: &str) -> Result<Self, String> {
        let places = [
            ("popup", Self::Popup),
            ("right", Self::Split(Side::Right)),
            ("down", Self::Split(Side::Down)),
            ("tab", Self::Tab),
            ("background", Self::Background),
        ];
        choose("place", name, places)
    }
}
