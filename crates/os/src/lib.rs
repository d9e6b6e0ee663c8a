//! The operating system, as ttypool uses it. All of the project's `unsafe` is in this crate, and
//! so is everything that differs between Linux and macOS.

#![warn(missing_docs)]
#![allow(unsafe_code)]

pub mod child;
pub mod confine;
pub mod files;
pub mod limits;
pub mod lock;
pub mod login;
pub mod process;
pub mod pty;
pub mod signals;
pub mod socket;
pub mod tty;

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod platform;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod platform;
