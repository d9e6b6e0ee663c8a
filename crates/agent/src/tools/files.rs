//! The `FileRead` tool, and the functions with which other tools read text.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::context::ToolContext;
use super::reads::ContentHash;
use super::{Output, off_thread};

const MAX_WHOLE_BYTES: u64 = 256 << 10;
const MAX_EDITED_MIB: u64 = 16;
const MAX_LINE_BYTES: usize = 2000;
const CUT: &str = " [… cut]";

#[derive(Deserialize)]
pub struct ReadArguments {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// Opens a text file and returns its size too. It refuses a binary file, and anything that might
/// never end, such as a pipe or a device.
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

/// Returns the next line without its ending, cut to `max` bytes, or `None` at the end of the file.
pub fn next_line(reader: &mut impl BufRead, max: usize) -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    if reader.take(max as u64).read_until(b'\n', &mut bytes)? == 0 {
        return Ok(None);
    }
    let is_cut = !bytes.ends_with(b"\n") && reader.skip_until(b'\n')? > 1;
    let line = String::from_utf8_lossy(&bytes);
    Ok(Some(format!("{}{}", line.trim_end_matches(['\r', '\n']), if is_cut { CUT } else { "" })))
}

pub async fn read(context: &ToolContext<'_>, reading: ReadArguments) -> Output {
    let path = context.approver.readable(&reading.file_path).await?;
    let file = path.clone();
    let room = context.max_result_bytes - MAX_LINE_BYTES - 100;
    let (hash, (text, lines)) = off_thread(move |token| {
        // The hash is taken first, so that a change while the lines are read counts as a later
        // change.
        let hash = contents(&file).ok().flatten().map(|text| ContentHash::of(&text));
        Ok((hash, numbered_lines(&file, &reading, room, token)?))
    })
    .await?;
    if let Some(hash) = hash {
        context.reads.borrow_mut().note(&path, hash, lines);
    }
    Ok(text)
}

/// Returns about `room` bytes of numbered lines for the model, and the range of lines that they
/// give whole, in the form that `FilesRead::note` takes.
fn numbered_lines(
    path: &Path,
    ReadArguments { file_path, offset, limit }: &ReadArguments,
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
    let first = offset.unwrap_or(1).max(1);
    let mut number = 0;
    let mut text = String::new();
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

/// Reads a whole file in order to change it, or returns `None` if it does not exist.
pub fn contents(path: &Path) -> Result<Option<String>, String> {
    match open_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("Cannot change {}: {error}.", path.display())),
        Ok(_) => {
            ttypool_config::read_text_up_to(path, MAX_EDITED_MIB).map_err(|error| error.message)
        }
    }
}
