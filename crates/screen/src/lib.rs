//! Bytes in and rows out, and keys in and bytes out. This crate does no I/O.

pub mod cluster;
mod emulator;
pub mod input;
pub mod keys;
pub mod paint;
mod tokens;

pub use emulator::{KeptRow, MainText, Notice, Screen, Scrollback};
