//! This crate knows where a pool keeps its files, reads and edits the user's settings, and writes
//! files that other programs may be editing too.

#![warn(missing_docs)]

pub mod agent;
pub mod colors;
mod document;
pub mod duration;
mod entries;
mod event_commands;
mod files;
pub mod front_matter;
mod keys;
mod line_ends;
mod lists;
mod places;
pub mod planning;
pub mod policy;
pub mod prices;
pub mod project_layout;
pub mod remote;
mod settings;
mod templates;
pub mod typed;
mod value;
pub mod workbench;

pub use document::{load, load_existing, parse, replace_section, set, set_list, set_value, unset};
pub use event_commands::EventCommand;
pub use files::{
    PRIVATE, edit_in_turn, keep_copy, read_text, read_text_up_to, remove_if_unchanged, replace,
    until_unchanged, write, write_if_unchanged,
};
pub use keys::{Key, find_key, keys};
pub use line_ends::with_line_ends_of;
pub use lists::typed_list;
pub use places::{Places, STATE_VARIABLES, fnv1a};
pub use settings::Config;
pub use value::{Value, boolean, normalize};
