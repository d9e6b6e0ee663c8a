//! Where a pool lives, and what its user has set.

pub mod agent;
pub mod colors;
mod document;
pub mod duration;
mod files;
pub mod front_matter;
mod line_ends;
mod lists;
mod places;
pub mod planning;
pub mod remote;
mod settings;
mod templates;
pub mod typed;
pub mod workbench;

pub use document::{load, load_existing, replace_section, set, set_list, set_value, unset};
pub use files::{
    PRIVATE, edit_in_turn, keep_copy, read_text, read_text_up_to, remove_if_unchanged, replace,
    until_unchanged, write, write_if_unchanged,
};
pub use line_ends::with_line_ends_of;
pub use lists::typed_list;
pub use places::{Places, STATE_VARIABLES, fnv1a};
pub use settings::{Config, Key, Value, boolean, find_key, keys, normalize};
