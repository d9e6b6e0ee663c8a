//! Where a pool lives, and what its user has set.

pub mod agent;
pub mod colors;
pub mod duration;
mod file;
pub mod front_matter;
mod places;
pub mod planning;
pub mod remote;
mod settings;
mod templates;
pub mod typed;
pub mod workbench;

pub use file::{
    load, load_existing, read_text, read_text_up_to, replace, replace_section, set, set_value,
    unset,
};
pub use places::{Places, STATE_VARIABLES, fnv1a};
pub use settings::{Config, Key, Value, boolean, find_key, keys, normalize};
