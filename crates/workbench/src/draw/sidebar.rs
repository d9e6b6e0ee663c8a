//! Draws the sidebar, which lists every terminal by project.

use std::collections::HashSet;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::ops::{TestEndpoint, Tile};
use ttypool_protocol::plan::ports_in_words;

use super::describe;
use crate::canvas::{Canvas, ClickTarget, SidebarEntry, after, below, row, span};
use crate::commands::Action;
use crate::pool::{is_running, needs_person, question};
use crate::settings::Theme;
use crate::state::{Sidebar, Workbench};

/// However many terminals need the person, the others keep this many rows.
const MIN_SCROLLING_ROWS: usize = 5;

impl Workbench {
    fn lead_of(&self, tile: &Tile) -> Option<&Tile> {
        let lead = self.pool.tiles.get(&format!(
            "{}:{}",
            tile.item.endpoint_id,
            tile.item.tags.get("team")?
        ));
        lead.filter(|lead| lead.uid != tile.uid)
    }

    fn project_of<'a>(&'a self, tile: &'a Tile) -> &'a String {
        &self.lead_of(tile).unwrap_or(tile).project
    }

    /// Returns the entries that are kept at the top, and those that scroll below them.
    pub fn sidebar_entries(&self) -> [Vec<SidebarEntry>; 2] {
        let entry = |tile: &Tile| SidebarEntry::Terminal(tile.item.target.clone());
        let mut waiting = self.pool.needing_attention();
        let heading = SidebarEntry::Waiting(waiting.len());
        waiting.truncate(self.sidebar.pinned_rows);
        let mut pinned = Vec::from_iter((!waiting.is_empty()).then_some(heading));
        pinned.extend(waiting.iter().copied().map(entry));

        let others =
            self.pool.tiles.values().filter(|tile| waiting.iter().all(|own| own.uid != tile.uid));
        let mut tiles: Vec<_> =
            others.map(|tile| (self.lead_of(tile).unwrap_or(tile), tile)).collect();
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
        let is_in_sight = |tile: &Tile| in_sight.contains(&&*tile.item.target);
        let stays = |tile: &&Tile| is_running(tile) || tile.is_unseen || is_in_sight(tile);
        let silent = self.pool.endpoints.iter().filter(|endpoint| endpoint.problem.is_some());
        let mut entries: Vec<_> =
            silent.map(|endpoint| SidebarEntry::Silent(endpoint.id.clone())).collect();
        for group in tiles.chunk_by(|one, next| one.0.project == next.0.project) {
            let project = &group[0].0.project;
            let tiles = group.iter().map(|(_, tile)| *tile);
            entries.push(SidebarEntry::Project(project.clone()));
            if self.sidebar.folded.contains(project) {
                entries.extend(tiles.filter(|tile| needs_person(tile)).map(entry));
                continue;
            }
            let (listed, finished): (Vec<_>, Vec<_>) = tiles.partition(stays);
            entries.extend(listed.into_iter().map(entry));
            entries.extend(
                (!finished.is_empty())
                    .then(|| SidebarEntry::Finished(project.clone(), finished.len())),
            );
            if self.sidebar.with_finished.contains(project) {
                entries.extend(finished.into_iter().rev().map(entry));
            }
        }
        [pinned, entries]
    }

    /// Returns the heading that an entry is folded with.
    pub fn group_of(&self, entry: &SidebarEntry) -> Option<SidebarEntry> {
        Some(SidebarEntry::Project(match entry {
            SidebarEntry::Terminal(target) => self.project_of(self.pool.tiles.get(target)?).clone(),
            SidebarEntry::Project(project) | SidebarEntry::Finished(project, _) => project.clone(),
            SidebarEntry::Waiting(_) | SidebarEntry::Silent(_) => return None,
        }))
    }

    pub fn choose_in_sidebar(&mut self, entry: &SidebarEntry) {
        let toggle = |set: &mut HashSet<String>, project: &String| {
            if !set.remove(project) {
                set.insert(project.clone());
            }
        };
        match entry {
            SidebarEntry::Terminal(target) => self.show(target),
            SidebarEntry::Waiting(_) => self.perform(Action::Inbox),
            SidebarEntry::Silent(id) => {
                self.request(TestEndpoint { id: id.clone(), origin: ttypool_client::origin() })
            }
            SidebarEntry::Project(project) => toggle(&mut self.sidebar.folded, project),
            SidebarEntry::Finished(project, _) => toggle(&mut self.sidebar.with_finished, project),
        }
    }

    /// Returns an entry's height while there is room for every detail.
    fn full_height(&self, entry: &SidebarEntry, is_first: bool) -> usize {
        match entry {
            SidebarEntry::Project(_) => 2 - usize::from(is_first),
            SidebarEntry::Terminal(target) => {
                let Tile { item, pull_request, listening, .. } = &self.pool.tiles[target];
                let agent = item.agent.as_ref();
                2 + usize::from(pull_request.is_some() || !listening.is_empty())
                    + agent.map_or(0, |agent| 1 + usize::from(agent.title.is_some()))
            }
            _ => 1,
        }
    }

    /// Draws each entry with all its details if that fits, and otherwise on two rows or one. If even that
    /// does not fit, those that need the person stay at the top while the others scroll.
    pub fn draw_sidebar(&mut self, canvas: &mut Canvas, selected: Option<&SidebarEntry>) {
        let whole = Rect { width: self.sidebar_width(canvas.body.width), ..canvas.body };
        let mut area = Rect { width: whole.width.saturating_sub(1), ..whole };
        canvas.cover(whole, ClickTarget::Sidebar);
        let Theme { border, faint, .. } = self.settings.theme;
        canvas.fill(after(whole, area.width), self.settings.glyphs.border.vertical_right, border);
        let room = usize::from(area.height);
        self.sidebar.pinned_rows = 0;
        let [_, entries] = self.sidebar_entries();
        if entries.is_empty() {
            canvas.text(area, [span(" No terminals yet", faint)]);
        }
        if entries.len() <= room {
            self.sidebar.offset = 0;
            let heights = |limit: usize| -> Vec<_> {
                let height = |(index, entry)| self.full_height(entry, index == 0).min(limit);
                entries.iter().enumerate().map(height).collect()
            };
            let mut choices = [usize::MAX, 2, 1].into_iter().map(heights);
            let heights = choices.find(|heights| heights.iter().sum::<usize>() <= room);
            for (entry, height) in entries.iter().zip(heights.unwrap_or_default()) {
                area = self.put_entry(canvas, area, height, entry, selected);
            }
            return;
        }
        self.sidebar.pinned_rows = room.saturating_sub(MIN_SCROLLING_ROWS + 1);
        let [pinned, entries] = self.sidebar_entries();
        for entry in &pinned {
            area = self.put_entry(canvas, area, 1, entry, selected);
        }
        // The first and the last row are kept for the counts, so that entries do not shift.
        let rows = usize::from(area.height).saturating_sub(2);
        let first = self.scroll_sidebar(&entries, rows, selected);
        let end = (first + rows).min(entries.len());
        for (index, sign, hidden) in [(0, '↑', &entries[..first]), (rows + 1, '↓', &entries[end..])]
        {
            let count =
                hidden.iter().filter(|own| matches!(own, SidebarEntry::Terminal(_))).count();
            canvas.text(
                row(area, index),
                (count > 0).then(|| span(&format!(" {sign} {count} more"), faint)),
            );
        }
        area = below(area, 1);
        for entry in &entries[first..end] {
            area = self.put_entry(canvas, area, 1, entry, selected);
        }
    }

    /// Returns the first entry to show. A new focus or selection is scrolled into sight.
    fn scroll_sidebar(
        &mut self,
        entries: &[SidebarEntry],
        rows: usize,
        selected: Option<&SidebarEntry>,
    ) -> usize {
        let focused =
            self.view.focus(&self.layout).map(|target| SidebarEntry::Terminal(target.to_owned()));
        let followed = selected.cloned().or(focused);
        let Sidebar { offset, followed: last_followed, .. } = &mut self.sidebar;
        let last_followed = &mut last_followed[usize::from(selected.is_some())];
        if followed != *last_followed
            && let Some(at) = entries.iter().position(|entry| Some(entry) == followed.as_ref())
        {
            *offset = (*offset).min(at.saturating_sub(1)).max((at + 1).saturating_sub(rows));
            *last_followed = followed;
        }
        *offset = (*offset).min(entries.len().saturating_sub(rows));
        *offset
    }

    /// Draws an entry at the top of `area`, and returns the room below it.
    fn put_entry(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        height: usize,
        entry: &SidebarEntry,
        selected: Option<&SidebarEntry>,
    ) -> Rect {
        let is_heading = matches!(entry, SidebarEntry::Project(_));
        let place = below(
            Rect { height: area.height.min(height as u16), ..area },
            if is_heading { height - 1 } else { 0 },
        );
        self.draw_entry(canvas, place, entry);
        canvas.click_targets.push((place, ClickTarget::SidebarEntry(entry.clone())));
        if selected == Some(entry) {
            canvas.highlight(place, self.settings.theme.selected);
        }
        below(area, height)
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
                let members =
                    || self.pool.tiles.values().filter(|own| self.project_of(own) == name);
                let count = self.sidebar.folded.contains(name).then(|| members().count());
                let count = count.map(|count| span(&format!("+ {count} "), theme.faint));
                canvas.text_and(area, [heading], Vec::from_iter(count));
                return;
            }
            SidebarEntry::Waiting(count) => {
                canvas.text(area, [span(&format!(" Needs you · {count}"), theme.accent)]);
                return;
            }
            SidebarEntry::Finished(project, count) => {
                let sign = if self.sidebar.with_finished.contains(project) { '-' } else { '+' };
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
        let doing = describe::doing(tile);
        if area.height == 1 {
            name.extend(doing.iter().map(|doing| span(&format!(" {doing}"), theme.faint)));
        }
        let unseen =
            tile.is_unseen.then(|| span(&format!("{} ", settings.glyphs.unseen), theme.accent));
        canvas.text_and(area, name, unseen.into_iter().chain([span(&age, theme.faint)]).collect());

        let status = span(&label.words, label.style);
        let doing = doing.map(|doing| span(&doing, Style::new()));
        let mut details = match &tile.item.agent {
            Some(agent) => {
                let status = [status].into_iter().chain(describe::failure_reason(tile, settings));
                // With one row for details, the status is in the mark unless there is more to it.
                let is_plain = question(tile).is_none() && agent.failure().is_none();
                let title = doing.filter(|_| area.height > 2 || is_plain);
                let mut rows = Vec::from_iter(title.map(|title| vec![title]));
                rows.extend([status.collect(), vec![span(&agent.name, theme.faint)]]);
                rows
            }
            None => vec![vec![
                doing.filter(|_| tile.need.is_none() && !tile.is_stale).unwrap_or(status),
            ]],
        };
        if let Some((last, branch)) = details.last_mut().zip(tile.branch.as_ref()) {
            last.push(span(&format!(" · {}{branch}", settings.glyphs.branch), theme.faint));
        }
        let mut of_worktree =
            Vec::from_iter(tile.pull_request.iter().map(|own| describe::pull_request(own, theme)));
        let gap = if of_worktree.is_empty() { "" } else { " " };
        of_worktree.push(span(&format!("{gap}{}", ports_in_words(&tile.listening)), theme.ai));
        details.push(of_worktree);
        for (index, spans) in details.into_iter().enumerate() {
            canvas.text(row(after(area, 2), index + 1), spans);
        }
    }
}
