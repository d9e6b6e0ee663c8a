//! A search of every terminal's history, which leads to the hit in copy mode.

use ratatui::style::Style;
use ttypool_client::{Client, Exchange, Step};
use ttypool_protocol::Result;
use ttypool_protocol::ops::{self, Match, Selection};
use ttypool_protocol::terminal::Filter;

use super::copy::{CopyMode, SearchPattern};
use super::list::SelectList;
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, after, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

const MAX_HITS: usize = 2000;
const MAX_HITS_IN_TERMINAL: u64 = 200;
/// How much of a long line is shown before its match.
const BYTES_BEFORE_MATCH: usize = 24;

#[derive(Default)]
pub struct Search {
    list: SelectList,
    /// The query that was last run.
    searched: Option<(String, SearchPattern)>,
    /// The results, or `None` while the search runs.
    hits: Option<Vec<Match>>,
}

fn find(client: &Client, pattern: String) -> Result<Vec<Match>> {
    let selection = Selection {
        targets: Vec::new(),
        filter: Filter { all_endpoints: true, ..Filter::default() },
    };
    let max_count = Some(MAX_HITS_IN_TERMINAL);
    let search = ops::Search {
        selection,
        pattern,
        fixed_strings: false,
        ignore_case: false,
        before: 0,
        after: 0,
        max_count,
    };
    let mut exchange = Exchange::begin(client, search)?;
    let mut hits = Vec::new();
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
        self.searched.as_ref().is_some_and(|(query, _)| *query == self.list.query.text())
    }

    fn run(&mut self, workbench: &mut Workbench) {
        let query = self.list.query.text();
        let Some(pattern) = SearchPattern::new(&query) else { return };
        let regex = pattern.as_str().to_owned();
        self.searched = Some((query.clone(), pattern));
        self.hits = None;
        workbench.calls.work(
            |client| find(client, regex),
            move |workbench, hits| {
                let hits = workbench.ok_or_show_error(hits).unwrap_or_default();
                workbench.with_overlay(|search: &mut Self, _| {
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
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Accept, if self.is_current() { "go to the hit" } else { "search" }),
            (Action::Cancel, "close"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let theme = &workbench.settings.theme;
        let title = self
            .hits
            .as_ref()
            .map_or("Search".to_owned(), |hits| format!("Search · {}", hits.len()));
        let area = canvas.popup(u16::MAX, u16::MAX, &title, &workbench.settings);
        let area = self.list.draw_query(
            canvas,
            area,
            "text or a regex, in every terminal's history",
            theme,
        );
        let Some((_, pattern)) = &self.searched else { return };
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
        self.list.draw_rows(canvas, area, hits.len(), theme, |canvas, area, index| {
            let Match { target, line, text, .. } = &hits[index];
            let place = format!(
                "{}{}",
                workbench.pool.name(target),
                line.map(|line| format!(":{line}")).unwrap_or_default()
            );
            let width = (area.width / 4).min(24);
            canvas.text(ratatui::layout::Rect { width, ..area }, [span(&place, theme.faint)]);
            let found = pattern.matches(text).next().unwrap_or_default();
            let is_in_sight = found.end < usize::from(area.width - width);
            let start = if is_in_sight {
                0
            } else {
                text.floor_char_boundary(found.start.saturating_sub(BYTES_BEFORE_MATCH))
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

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let is_click = matches!(event, Event::Click(_));
        match self.list.take(event) {
            Some(Action::Cancel) => return Next::Close,
            Some(Action::Accept) if !self.is_current() && !is_click => self.run(workbench),
            Some(Action::Accept) => {
                if let (Some(hit), Some((_, pattern))) =
                    (self.hits.iter().flatten().nth(self.list.selected), &self.searched)
                {
                    workbench.show(&hit.target);
                    CopyMode::open_at(workbench, hit, pattern.clone());
                    return Next::Close;
                }
            }
            _ => {}
        }
        Next::Stay
    }
}
