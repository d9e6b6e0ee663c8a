//! The inbox's items that have no terminal: epics that are stuck, and work that waits for the person.

use std::sync::Arc;

use ttypool_plan::Project;
use ttypool_plan::files::text_of;
use ttypool_pool::label_of;
use ttypool_protocol::Result;
use ttypool_protocol::ops::{InboxItem, WaitingWork, WorkCause};
use ttypool_protocol::terminal::LOCAL;
use ttypool_runs::Runs;

use crate::Scheduler;
use crate::review::ReviewState;

pub(crate) fn waiting_work(project: &Project, cause: WorkCause, name: &str) -> WaitingWork {
    WaitingWork {
        cause,
        endpoint_id: LOCAL.into(),
        project: text_of(&project.root),
        name: name.to_owned(),
        details: String::new(),
    }
}

impl Scheduler {
    /// The inbox's items that have no terminal.
    pub fn work_items(&self) -> Vec<InboxItem> {
        let mut items = self.runs.read(Runs::inbox_items);
        self.work_inbox.read(|inbox| items.extend(inbox.items().cloned()));
        items
    }

    /// Dismisses the items that `targets` name, and takes those names out of `targets`. With no
    /// targets it dismisses them all.
    pub async fn dismiss_work(&self, targets: &mut Vec<String>) -> Result<()> {
        let mut beside_runs = Vec::from_iter(targets.iter().map(|own| label_of(own).to_owned()));
        let mut beside_work = beside_runs.clone();
        self.change_runs(|runs| runs.dismiss(&mut beside_runs)).await?;
        self.work_inbox
            .change(|inbox| {
                inbox.dismiss(&mut beside_work);
                Ok(())
            })
            .await?;
        self.note_change();
        targets.retain(|target| {
            [&beside_runs, &beside_work]
                .iter()
                .all(|left| left.iter().any(|own| own == label_of(target)))
        });
        Ok(())
    }

    /// Brings a project's items in line with its work, and notifies the person of the new ones.
    pub(super) async fn review_waiting_work(
        self: &Arc<Self>,
        project: &Project,
        state: &mut ReviewState,
    ) -> Result<()> {
        let epic_file = self.epic_file(project).await?;
        let mut waiting = self.unlanded_in_the_way(project, &epic_file).await;
        // Nothing announces that the person has merged it with git itself.
        state.look_again_in((!waiting.is_empty()).then_some(crate::REVIEW_INTERVAL));
        waiting.extend(self.tries_to_compare(project, &epic_file));
        waiting.extend(self.unsent_feedback(project));
        let before = self.work_inbox.get();
        let now = ttypool_protocol::now();
        let new =
            self.work_inbox.change(|inbox| Ok(inbox.update(&project.root, waiting, now))).await?;
        if self.work_inbox.read(|inbox| *inbox != before) {
            self.note_change();
        }
        new.into_iter().for_each(|item| self.pool.notify_of_work(item));
        Ok(())
    }
}
