//! The picker, and the manager, which is the picker with a preview.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::Tile;

use super::list::{Fuzzy, SelectList, ranked};
use super::{Event, Next, Overlay, tags};
use crate::canvas::{Canvas, after, below, row, span};
use crate::commands::{Action, KeyContext};
use crate::draw::{describe, panes};
use crate::pool::is_running;
use crate::state::Workbench;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Picker,
    /// It fills the window, has a preview, and also searches directories.
    Manager,
}

pub struct Picker {
    kind: Kind,
    list: SelectList,
    /// The targets that match the query.
    found: Vec<String>,
    /// The query and the pool's revision for which `found` was computed.
    found_for: (String, u64),
}

/// Returns the targets that match a query, the best first. A word with `=` is a tag's key and the
/// start of its value.
fn matching(workbench: &Workbench, query: &str, kind: Kind) -> Vec<String> {
    let is_manager = kind == Kind::Manager;
    let (tags, words): (Vec<_>, Vec<_>) =
        query.split_whitespace().partition(|word| word.contains('='));
    let mut fuzzy = Fuzzy::new(words);
    let mut tiles: Vec<_> = workbench.pool.tiles.values().collect();
    tiles.sort_by_key(|tile| std::cmp::Reverse((is_running(tile), tile.item.created_at)));
    let score = |tile: &&Tile| {
        let item = &tile.item;
        let size = format!("{}x{}", tile.item.cols, tile.item.rows);
        let status = describe::status_label(tile, &workbench.settings).words;
        let command = item.command.join(" ");
        let has = |word: &&str| {
            let (key, start) = word.split_once('=').unwrap_or_default();
            let fits = |(own, value): (&String, &String)| {
                own.eq_ignore_ascii_case(key)
                    && value.to_lowercase().starts_with(&start.to_lowercase())
            };
            item.tags.iter().any(fits) || item.name.contains(word) || command.contains(word)
        };
        let mut texts = vec![
            &*item.name,
            &item.terminal_id,
            item.state.name(),
            &status,
            &size,
            &item.endpoint_id,
        ];
        texts.extend(item.agent.as_ref().map(|agent| &*agent.name));
        texts.extend(item.tags.iter().flat_map(|(key, value)| [key.as_str(), value]));
        texts.extend(tile.branch.as_deref());
        if is_manager {
            texts.extend([&*item.cwd, &tile.directory]);
        }
        // Almost any word would match a long text fuzzily.
        let doing = describe::doing(tile);
        let mut long_texts = vec![&*command];
        long_texts.extend(doing.iter().chain(&item.title).chain(&tile.prompts).map(String::as_str));
        if !tags.iter().all(has) {
            return None;
        }
        // A name scores no more than a longer one that starts with it.
        let is_exact = item.name.eq_ignore_ascii_case(query.trim());
        let by_name = fuzzy.score(&[&item.name]).unwrap_or(0) * (1 + u32::from(is_exact));
        fuzzy.score_with(&texts, &long_texts).map(|score| score + by_name)
    };
    ranked(tiles, score).into_iter().map(|tile| tile.item.target.clone()).collect()
}

impl Picker {
    pub fn new(kind: Kind) -> Self {
        Self { kind, list: SelectList::default(), found: Vec::new(), found_for: (String::new(), 0) }
    }

    /// Searches again if the query or the pool has changed. A change of the pool leaves the
    /// selection on its terminal.
    fn refresh(&mut self, workbench: &Workbench) {
        let now = (self.list.query.text(), workbench.pool.revision);
        if now != self.found_for {
            let is_same_query = now.0 == self.found_for.0;
            let selected =
                if is_same_query { self.found.get(self.list.selected).cloned() } else { None };
            self.found = matching(workbench, &now.0, self.kind);
            self.found_for = now;
            let index = self.found.iter().position(|target| Some(target) == selected.as_ref());
            self.list.selected = index.unwrap_or(self.list.selected);
        }
    }
}

fn draw_row(canvas: &mut Canvas, area: Rect, tile: &Tile, workbench: &Workbench) {
    let label = describe::status_label(tile, &workbench.settings);
    let faint = workbench.settings.theme.faint;
    let mut name = vec![span(label.mark, label.style), " ".into()];
    name.extend(describe::name(tile, Style::new(), &workbench.settings));
    name.extend(describe::doing(tile).map(|doing| span(&format!("  {doing}"), faint)));
    let mut facts = vec![span(&label.words, label.style)];
    let size = format!("{}x{}", tile.item.cols, tile.item.rows);
    facts.extend(
        (area.width >= 70).then(|| span(&format!("  {size:>8}  {}", tile.item.endpoint_id), faint)),
    );
    canvas.text_and(area, name, facts);
}

fn draw_details(canvas: &mut Canvas, area: Rect, tile: &Tile, workbench: &Workbench) {
    let theme = &workbench.settings.theme;
    let item = &tile.item;
    let place = format!("  in {}", describe::path(&tile.directory));
    canvas.text(
        row(area, 0),
        [span(&describe::command(&item.command), Style::new()), span(&place, theme.faint)],
    );
    let tags = if item.tags.is_empty() {
        span("no tags", theme.faint)
    } else {
        span(&tags::write(&item.tags), theme.accent)
    };
    canvas.text(row(area, 1), [tags]);
    canvas.fill(row(area, 2), workbench.settings.glyphs.border.horizontal_top, theme.border);
    panes::preview(canvas, below(area, 3), &item.target, workbench);
}

impl Overlay for Picker {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Terminals, KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Accept, "open"),
            (Action::Split(Side::Right), "split"),
            (Action::NewTab, "tab"),
            (Action::Kill, "kill"),
            (Action::Restart, "restart"),
            (Action::Remove, "delete"),
            (Action::Float, "float"),
            (Action::Edit, "edit"),
            (Action::Cancel, "close"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        self.refresh(workbench);
        let (name, width, height) = if self.kind == Kind::Manager {
            ("Manager", u16::MAX, u16::MAX)
        } else {
            ("Picker", 90, 20)
        };
        let title = format!("{name} · {} of {}", self.found.len(), workbench.pool.tiles.len());
        let inside = canvas.popup(width, height, &title, &workbench.settings);
        let theme = &workbench.settings.theme;
        let (list, details) = match inside.width {
            _ if self.kind == Kind::Picker => (inside, Rect::default()),
            100.. => (Rect { width: 46, ..inside }, after(inside, 49)),
            _ => (
                Rect { height: inside.height * 2 / 5, ..inside },
                below(inside, usize::from(inside.height) * 2 / 5 + 1),
            ),
        };
        let list = self.list.draw_query(
            canvas,
            list,
            "a name, command, branch, prompt, or tag such as kind=task",
            theme,
        );
        if self.found.is_empty() {
            canvas.text(list, [span("No terminal matches.", theme.faint)]);
        }
        let tile = |index: usize| {
            self.found.get(index).and_then(|target| workbench.pool.tiles.get(target))
        };
        self.list.draw_rows(canvas, list, self.found.len(), theme, |canvas, area, index| {
            tile(index).inspect(|tile| draw_row(canvas, area, tile, workbench));
        });
        if self.kind == Kind::Manager
            && let Some(tile) = tile(self.list.selected)
        {
            draw_details(canvas, details, tile, workbench);
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let action = self.list.take(event);
        act_on(action, self.found.get(self.list.selected), workbench)
    }
}

/// Carries out a list's action on its selected terminal. The list closes once it has put a terminal
/// in a pane.
pub fn act_on(action: Option<Action>, target: Option<&String>, workbench: &mut Workbench) -> Next {
    match (action, target) {
        (Some(Action::Cancel), _) => Next::Close,
        (Some(action), Some(target)) => {
            workbench.perform_on(action, target);
            let has_placed = matches!(
                action,
                Action::Accept | Action::Split(_) | Action::NewTab | Action::Float
            );
            if has_placed { Next::Close } else { Next::Stay }
        }
        _ => Next::Stay,
    }
}
