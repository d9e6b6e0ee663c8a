//! A project's epics: the plan in `.ttypool/epics.jsonl`, with the progress of runs merged in. What a
//! write does not change keeps its bytes, whether it can be read or not.

mod changes;
pub(crate) mod entry;
mod landed_edits;
mod order;
mod progress;

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{Code, EpicId, Error, Result};

pub use self::landed_edits::LandedEdit;
pub use self::progress::Terms;
use self::progress::{Progress, ProgressFile};
use crate::files::Stamp;
use crate::members::{self, Members};
use crate::{Project, files};

/// The path of the plan, from a project's root.
pub const FILE: &str = ".ttypool/epics.jsonl";
const MAX_FILE_MIB: u64 = 64;
const MAX_TITLE_CHARS: usize = 500;
const MAX_BODY_BYTES: usize = 128 << 10;
const MAX_CHECK_BYTES: usize = 8 << 10;
const MAX_PROBLEMS: usize = 100;
const MIN_PREFIX: usize = 3;
const ACCEPT: &str = "the user can accept the change with `ttypool project trust`";

/// A project's epics, as read from its plan and its progress file. Changes are stored only inside
/// [`Self::update`].
pub struct EpicFile {
    path: PathBuf,
    pieces: Vec<Piece>,
    /// This maps each id, in lower case, to its index in `pieces`.
    index: HashMap<String, usize>,
    /// These are in order, each with the number of its line.
    line_problems: Vec<(usize, String)>,
    line_end: &'static str,
    progress: ProgressFile,
}

/// A line, or the lines of one object. It has no bytes for an epic that only its progress keeps.
struct Piece {
    bytes: Arc<[u8]>,
    line: usize,
    /// This is the epic as those bytes describe it.
    planned: Option<Arc<Epic>>,
    /// This is the same epic with its progress merged in.
    epic: Option<Arc<Epic>>,
}

impl Piece {
    fn new(bytes: Arc<[u8]>, line: usize, planned: Option<Arc<Epic>>) -> Self {
        Self { bytes, line, epic: planned.clone(), planned }
    }
}

fn members_of(piece: &[u8]) -> Result<Members, String> {
    serde_json::from_str(files::utf8(piece)?).map_err(|error| members::cause(&error))
}

/// Returns the path of the project's plan, which is always the one in the main checkout.
pub fn path(project: &Project) -> PathBuf {
    project.root.join(FILE)
}

/// The stamps of the plan and of the progress file. They change whenever an epic does.
pub type EpicFileStamps = [Option<Stamp>; 2];

/// Reads the stamps, so that the caller can tell whether the epics need reading again.
pub fn stamps(project: &Project) -> EpicFileStamps {
    [Stamp::of(&path(project)), Stamp::of(&progress::path(project))]
}

/// Marks those epics as completed in the plan of the checkout at `root`, and returns whether the
/// file has changed. An epic that the plan lacks is skipped.
pub fn mark_completed(root: &Path, ids: &[EpicId]) -> Result<bool> {
    let path = root.join(FILE);
    // Through a link, the write would change a file that is no part of that checkout.
    if path.is_symlink() || path.parent().is_some_and(Path::is_symlink) {
        return Ok(false);
    }
    let old = read_plan(&path)?;
    let mut file = EpicFile::parse(path, &old, None);
    for at in ids.iter().filter_map(|id| file.place_of(id)).collect::<Vec<_>>() {
        file.rewrite(at, |epic| epic.status = Lane::Completed)?;
    }
    file.write_plan(&old)
}

fn read_plan(path: &Path) -> Result<Vec<u8>> {
    let bytes = files::read(path, MAX_FILE_MIB)?.unwrap_or_default();
    // A line that is added to either of these could never be read.
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(Error::usage(format!("{}:1: the file is in UTF-16", path.display()))
            .hint("save it as UTF-8"));
    }
    if files::without_bom(&bytes).trim_ascii_start().starts_with(b"[") {
        return Err(Error::usage(format!("{}:1: the file is a JSON array", path.display())).hint(
            "save one epic on each line, with no brackets or commas, as `jq -c '.[]'` does",
        ));
    }
    Ok(bytes)
}

/// Returns an id of eight hex digits, which is the same each time that one request is tried.
pub fn id_for(request: &str) -> EpicId {
    format!("{:08x}", crc32fast::hash(request.as_bytes())).into()
}

/// Fails if the epic has no title, or if its title, body or check is too long.
pub fn check_limits(Epic { title, body, check, .. }: &Epic) -> Result<()> {
    let problem = match title.chars().count() {
        0 => "an epic needs a title",
        count if count > MAX_TITLE_CHARS => "a title may have 500 characters",
        _ if body.len() > MAX_BODY_BYTES => "a body may have 128 KiB",
        _ if check.as_ref().is_some_and(|c| c.len() > MAX_CHECK_BYTES) => "a check may have 8 KiB",
        _ => return Ok(()),
    };
    Err(Error::usage(problem)
        .hint("keep the title short, and put long texts in files of the project"))
}

/// Returns the length of the first line or, if that is a lone `{`, of the lines of its object.
fn piece_length(rest: &[u8]) -> usize {
    let line_end =
        |from| memchr::memchr(b'\n', &rest[from..]).map_or(rest.len(), |at| from + at + 1);
    if rest[..line_end(0)].trim_ascii() != b"{" {
        return line_end(0);
    }
    let mut objects = serde_json::Deserializer::from_slice(rest).into_iter::<serde_json::Value>();
    line_end(if matches!(objects.next(), Some(Ok(_))) { objects.byte_offset() } else { 0 })
}

impl EpicFile {
    /// Reads the project's epics. Lines that are as they were in `earlier` are not parsed again.
    pub fn read(project: &Project, earlier: Option<&Self>) -> Result<Self> {
        let path = path(project);
        let progress = ProgressFile::read(&progress::path(project))?;
        let bytes = read_plan(&path)?;
        Ok(Self::parse(path, &bytes, earlier).with_progress(progress))
    }

    /// Reads the epics, applies `change` and stores them, all under the project's lock. If `change`
    /// fails, the files stay as they are. If someone saves the plan in the meantime, `change` is
    /// applied to what they saved.
    pub fn update<T>(
        project: &Project,
        earlier: Option<&Self>,
        change: impl FnOnce(&mut Self) -> Result<T> + Clone,
    ) -> Result<T> {
        let _held = files::lock(&project.folder())?;
        ttypool_config::until_unchanged(|| Self::update_once(project, earlier, change.clone()))
    }

    fn update_once<T>(
        project: &Project,
        earlier: Option<&Self>,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let path = path(project);
        let progress_path = progress::path(project);
        let old = read_plan(&path)?;
        let old_progress = ProgressFile::read(&progress_path)?;
        let mut file = Self::parse(path, &old, earlier).with_progress(old_progress.clone());
        let result = change(&mut file)?;
        file.write_plan(&old)?;
        if file.progress != old_progress {
            file.progress.write(&progress_path, project)?;
        }
        Ok(result)
    }

    /// Writes the plan if it differs from `old`, from which it was read, and returns whether it
    /// did.
    fn write_plan(&self, old: &[u8]) -> Result<bool> {
        let bytes = self.bytes();
        if bytes == old {
            return Ok(false);
        }
        if bytes.len() as u64 > MAX_FILE_MIB << 20 {
            let message = format!("{} would be larger than 64 MiB", self.path.display());
            return Err(Error::usage(message).hint("move completed epics to another file"));
        }
        // An editor or git takes no lock.
        let old = Some(old).filter(|old| !old.is_empty() || self.path.exists());
        ttypool_config::write_if_unchanged(&self.path, old, &bytes, 0o666).map(|()| true)
    }

    fn parse(path: PathBuf, bytes: &[u8], earlier: Option<&Self>) -> Self {
        let mut rest = files::without_bom(bytes);
        let bom = Piece::new(bytes[..bytes.len() - rest.len()].into(), 1, None);
        let line_end = if memchr::memmem::find(rest, b"\r\n").is_some() { "\r\n" } else { "\n" };
        let index = HashMap::with_capacity(earlier.map_or(0, |earlier| earlier.index.len()));
        let mut file = Self {
            path,
            pieces: vec![bom],
            index,
            line_problems: Vec::new(),
            line_end,
            progress: ProgressFile::default(),
        };
        let mut line = 1;
        let mut is_in_conflict = false;
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(piece_length(rest));
            if piece.starts_with(b"<<<<<<<") {
                is_in_conflict = true;
                file.line_problems.push((
                    line,
                    "a merge conflict; its epics are left out until it is resolved".to_owned(),
                ));
            }
            let is_wanted = !is_in_conflict && !piece.trim_ascii().is_empty();
            let same = earlier
                .and_then(|earlier| earlier.piece_without_problem(file.pieces.len()))
                .filter(|old| *old.bytes == *piece);
            let known = same.and_then(|old| old.planned.clone());
            let epic = is_wanted.then(|| file.read_piece(piece, line, known)).flatten();
            let bytes = same.map_or_else(|| piece.into(), |old| Arc::clone(&old.bytes));
            file.pieces.push(Piece::new(bytes, line, epic));
            is_in_conflict &= !piece.starts_with(b">>>>>>>");
            line += memchr::memchr_iter(b'\n', piece).count();
        }
        file
    }

    fn with_progress(mut self, file: ProgressFile) -> Self {
        for (id, progress) in &file.epics {
            if let Some(at) = self.index.get(id) {
                let piece = &mut self.pieces[*at];
                piece.epic = piece.planned.as_ref().map(|own| progress.merged_with(own).into());
            } else if let Some(epic) = progress.without_plan() {
                self.index.insert(id.clone(), self.pieces.len());
                self.pieces
                    .push(Piece { epic: Some(epic.into()), ..Piece::new([].into(), 1, None) });
            }
        }
        Self { progress: file, ..self }
    }

    fn piece_without_problem(&self, index: usize) -> Option<&Piece> {
        let has_problem = |piece: &Piece| {
            self.line_problems.binary_search_by_key(&piece.line, |problem| problem.0).is_ok()
        };
        self.pieces.get(index).filter(|piece| !has_problem(piece))
    }

    /// Reads what will be the next piece, unless its epic is `known`.
    fn read_piece(
        &mut self,
        piece: &[u8],
        line: usize,
        known: Option<Arc<Epic>>,
    ) -> Option<Arc<Epic>> {
        let read = || {
            let (epic, problem) = match known {
                Some(epic) => (epic, None),
                None => entry::read(&members_of(piece)?)
                    .map(|(epic, problem)| (epic.into(), problem))?,
            };
            match self.index.entry(epic.id.to_lowercase()) {
                Entry::Occupied(first) => Err(format!(
                    "{} is on line {} already",
                    epic.id,
                    self.pieces[*first.get()].line
                )),
                Entry::Vacant(free) => {
                    free.insert(self.pieces.len());
                    Ok((epic, problem))
                }
            }
        };
        let (epic, problem) =
            read().map_err(|cause| self.line_problems.push((line, cause))).ok()?;
        self.line_problems.extend(problem.map(|problem| (line, problem)));
        Some(epic)
    }

    fn bytes(&self) -> Vec<u8> {
        self.pieces.iter().map(|piece| &piece.bytes[..]).collect::<Vec<_>>().concat()
    }

    /// Returns the epics in the plan's order, with their progress. Those that the plan has lost
    /// while work on them goes on come last.
    pub fn epics(&self) -> impl Iterator<Item = &Epic> {
        self.pieces.iter().filter_map(|piece| piece.epic.as_deref())
    }

    /// Whether some line may hold an epic that cannot be read just now.
    pub fn has_unread_lines(&self) -> bool {
        self.pieces[1..]
            .iter()
            .any(|piece| piece.epic.is_none() && !piece.bytes.trim_ascii().is_empty())
    }

    /// Explains each edit of the plan that does not count yet because the epic's terms are kept.
    /// Each comes with its line.
    fn ignored_edits(&self) -> impl Iterator<Item = (usize, String)> {
        self.progress.epics.iter().filter_map(|(id, progress)| {
            let piece = &self.pieces[*self.index.get(id)?];
            let Epic { id, status, .. } = piece.epic.as_deref()?;
            let why = match &piece.planned {
                None => format!(
                    "{id} is no longer in the file, and is kept for its work; `ttypool epic reopen {id}` lets it go"
                ),
                Some(planned) if planned.status != *status && progress.holds_status_of(planned) => format!(
                    "{id} stays {}, though a landing has made it {}; {ACCEPT}",
                    status.name(),
                    planned.status.name()
                ),
                Some(_) if *status == Lane::Completed => return None,
                Some(planned) if planned.status == Lane::Completed => format!(
                    "{id} is marked as completed, but its check has not passed; `ttypool epic status {id} completed` runs it"
                ),
                Some(planned) if progress.terms.as_ref()?.are_those_of(planned) => return None,
                Some(_) if self.terms(id).is_none() => format!(
                    "{id} keeps the check, budget and dependencies that it had before a landing changed them; {ACCEPT}"
                ),
                Some(_) => format!(
                    "{id} keeps the check, budget and dependencies with which its agent got it; {ACCEPT}"
                ),
            };
            Some((piece.line, why))
        })
    }

    /// Lists what is wrong with the plan, each problem as `FILE:LINE: cause`.
    pub fn problems(&self) -> Vec<String> {
        let line_of = |epic: &Epic| self.pieces[self.index[&epic.id.to_lowercase()]].line;
        let unreachable = self.unreachable().into_iter().map(|(epic, why)| (line_of(epic), why));
        let mut all: Vec<_> = self
            .line_problems
            .iter()
            .cloned()
            .chain(unreachable)
            .chain(self.ignored_edits())
            .collect();
        all.sort();
        let path = self.path.display();
        let more =
            all.len().checked_sub(MAX_PROBLEMS + 1).map(|n| format!("{path}: and {} more", n + 1));
        let first = all.iter().take(MAX_PROBLEMS);
        first.map(|(line, cause)| format!("{path}:{line}: {cause}")).chain(more).collect()
    }

    /// Returns the epic's index in `pieces`.
    fn place_of(&self, id: &str) -> Option<usize> {
        self.index.get(id).or_else(|| self.index.get(&id.to_lowercase())).copied()
    }

    /// Finds an epic by its whole id, in any letter case.
    pub fn get(&self, id: &str) -> Option<&Epic> {
        self.pieces[self.place_of(id)?].epic.as_deref()
    }

    /// Finds an epic by its id, or by a start of it that no other id has.
    pub fn find(&self, wanted: &str) -> Result<&Epic> {
        let start = wanted.trim().to_lowercase();
        if let Some(epic) = self.get(&start) {
            return Ok(epic);
        }
        let ids =
            self.index.keys().filter(|id| start.len() >= MIN_PREFIX && id.starts_with(&start));
        let hint = "`ttypool epic list` shows them";
        match ids.filter_map(|id| self.get(id)).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [_, _, ..] => {
                Err(Error::usage(format!("several epics start with {wanted:?}")).hint(hint))
            }
            [] => {
                let mut message = format!("there is no epic {wanted:?}");
                if self.has_unread_lines()
                    && let Some((line, cause)) = self.line_problems.first()
                {
                    message += &format!("; but see {}:{line}: {cause}", self.path.display());
                }
                Err(Error::new(Code::NotFound, message).hint(hint))
            }
        }
    }

    /// Returns the epic as its line in the plan has it, without its progress.
    pub fn planned(&self, id: &str) -> Option<&Epic> {
        self.pieces[self.place_of(id)?].planned.as_deref()
    }

    fn progress_of(&self, id: &str) -> Option<&Progress> {
        self.progress.epics.get(&id.to_lowercase())
    }

    /// Returns the terms with which an agent got the epic, or `None` if no agent has got it.
    pub fn terms(&self, id: &str) -> Option<&Terms> {
        self.progress_of(id)?.terms.as_ref().filter(|terms| !terms.agent.is_empty())
    }

    /// Whether anything is kept that [`Self::accept_terms`] would take from the files anew.
    pub fn keeps_terms(&self) -> bool {
        let keeps = |own: &Progress| own.terms.is_some() || own.status_before_landing.is_some();
        self.progress.project_check.is_some() || self.progress.epics.values().any(keeps)
    }

    /// Returns the summary that was reported on this machine, and never one that came with the
    /// plan.
    pub fn reported_summary(&self, id: &str) -> Option<&String> {
        self.progress_of(id)?.summary.as_ref()
    }

    /// Returns the owner that the epic was given on this machine, even if an edit of the plan has
    /// since hidden that.
    pub fn recorded_owner(&self, id: &str) -> Option<&String> {
        self.progress_of(id).filter(|progress| progress.text.is_some())?.owner.as_ref()
    }

    /// Whether some agent has an epic, or has left work on one that has not landed.
    pub fn has_work_under_way(&self) -> bool {
        let unsettled = self.progress.epics.iter().filter(|(_, progress)| progress.text.is_some());
        let mut epics = unsettled.filter_map(|(id, _)| self.get(id));
        epics.any(|epic| epic.status != Lane::Open || epic.branch.is_some())
    }

    /// Returns the project's `[worktree] check` as it was when the work under way began. It is
    /// empty if there was none.
    pub fn kept_project_check(&self) -> Option<&String> {
        self.progress.project_check.as_ref()
    }
}

#[cfg(test)]
mod tests;
