//! A binary to install on another machine, and the kind of machine that it is for.

use std::path::Path;

use ring::digest::{SHA256, digest};
use ttypool_protocol::text::hex;
use ttypool_protocol::{Error, Result};

const MAX_MIB: u64 = 1024;

/// A ttypool binary, read whole.
pub struct Binary {
    /// All of it.
    pub bytes: Vec<u8>,
    /// Its SHA-256, in hex.
    pub checksum: String,
    /// The kind of machine that it runs on, such as `Linux x86-64`.
    pub system: String,
}

/// Gives a system one name, whichever `uname -sm` has for it.
pub(super) fn system_name(uname: &str) -> String {
    let (system, processor) = uname.split_once(' ').unwrap_or((uname, ""));
    let processor = match processor {
        "x86_64" | "amd64" => "x86-64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{} {processor}", if system == "Darwin" { "macOS" } else { system })
}

/// Reads the processor from an ELF or a Mach-O header, each of 64 bits and little-endian.
fn system_of(header: &[u8]) -> Option<&'static str> {
    match (header.get(..8)?, header.get(18..20)?) {
        ([0x7f, b'E', b'L', b'F', ..], [62, 0]) => Some("Linux x86-64"),
        ([0x7f, b'E', b'L', b'F', ..], [183, 0]) => Some("Linux arm64"),
        ([0xcf, 0xfa, 0xed, 0xfe, 7, 0, 0, 1], _) => Some("macOS x86-64"),
        ([0xcf, 0xfa, 0xed, 0xfe, 12, 0, 0, 1], _) => Some("macOS arm64"),
        _ => None,
    }
}

impl Binary {
    /// Reads the file, and fails unless it is a program for a system that ttypool runs on.
    pub fn read(path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("cannot use {}: {cause}", path.display()))
                .hint("name the file `ttypool` from a tarball of `cargo xtask dist`")
        };
        if !path
            .metadata()
            .map_err(|error| refuse(&error))
            .map(|own| own.is_file() && own.len() <= MAX_MIB << 20)?
        {
            return Err(refuse(&"it is no plain file of up to 1 GiB"));
        }
        let bytes = std::fs::read(path).map_err(|error| refuse(&error))?;
        let system =
            system_of(&bytes).ok_or_else(|| refuse(&"it is no program for Linux or macOS"))?;
        let checksum = hex(digest(&SHA256, &bytes).as_ref());
        Ok(Self { bytes, checksum, system: system.to_owned() })
    }
}
