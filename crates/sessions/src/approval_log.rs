//! The log of the answers to agents' requests for approval: a line of JSON for each.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use ttypool_protocol::policy::Approval;
use ttypool_protocol::{TerminalUid, wire};

const FORMAT: u32 = 1;
/// Past this size the file is moved aside, in place of the one before it.
const MAX_BYTES: u64 = 8 << 20;
static WRITING: Mutex<()> = Mutex::new(());

#[derive(Serialize, Deserialize)]
pub struct Line {
    version: u32,
    pub terminal: TerminalUid,
    /// The person held the terminal then.
    pub was_held: bool,
    pub approval: Approval,
}

fn earlier(path: &Path) -> PathBuf {
    path.with_extension("jsonl.1")
}

pub fn append(
    path: &Path,
    terminal: TerminalUid,
    was_held: bool,
    approval: Approval,
) -> io::Result<()> {
    let _turn = ttypool_pool::locked(&WRITING);
    if fs::metadata(path).is_ok_and(|file| file.len() > MAX_BYTES) {
        fs::rename(path, earlier(path))?;
    }
    let mut file =
        File::options().create(true).append(true).mode(ttypool_config::PRIVATE).open(path)?;
    // The last write may have been torn, and must not take this line with it.
    file.write_all(
        &[b"\n".to_vec(), wire::encode(&Line { version: FORMAT, terminal, was_held, approval })]
            .concat(),
    )
}

/// Returns the last `limit` lines that are wanted, the latest last.
pub fn read(path: &Path, limit: usize, is_wanted: impl Fn(&Line) -> bool) -> io::Result<Vec<Line>> {
    let mut lines = Vec::new();
    for file in [path, &earlier(path)] {
        let bytes = match fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            bytes => bytes?,
        };
        let parsed = bytes.rsplit(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Line>);
        let room = limit - lines.len();
        lines.extend(parsed.filter(|line| line.version == FORMAT && is_wanted(line)).take(room));
    }
    lines.reverse();
    Ok(lines)
}
