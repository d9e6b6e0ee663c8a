//! Epics that are completed, and whose work the main checkout lacks.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use ttypool_plan::Project;
use ttypool_plan::epics::EpicFile;
use ttypool_pool::locked;
use ttypool_protocol::ops::WorkCause;
use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::text::brief;
use ttypool_runs::Waiting;

use crate::Scheduler;
use crate::work_inbox::waiting_work;

/// An answer of git's is used for this long, unless the main checkout has had a commit.
const KEPT_FOR: Duration = Duration::from_secs(10);

/// What git has said of one project. Asking takes several commands for each epic.
#[derive(Clone)]
pub(crate) struct MissingWork {
    head: Option<String>,
    since: Instant,
    /// Why the main checkout lacks the work of each of these branches, if it does.
    reasons: HashMap<String, Option<String>>,
}

/// Whether its work has not landed through ttypool. The person may have merged it with git itself.
fn may_be_unlanded(epic: &Epic) -> bool {
    epic.status == Lane::Completed && epic.branch.is_some() && epic.landed_commit.is_none()
}

impl Scheduler {
    /// Asks git about those epics, unless it has just been asked. If that fails, their work counts
    /// as missing.
    async fn find_missing_work(&self, project: &Project, epics: Vec<Epic>) {
        if epics.is_empty() {
            return;
        }
        let earlier = locked(&self.missing_work).get(&project.root).cloned();
        let root = project.root.clone();
        let found = self.in_project(project, move |git| {
            let head = git.head_commit()?;
            let earlier = earlier.filter(|own| own.head == head && own.since.elapsed() < KEPT_FOR);
            let mut known = earlier.unwrap_or(MissingWork {
                head,
                since: Instant::now(),
                reasons: HashMap::new(),
            });
            for epic in &epics {
                if let Some(branch) =
                    epic.branch.clone().filter(|own| !known.reasons.contains_key(own))
                {
                    known.reasons.insert(branch, git.why_work_is_missing(&root, epic)?);
                }
            }
            Ok(known)
        });
        if let Ok(found) = found.await {
            locked(&self.missing_work).insert(project.root.clone(), found);
        }
    }

    /// Has git asked anew, since a worktree has come or gone.
    pub(crate) fn forget_missing_work(&self, project: &Project) {
        locked(&self.missing_work).remove(&project.root);
        self.note_change();
    }

    fn why_work_is_missing(&self, project: &Project, epic: &Epic) -> Option<String> {
        let branch = epic.branch.as_ref()?;
        let known = locked(&self.missing_work)
            .get(&project.root)
            .and_then(|own| own.reasons.get(branch).cloned());
        known.unwrap_or_else(|| Some(format!("its work is still in {branch}")))
    }

    /// Makes [`Self::is_unlanded`] up to date for these epics.
    pub(crate) async fn look_for_unlanded<'a>(
        &self,
        project: &Project,
        epics: impl IntoIterator<Item = &'a Epic>,
    ) {
        let epics = epics.into_iter().filter(|epic| may_be_unlanded(epic)).cloned().collect();
        self.find_missing_work(project, epics).await;
    }

    pub(crate) fn is_unlanded(&self, project: &Project, epic: &Epic) -> bool {
        may_be_unlanded(epic) && self.why_work_is_missing(project, epic).is_some()
    }

    /// The completed epics that keep others from starting, since their work is not here.
    pub(crate) async fn unlanded_in_the_way(
        &self,
        project: &Project,
        epic_file: &EpicFile,
    ) -> Vec<Waiting> {
        let runs = self.runs_in(project);
        let at_work: HashSet<_> =
            runs.iter().filter(|run| run.is_active()).map(|run| &run.epic).collect();
        let may_be_unpulled = |epic: &Epic| {
            let pull_request = self.pull_request_of(project, epic.branch.as_deref());
            epic.status == Lane::Completed && pull_request.is_some()
        };
        let mut held_up = BTreeMap::<_, (&Epic, Vec<&Epic>)>::new();
        for later in
            epic_file.epics().filter(|epic| matches!(epic.status, Lane::Open | Lane::Assigned))
        {
            for epic in later.after.iter().filter_map(|id| epic_file.get(id)) {
                if (may_be_unlanded(epic) || may_be_unpulled(epic)) && !at_work.contains(&epic.id) {
                    held_up.entry(&epic.id).or_insert((epic, Vec::new())).1.push(later);
                }
            }
        }
        self.find_missing_work(
            project,
            held_up.values().map(|(epic, _)| (*epic).clone()).collect(),
        )
        .await;
        let waiting = |(epic, later): (&Epic, Vec<&Epic>)| {
            let why = self.why_work_is_missing(project, epic)?;
            let titles =
                Vec::from_iter(later.iter().map(|own| format!("{:?}", brief(&own.title, 60))));
            let (title, titles) = (brief(&epic.title, 60), brief(&titles.join(", "), 300));
            Some(Waiting {
                target: format!("epic:{}", epic.id),
                reason: format!("{title:?} is done, and holds up {titles}: {why}"),
                work: waiting_work(project, WorkCause::Unlanded, &epic.id),
                news: [format!("{:?} {:?}", epic.claim_id, epic.landed_commit)].into(),
            })
        };
        held_up.into_values().filter_map(waiting).collect()
    }
}
