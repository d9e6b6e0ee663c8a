//! The files in a terminal's directory: its lines, its last screen and its journal.
//! `docs/formats.md` describes each of them.

#![warn(missing_docs)]

mod block;
mod extent;
pub mod journal;
mod lines;
mod reader;
pub mod saved;
pub mod search;
mod segment;
pub mod trim;
mod writer;

pub use lines::Lines;
pub use reader::{Chunk, History};
pub use segment::count_damaged;
pub use writer::Writer;
