//! Changing epics. An edit goes into the plan, and what a run does goes into the progress file.

use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{Code, Error, Result};

use super::progress::{Progress, Terms, Text};
use super::{EpicFile, Piece, check_limits, entry, id_for, members_of};
use crate::files;
use crate::members::Members;

impl EpicFile {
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
        let mut line = 1;
        if let Some(last) = self.pieces[1..].iter_mut().rfind(|piece| !piece.bytes.is_empty()) {
            if !last.bytes.ends_with(b"\n") {
                last.bytes = [&last.bytes, self.line_end.as_bytes()].concat().into();
            }
            line = last.line + memchr::memchr_iter(b'\n', &last.bytes).count();
        }
        let mut members = Members::default();
        entry::write(&mut members, None, &epic);
        let bytes = (members.to_line() + self.line_end).into_bytes().into();
        self.index.insert(epic.id.to_lowercase(), self.pieces.len());
        self.pieces.push(Piece::new(bytes, line, Some(epic.clone().into())));
        Ok(epic)
    }

    /// Returns the index of the epic that `wanted` names, and a copy of it.
    fn locate(&self, wanted: &str) -> Result<(usize, Epic)> {
        let epic = self.find(wanted)?;
        Ok((self.index[&epic.id.to_lowercase()], epic.clone()))
    }

    fn progress_mut(&mut self, id: &str) -> Option<&mut Progress> {
        self.progress.epics.get_mut(&id.to_lowercase())
    }

    /// Changes the epic's line, if the plan has one just now.
    pub(super) fn rewrite(&mut self, at: usize, change: impl FnOnce(&mut Epic)) -> Result<()> {
        let piece = &mut self.pieces[at];
        let Some(old) = &mut piece.planned else { return Ok(()) };
        let mut new = Epic::clone(old);
        change(&mut new);
        if **old != new {
            let changed = members_of(&piece.bytes).and_then(|mut members| {
                entry::write(&mut members, Some(old), &new);
                members.laid_out_like(files::utf8(&piece.bytes)?)
            });
            let changed = changed.map_err(|cause| files::cannot("read", &self.path, cause))?;
            piece.bytes = changed.into_bytes().into();
            *old = new.into();
        }
        Ok(())
    }

    /// Makes `epic` what commands show from now on.
    fn store(&mut self, at: usize, epic: Epic) -> Epic {
        let piece = &mut self.pieces[at];
        let key = epic.id.to_lowercase();
        if piece.planned.as_deref() != Some(&epic) || self.progress.epics.contains_key(&key) {
            self.progress.epics.entry(key).or_default().record(&epic, piece.planned.as_deref());
        }
        piece.epic = Some(epic.clone().into());
        epic
    }

    /// Changes an epic's title, body, check, budget or dependencies, in the plan and in its terms. `edit`
    /// is applied to each, so that it replaces only the fields that it sets.
    pub fn edit(&mut self, wanted: &str, edit: impl Fn(&mut Epic)) -> Result<Epic> {
        let (at, mut epic) = self.locate(wanted)?;
        if self.pieces[at].planned.is_none() {
            let message = format!("{} is not in {} just now", epic.id, self.path.display());
            return Err(Error::new(Code::Conflict, message)
                .hint("bring its line back first, as with `git stash pop` or `git switch`"));
        }
        edit(&mut epic);
        check_limits(&epic)?;
        self.rewrite(at, edit)?;
        if let Some(terms) = self.progress_mut(&epic.id).and_then(|own| own.terms.as_mut()) {
            terms.take_from(&epic);
        }
        Ok(self.store(at, epic))
    }

    /// Deletes an epic's line and its progress. No epic is after it any longer.
    pub fn remove(&mut self, wanted: &str) -> Result<Epic> {
        let (at, epic) = self.locate(wanted)?;
        let dependants =
            self.dependants(&epic.id).filter(|other| self.planned(&other.id).is_some());
        for id in Vec::from_iter(dependants.map(|other| other.id.clone())) {
            self.edit(&id, |other| other.after.retain(|own| !own.eq_ignore_ascii_case(&epic.id)))?;
        }
        let key = epic.id.to_lowercase();
        self.pieces[at] = Piece::new([].into(), self.pieces[at].line, None);
        self.index.remove(&key);
        self.progress.epics.remove(&key);
        Ok(epic)
    }

    /// Changes an epic's status, owner, claim, summary, branch or landed commit, and not the plan.
    pub fn record(&mut self, wanted: &str, change: impl FnOnce(&mut Epic)) -> Result<Epic> {
        let (at, mut epic) = self.locate(wanted)?;
        change(&mut epic);
        Ok(self.store(at, epic))
    }

    /// Notes that the epic's owner has got it. From then on its terms stay as they are.
    pub fn freeze_terms(&mut self, id: &str) -> Result<()> {
        let (at, epic) = self.locate(id)?;
        let progress = self.progress.epics.entry(epic.id.to_lowercase()).or_default();
        progress.record(&epic, self.pieces[at].planned.as_deref());
        progress.text = Some(Text::of(&epic));
        let agent = epic.owner.clone().unwrap_or_default();
        progress.terms = Some(Terms { agent, ..Terms::of(&epic) });
        Ok(())
    }

    /// Stops keeping the epic's terms, as when the person or its maker has taken it from its agent.
    pub fn release_terms(&mut self, id: &str) {
        let planned = self.place_of(id).and_then(|at| self.pieces[at].planned.clone());
        if let Some(progress) = self.progress_mut(id) {
            progress.release(planned.as_deref());
        }
    }

    /// Takes every epic's terms from the plan as it is now, and likewise the project's check.
    pub fn accept_terms(&mut self) {
        self.progress.project_check = None;
        for (id, progress) in &mut self.progress.epics {
            let planned = self.index.get(id).and_then(|at| self.pieces[*at].planned.as_ref());
            progress.accept(planned.map(AsRef::as_ref));
        }
    }

    /// Stores the project's `[worktree] check`, so that an agent cannot weaken it while it works.
    /// `None` forgets it.
    pub fn keep_project_check(&mut self, check: Option<String>) {
        self.progress.project_check = check;
    }

    /// Writes the status and owner of `epic` into the plan too.
    fn store_in_plan(&mut self, at: usize, epic: Epic) -> Result<Epic> {
        self.rewrite(at, |planned| {
            planned.status = epic.status;
            planned.owner.clone_from(&epic.owner);
            // Earlier versions wrote these into the plan.
            if epic.claim_id.is_none() {
                planned.claim_id = None;
            }
            if epic.landed_commit.is_none() {
                planned.landed_commit = None;
            }
        })?;
        self.drop_held_status(&epic.id);
        Ok(self.store(at, epic))
    }

    /// A command has written the epic's status into the plan, over whatever a landing put there.
    fn drop_held_status(&mut self, id: &str) {
        if let Some(progress) = self.progress_mut(id) {
            progress.status_before_landing = None;
        }
    }

    /// Gives an epic to `owner`, and fixes its terms. With `starts_run`, the owner takes it up by
    /// itself, so only the progress file changes.
    pub fn assign(&mut self, wanted: &str, owner: &str, starts_run: bool) -> Result<Epic> {
        let (at, mut epic) = self.locate(wanted)?;
        let owner = owner.trim();
        if owner.is_empty() || owner.len() > 1024 {
            return Err(Error::usage("an owner needs 1 to 1,024 bytes")
                .hint("`ttypool board` shows the sessions"));
        }
        if epic.status == Lane::Completed {
            return Err(Error::new(Code::Conflict, format!("{} is completed", epic.id))
                .hint("`ttypool epic reopen` opens it again"));
        }
        epic.status = Lane::Assigned;
        epic.owner = Some(owner.to_owned());
        epic.claim_id = None;
        let epic = if starts_run { self.store(at, epic) } else { self.store_in_plan(at, epic)? };
        self.freeze_terms(&epic.id).map(|()| epic)
    }

    /// Moves an epic to any status but `completed`, which goes through [`Self::complete`].
    pub fn set_status(&mut self, wanted: &str, status: Lane) -> Result<Epic> {
        let (at, mut epic) = self.locate(wanted)?;
        if status == Lane::Assigned && epic.owner.is_none() {
            return Err(Error::usage(format!("{} has no owner", epic.id))
                .hint("`ttypool epic assign` gives it one"));
        }
        let is_of_run = epic.claim_id.is_some() && epic.status != Lane::Completed;
        if status == Lane::Open {
            epic.owner = None;
        }
        if status != Lane::InProgress {
            epic.claim_id = None;
        }
        epic.status = status;
        epic.landed_commit = None;
        if is_of_run && status != Lane::Open {
            return Ok(self.store(at, epic));
        }
        self.store_in_plan(at, epic)
    }

    /// Completes an epic, whose check the caller must have run. Work that `is_in_worktree` brings
    /// `completed` into the plan when it lands. For any other work, the plan is changed now.
    pub fn complete(&mut self, wanted: &str, is_in_worktree: bool) -> Result<Epic> {
        let epic = self.record(wanted, |epic| epic.status = Lane::Completed)?;
        if let Some(progress) = self.progress_mut(&epic.id) {
            progress.is_due |= !is_in_worktree;
        }
        self.settle().map(|()| epic)
    }

    /// Returns the completed epics whose line in the plan has to be written, or has just caught up.
    fn unsettled(&self) -> impl Iterator<Item = usize> {
        self.progress.epics.iter().filter_map(|(id, progress)| {
            let at = *self.index.get(id)?;
            let piece = &self.pieces[at];
            let planned = piece.planned.as_ref()?;
            let epic = piece.epic.as_ref()?;
            let is_behind = progress.is_due || progress.has_plan_caught_up(planned);
            (epic.status == Lane::Completed && is_behind).then_some(at)
        })
    }

    /// Whether [`Self::settle`] would change nothing, so that the caller need not take the lock.
    pub fn is_settled(&self) -> bool {
        self.unsettled().next().is_none()
    }

    /// Writes `completed` into the plan where that is due, and stops keeping the terms of those
    /// epics.
    pub fn settle(&mut self) -> Result<()> {
        for at in self.unsettled().collect::<Vec<_>>() {
            self.rewrite(at, |planned| planned.status = Lane::Completed)?;
            if let Some(epic) = self.pieces[at].epic.as_deref().cloned() {
                let id = self.store(at, epic).id;
                self.drop_held_status(&id);
                self.release_terms(&id);
            }
        }
        Ok(())
    }
}
