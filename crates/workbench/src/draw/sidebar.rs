//! Draws the sidebar, which lists every terminal by project.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::ops::{TestEndpoint, Tile};

use super::describe;
use crate::canvas::{Canvas, ClickTarget, SidebarEntry, after, row, span};
use crate::pool::is_running;
use crate::state::Workbench;

impl Workbench {
    fn lead_of(&self, tile: &Tile) -> Option<&Tile> {
        let lead = self.pool.tiles.get(&format!(
            "{}:{}",
            tile.item.endpoint_id,
            tile.item.tags.get("team")?
        ));
        lead.filter(|lead| lead.uid != tile.uid)
    }

    pub fn sidebar_entries(&self) -> Vec<SidebarEntry> {
        let mut tiles: Vec<_> = self
            .pool
            .tiles
            .values()
            .map(|tile| (self.lead_of(tile).unwrap_or(tile), tile))
            .collect();
        tiles.sort_by_key(|(lead, tile)| {
            (
                &lead.project,
                lead.item.created_at,
                &lead.uid,
                lead.uid != tile.uid,
                tile.item.created_at,
            )
        });
        let in_sight = self.view.in_sight(&self.layout);
        let stays = |tile: &&Tile| {
            is_running(tile) || tile.is_unseen || in_sight.contains(&&*tile.item.target)
        };
        let entry = |tile: &Tile| SidebarEntry::Terminal(tile.item.target.clone());
        let silent = self.pool.endpoints.iter().filter(|endpoint| endpoint.problem.is_some());
        let mut entries: Vec<_> =
            silent.map(|endpoint| SidebarEntry::Silent(endpoint.id.clone())).collect();
        for group in tiles.chunk_by(|one, next| one.0.project == next.0.project) {
            let project = &group[0].0.project;
            let (listed, finished): (Vec<_>, Vec<_>) =
                group.iter().map(|(_, tile)| *tile).partition(stays);
            entries.push(SidebarEntry::Project(project.clone()));
            entries.extend(listed.into_iter().map(entry));
            entries.extend(
                (!finished.is_empty())
                    .then(|| SidebarEntry::Finished(project.clone(), finished.len())),
            );
            if self.sidebar.unfolded.contains(project) {
                entries.extend(finished.into_iter().rev().map(entry));
            }
        }
        entries
    }

    pub fn choose_in_sidebar(&mut self, entry: &SidebarEntry) {
        match entry {
            SidebarEntry::Terminal(target) => self.show(target),
            SidebarEntry::Silent(id) => {
                self.request(TestEndpoint { id: id.clone(), origin: ttypool_client::origin() })
            }
            SidebarEntry::Project(project) | SidebarEntry::Finished(project, _) => {
                if !self.sidebar.unfolded.remove(project) {
                    self.sidebar.unfolded.insert(project.clone());
                }
            }
        }
    }

    fn height_of(&self, entry: &SidebarEntry, is_first: bool) -> usize {
        match entry {
            SidebarEntry::Project(_) => 2 - usize::from(is_first),
            SidebarEntry::Terminal(target) => {
                2 + usize::from(self.pool.tiles[target].item.agent.is_some())
            }
            SidebarEntry::Finished(..) | SidebarEntry::Silent(_) => 1,
        }
    }

    pub fn draw_sidebar(&mut self, canvas: &mut Canvas, selected: Option<&SidebarEntry>) {
        let whole = Rect { width: self.sidebar_width(canvas.body.width), ..canvas.body };
        let area = Rect { width: whole.width.saturating_sub(1), ..whole };
        canvas.cover(whole, ClickTarget::Sidebar);
        let theme = &self.settings.theme;
        canvas.fill(
            after(whole, area.width),
            self.settings.glyphs.border.vertical_right,
            theme.border,
        );
        let entries = self.sidebar_entries();
        if entries.is_empty() {
            canvas.text(area, [span(" No terminals yet", theme.faint)]);
        }
        let mut end = 0;
        let rows = entries.iter().map(|entry| {
            let start = end;
            end += self.height_of(entry, start == 0);
            start..end
        });
        let (rows, room): (Vec<_>, _) = (rows.collect(), usize::from(area.height));
        let focused =
            self.view.focus(&self.layout).map(|target| SidebarEntry::Terminal(target.to_owned()));
        let followed = selected.cloned().or(focused);
        let mut offset = self.sidebar.offset.min((end + 1).saturating_sub(room));
        let last_followed = &mut self.sidebar.followed[usize::from(selected.is_some())];
        if let Some(at) = entries
            .iter()
            .position(|entry| Some(entry) == followed.as_ref() && followed != *last_followed)
        {
            offset = offset
                .max((rows[at].end + 1).saturating_sub(room))
                .min(rows[at].start.saturating_sub(1));
            *last_followed = followed;
        }
        self.sidebar.offset = if end <= room { 0 } else { offset };
        let offset = self.sidebar.offset;
        let mut hidden = 0;
        for (entry, rows) in entries.iter().zip(rows).filter(|(_, rows)| rows.start >= offset) {
            if rows.end - offset + usize::from(end - offset > room) > room {
                hidden += usize::from(matches!(entry, SidebarEntry::Terminal(_)));
                continue;
            }
            let place = Rect { height: rows.len() as u16, ..row(area, rows.start - offset) };
            self.draw_entry(canvas, place, entry);
            canvas.click_targets.push((place, ClickTarget::SidebarEntry(entry.clone())));
            if selected == Some(entry) {
                canvas.highlight(place, self.settings.theme.selected);
            }
        }
        if hidden > 0 {
            let more = span(&format!(" ↓ {hidden} more"), self.settings.theme.faint);
            canvas.text(row(area, room.saturating_sub(1)), [more]);
        }
    }

    fn draw_entry(&self, canvas: &mut Canvas, area: Rect, entry: &SidebarEntry) {
        let settings = &self.settings;
        let theme = &self.settings.theme;
        let tile = match entry {
            SidebarEntry::Terminal(target) => &self.pool.tiles[target],
            SidebarEntry::Silent(id) => {
                canvas.text(
                    area,
                    [span(
                        &format!(" {} {id} does not answer", settings.glyphs.failed),
                        theme.failed,
                    )],
                );
                return;
            }
            SidebarEntry::Project(name) => {
                let heading = span(&format!(" {}{name}", settings.glyphs.project), theme.accent);
                canvas.text(row(area, usize::from(area.height) - 1), [heading]);
                return;
            }
            SidebarEntry::Finished(project, count) => {
                let sign = if self.sidebar.unfolded.contains(project) { '-' } else { '+' };
                canvas.text(area, [span(&format!(" {sign} {count} finished"), theme.faint)]);
                return;
            }
        };
        let is_focused = self.view.focus(&self.layout) == Some(&tile.item.target);
        if is_focused {
            canvas.fill(Rect { width: area.width.min(1), ..area }, "▌", theme.accent);
        }
        let area = after(
            Rect { width: area.width.saturating_sub(1), ..area },
            if self.lead_of(tile).is_some() { 3 } else { 1 },
        );
        let label = describe::status_label(tile, settings);
        let age = describe::time_since(tile.since, canvas);
        let mut name = vec![span(label.mark, label.style), " ".into()];
        name.extend(describe::name(
            tile,
            if is_focused || tile.is_unseen { Style::new().bold() } else { Style::new() },
            settings,
        ));
        let unseen =
            tile.is_unseen.then(|| span(&format!("{} ", settings.glyphs.unseen), theme.accent));
        canvas.text_and(area, name, unseen.into_iter().chain([span(&age, theme.faint)]).collect());

        let details = after(area, 2);
        let status = span(&label.words, label.style);
        let branch = tile
            .branch
            .as_ref()
            .map(|branch| span(&format!(" · {}{branch}", settings.glyphs.branch), theme.faint));
        let mut last = status;
        if let Some(agent) = &tile.item.agent {
            let status = std::mem::replace(&mut last, span(&agent.name, theme.faint));
            let reason = describe::failure_reason(tile, settings);
            canvas.text(row(details, 1), [status].into_iter().chain(reason));
        }
        canvas.text(row(details, usize::from(area.height) - 1), [last].into_iter().chain(branch));
    }
}
