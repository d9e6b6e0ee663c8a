//! `FileRead`, `FileWrite` and `Edit`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use similar::TextDiff;

use super::{Output, off_thread};
use crate::engine::Worker;
use crate::event::Event;

const MAX_WHOLE_BYTES: u64 = 256 << 10;
const MAX_EDITED_MIB: u64 = 16;
const MAX_LINE_BYTES: usize = 2000;
const DIFF_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
pub struct Reading {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct Writing {
    file_path: String,
    content: String,
}

#[derive(Deserialize)]
pub struct Editing {
    file_path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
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
    Ok(Some(format!(
        "{}{}",
        line.trim_end_matches(['\r', '\n']),
        if is_cut { " [… cut]" } else { "" }
    )))
}

pub async fn read(worker: &Worker<'_>, Reading { file_path, offset, limit }: Reading) -> Output {
    let (path, room) =
        (worker.readable(&file_path).await?, worker.result_limit() - MAX_LINE_BYTES - 100);
    off_thread(move |token| {
        let cannot = |error: io::Error| format!("Cannot read {file_path}: {error}.");
        let (mut reader, bytes) = open_text(&path).map_err(cannot)?;
        if bytes > MAX_WHOLE_BYTES && offset.or(limit).is_none() {
            return Err(format!("{file_path} has {bytes} bytes, too many to read whole. Give offset and limit, or use Grep."));
        }
        let (first, mut number, mut text) = (offset.unwrap_or(1).max(1), 0, String::new());
        while !token.is_cancelled() && let Some(line) = next_line(&mut reader, MAX_LINE_BYTES).map_err(cannot)? {
            number += 1;
            if number < first {
                continue;
            }
            if text.len() > room || limit == Some(number - first) {
                return Ok(text + &format!("[There is more: read on with offset {number}.]"));
            }
            text += &format!("{number}\t{line}\n");
        }
        Ok(if text.is_empty() { format!("The file has {number} lines.") } else { text })
    })
    .await
}

/// `None` if there is no such file.
fn contents(path: &Path) -> Result<Option<String>, String> {
    match open_text(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("Cannot change {}: {error}.", path.display())),
        Ok(_) => {
            ttypool_config::read_text_up_to(path, MAX_EDITED_MIB).map_err(|error| error.message)
        }
    }
}

pub async fn write(worker: &Worker<'_>, Writing { file_path, content }: Writing) -> Output {
    let path = worker.project.resolve(&file_path)?;
    let old = contents(&path)?;
    let new = match &old {
        Some(old) if uses_crlf(old) => with_crlf(&content),
        _ => content,
    };
    change(worker, &path, old, &new).await?;
    Ok(format!("Wrote {} lines to {}.", new.lines().count(), worker.project.name_of(&path)))
}

pub async fn edit(worker: &Worker<'_>, input: Editing) -> Output {
    // Whether a text is in a file tells of its contents too.
    let path = worker.readable(&input.file_path).await?;
    let missing = || format!("There is no file {}. FileWrite creates one.", input.file_path);
    let old = contents(&path)?.ok_or_else(missing)?;
    let (new, count) = replace(&old, &input)?;
    change(worker, &path, Some(old), &new).await?;
    Ok(format!(
        "Edited {} in {count} place{}.",
        worker.project.name_of(&path),
        if count == 1 { "" } else { "s" }
    ))
}

fn uses_crlf(text: &str) -> bool {
    text.matches("\r\n").count() * 2 > text.matches('\n').count()
}

fn with_crlf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', "\r\n")
}

/// The model never sees line endings, so either kind matches. Only the matched bytes change.
fn replace(
    text: &str,
    Editing { old_string, new_string, replace_all, .. }: &Editing,
) -> Result<(String, usize), String> {
    let (old, new) = (old_string.replace("\r\n", "\n"), new_string.replace("\r\n", "\n"));
    if old.is_empty() || old == new {
        return Err("old_string must not be empty, and must differ from new_string.".to_owned());
    }
    let plain = text.replace("\r\n", "\n");
    let starts: Vec<_> = plain.match_indices(&old).map(|(start, _)| start).collect();
    let Some(first) = starts.first() else {
        return Err(
            "old_string is not in the file. Read it again, and copy the text exactly.".to_owned()
        );
    };
    if !replace_all && plain.rfind(&old) != Some(*first) {
        let count = starts.len().max(2);
        return Err(format!(
            "old_string is in {count} places. Add lines around it, or set replace_all."
        ));
    }
    // Where each line feed that lost its carriage return is in `plain`.
    let shortened: Vec<_> =
        text.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before).collect();
    let in_text = |at: usize| at + shortened.partition_point(|feed| *feed < at);
    let (mut edited, mut done, usual) = (String::new(), 0, uses_crlf(text));
    for start in &starts {
        let (start, end) = (in_text(*start), in_text(start + old.len()));
        let is_crlf = if old.contains('\n') { uses_crlf(&text[start..end]) } else { usual };
        edited.extend([&text[done..start], &if is_crlf { with_crlf(&new) } else { new.clone() }]);
        done = end;
    }
    Ok((edited + &text[done..], starts.len()))
}

async fn change(
    worker: &Worker<'_>,
    path: &Path,
    old: Option<String>,
    new: &str,
) -> Result<(), String> {
    let name = worker.project.name_of(path);
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err(format!("{name} is read-only."));
    }
    let diff = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(old.as_deref().unwrap_or_default(), new);
    let action = format!("{} {name}", if old.is_some() { "Edit" } else { "Create" });
    worker.approve_write(path, action, diff.unified_diff().to_string()).await?;
    if contents(path)? != old {
        return Err(format!("{name} changed while the user was asked. Read it again."));
    }
    let written = match old {
        Some(_) => ttypool_config::replace(path, new),
        None => (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| File::create_new(path)?.write_all(new.as_bytes())),
    };
    written.map_err(|error| format!("Cannot write {name}: {error}."))?;
    worker.shared.events.send(Event::Wrote(path.to_owned()));
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn editing(old: &str, new: &str) -> Editing {
        Editing {
            file_path: String::new(),
            old_string: old.into(),
            new_string: new.into(),
            replace_all: false,
        }
    }

    #[test]
    fn matches_that_overlap_are_not_unique() {
        assert!(replace("aaa", &editing("aa", "b")).unwrap_err().contains("2 places"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_edit_changes_only_what_it_matched(
            before in "(a|é|\n|\r\n){0,12}", after in "(a|é|\n|\r\n){0,12}", ending in "\n|\r\n",
        ) {
            let text = format!("{before}X{ending}Y{ending}{after}");
            let edited = replace(&text, &editing("X\nY\n", "1\n2\n3\n")).unwrap().0;
            prop_assert_eq!(edited, format!("{before}1{ending}2{ending}3{ending}{after}"));
        }
    }
}
