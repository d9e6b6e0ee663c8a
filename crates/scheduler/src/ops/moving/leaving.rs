//! The old machine's part of a move. It changes no file of the checkout, and not the transcript.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ttypool_config::PRIVATE;
use ttypool_plan::files::{cannot, text_of, write_json};
use ttypool_plan::git::Git;
use ttypool_plan::turn_snapshots::{Place, Snapshots};
use ttypool_pool::{Call, Perform, Record, blocking};
use ttypool_protocol::ops::{
    Close, Departure, Leave, MOVED_PIECE_BYTES, MOVED_TO, PackMove, ReadMoved, Tag,
};
use ttypool_protocol::{Bytes, Code, Error, Result};
use ttypool_sessions::{Belongings, move_id};

use super::{
    BUNDLE, FIRST_AGENT_FILE, FORMAT, MANIFEST, MAX_FILE_BYTES, MAX_FILES, Manifest, Package,
};
use crate::Scheduler;

const SIDE: &str = "leaving";

/// The plain files below `directory`, from there. A link could lead to a key, and is left out.
fn files_below(directory: &Path) -> Vec<PathBuf> {
    let (mut files, mut left) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = left.pop() {
        for entry in directory.join(&folder).read_dir().into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => left.push(folder.join(entry.file_name())),
                Ok(kind) if kind.is_file() => files.push(folder.join(entry.file_name())),
                _ => {}
            }
        }
    }
    files
}

fn pack(
    package: &Package,
    (mut departure, own): (Departure, Belongings),
    git: Git,
    known_commits: &[String],
) -> Result<Vec<u64>> {
    package.start()?;
    let bundle = package.file(BUNDLE);
    let work = Place::around(&own.cwd).map(|place| Snapshots::new(git, place));
    departure.warnings.extend(work.as_ref().map_or(Ok(Vec::new()), Snapshots::left_behind)?);
    let work =
        work.map(|own| own.pack(&bundle, known_commits, &departure.session_id)).transpose()?;
    let transcript = own.transcript_root.join(&own.transcript);
    let beside = transcript.with_extension("");
    let companions = files_below(&beside);
    let sources = [transcript].into_iter().chain(companions.iter().map(|own| beside.join(own)));
    for (number, source) in (FIRST_AGENT_FILE..).zip(sources) {
        fs::copy(&source, package.file(number)).map_err(|error| cannot("copy", &source, error))?;
    }
    let count = FIRST_AGENT_FILE + 1 + companions.len();
    let transcript = text_of(&own.transcript);
    let manifest = Manifest { version: FORMAT, departure, work, transcript, companions };
    write_json(&package.file(MANIFEST), &manifest, PRIVATE)?;
    let size = |number| package.file(number).metadata().map_or(0, |own| own.len());
    let sizes = Vec::from_iter((0..count).map(size));
    if count > MAX_FILES || sizes.iter().any(|size| *size > MAX_FILE_BYTES) {
        return Err(Error::usage("a session that moves may have 10,000 files of 4 GiB each")
            .hint("clone the project on the other machine first, so that less has to travel"));
    }
    Ok(sizes)
}

/// Fails if the session has been woken, or given a prompt, since its move began.
fn require_unused(record: &Record, id: &str) -> Result<()> {
    let is_at_rest = !record.is_running() || record.tracker().is_asleep();
    if is_at_rest && move_id(record) == id && record.prompts().open().is_empty() {
        return Ok(());
    }
    let message = format!("{} has been given work during its move, and stays", record.target());
    Err(Error::new(Code::Conflict, message).hint("move it again when it is idle"))
}

impl Perform<Scheduler> for PackMove {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Vec<u64>> {
        let handle = scheduler.sessions.handle(call.find(&self.target)?);
        if handle.terminal.read(|record| record.prompts().queued().next().is_some()) {
            let message = format!("{} has a queued prompt", handle.terminal.target());
            return Err(Error::new(Code::Conflict, message)
                .hint("wait for it, or use `ttypool session cancel`"));
        }
        if handle.terminal.read(Record::is_running) {
            handle.sleep().await?;
        }
        handle.terminal.read(|record| require_unused(record, &self.id))?;
        let (package, session) = (scheduler.package(SIDE, &self.id)?, handle.departure().await?);
        let git = scheduler.git_with(&crate::origin_or_login(self.origin).await?).await;
        blocking(move || {
            pack(&package, session, git, &self.known_commits).inspect_err(|_| package.delete())
        })
        .await
    }
}

impl Perform<Scheduler> for ReadMoved {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<Bytes> {
        let id = call.find(&self.target)?.read(move_id);
        let path = scheduler.package(SIDE, &id)?.file(self.file);
        let read = move |path: &Path| {
            let (mut file, mut piece) = (File::open(path)?, Vec::new());
            file.seek(SeekFrom::Start(self.offset))?;
            file.take(MOVED_PIECE_BYTES).read_to_end(&mut piece).map(|_| Bytes(piece))
        };
        blocking(move || {
            read(&path).map_err(|error| {
                cannot("read", &path, error).hint("the session may have been woken; move it again")
            })
        })
        .await
    }
}

impl Perform<Scheduler> for Leave {
    async fn perform(self, scheduler: &Arc<Scheduler>, call: Call<Self>) -> Result<()> {
        let terminal = call.find(&self.target)?;
        let package = scheduler.package(SIDE, &self.id)?;
        blocking(move || {
            package.delete();
            Ok(())
        })
        .await?;
        let _one_at_a_time = scheduler.moving.lock().await;
        match terminal.read(|record| record.tags.get(MOVED_TO).cloned()) {
            Some(machine) if self.to == *machine => return Ok(()),
            Some(machine) => {
                let message = format!("{} has moved to {machine}", terminal.target());
                return Err(Error::new(Code::Conflict, message));
            }
            None => terminal.read(|record| require_unused(record, &self.id))?,
        }
        let target = terminal.pinned_target();
        Close { target: target.clone() }.perform(&scheduler.sessions, call.for_part()).await?;
        let tag = |set, remove| Tag { target: target.clone(), set, remove, replace: false };
        let moved = tag([(MOVED_TO.to_owned(), self.to.to_string())].into(), Vec::new());
        call.for_part().perform_owned(moved).await?;
        // Someone may have resumed it before the tag was there.
        let checked = terminal.read(|record| require_unused(record, &self.id));
        if checked.is_err() {
            call.for_part().perform_owned(tag([].into(), vec![MOVED_TO.to_owned()])).await?;
        }
        checked
    }
}
