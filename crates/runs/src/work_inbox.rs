//! The inbox's items for work that waits for the person, and has no terminal to stand for it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::ops::{InboxItem, Need, WaitingWork, WorkCause};

/// The items of all projects. Each stays for as long as its cause does, even once it is dismissed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct WorkInbox(Vec<Entry>);

/// Work that waits just now.
pub struct Waiting {
    /// It names the item, as in `epic:ID`.
    pub target: String,
    /// What the person is told.
    pub reason: String,
    /// What the item is about.
    pub work: WaitingWork,
    /// A key for each thing that it tells. A new key makes it a new item.
    pub news: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    root: PathBuf,
    item: InboxItem,
    news: BTreeSet<String>,
    dismissed: BTreeSet<String>,
}

impl WorkInbox {
    /// The items that have not been dismissed.
    pub fn items(&self) -> impl Iterator<Item = &InboxItem> {
        let listed = self.0.iter().filter(|entry| !entry.news.is_subset(&entry.dismissed));
        listed.map(|entry| &entry.item)
    }

    /// Makes these the items of the project at `root`, and returns those that are new.
    pub fn update(&mut self, root: &Path, waiting: Vec<Waiting>, now: Timestamp) -> Vec<InboxItem> {
        self.0.retain(|entry| {
            entry.root != root || waiting.iter().any(|own| own.target == entry.item.target)
        });
        let mut new = Vec::new();
        for Waiting { target, reason, work, news } in waiting {
            let place = self.0.iter().position(|own| own.root == root && own.item.target == target);
            let old = place.map(|at| &self.0[at]);
            let same = old.filter(|old| news.is_subset(&old.news));
            let since = same.map_or(now, |old| old.item.since);
            let item = InboxItem {
                id: format!("{target}-{}", since.as_millisecond()),
                target,
                status: if work.cause == WorkCause::FailedCheck {
                    Need::Failed
                } else {
                    Need::Idle
                },
                question: None,
                outcome: None,
                exit_code: None,
                reason: Some(reason),
                alert: None,
                put_off_until: None,
                since,
                work: Some(Box::new(work)),
            };
            new.extend(same.is_none().then(|| item.clone()));
            let dismissed = old.map(|old| &old.dismissed & &news).unwrap_or_default();
            let entry = Entry { root: root.to_owned(), item, news, dismissed };
            match place {
                Some(at) => self.0[at] = entry,
                None => self.0.push(entry),
            }
        }
        new
    }

    /// Dismisses the items that `targets` name, and takes those names out of it. With no targets it
    /// dismisses them all.
    pub fn dismiss(&mut self, targets: &mut Vec<String>) {
        let is_all = targets.is_empty();
        for entry in &mut self.0 {
            if is_all || targets.contains(&entry.item.target) {
                entry.dismissed.clone_from(&entry.news);
            }
        }
        targets.retain(|target| self.0.iter().all(|entry| entry.item.target != *target));
    }

    /// Drops the items of all projects but those with these roots.
    pub fn keep_only(&mut self, roots: &[&Path]) {
        self.0.retain(|entry| roots.contains(&entry.root.as_path()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns how many items are new, and the ids of those that are listed.
    fn update(inbox: &mut WorkInbox, second: i64, news: &[&str]) -> (usize, Vec<String>) {
        let work = WaitingWork {
            cause: WorkCause::Review,
            endpoint_id: "local".into(),
            project: String::new(),
            name: String::new(),
            details: String::new(),
        };
        let news: BTreeSet<_> = news.iter().map(|key| (*key).to_owned()).collect();
        let waiting = (!news.is_empty()).then(|| Waiting {
            target: "w".into(),
            reason: String::new(),
            work,
            news,
        });
        let now = Timestamp::from_second(second).unwrap();
        let new = inbox.update(Path::new("/shop"), Vec::from_iter(waiting), now);
        (new.len(), inbox.items().map(|item| item.id.clone()).collect())
    }

    #[test]
    fn a_dismissed_item_comes_back_only_with_something_new() {
        let mut inbox = WorkInbox::default();
        assert_eq!(update(&mut inbox, 1, &["a", "b"]), (1, vec!["w-1000".to_owned()]));
        assert_eq!(update(&mut inbox, 2, &["a"]), (0, vec!["w-1000".to_owned()]));
        inbox.dismiss(&mut Vec::new());
        assert_eq!(update(&mut inbox, 3, &["a"]), (0, vec![]));
        assert_eq!(update(&mut inbox, 4, &["a", "c"]), (1, vec!["w-4000".to_owned()]));
        assert_eq!(update(&mut inbox, 5, &["a"]), (0, vec![]));
        assert_eq!(update(&mut inbox, 6, &[]), (0, vec![]));
        assert_eq!(update(&mut inbox, 7, &["a"]).0, 1);
    }
}
