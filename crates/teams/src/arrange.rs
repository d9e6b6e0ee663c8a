//! Where a team's panes stand in the workbench, whatever the lead has asked for.

use ttypool_protocol::TerminalUid;
use ttypool_protocol::layout::{Change, Side};

use super::{LockedTeam, Team};

const LEADS_SHARE: f64 = 0.618;

impl LockedTeam<'_> {
    fn target(&self, uid: &TerminalUid) -> Option<String> {
        self.pool.registry().by_uid(uid).map(|terminal| terminal.target())
    }

    /// The teammates that are in the lead's tab, from the top.
    fn column(&self, lead: &str) -> Vec<String> {
        let mates: Vec<_> = self
            .team
            .members()
            .filter(|uid| **uid != self.lead)
            .filter_map(|uid| self.target(uid))
            .collect();
        let layout = self.pool.layout();
        let placed = layout.tab_of(lead).map(|tab| tab.root.places()).unwrap_or_default();
        placed
            .into_iter()
            .map(|(target, _)| target.to_owned())
            .filter(|target| mates.contains(target))
            .collect()
    }

    /// Makes a change and ignores a refusal, since a teammate also works without a pane, as when
    /// its tab is full.
    async fn arrange(&self, change: Change) {
        let _ = self.pool.arrange(&[change]).await;
    }

    pub(super) async fn arrange_changes(&self, before: &Team) {
        let only_in = |one: &Team, other: &Team| -> Vec<_> {
            let own = one
                .members()
                .filter(|uid| **uid != self.lead && other.members().all(|same| same != *uid));
            own.filter_map(|uid| self.target(uid)).collect()
        };
        let left = only_in(before, &self.team);
        let joined = only_in(&self.team, before);
        let has_changed = !left.is_empty() || !joined.is_empty();
        for target in left {
            self.arrange(Change::Close { target }).await;
        }
        if !has_changed {
            return;
        }
        let Some(lead) = self.target(&self.lead) else { return };
        for target in joined {
            let (beside, side, share) = match self.column(&lead).pop() {
                Some(lowest) => (lowest, Side::Down, 0.5),
                None => (lead.clone(), Side::Right, 1.0 - LEADS_SHARE),
            };
            self.arrange(Change::Split {
                target,
                beside: Some(beside),
                side,
                share,
                takes_focus: false,
            })
            .await;
        }
        self.even_out(&lead).await;
    }

    async fn even_out(&self, lead: &str) {
        let column = self.column(lead);
        if let Some(target) = column.first().cloned() {
            self.arrange(Change::Even { target, among: Some(column) }).await;
        }
    }

    /// Restores the standard arrangement. This is all that `select-layout` and `resize-pane` do.
    pub(super) async fn arrange_again(&self) {
        let Some(lead) = self.target(&self.lead) else { return };
        self.even_out(&lead).await;
        let layout = self.pool.layout();
        let column = self.column(&lead);
        let place = |target: &str| layout.tab_of(target)?.root.place_of(target);
        if let Some((own, mate)) = place(&lead).zip(column.first().and_then(|first| place(first))) {
            let to = own.left + LEADS_SHARE * (mate.edge(Side::Right) - own.left);
            self.arrange(Change::MoveEdge { target: lead, side: Side::Right, to }).await;
        }
    }
}
