//! A search of every terminal's history, which leads to the hit in copy mode.

use ratatui::style::Style;
use ttypool_client::{Client, Exchange, Step};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{self, Match, Selection};
use ttypool_protocol::terminal::Filter;

use super::chooser::Chooser;
use super::copy::{CopyMode, Needle};
use super::{Event, Next, Overlay};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::{Canvas, after, span};

const MAX_HITS: usize = 2000;
const MAX_HITS_IN_TERMINAL: u64 = 200;
/// Of a hit's line, before the match.
const LEAD_BYTES: usize = 24;

#[derive(Default)]
pub struct Search {
    chooser: Chooser,
    /// The query that was last run.
    searched: Option<(String, Needle)>,
    /// `None` while it runs.
    hits: Option<Vec<Match>>,
}

fn find(client: &Client, pattern: String) -> Result<Vec<Match>> {
    let (selection, max_count) = (
        Selection {
            targets: Vec::new(),
            filter: Filter { all_endpoints: true, ..Filter::default() },
        },
        Some(MAX_HITS_IN_TERMINAL),
    );
    let search = ops::Search {
        selection,
        pattern,
        fixed_strings: false,
        ignore_case: false,
        before: 0,
        after: 0,
        max_count,
    };
    let (mut exchange, mut hits) = (Exchange::begin(client, search)?, Vec::new());
    while hits.len() < MAX_HITS {
        match exchange.take()? {
            Some(Step::Item(batch)) => hits.extend(batch),
            Some(Step::Reply(_)) => break,
            None => exchange.receive()?,
        }
    }
    hits.sort_by_key(|hit: &Match| std::cmp::Reverse(hit.at));
    Ok(hits)
}

impl Search {
    fn is_current(&self) -> bool {
        self.searched.as_ref().is_some_and(|(query, _)| *query == self.chooser.query.text())
    }

    fn run(&mut self, bench: &mut Bench) {
        let query = self.chooser.query.text();
        let Some(needle) = Needle::new(&query) else { return };
        let pattern = needle.pattern().to_owned();
        (self.searched, self.hits) = (Some((query.clone(), needle)), None);
        bench.calls.work(
            |client| find(client, pattern),
            move |bench, hits| {
                let hits = bench.or_complain(hits).unwrap_or_default();
                bench.with_overlay(|search: &mut Self, _| {
                    if search.searched.as_ref().is_some_and(|(own, _)| *own == query) {
                        search.hits = Some(hits);
                    }
                    Next::Stay
                });
            },
        );
    }
}

impl Overlay for Search {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::List]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Accept, if self.is_current() { "go to the hit" } else { "search" }),
            (Action::Cancel, "close"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let theme = &bench.settings.theme;
        let title = self
            .hits
            .as_ref()
            .map_or("Search".to_owned(), |hits| format!("Search · {}", hits.len()));
        let area = canvas.popup(u16::MAX, u16::MAX, &title, &bench.settings);
        let area = self.chooser.draw_query(
            canvas,
            area,
            "text or a regex, in every terminal's history",
            theme,
        );
        let Some((_, needle)) = &self.searched else { return };
        let hits = self.hits.as_deref().unwrap_or_default();
        if hits.is_empty() {
            canvas.text(
                area,
                [span(
                    if self.hits.is_none() { "Searching…" } else { "No line matches." },
                    theme.faint,
                )],
            );
        }
        self.chooser.draw_rows(canvas, area, hits.len(), theme, |canvas, area, index| {
            let Match { target, line, text, .. } = &hits[index];
            let place = format!(
                "{}{}",
                bench.pool.name(target),
                line.map(|line| format!(":{line}")).unwrap_or_default()
            );
            let width = (area.width / 4).min(24);
            canvas.text(ratatui::layout::Rect { width, ..area }, [span(&place, theme.faint)]);
            let found = needle.matches(text).next().unwrap_or_default();
            let is_in_sight = found.end < usize::from(area.width - width);
            let start = if is_in_sight {
                0
            } else {
                text.floor_char_boundary(found.start.saturating_sub(LEAD_BYTES))
            };
            let end = text.floor_char_boundary(found.end + 1000);
            let parts = [
                (start..found.start, Style::new()),
                (found.clone(), theme.accent),
                (found.end..end, Style::new()),
            ];
            canvas.text(
                after(area, width + 1),
                parts.map(|(bytes, style)| span(&text[bytes].replace('\t', " "), style)),
            );
        });
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        let is_click = matches!(event, Event::Click(_));
        match self.chooser.take(event) {
            Some(Action::Cancel) => return Next::Close,
            Some(Action::Accept) if !self.is_current() && !is_click => self.run(bench),
            Some(Action::Accept) => {
                if let (Some(hit), Some((_, needle))) =
                    (self.hits.iter().flatten().nth(self.chooser.selected), &self.searched)
                {
                    bench.show(&hit.target);
                    CopyMode::open_at(bench, hit, needle.clone());
                    return Next::Close;
                }
            }
            _ => {}
        }
        Next::Stay
    }
}
