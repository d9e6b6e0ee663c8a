//! What needs the person, each with its question and the screen behind it.

use std::time::{Duration, Instant};

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};
use ttypool_protocol::agent::Question;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::{Answer, InboxItem, Need, Tile};

use super::chooser::Chooser;
use super::copy::wrapped;
use super::{Event, Next, View, forms};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::{Canvas, Hit, after, below, describe, panes, row, span};
use crate::pool::{Pool, question};
use crate::settings::Settings;

/// A question that has come up by itself takes no answer sooner, since the key was for the last one.
const READING: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Inbox {
    chooser: Chooser,
    /// The terminal or epic, and the question, that are on the screen.
    shown: Option<(String, Option<String>)>,
    has_been_drawn: bool,
    /// The person has moved the selection since the last drawing.
    has_moved: bool,
    armed_at: Option<Instant>,
    is_answering: bool,
}

#[derive(Clone, Copy)]
enum Entry<'a> {
    Terminal(&'a Tile),
    /// It was given up with no terminal.
    Epic(&'a InboxItem),
}

impl<'a> Entry<'a> {
    fn all(pool: &'a Pool) -> Vec<Self> {
        pool.needy()
            .into_iter()
            .map(Self::Terminal)
            .chain(pool.given_up.iter().map(Self::Epic))
            .collect()
    }

    fn target(self) -> &'a str {
        match self {
            Self::Terminal(tile) => &tile.item.target,
            Self::Epic(epic) => &epic.target,
        }
    }

    fn question(self) -> Option<&'a Question> {
        match self {
            Self::Terminal(tile) => question(tile),
            Self::Epic(_) => None,
        }
    }

    fn draw_row(self, canvas: &mut Canvas, area: Rect, settings: &Settings) {
        let theme = &settings.theme;
        let (name, words, since) = match self {
            Self::Terminal(tile) => {
                let standing = describe::standing(tile, settings);
                let mut name = vec![span(standing.mark, standing.style), " ".into()];
                name.extend(describe::name(tile, Style::new(), settings));
                name.push(span(&format!("  {}", tile.project), theme.faint));
                let words = match (tile.need, &tile.reason) {
                    (Some(Need::Idle), _) => "finished its turn",
                    (_, Some(_)) => "its epic was given up",
                    _ => &standing.words,
                };
                (name, span(words, standing.style), tile.since)
            }
            Self::Epic(epic) => {
                let name = vec![
                    span(settings.glyphs.failed, theme.failed),
                    " ".into(),
                    span(&epic.target, Style::new()),
                ];
                (name, span("given up", theme.failed), epic.since)
            }
        };
        let age = format!(" {:>4}", describe::time_since(since, canvas));
        canvas.text_and(area, name, vec![words, span(&age, theme.faint)]);
    }
}

impl Inbox {
    fn is_armed(&self) -> bool {
        !self.is_answering && self.armed_at.is_none_or(|at| at <= Instant::now())
    }

    fn tile<'a>(&self, bench: &'a Bench) -> Option<&'a Tile> {
        bench.pool.tiles.get(&self.shown.as_ref()?.0)
    }

    fn answer(&mut self, index: usize, bench: &mut Bench) {
        let has_option =
            self.tile(bench).and_then(question).is_some_and(|asked| index < asked.options.len());
        let Some((target, question)) = self.shown.clone().filter(|_| has_option && self.is_armed())
        else {
            return;
        };
        self.is_answering = true;
        let answer =
            Answer { target, question, option: Some((index + 1).to_string()), ..Answer::default() };
        bench.calls.call(answer, |bench, answered| {
            bench.or_complain(answered);
            bench.with_view(|inbox: &mut Self, _| {
                inbox.is_answering = false;
                Next::Stay
            });
        });
    }

    /// Returns the room below.
    fn draw_question(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        asked: &Question,
        bench: &Bench,
    ) -> Rect {
        let (theme, text) = (&bench.settings.theme, asked.text.as_deref().unwrap_or_default());
        let lines = text
            .lines()
            .flat_map(|line| wrapped(line, area.width).into_iter().map(|bytes| &line[bytes]));
        let room = usize::from(area.height).saturating_sub(asked.options.len() + 4).clamp(1, 8);
        let mut used = 0;
        for line in lines.take(room) {
            canvas.text(row(area, used), [span(line, Style::new().bold())]);
            used += 1;
        }
        let keys = bench.settings.keymap.keys(Scene::Inbox, Action::Nth(0));
        for (index, option) in asked.options.iter().enumerate() {
            let (key, label) = if self.is_armed() {
                (theme.selected, Style::new())
            } else {
                (theme.faint, theme.faint)
            };
            let key = span(&format!(" {} ", keys.get(index).map_or(" ", String::as_str)), key);
            canvas.text(row(area, used), [key, " ".into(), span(&option.label, label)]);
            canvas.hits.push((row(area, used), Hit::ViewAction(Action::Nth(index))));
            used += 1;
        }
        below(area, used)
    }
}

impl View for Inbox {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::Inbox, Scene::List]
    }

    fn hints(&self, bench: &Bench) -> Vec<(Action, &'static str)> {
        let mut hints = match self.tile(bench).map(question) {
            None => Vec::from_iter(self.shown.as_ref().map(|_| (Action::Dismiss, "seen"))),
            Some(None) => vec![(Action::Dismiss, "seen"), (Action::Type, "prompt")],
            Some(Some(asked)) if asked.options.is_empty() || !self.is_armed() => {
                vec![(Action::Type, "type")]
            }
            Some(Some(_)) => vec![(Action::Nth(0), "answer"), (Action::Type, "type")],
        };
        hints.extend(self.shown.as_ref().map(|_| (Action::Go(Side::Down), "next")));
        hints.extend(self.tile(bench).map(|_| (Action::Accept, "go to it")));
        hints.push((Action::Cancel, "close"));
        hints
    }

    fn shows_needs(&self) -> bool {
        true
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let (needy, settings, theme) =
            (Entry::all(&bench.pool), &bench.settings, &bench.settings.theme);
        let is_persons_choice = std::mem::take(&mut self.has_moved)
            | !std::mem::replace(&mut self.has_been_drawn, true);
        // An answered question gives way to the next, even if its turn has ended before this drawing.
        let stays = |entry: Entry, (target, asked): &(String, Option<String>)| {
            target == entry.target() && (asked.is_none() || entry.question().is_some())
        };
        let kept = needy
            .iter()
            .position(|entry| self.shown.as_ref().is_some_and(|shown| stays(*entry, shown)));
        self.chooser.selected =
            if is_persons_choice { self.chooser.selected } else { kept.unwrap_or(0) };
        let inside =
            canvas.popup(u16::MAX, u16::MAX, &format!("Inbox · {}", needy.len()), settings);
        let rows = needy.len().min(usize::from(inside.height) / 4).max(1);
        self.chooser.draw_rows(
            canvas,
            Rect { height: inside.height.min(rows as u16), ..inside },
            needy.len(),
            theme,
            |canvas, area, index| needy[index].draw_row(canvas, area, settings),
        );
        let entry = needy.get(self.chooser.selected).copied();
        let shown = entry.map(|entry| {
            (entry.target().to_owned(), entry.question().map(|asked| asked.id.clone()))
        });
        if std::mem::replace(&mut self.shown, shown) != self.shown {
            self.armed_at = (!is_persons_choice).then(|| Instant::now() + READING);
        }
        self.armed_at.filter(|at| *at > Instant::now()).inspect(|at| canvas.redraw_by(*at));
        let mut area = below(inside, rows + 1);
        let tile = match entry {
            Some(Entry::Terminal(tile)) => tile,
            Some(Entry::Epic(epic)) => {
                let reason = span(epic.reason.as_deref().unwrap_or_default(), theme.failed);
                return canvas.widget(area, Paragraph::new(reason).wrap(Wrap { trim: true }));
            }
            None => {
                canvas.text(inside, [span("Nothing needs you.", theme.faint)]);
                return;
            }
        };
        if let Some(asked) = question(tile) {
            area = self.draw_question(canvas, area, asked, bench);
        }
        if let Some(reason) = &tile.reason {
            canvas.text(area, [span(reason, theme.failed)]);
            area = below(area, 1);
        }
        canvas.fill(row(area, 0), settings.glyphs.border.horizontal_top, theme.border);
        canvas.widget(
            after(row(area, 0), 1),
            Line::from(span(&format!(" {}'s screen ", tile.item.name), theme.faint)),
        );
        panes::preview(canvas, below(area, 1), &tile.item.target, bench);
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        let is_click = matches!(event, Event::Click(_));
        let event = self.chooser.navigate(event).filter(|_| !is_click);
        self.has_moved = event.is_none();
        match (event, self.tile(bench).cloned()) {
            (Some(Event::Action(Action::Cancel)), _) => return Next::Close,
            (Some(Event::Action(Action::Accept)), Some(tile)) => {
                bench.show(&tile.item.target);
                return Next::Close;
            }
            (Some(Event::Action(Action::Nth(index))), _) => self.answer(index, bench),
            (Some(Event::Action(Action::Type)), Some(tile)) => forms::answer(bench, &tile),
            (Some(Event::Action(Action::Dismiss)), _) => {
                if let Some((target, _)) = &self.shown {
                    bench.mark_seen(vec![target.clone()]);
                }
            }
            _ => {}
        }
        Next::Stay
    }
}
