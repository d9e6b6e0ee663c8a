//! Where a pool lives, and what its user has set.

pub mod agent;
pub mod colors;
mod document;
pub mod duration;
mod files;
pub mod front_matter;
mod places;
pub mod planning;
pub mod remote;
mod settings;
mod templates;
pub mod typed;
pub mod workbench;

pub use document::{load, load_existing, replace_section, set, set_value, unset};
pub use files::{PRIVATE, read_text, read_text_up_to, replace, write};
pub use places::{Places, STATE_VARIABLES, fnv1a};
pub use settings::{Config, Key, Value, boolean, find_key, keys, normalize};
