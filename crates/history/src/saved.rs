//! The file that holds a terminal's last screen, and the lines that are in no segment yet.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use ttypool_protocol::keeper::Snapshot;

use crate::block::Decoder;
use crate::extent;

const NAME: &str = "screen";
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved<S> {
    format: u32,
    snapshot: S,
}

/// Replaces the file in one step, so that a reader gets the old one or the new.
pub fn write(directory: &Path, snapshot: &Snapshot) -> io::Result<()> {
    let json = serde_json::to_vec(&Saved { format: FORMAT, snapshot })?;
    let mut zstd = zstd::bulk::Compressor::new(1)?;
    zstd.include_checksum(true)?;
    let staged = directory.join(NAME).with_extension("new");
    let written = File::create(&staged)?.write_all(&zstd.compress(&json)?);
    written.and_then(|()| fs::rename(&staged, directory.join(NAME))).inspect_err(|_| {
        let _ = fs::remove_file(&staged);
    })?;
    let block = snapshot.lines.as_ref();
    if let Some(lines) = block.and_then(|block| Decoder::text_only().decode_whole(&block.0)) {
        // The lines are saved. This only lets a reader count them if their file is ever lost.
        let _ = extent::write_end(directory, lines.end().line);
    }
    Ok(())
}

/// Reads the last screen. Returns `None` if the keeper never saved one.
pub fn read(directory: &Path) -> io::Result<Option<Snapshot>> {
    let file = match File::open(directory.join(NAME)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let saved: Saved<Snapshot> = serde_json::from_slice(&zstd::decode_all(file)?)?;
    if saved.format > FORMAT {
        return Err(io::Error::other(format!("it has the newer format {}", saved.format)));
    }
    Ok(Some(saved.snapshot))
}
