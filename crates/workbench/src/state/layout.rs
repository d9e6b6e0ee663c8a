//! Keeps this window's layout in step with the daemon's, and its view its own.

use ttypool_protocol::Result;
use ttypool_protocol::layout::{Change, Layout, WindowId};
use ttypool_protocol::ops::Arrange;

use super::{Arrival, Workbench};

/// The layout that the daemon last sent. The window applies its own changes before the daemon has
/// answered, so that the next key goes to the pane that was just chosen.
#[derive(Default)]
pub struct DaemonLayout {
    pub layout: Layout,
    /// How many of this window's changes the daemon has not answered yet.
    pub unanswered: usize,
    /// Of the windows that the daemon has named as used last, this is the latest.
    was_last: bool,
    /// The revision at which this window last said that it is in use.
    claimed_at: Option<u64>,
}

pub fn window_id() -> WindowId {
    WindowId(std::process::id())
}

impl Workbench {
    /// Makes all of these changes to this window's layout at once, or none, and sends them to the
    /// daemon.
    pub fn try_arrange(&mut self, changes: impl IntoIterator<Item = Change>) -> Result<()> {
        let changes = Vec::from_iter(changes);
        let (mut layout, mut view) = (self.layout.clone(), self.view.clone());
        changes.iter().try_for_each(|change| change.apply(&mut layout, &mut view))?;
        self.layout = layout;
        let before = std::mem::replace(&mut self.view, view);
        self.needs_redraw |= !changes.is_empty();
        if self.host.is_none() {
            self.daemon_layout.unanswered += 1;
            self.calls.arrange(Arrange { changes, window: Some((window_id(), before)) });
        }
        Ok(())
    }

    pub fn arrange_all(&mut self, changes: impl IntoIterator<Item = Change>) {
        let arranged = self.try_arrange(changes);
        self.ok_or_show_error(arranged);
    }

    pub fn arrange(&mut self, change: Change) {
        self.arrange_all([change]);
    }

    /// Goes to a terminal's pane. If it has none, it takes the focused one, unless it needs the
    /// person.
    pub fn show(&mut self, target: &str) {
        if self.layout.holds(target) || self.view.focus(&self.layout) == Some(target) {
            return self.go_to(target);
        }
        if self.pool.tiles.get(target).is_some_and(|tile| tile.need.is_some()) {
            return self.attend_to(target);
        }
        self.arrange(Change::Show { target: target.to_owned() });
        self.jumps.note(target, Arrival::InItsPane);
    }

    /// Goes to a terminal's pane. If it has none, it gets a tab, so that no other loses its pane.
    pub fn go_to(&mut self, target: &str) {
        let has_pane = self.layout.holds(target) || self.view.popup() == Some(target);
        let target = target.to_owned();
        self.arrange(if has_pane { Change::Show { target } } else { Change::NewTab { target } });
    }

    /// Goes to a terminal that needs the person, so that one step back returns.
    pub fn attend_to(&mut self, target: &str) {
        // Copy mode would hide its question.
        self.resting.remove(target);
        self.go_to(target);
        self.jumps.note(target, Arrival::Called);
    }

    /// Whether scripts and agents move the focus of this window.
    pub fn is_last_used(&self) -> bool {
        self.host.is_some() || self.daemon_layout.was_last
    }

    /// Tells the daemon that this window is in use, unless it knows.
    pub fn claim_last_use(&mut self) {
        let DaemonLayout { layout, unanswered, claimed_at, .. } = &mut self.daemon_layout;
        if layout.window != Some(window_id())
            && *unanswered == 0
            && claimed_at.replace(layout.revision) != Some(layout.revision)
        {
            self.arrange_all([]);
        }
    }

    /// Takes the daemon's reply to a change of the layout.
    pub fn take_arrangement(&mut self, arranged: Result<Layout>) {
        self.daemon_layout.unanswered -= 1;
        let layout = self.ok_or_show_error(arranged);
        self.take_layout(layout);
    }

    pub fn take_layout(&mut self, news: Option<Layout>) {
        let DaemonLayout { layout, unanswered, was_last, .. } = &mut self.daemon_layout;
        if let Some(news) = news.filter(|news| news.revision >= layout.revision) {
            *was_last = news.window.map_or(*was_last, |id| id == window_id());
            *layout = news;
        }
        if *unanswered > 0 || self.host.is_some() {
            return;
        }
        let old = std::mem::replace(&mut self.layout, layout.shared.clone());
        if *was_last {
            self.view.clone_from(&layout.view);
        } else {
            self.view.follow(&old, &mut self.layout);
        }
    }
}
