//! `.ttypool/epics.jsonl`. What a write does not change keeps its bytes, whether it can be read or not.

mod entry;
mod order;

use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{Code, Error, Result};

use crate::members::{self, Members};
use crate::{Project, files};

const MAX_FILE_MIB: u64 = 64;
const MAX_TITLE_CHARS: usize = 500;
const MAX_BODY_BYTES: usize = 128 << 10;
const MAX_CHECK_BYTES: usize = 8 << 10;
const MAX_PROBLEMS: usize = 100;
const MIN_PREFIX: usize = 3;

pub struct Book {
    path: PathBuf,
    pieces: Vec<Piece>,
    /// By id, in lower case.
    index: HashMap<String, usize>,
    /// Each with its line, in order.
    flaws: Vec<(usize, String)>,
    line_end: &'static str,
    is_changed: bool,
}

/// A line, or the lines of one object.
struct Piece {
    bytes: Arc<[u8]>,
    line: usize,
    epic: Option<Arc<Epic>>,
}

fn members_of(piece: &[u8]) -> Result<Members, String> {
    serde_json::from_str(files::utf8(piece)?.trim()).map_err(|error| members::cause(&error))
}

pub fn path(project: &Project) -> PathBuf {
    project.folder().join("epics.jsonl")
}

/// Eight hex digits, which are the same each time that one request is tried.
pub fn id_for(request: &str) -> String {
    format!("{:08x}", crc32fast::hash(request.as_bytes()))
}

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

/// The length of the first line or, if that is a lone `{`, of the lines of its object.
fn piece_length(rest: &[u8]) -> usize {
    let line_end =
        |from| memchr::memchr(b'\n', &rest[from..]).map_or(rest.len(), |at| from + at + 1);
    if rest[..line_end(0)].trim_ascii() != b"{" {
        return line_end(0);
    }
    let mut objects = serde_json::Deserializer::from_slice(rest).into_iter::<serde_json::Value>();
    line_end(if matches!(objects.next(), Some(Ok(_))) { objects.byte_offset() } else { 0 })
}

impl Book {
    /// Lines that are as they were in `earlier` are not parsed again.
    pub fn read(project: &Project, earlier: Option<&Self>) -> Result<Self> {
        let path = path(project);
        let bytes = files::read(&path, MAX_FILE_MIB)?.unwrap_or_default();
        // A line that is added to such a file could never be read.
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            return Err(Error::usage(format!("{}:1: the file is in UTF-16", path.display()))
                .hint("save it as UTF-8"));
        }
        Ok(Self::parse(path, &bytes, earlier))
    }

    /// Under the project's lock. If `change` fails, the file stays as it is.
    pub fn update<T>(
        project: &Project,
        earlier: Option<&Self>,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let _held = files::lock(&project.folder())?;
        let mut book = Self::read(project, earlier)?;
        let result = change(&mut book)?;
        if book.is_changed {
            let bytes = book.bytes();
            if bytes.len() as u64 > MAX_FILE_MIB << 20 {
                return Err(Error::usage(format!(
                    "{} would be larger than 64 MiB",
                    book.path.display()
                ))
                .hint("move completed epics to another file"));
            }
            files::write(&book.path, &bytes, 0o666)?;
        }
        Ok(result)
    }

    fn parse(path: PathBuf, bytes: &[u8], earlier: Option<&Self>) -> Self {
        let mut rest = files::without_bom(bytes);
        let bom = Piece { bytes: bytes[..bytes.len() - rest.len()].into(), line: 1, epic: None };
        let line_end = if memchr::memmem::find(rest, b"\r\n").is_some() { "\r\n" } else { "\n" };
        let index = HashMap::with_capacity(earlier.map_or(0, |earlier| earlier.index.len()));
        let (pieces, flaws) = (vec![bom], Vec::new());
        let mut book = Self { path, pieces, index, flaws, line_end, is_changed: false };
        let (mut line, mut is_in_conflict) = (1, false);
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(piece_length(rest));
            if piece.starts_with(b"<<<<<<<") {
                is_in_conflict = true;
                book.flaws.push((
                    line,
                    "a merge conflict; its epics are left out until it is resolved".to_owned(),
                ));
            }
            let is_wanted = !is_in_conflict && !piece.trim_ascii().is_empty();
            let same = earlier
                .and_then(|earlier| earlier.flawless(book.pieces.len()))
                .filter(|old| *old.bytes == *piece);
            let known = same.and_then(|old| old.epic.clone());
            let epic = is_wanted.then(|| book.admit(piece, line, known)).flatten();
            let bytes = same.map_or_else(|| piece.into(), |old| Arc::clone(&old.bytes));
            book.pieces.push(Piece { bytes, line, epic });
            is_in_conflict &= !piece.starts_with(b">>>>>>>");
            line += memchr::memchr_iter(b'\n', piece).count();
        }
        book
    }

    fn flawless(&self, index: usize) -> Option<&Piece> {
        let has_flaw =
            |piece: &Piece| self.flaws.binary_search_by_key(&piece.line, |flaw| flaw.0).is_ok();
        self.pieces.get(index).filter(|piece| !has_flaw(piece))
    }

    /// Reads what will be the next piece, unless its epic is `known`.
    fn admit(&mut self, piece: &[u8], line: usize, known: Option<Arc<Epic>>) -> Option<Arc<Epic>> {
        let read = || {
            let (epic, flaw) = match known {
                Some(epic) => (epic, None),
                None => entry::read(&members_of(piece)?).map(|(epic, flaw)| (epic.into(), flaw))?,
            };
            match self.index.entry(epic.id.to_lowercase()) {
                Entry::Occupied(first) => Err(format!(
                    "{} is on line {} already",
                    epic.id,
                    self.pieces[*first.get()].line
                )),
                Entry::Vacant(free) => {
                    free.insert(self.pieces.len());
                    Ok((epic, flaw))
                }
            }
        };
        let (epic, flaw) = read().map_err(|cause| self.flaws.push((line, cause))).ok()?;
        self.flaws.extend(flaw.map(|flaw| (line, flaw)));
        Some(epic)
    }

    fn bytes(&self) -> Vec<u8> {
        self.pieces.iter().map(|piece| &piece.bytes[..]).collect::<Vec<_>>().concat()
    }

    pub fn epics(&self) -> impl Iterator<Item = &Epic> {
        self.pieces.iter().filter_map(|piece| piece.epic.as_deref())
    }

    /// Some line may hold an epic that cannot be read just now.
    pub fn has_unread_lines(&self) -> bool {
        self.pieces[1..]
            .iter()
            .any(|piece| piece.epic.is_none() && !piece.bytes.trim_ascii().is_empty())
    }

    /// Each as `FILE:LINE: cause`.
    pub fn problems(&self) -> Vec<String> {
        let line_of = |epic: &Epic| self.pieces[self.index[&epic.id.to_lowercase()]].line;
        let unreachable = self.unreachable().into_iter().map(|(epic, why)| (line_of(epic), why));
        let mut all: Vec<_> = self.flaws.iter().cloned().chain(unreachable).collect();
        all.sort();
        let path = self.path.display();
        let more =
            all.len().checked_sub(MAX_PROBLEMS + 1).map(|n| format!("{path}: and {} more", n + 1));
        let first = all.iter().take(MAX_PROBLEMS);
        first.map(|(line, cause)| format!("{path}:{line}: {cause}")).chain(more).collect()
    }

    /// Its index in `pieces`.
    fn place_of(&self, id: &str) -> Option<usize> {
        self.index.get(id).or_else(|| self.index.get(&id.to_lowercase())).copied()
    }

    pub fn get(&self, id: &str) -> Option<&Epic> {
        self.pieces[self.place_of(id)?].epic.as_deref()
    }

    /// By its id, or a start of it that no other has.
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
                let unread = self.flaws.first().filter(|_| self.has_unread_lines());
                let unread = unread.map(|(line, cause)| {
                    format!("; but see {}:{line}: {cause}", self.path.display())
                });
                let message = format!("there is no epic {wanted:?}{}", unread.unwrap_or_default());
                Err(Error::new(Code::NotFound, message).hint(hint))
            }
        }
    }

    /// Adds `epic` under an id that follows from `request`. A second try adds nothing.
    pub fn add(&mut self, mut epic: Epic, request: &str) -> Result<Epic> {
        check_limits(&epic)?;
        epic.id = id_for(request);
        while let Some(other) = self.get(&epic.id) {
            if other.title == epic.title {
                return Ok(other.clone());
            }
            epic.id = id_for(&format!("{request}{}", epic.id));
        }
        epic.after = self.dependencies(&epic.id, &epic.after)?;
        epic.created_at = jiff::Timestamp::from_second(ttypool_protocol::now().as_second()).ok();
        let unended = |last: &&mut Piece| !last.bytes.ends_with(b"\n");
        if let Some(last) = self.pieces[1..].last_mut().filter(unended) {
            last.bytes = [&last.bytes, self.line_end.as_bytes()].concat().into();
        }
        let line = self
            .pieces
            .last()
            .map_or(1, |last| last.line + last.bytes.iter().filter(|b| **b == b'\n').count());
        let mut members = Members::default();
        entry::write(&mut members, None, &epic);
        let bytes = (members.to_line() + self.line_end).into_bytes().into();
        self.index.insert(epic.id.clone(), self.pieces.len());
        self.pieces.push(Piece { bytes, line, epic: Some(epic.clone().into()) });
        self.is_changed = true;
        Ok(epic)
    }

    /// Changes the epic that `wanted` names, but never its id.
    pub fn change(&mut self, wanted: &str, change: impl FnOnce(&mut Epic)) -> Result<Epic> {
        let mut new = self.find(wanted)?.clone();
        let piece = &mut self.pieces[self.index[&new.id.to_lowercase()]];
        change(&mut new);
        if let Some(old) = piece.epic.as_mut().filter(|old| ***old != new) {
            let mut members = members_of(&piece.bytes)
                .map_err(|cause| files::cannot("read", &self.path, cause))?;
            entry::write(&mut members, Some(old), &new);
            piece.bytes = (members.to_line() + self.line_end).into_bytes().into();
            (*old, self.is_changed) = (new.clone().into(), true);
        }
        Ok(new)
    }

    pub fn assign(&mut self, wanted: &str, owner: &str) -> Result<Epic> {
        let (epic, owner) = (self.find(wanted)?, owner.trim());
        if owner.is_empty() || owner.len() > 1024 {
            return Err(Error::usage("an owner needs 1 to 1,024 bytes")
                .hint("`ttypool board` shows the sessions"));
        }
        if epic.status == Lane::Completed {
            return Err(Error::new(Code::Conflict, format!("{} is completed", epic.id))
                .hint("`ttypool epic reopen` opens it again"));
        }
        self.change(wanted, |epic| {
            (epic.status, epic.owner, epic.claim_id) =
                (Lane::Assigned, Some(owner.to_owned()), None);
        })
    }

    /// A check is the caller's to run first.
    pub fn set_status(&mut self, wanted: &str, status: Lane) -> Result<Epic> {
        let epic = self.find(wanted)?;
        if status == Lane::Assigned && epic.owner.is_none() {
            return Err(Error::usage(format!("{} has no owner", epic.id))
                .hint("`ttypool epic assign` gives it one"));
        }
        self.change(wanted, |epic| {
            epic.owner.take_if(|_| status == Lane::Open);
            epic.claim_id.take_if(|_| matches!(status, Lane::Open | Lane::Assigned));
            epic.landed_commit.take_if(|_| status != Lane::Completed);
            epic.status = status;
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn titled(title: &str) -> Epic {
        Epic { title: title.to_owned(), ..Epic::default() }
    }

    const LINES: &str = r#"(\{"id":"[a-c]","title":"t","after":\["[a-d]"\]\}|\{|\}|<<<<<<< a\n=======\n>>>>>>> b|[ -;=-~]{0,9}|\r?\n|\n){0,20}"#;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_write_keeps_whatever_was_in_the_file(
            text in LINES,
            junk in prop::collection::vec(any::<u8>(), 0..9),
            title in "[a-z]\\PC{0,9}[a-z]",
        ) {
            let before = [text.as_bytes(), &junk].concat();
            let mut book = Book::parse(PathBuf::new(), &before, None);
            let added = book.add(titled(&title), "request").unwrap();
            book.add(titled(&title), "request").unwrap();
            let after = book.bytes();
            prop_assert!(after.starts_with(&before));
            let again = Book::parse(PathBuf::new(), &after, None);
            prop_assert_eq!(again.epics().collect::<Vec<_>>(), book.epics().collect::<Vec<_>>());
            prop_assert_eq!(again.epics().last(), Some(&added));
            prop_assert_eq!(again.problems().len(), book.problems().len());
        }

        #[test]
        fn what_was_read_before_makes_no_difference(start in LINES, old in LINES, new in LINES, end in LINES) {
            let start = start.replacen(r#""t","#, r#""t","createdAt":"soon","#, 1);
            let parse = |middle: &str, earlier| Book::parse(PathBuf::new(), [&start, middle, &end].concat().as_bytes(), earlier);
            let earlier = parse(&old, None);
            let (quick, whole) = (parse(&new, Some(&earlier)), parse(&new, None));
            prop_assert_eq!(quick.epics().collect::<Vec<_>>(), whole.epics().collect::<Vec<_>>());
            prop_assert_eq!((quick.problems(), quick.bytes()), (whole.problems(), whole.bytes()));
        }

        #[test]
        fn no_dependencies_that_are_accepted_make_a_cycle(edges in prop::collection::vec((0..6usize, 0..6usize), 0..20)) {
            let mut book = Book::parse(PathBuf::new(), b"", None);
            let ids: Vec<_> = (0..6).map(|n| book.add(titled("t"), &n.to_string()).unwrap().id).collect();
            for (from, to) in edges {
                let old = book.get(&ids[from]).unwrap().after.clone();
                let new = [old.clone(), vec![ids[to].clone()]].concat();
                let is_accepted = book.dependencies(&ids[from], &new).is_ok();
                book.change(&ids[from], |epic| epic.after = new).unwrap();
                prop_assert_eq!(book.unreachable().is_empty(), is_accepted);
                if !is_accepted {
                    book.change(&ids[from], |epic| epic.after = old).unwrap();
                }
            }
        }
    }
}
