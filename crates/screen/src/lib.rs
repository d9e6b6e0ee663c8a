//! This crate turns a program's output into rows, and keys into the bytes that a program expects.
//! It does no I/O.

#![warn(missing_docs)]

pub mod cluster;
mod emulator;
pub mod input;
mod key_layouts;
pub mod keys;
pub mod paint;
mod tokens;

pub use emulator::{KeptRow, MainText, Notice, Screen, Scrollback};
