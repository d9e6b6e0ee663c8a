//! What a landing's work does to the terms of other epics. An agent may have written it, so it waits
//! for the person.

use std::path::PathBuf;

use ttypool_protocol::plan::{Epic, Lane};

use super::EpicFile;
use super::progress::Terms;

/// An epic whose check, budget, dependencies or completion a landing changes.
#[derive(Debug, Clone)]
pub struct LandedEdit {
    /// This is the epic as the plan had it before the landing.
    pub old: Epic,
    /// The landing deletes the epic's line. Its terms are kept in that case too, since a later
    /// landing may bring the line back changed.
    pub is_deleted: bool,
    changes_completion: bool,
}

impl LandedEdit {
    /// Compares the bytes of two plans.
    pub(crate) fn between(old: &[u8], new: &[u8]) -> Vec<Self> {
        let [old, new] = [old, new].map(|bytes| EpicFile::parse(PathBuf::new(), bytes, None));
        let is_completed = |epic: &Epic| epic.status == Lane::Completed;
        let edit = |old: &Epic| {
            let new = new.get(&old.id);
            let changes_completion = new.is_some_and(|new| is_completed(new) != is_completed(old));
            let counts = new.map_or(!is_completed(old), |new| {
                changes_completion || !Terms::of(old).are_those_of(new)
            });
            counts.then(|| Self { old: old.clone(), is_deleted: new.is_none(), changes_completion })
        };
        old.epics().filter_map(edit).collect()
    }
}

impl EpicFile {
    /// Keeps the epic as it is now, whatever the plan says once the edit has landed.
    pub fn hold(&mut self, edit: &LandedEdit) {
        let id = &edit.old.id;
        // The base need not be the branch of the main checkout.
        let [epic, planned] =
            [self.get(id), self.planned(id)].map(|it| it.unwrap_or(&edit.old).clone());
        let progress = self.progress.epics.entry(id.to_lowercase()).or_default();
        progress.record(&epic, Some(&planned));
        if edit.changes_completion {
            progress.status_before_landing.get_or_insert(planned.status);
        }
        progress.terms.get_or_insert(Terms::of(&epic));
    }
}
