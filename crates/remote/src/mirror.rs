//! What an endpoint's terminals are doing, for the workbench, the phone and notifications.

use std::sync::Arc;
use std::time::Duration;

use ttypool_link::Link;
use ttypool_pool::{locked, log};
use ttypool_protocol::layout::Change;
use ttypool_protocol::ops::{Overview, Response, Watch};

use crate::{Endpoints, RemoteEndpoint};

/// How long to wait before asking again, if the endpoint's daemon has died or is too old to stream
/// its terminals.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

impl RemoteEndpoint {
    pub(crate) async fn mirror_terminals(&self, link: &Link, endpoints: &Arc<Endpoints>) {
        loop {
            let pending = self.ask_as_daemon(link, Watch::default()).await;
            self.note_problem(endpoints, pending.as_ref().err().cloned());
            let pause = if pending.is_ok() { RETRY_PAUSE } else { 30 * RETRY_PAUSE };
            if let Ok(Some(mut pending)) = pending {
                let mut is_whole = true;
                while let Some(Response::Item(news)) = pending.next::<Watch>().await {
                    self.apply_overview(news, std::mem::take(&mut is_whole), endpoints).await;
                }
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn apply_overview(
        &self,
        Overview { mut removed, changed, given_up, .. }: Overview,
        is_whole: bool,
        endpoints: &Arc<Endpoints>,
    ) {
        if let Some(items) = given_up {
            let old = std::mem::replace(&mut *locked(&self.work_items), items.clone());
            // What was there when the link came up may have been told of already.
            let new = items
                .into_iter()
                .filter(|item| !is_whole && old.iter().all(|own| own.id != item.id));
            new.for_each(|item| endpoints.pool.notify_of_work(item));
        }
        let until = endpoints.stored.read(|stored| stored.entries.get(&self.id)?.notified_until);
        let unnotified: Vec<_> = changed
            .iter()
            .filter(|tile| tile.notice.as_ref().map(|notice| notice.at) > until)
            .cloned()
            .collect();
        {
            let mut mirror = locked(&self.mirror);
            mirror.retain(|target, _| !is_whole && !removed.contains(target));
            mirror.extend(changed.into_iter().map(|tile| (tile.item.target.clone(), tile)));
            if is_whole {
                let prefix = format!("{}:", self.id);
                removed.extend(
                    endpoints
                        .pool
                        .layout()
                        .targets()
                        .filter(|target| target.starts_with(&prefix))
                        .map(str::to_owned),
                );
            }
            removed.retain(|target| !mirror.contains_key(target));
        }
        endpoints.changes.send_replace(());
        // The time is stored first, so that no notice is ever sent twice.
        if let Some(latest) =
            unnotified.iter().filter_map(|tile| Some(tile.notice.as_ref()?.at)).max()
        {
            endpoints
                .change_entry(&self.id, |entry| entry.notified_until = Some(latest))
                .await
                .unwrap_or_else(log);
            unnotified.into_iter().for_each(|tile| endpoints.pool.pass_on_notice(tile));
        }
        let _ = endpoints
            .pool
            .arrange(
                &removed.into_iter().map(|target| Change::Close { target }).collect::<Vec<_>>(),
            )
            .await;
    }
}
