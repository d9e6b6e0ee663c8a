//! Dependencies between epics.

use std::collections::{HashMap, HashSet};

use ttypool_protocol::plan::{Epic, Lane};
use ttypool_protocol::{Error, Result};

use super::Book;

impl Book {
    /// Those that `epic` is after, and that are not completed or not known.
    pub fn awaited<'a>(&self, epic: &'a Epic) -> Vec<&'a str> {
        let is_done = |id: &str| self.get(id).is_some_and(|other| other.status == Lane::Completed);
        epic.after.iter().map(String::as_str).filter(|id| !is_done(id)).collect()
    }

    /// The full ids of `after`, unless one is unknown or `id` would then wait for itself.
    pub fn dependencies(&self, id: &str, after: &[String]) -> Result<Vec<String>> {
        let (mut ids, mut seen) = (Vec::new(), HashSet::new());
        let words =
            after.iter().flat_map(|words| words.split(',')).filter(|w| !w.trim().is_empty());
        for word in words {
            let first = self.find(word)?;
            let mut open = vec![first];
            while let Some(epic) = open.pop() {
                if epic.id == id {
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

    /// Each epic that can never be ready, and why.
    pub(super) fn unreachable(&self) -> Vec<(&Epic, String)> {
        let mut dependants: HashMap<&str, Vec<&str>> = HashMap::new();
        let (mut waiting, mut free, mut found) = (HashMap::new(), Vec::new(), Vec::new());
        for epic in self.epics() {
            let mut count = 0;
            for id in &epic.after {
                match self.get(id) {
                    Some(other) if other.status == Lane::Completed => {}
                    Some(other) => {
                        dependants.entry(&other.id).or_default().push(&epic.id);
                        count += 1;
                    }
                    None => {
                        found.push((epic, format!("{} is after {id}, which is unknown", epic.id)))
                    }
                }
            }
            waiting.insert(epic.id.as_str(), count);
            free.extend((count == 0).then_some(epic.id.as_str()));
        }
        while let Some(id) = free.pop() {
            for dependant in dependants.remove(id).unwrap_or_default() {
                let count = waiting.entry(dependant).and_modify(|count| *count -= 1).or_default();
                free.extend((*count == 0).then_some(dependant));
            }
        }
        let caught = self.epics().filter(|epic| waiting[epic.id.as_str()] > 0);
        found.extend(caught.map(|epic| (epic, format!("{} waits on a dependency cycle", epic.id))));
        found
    }
}
