//! Dependencies between epics.

use std::collections::HashSet;

use ttypool_protocol::plan::{Dependency, Epic, Lane};
use ttypool_protocol::{EpicId, Error, Result};

use super::EpicFile;

impl EpicFile {
    /// Returns an epic's id with its title.
    pub fn dependency(&self, id: &EpicId) -> Dependency {
        Dependency { id: id.clone(), title: self.get(id).map(|epic| epic.title.clone()) }
    }

    /// Names the epics that `epic` is after, and that are not completed or not known.
    pub fn unmet_dependencies(&self, epic: &Epic) -> Vec<String> {
        let is_done = |id: &str| self.get(id).is_some_and(|other| other.status == Lane::Completed);
        let unmet = epic.after.iter().filter(|id| !is_done(id));
        unmet.map(|id| self.dependency(id).to_string()).collect()
    }

    /// Returns the epics that are after the one with that id.
    pub fn dependants<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Epic> {
        self.epics().filter(|epic| epic.after.iter().any(|own| own.eq_ignore_ascii_case(id)))
    }

    /// Returns the full ids of `after`. It fails if one is unknown, or if `id` would then wait for
    /// itself.
    pub fn dependencies(&self, id: &EpicId, after: &[EpicId]) -> Result<Vec<EpicId>> {
        let mut ids = Vec::new();
        let mut seen = HashSet::new();
        let words =
            after.iter().flat_map(|words| words.split(',')).filter(|w| !w.trim().is_empty());
        for word in words {
            let first = self.find(word)?;
            let mut open = vec![first];
            while let Some(epic) = open.pop() {
                if epic.id == *id {
                    return Err(Error::usage(format!(
                        "{id} cannot be after {}: that is a dependency cycle",
                        first.id
                    ))
                    .hint("`ttypool epic show` names what each one is after"));
                }
                let unseen = epic.after.iter().filter(|other| seen.insert(other.as_str()));
                open.extend(unseen.filter_map(|other| self.get(other)));
            }
            if !ids.contains(&first.id) {
                ids.push(first.id.clone());
            }
        }
        Ok(ids)
    }

    /// Returns each epic that can never be ready, with the reason.
    pub(super) fn unreachable(&self) -> Vec<(&Epic, String)> {
        let placed = || {
            self.pieces
                .iter()
                .enumerate()
                .filter_map(|(at, piece)| Some((at, piece.epic.as_deref()?)))
        };
        let mut dependants = vec![Vec::new(); self.pieces.len()];
        let mut waiting = vec![0_usize; self.pieces.len()];
        let mut found = Vec::new();
        for (at, epic) in placed() {
            for id in &epic.after {
                match self.place_of(id) {
                    Some(other)
                        if self.pieces[other]
                            .epic
                            .as_ref()
                            .is_some_and(|epic| epic.status == Lane::Completed) => {}
                    Some(other) => {
                        dependants[other].push(at);
                        waiting[at] += 1;
                    }
                    None => {
                        found.push((epic, format!("{} is after {id}, which is unknown", epic.id)))
                    }
                }
            }
        }
        let mut free: Vec<_> = (0..waiting.len()).filter(|at| waiting[*at] == 0).collect();
        while let Some(at) = free.pop() {
            for dependant in &dependants[at] {
                waiting[*dependant] -= 1;
                free.extend((waiting[*dependant] == 0).then_some(*dependant));
            }
        }
        let in_cycle = placed().filter(|(at, _)| waiting[*at] > 0);
        found.extend(
            in_cycle.map(|(_, epic)| (epic, format!("{} waits on a dependency cycle", epic.id))),
        );
        found
    }
}
