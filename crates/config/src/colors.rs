//! The colours of the last window that attached. A new terminal gives them to a program that asks
//! before anyone is watching, so that it picks a theme which the person can read.

use serde::{Deserialize, Serialize};
use ttypool_protocol::screen::Colors;

use crate::Places;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    colors: Colors,
}

/// Returns the stored colours, or the defaults if none can be read.
pub fn last_seen(places: &Places) -> Colors {
    let bytes = std::fs::read(places.colors()).unwrap_or_default();
    serde_json::from_slice(&bytes)
        .map_or_else(|_| Colors::default(), |stored: Stored| stored.colors)
}

/// Stores the colours of a window that has attached. They are only a hint, so a failure is ignored.
pub fn remember(places: &Places, colors: Colors) {
    if colors != last_seen(places) {
        let stored = serde_json::json!(Stored { format: FORMAT, colors });
        let _ = crate::files::replace(&places.colors(), &stored.to_string());
    }
}
