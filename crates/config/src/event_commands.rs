//! The commands that are run for events: `[[on]]`.

use ttypool_protocol::Result;
use ttypool_protocol::event::type_names;

use crate::entries::Entry;

pub(crate) const KEYS: [&str; 2] = ["event", "run"];

/// One `[[on]]` table.
#[derive(Debug, Clone, PartialEq)]
pub struct EventCommand {
    /// Its file and line, as in `config.toml:12`.
    pub place: String,
    /// A type of `terminal events`.
    pub event: String,
    /// A line for `sh`.
    pub run: String,
}

pub(crate) fn read(entry: &Entry<'_>) -> Result<EventCommand> {
    let event = |text: &str| {
        let known = type_names().into_iter().find(|own| text.eq_ignore_ascii_case(own));
        known.ok_or_else(|| format!("{text:?} is none of {}", type_names().join(", ")))
    };
    Ok(EventCommand {
        place: entry.place(),
        event: entry.require("event", event)?.to_owned(),
        // A file with Windows line endings has them in a text of several lines too.
        run: entry.require("run", |text| Ok(text.replace("\r\n", "\n")))?,
    })
}
