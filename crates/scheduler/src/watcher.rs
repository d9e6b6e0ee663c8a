//! Waking the scheduler when a plan, a result, a config or the inbox changes. An event only means
//! "look again".

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;
use ttypool_config::Places;
use ttypool_plan::{FOLDER, Project, results};

#[derive(Default)]
pub struct Watcher {
    inner: Option<RecommendedWatcher>,
    watched: BTreeSet<PathBuf>,
}

fn is_news(event: &notify::Event) -> bool {
    let matters = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".json")
            || name.ends_with(".jsonl")
            || [FOLDER, "sessions", "inbox", "config.toml"].contains(&&*name)
    };
    event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(matters))
}

impl Watcher {
    pub fn follow(
        &mut self,
        places: &Places,
        projects: &[Project],
        wake: &Arc<Notify>,
    ) -> notify::Result<()> {
        std::fs::create_dir_all(places.epic_inbox())?;
        let mut wanted = BTreeSet::from([places.epic_inbox()]);
        let config =
            places.config.parent().filter(|folder| !projects.is_empty() && folder.is_dir());
        wanted.extend(config.map(Path::to_owned));
        for project in projects {
            let folders = project
                .roots()
                .into_iter()
                .map(|root| results::folder(&root))
                .chain([project.folder()]);
            // Until a folder exists, the one in which it will appear stands in.
            wanted.extend(folders.filter_map(|folder| {
                folder.ancestors().take(3).find(|dir| dir.is_dir()).map(Path::to_owned)
            }));
        }
        let wake = Arc::clone(wake);
        let on_event = move |event: notify::Result<notify::Event>| {
            if event.as_ref().map_or(true, is_news) {
                wake.notify_one();
            }
        };
        let inner = match &mut self.inner {
            Some(inner) => inner,
            none => none.insert(notify::recommended_watcher(on_event)?),
        };
        for gone in std::mem::replace(&mut self.watched, wanted).difference(&self.watched) {
            let _ = inner.unwatch(gone);
        }
        // Each folder is watched anew, since it may have been deleted and made again.
        let results: Vec<_> = self
            .watched
            .iter()
            .map(|folder| inner.watch(folder, RecursiveMode::NonRecursive))
            .collect();
        results.into_iter().collect()
    }
}
