//! Reading and storing the runs. `ttypool_runs` decides how they change.

use ttypool_plan::Project;
use ttypool_protocol::plan::Epic;
use ttypool_protocol::{EpicId, Result};
use ttypool_runs::{Mode, Run, Runs};

use crate::Scheduler;

pub(crate) fn new_run(project: &Project, epic: &Epic, mode: Mode) -> Result<Run> {
    Ok(Run::new(ttypool_protocol::random_id()?.into(), &project.root, epic, mode))
}

impl Scheduler {
    pub(crate) fn run_of(&self, project: &Project, epic: &EpicId) -> Option<Run> {
        self.runs.read(|runs| runs.of(&project.root, epic).cloned())
    }

    pub(crate) fn runs_in(&self, project: &Project) -> Vec<Run> {
        self.runs.read(|runs| runs.in_project(&project.root).cloned().collect())
    }

    pub(crate) async fn change_runs<T>(&self, change: impl FnOnce(&mut Runs) -> T) -> Result<T> {
        let change = |runs: &mut Runs| {
            let before = runs.clone();
            let result = change(runs);
            Ok((result, *runs != before))
        };
        let (result, has_changed) = self.runs.change(change).await?;
        if has_changed {
            self.note_change();
        }
        Ok(result)
    }
}
