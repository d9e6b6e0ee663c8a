//! The files that name the packages of all targets: install.sh, the formula, npm's main package, and
//! the checksums.

use std::fs;
use std::path::Path;

use serde_json::{Map, json};
use sha2::{Digest, Sha256};
use ttypool_protocol::VERSION;

use super::packages::npm_package;
use super::{TARGETS, packaging, write};
use crate::Result;

const CHECKSUMS: &str = "SHA256SUMS";

fn checksum(file: &Path) -> Result<String> {
    Ok(format!("{:x}", Sha256::digest(fs::read(file)?)))
}

pub(super) fn make(out: &Path, url: Option<&str>) -> Result<()> {
    let url = url.map(|url| url.trim_end_matches('/'));
    if url.is_some_and(|url| {
        !url.chars().all(|c| c.is_ascii_alphanumeric() || ":/.-_~%+".contains(c))
    }) {
        return Err(
            "--url has a character that a script would read as code; escape it with %".into()
        );
    }
    let (mut tarballs, mut downloads, mut npm_packages) = (Vec::new(), Vec::new(), Map::new());
    for target in TARGETS.iter().filter(|target| out.join(target.tarball()).exists()) {
        let (name, checksum) = (target.tarball(), checksum(&out.join(target.tarball()))?);
        let system = if target.is_linux() { "linux" } else { "mac" };
        let processor = if target.npm[1] == "x64" { "intel" } else { "arm" };
        downloads.push(format!(
            "  if OS.{system}? && Hardware::CPU.{processor}?\n    url \"{}/{name}\"\n    sha256 \"{checksum}\"\n  end",
            url.unwrap_or_default()
        ));
        tarballs.push(format!("{}={checksum}", target.triple));
        npm_packages.insert(target.npm_name(), VERSION.into());
    }
    if tarballs.is_empty() {
        return Err(format!("{} has no tarball of {VERSION}", out.display()).into());
    }
    let filled = |name: &str| -> Result<String> {
        Ok(packaging(name)?.replace("@VERSION@", VERSION).replace("@URL@", url.unwrap_or_default()))
    };
    write(
        &out.join("install.sh"),
        filled("install.sh")?.replace("@CHECKSUMS@", &tarballs.join(" ")),
        0o755,
    )?;
    if url.is_some() {
        write(
            &out.join("ttypool.rb"),
            filled("ttypool.rb")?.replace("  # @DOWNLOADS@", &downloads.join("\n")),
            0o644,
        )?;
    }
    let fields = json!({"name": "ttypool", "bin": {"ttypool": "bin/ttypool"}, "optionalDependencies": npm_packages});
    npm_package(fields, packaging("npm-launcher.sh")?.as_bytes(), out)?;

    let mut lines = Vec::new();
    for entry in fs::read_dir(out)? {
        let entry = entry?;
        if entry.file_name() != CHECKSUMS {
            lines.push((entry.file_name(), checksum(&entry.path())?));
        }
    }
    lines.sort();
    let line = |(name, checksum): &(std::ffi::OsString, String)| {
        format!("{checksum}  {}\n", name.display())
    };
    write(&out.join(CHECKSUMS), lines.iter().map(line).collect::<String>(), 0o644)
}
