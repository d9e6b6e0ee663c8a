//! `FileRead`, and reading text for the other tools.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::context::ToolContext;
use super::reads::Version;
use super::{Output, off_thread};

const MAX_WHOLE_BYTES: u64 = 256 << 10;
const MAX_EDITED_MIB: u64 = 16;
const MAX_LINE_BYTES: usize = 2000;
const CUT: &str = " [… cut]";

#[derive(Deserialize)]
pub struct Reading {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// Refuses what is binary, and what might never end, such as a pipe or a device.
pub fn open_text(path: &Path) -> io::Result<(BufReader<File>, u64)> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file; Glob lists a directory"));
    }
    let mut reader = BufReader::new(File::open(path)?);
    if reader.fill_buf()?.contains(&0) {
        return Err(io::Error::other(format!(
            "it is binary, or UTF-16 ({} bytes)",
            metadata.len()
        )));
    }
    if reader.buffer().starts_with("\u{feff}".as_bytes()) {
        reader.consume(3);
    }
    Ok((reader, metadata.len()))
}

/// The next line without its ending, cut to `max` bytes. `None` at the end.
pub fn next_line(reader: &mut impl BufRead, max: usize) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if reader.take(max as u64).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    let is_cut = !bytes.ends_with(b"\n") && reader.skip_until(b'\n')? > 1;
    let line = String::from_utf8_lossy(&bytes);
    Ok(Some(format!("{}{}", line.trim_end_matches(['\r', '\n']), if is_cut { CUT } else { "" })))
}

pub async fn read(context: &ToolContext<'_>, reading: Reading) -> Output {
    let path = context.approver.readable(&reading.file_path).await?;
    let (file, room) = (path.clone(), context.max_result_bytes - MAX_LINE_BYTES - 100);
    let (version, (text, lines)) = off_thread(move |token| {
        // Taken first, so that a change while the lines are read counts as one after it.
        let version = contents(&file).ok().flatten().map(|text| Version::of(&text));
        Ok((version, numbered_lines(&file, &reading, room, token)?))
    })
    .await?;
    if let Some(version) = version {
        context.reads.borrow_mut().note(&path, version, lines);
    }
    Ok(text)
}

/// About `room` bytes for the model, and which lines they give whole, as `Reads::note` takes them.
fn numbered_lines(
    path: &Path,
    Reading { file_path, offset, limit }: &Reading,
    room: usize,
    token: &CancellationToken,
) -> Result<(String, Range<usize>), String> {
    let cannot = |error: io::Error| format!("Cannot read {file_path}: {error}.");
    let (mut reader, bytes) = open_text(path).map_err(cannot)?;
    if bytes > MAX_WHOLE_BYTES && offset.or(*limit).is_none() {
        return Err(format!(
            "{file_path} has {bytes} bytes, too many to read whole. Give offset and limit, or use Grep."
        ));
    }
    let (first, mut number, mut text) = (offset.unwrap_or(1).max(1), 0, String::new());
    let mut end = usize::MAX;
    while !token.is_cancelled()
        && let Some(line) = next_line(&mut reader, MAX_LINE_BYTES).map_err(cannot)?
    {
        number += 1;
        if number < first {
            continue;
        }
        if text.len() > room || *limit == Some(number - first) {
            text += &format!("[There is more: read on with offset {number}.]");
            return Ok((text, first..end.min(number)));
        }
        if line.ends_with(CUT) {
            end = end.min(number);
        }
        text += &format!("{number}\t{line}\n");
    }
    Ok((if text.is_empty() { format!("The file has {number} lines.") } else { text }, first..end))
}

/// `None` if there is no such file.
pub fn contents(path: &Path) -> Result<Option<String>, String> {
    match open_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("Cannot change {}: {error}.", path.display())),
        Ok(_) => {
            ttypool_config::read_text_up_to(path, MAX_EDITED_MIB).map_err(|error| error.message)
        }
    }
}
