//! The picker, and the manager, which is the picker with a preview.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::Tile;

use super::chooser::{Chooser, Fuzzy, ranked};
use super::{Event, Next, Overlay, tags};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::{Canvas, after, below, describe, panes, row, span};
use crate::pool::is_running;

pub struct Picker {
    is_manager: bool,
    chooser: Chooser,
    /// Targets, and the query and the pool's revision that gave them.
    found: Vec<String>,
    found_for: (String, u64),
}

/// A word with `=` is a tag's key and the start of its value.
fn matching(bench: &Bench, query: &str, is_manager: bool) -> Vec<String> {
    let (tags, words): (Vec<_>, Vec<_>) =
        query.split_whitespace().partition(|word| word.contains('='));
    let mut fuzzy = Fuzzy::new(words);
    let mut tiles: Vec<_> = bench.pool.tiles.values().collect();
    tiles.sort_by_key(|tile| std::cmp::Reverse((is_running(tile), tile.item.created_at)));
    let score = |tile: &&Tile| {
        let (item, size) = (&tile.item, format!("{}x{}", tile.item.cols, tile.item.rows));
        let (status, command) =
            (describe::standing(tile, &bench.settings).words, item.command.join(" "));
        let has = |word: &&str| {
            let (key, start) = word.split_once('=').unwrap_or_default();
            let fits = |(own, value): (&String, &String)| {
                own.eq_ignore_ascii_case(key)
                    && value.to_lowercase().starts_with(&start.to_lowercase())
            };
            item.tags.iter().any(fits)
                || item.name.contains(word)
                || (is_manager && command.contains(word))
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
        texts.extend([&*command, &item.cwd, &tile.directory].into_iter().filter(|_| is_manager));
        let by_name = fuzzy.score(&[&item.name]).unwrap_or(0);
        fuzzy.score(&texts).filter(|_| tags.iter().all(has)).map(|score| score + by_name)
    };
    ranked(tiles, score).into_iter().map(|tile| tile.item.target.clone()).collect()
}

impl Picker {
    pub fn new(is_manager: bool) -> Self {
        Self {
            is_manager,
            chooser: Chooser::default(),
            found: Vec::new(),
            found_for: (String::new(), 0),
        }
    }

    /// The selection stays on its terminal while the pool changes around it.
    fn refresh(&mut self, bench: &Bench) {
        let now = (self.chooser.query.text(), bench.pool.revision);
        if now != self.found_for {
            let selected = self
                .found
                .get(self.chooser.selected)
                .filter(|_| now.0 == self.found_for.0)
                .cloned();
            (self.found, self.found_for) = (matching(bench, &now.0, self.is_manager), now);
            let index = self.found.iter().position(|target| Some(target) == selected.as_ref());
            self.chooser.selected = index.unwrap_or(self.chooser.selected);
        }
    }
}

fn draw_row(canvas: &mut Canvas, area: Rect, tile: &Tile, bench: &Bench) {
    let (standing, faint) = (describe::standing(tile, &bench.settings), bench.settings.theme.faint);
    let mut name = vec![span(standing.mark, standing.style), " ".into()];
    name.extend(describe::name(tile, Style::new(), &bench.settings));
    let mut facts = vec![span(&standing.words, standing.style)];
    let size = format!("{}x{}", tile.item.cols, tile.item.rows);
    facts.extend(
        (area.width >= 70).then(|| span(&format!("  {size:>8}  {}", tile.item.endpoint_id), faint)),
    );
    canvas.text_and(area, name, facts);
}

fn draw_details(canvas: &mut Canvas, area: Rect, tile: &Tile, bench: &Bench) {
    let (theme, item) = (&bench.settings.theme, &tile.item);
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
    canvas.fill(row(area, 2), bench.settings.glyphs.border.horizontal_top, theme.border);
    panes::preview(canvas, below(area, 3), &item.target, bench);
}

impl Overlay for Picker {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::Terminals, Scene::List]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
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

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        self.refresh(bench);
        let (name, width, height) =
            if self.is_manager { ("Manager", u16::MAX, u16::MAX) } else { ("Picker", 90, 20) };
        let title = format!("{name} · {} of {}", self.found.len(), bench.pool.tiles.len());
        let (inside, theme) =
            (canvas.popup(width, height, &title, &bench.settings), &bench.settings.theme);
        let (list, details) = match inside.width {
            _ if !self.is_manager => (inside, Rect::default()),
            100.. => (Rect { width: 46, ..inside }, after(inside, 49)),
            _ => (
                Rect { height: inside.height * 2 / 5, ..inside },
                below(inside, usize::from(inside.height) * 2 / 5 + 1),
            ),
        };
        let list = self.chooser.draw_query(
            canvas,
            list,
            "a name, a state, or a tag such as kind=task",
            theme,
        );
        if self.found.is_empty() {
            canvas.text(list, [span("No terminal matches.", theme.faint)]);
        }
        let tile =
            |index: usize| self.found.get(index).and_then(|target| bench.pool.tiles.get(target));
        self.chooser.draw_rows(canvas, list, self.found.len(), theme, |canvas, area, index| {
            tile(index).inspect(|tile| draw_row(canvas, area, tile, bench));
        });
        if let Some(tile) = tile(self.chooser.selected).filter(|_| self.is_manager) {
            draw_details(canvas, details, tile, bench);
        }
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        let action = self.chooser.take(event);
        act_on(action, self.found.get(self.chooser.selected), bench)
    }
}

/// A list closes once it has put a terminal in a pane.
pub fn act_on(action: Option<Action>, target: Option<&String>, bench: &mut Bench) -> Next {
    match (action, target) {
        (Some(Action::Cancel), _) => Next::Close,
        (Some(action), Some(target)) => {
            bench.perform_on(action, target);
            let has_placed = matches!(
                action,
                Action::Accept | Action::Split(_) | Action::NewTab | Action::Float
            );
            if has_placed { Next::Close } else { Next::Stay }
        }
        _ => Next::Stay,
    }
}
