//! A system that cannot confine a command.

use std::io;
use std::process::Command;

use super::Confinement;

pub fn confine(_: &mut Command, _: &Confinement) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
