//! What needs the person, with all of the selected question or result below the list.
//!
//! Rows keep their places for as long as the inbox is open, and only the person moves the
//! selection. So a key is never taken for another terminal than the one it was meant for.

mod answer;
mod choices;
mod page;
mod rows;
mod work;

use std::time::{Duration, Instant};

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::{self, AllowAlways, Answer, Need, ReadInboxText, Tile, WaitingWork};
use ttypool_protocol::session::Session;
use ttypool_protocol::{QuestionId, Result};

use self::choices::Choices;
use self::page::QuestionPage;
use self::rows::{Entry, Rows};
use super::list::SelectList;
use super::reader::Reader;
use super::{Event, Next, Overlay, Pointer, forms};
use crate::canvas::{Canvas, after, below, row, span, wrapped};
use crate::commands::{Action, KeyContext};
use crate::draw::panes;
use crate::pool::{is_running, needs_person};
use crate::state::Workbench;

/// A question that appears by itself takes no answer for this long, since an earlier key was meant
/// for the previous question.
const MIN_READING_TIME: Duration = Duration::from_millis(500);
/// The list has room for this many rows from the start, so that new ones push nothing down.
const MIN_ROWS: usize = 3;

#[derive(Default)]
pub struct Inbox {
    rows: Rows,
    list: SelectList,
    /// How many rows the list has room for. It is set at the first drawing.
    list_height: Option<usize>,
    /// The person has moved the selection since the last drawing.
    has_moved: bool,
    /// What the last drawing showed below the list. Keys act on this, not on anything newer.
    shown: Option<Shown>,
    page: Option<QuestionPage>,
    /// It shows an item that has no terminal.
    reader: Reader,
    accepts_answer_at: Option<Instant>,
    /// The id of the question that has been answered, or whose answer is on its way.
    answered: Option<QuestionId>,
}

#[derive(Clone, PartialEq)]
struct Shown {
    /// The lasting target of a terminal, or the target of an item that has none.
    target: String,
    item_id: Option<String>,
    request_count: usize,
}

impl Inbox {
    fn tile<'a>(&self, workbench: &'a Workbench) -> Option<&'a Tile> {
        let target = &self.shown.as_ref()?.target;
        workbench.pool.tiles.values().find(|tile| tile.lasting_target() == *target)
    }

    /// The work that is shown. A key that comes just after a new item was meant for the one before.
    fn work<'a>(&self, workbench: &'a Workbench) -> Option<&'a WaitingWork> {
        let is_read = self.accepts_answer_at.is_none_or(|at| at <= Instant::now());
        let target = &self.shown.as_ref().filter(|_| is_read)?.target;
        workbench.pool.given_up.iter().find(|item| item.target == *target)?.work.as_deref()
    }

    /// Whether an answer would be one to a question that the person has had the chance to read.
    fn accepts_answer(&self) -> bool {
        self.accepts_answer_at.is_none_or(|at| at <= Instant::now())
            && self.page.as_ref().is_some_and(|page| {
                page.has_shown_request() && self.answered.as_ref() != Some(&page.question.id)
            })
    }

    /// Whether the open inbox has shown that question to its end.
    pub fn has_shown(workbench: &mut Workbench, question_id: &str) -> bool {
        let mut has_shown = false;
        workbench.with_overlay(|inbox: &mut Self, _| {
            let page = inbox.page.as_ref().filter(|page| page.question.id == question_id);
            has_shown = page.is_some_and(QuestionPage::has_shown_request);
            Next::Stay
        });
        has_shown
    }

    /// Shows another question or result, and fetches the question's full text.
    fn show(&mut self, shown: Option<Shown>, entry: Option<Entry>, workbench: &Workbench) {
        self.shown.clone_from(&shown);
        self.reader = Reader::default();
        self.page = entry.and_then(Entry::question).cloned().map(QuestionPage::new);
        let (Some(shown), Some(_)) = (shown, &self.page) else { return };
        let inbox_text =
            ReadInboxText { target: shown.target.clone(), item_id: shown.item_id.clone() };
        workbench.calls.call(inbox_text, move |workbench, text| {
            workbench.with_overlay(|inbox: &mut Self, _| {
                if let Some(page) = &mut inbox.page
                    && inbox.shown.as_ref() == Some(&shown)
                {
                    page.take_text(text);
                }
                Next::Stay
            });
        });
    }

    fn choose(&mut self, index: usize, tile: &Tile, workbench: &mut Workbench) {
        let Some(asked) = self.page.as_ref().map(|page| &page.question) else { return };
        let Some(option) = asked.options.get(index) else { return };
        // The form opens even if it is too early to answer. Otherwise the words that follow would
        // be taken for commands.
        if option.takes_text {
            return answer::open_form(workbench, tile, asked);
        }
        if !self.accepts_answer() {
            return;
        }
        let answer = Answer {
            target: tile.lasting_target(),
            question: Some(asked.id.clone()),
            option: Some(option.index.to_string()),
            ..Answer::default()
        };
        self.answered = Some(asked.id.clone());
        workbench.calls.call(answer, Self::take_result_of_answer);
    }

    fn take_result_of_answer(workbench: &mut Workbench, answered: Result<Session>) {
        if workbench.ok_or_show_error(answered).is_none() {
            workbench.with_overlay(|inbox: &mut Self, _| {
                inbox.answered = None;
                Next::Stay
            });
        }
    }

    fn act(&mut self, action: Action, workbench: &mut Workbench) -> Next {
        match (action, self.tile(workbench).cloned(), &self.page) {
            (Action::Accept, Some(tile), _) => {
                workbench.attend_to(&tile.item.target);
                return Next::Close;
            }
            (Action::Nth(_) | Action::Type, Some(tile), Some(page))
                if let Some(form) = page.form() =>
            {
                workbench.open(Choices::new(&tile, &page.question.id, form));
            }
            (Action::Nth(index), Some(tile), _) => self.choose(index, &tile, workbench),
            (Action::Always, Some(tile), Some(page))
                if self.accepts_answer() && page.is_for_rule() =>
            {
                let allow = AllowAlways {
                    target: tile.lasting_target(),
                    question: Some(page.question.id.clone()),
                };
                self.answered = Some(page.question.id.clone());
                workbench.calls.call(allow, Self::take_result_of_answer);
            }
            (Action::Type, Some(tile), None) => forms::prompt(workbench, &tile),
            (Action::Type, Some(tile), Some(page)) => {
                answer::open_form(workbench, &tile, &page.question)
            }
            (Action::PutOff, Some(tile), _) if tile.need.is_some() => {
                let item_id = self.shown.as_ref().and_then(|shown| shown.item_id.clone());
                workbench.put_off(tile.lasting_target(), item_id);
            }
            (Action::Review, Some(tile), _) => workbench.perform_on(action, &tile.item.target),
            (Action::Dismiss, _, None) => {
                if let Some(Shown { target, item_id: id @ Some(_), .. }) = self.shown.clone() {
                    workbench.request(ops::Inbox::dismissing(target, id));
                }
            }
            (_, None, None) if let Some(work) = self.work(workbench).cloned() => {
                let item_id = self.shown.as_ref().and_then(|shown| shown.item_id.clone());
                work::act(action, work, item_id, workbench);
            }
            _ => {}
        }
        Next::Stay
    }
}

/// Draws the reason for a terminal's result, with its live screen below.
fn draw_result(canvas: &mut Canvas, mut area: Rect, tile: &Tile, workbench: &Workbench) {
    let glyphs = &workbench.settings.glyphs;
    let theme = &workbench.settings.theme;
    let style = if tile.need == Some(Need::Idle) { Style::new() } else { theme.failed };
    for line in tile.reason.iter().flat_map(|reason| reason.lines()) {
        for bytes in wrapped(line, area.width) {
            canvas.text(area, [span(&line[bytes], style)]);
            area = below(area, 1);
        }
    }
    canvas.fill(row(area, 0), glyphs.border.horizontal_top, theme.border);
    let title = span(&format!(" {}'s screen ", tile.item.name), theme.faint);
    canvas.widget(after(row(area, 0), 1), Line::from(title));
    panes::preview(canvas, below(area, 1), &tile.item.target, workbench);
}

impl Overlay for Inbox {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Inbox, KeyContext::List]
    }

    fn hints(&self, workbench: &Workbench) -> Vec<(Action, &'static str)> {
        let mut hints = Vec::new();
        match &self.page {
            Some(page) if page.form().is_some() => {
                hints.push((Action::Type, "answer"));
                hints.extend(page.has_more().then_some((Action::PageDown, "read on")));
            }
            Some(page) => {
                if self.accepts_answer() && !page.question.options.is_empty() {
                    hints.push((Action::Nth(0), "answer"));
                }
                hints.extend(self.accepts_answer().then_some((Action::Type, "type")));
                let offers_rule = self.accepts_answer() && page.is_for_rule();
                hints.extend(offers_rule.then_some((Action::Always, "always, for this project")));
                hints.extend(page.has_more().then_some((Action::PageDown, "read on")));
            }
            None => {
                hints.extend(self.work(workbench).into_iter().flat_map(work::hints));
                let has_item = self.shown.as_ref().is_some_and(|shown| shown.item_id.is_some());
                hints.extend(has_item.then_some((Action::Dismiss, "seen")));
                let agent = self.tile(workbench).filter(|tile| tile.item.agent.is_some());
                hints.extend(
                    self.tile(workbench)
                        .filter(|tile| is_running(tile))
                        .map(|_| (Action::Type, "prompt")),
                );
                hints.extend(agent.map(|_| (Action::Review, "review")));
            }
        }
        let can_wait = self.tile(workbench).filter(|tile| needs_person(tile));
        hints.extend(can_wait.map(|_| (Action::PutOff, "later")));
        hints.extend(self.shown.as_ref().map(|_| (Action::Go(Side::Down), "next")));
        hints.extend(self.tile(workbench).map(|_| (Action::Accept, "go to it")));
        hints.push((Action::Cancel, "close"));
        hints
    }

    fn shows_needs(&self) -> bool {
        true
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let settings = &workbench.settings;
        let entries = self.rows.update(&workbench.pool);
        let is_persons_choice = std::mem::take(&mut self.has_moved) || self.list_height.is_none();
        let title = format!("Inbox · {}", workbench.pool.inbox_count());
        let inside = canvas.popup(u16::MAX, u16::MAX, &title, settings);
        let wanted_height = *self.list_height.get_or_insert(entries.len().max(MIN_ROWS));
        let height = wanted_height.min(usize::from(inside.height) / 4).max(1);
        self.list.draw_rows(
            canvas,
            Rect { height: inside.height.min(height as u16), ..inside },
            entries.len(),
            &settings.theme,
            |canvas, area, index| entries[index].draw(canvas, area, settings),
        );
        if entries.len() > height {
            let place = format!("{} of {}", self.list.selected + 1, entries.len());
            canvas.text_and(row(inside, height), [], vec![span(&place, settings.theme.faint)]);
        }
        let entry = entries.get(self.list.selected).copied();
        let shown = entry.and_then(Entry::shown);
        if shown != self.shown {
            self.accepts_answer_at =
                (!is_persons_choice).then(|| Instant::now() + MIN_READING_TIME);
            self.show(shown, entry, workbench);
        }
        self.accepts_answer_at
            .filter(|at| *at > Instant::now())
            .inspect(|at| canvas.redraw_by(*at));
        let area = below(inside, height + 1);
        let faint = settings.theme.faint;
        if let Some(page) = &mut self.page {
            page.fit(area);
        }
        match (entry, &self.page) {
            (_, Some(page)) => page.draw(canvas, area, self.accepts_answer(), settings),
            (Some(Entry::Terminal(tile)), None) => draw_result(canvas, area, tile, workbench),
            (Some(Entry::Work(item)), None) => {
                self.reader.draw(canvas, area, work::text(item), &settings.theme);
            }
            (Some(Entry::Gone), None) => {
                let is_empty = workbench.pool.inbox_count() == 0;
                let words = if is_empty { "Nothing needs you." } else { "It has gone." };
                canvas.text(area, [span(words, faint)]);
            }
            (None, None) => _ = canvas.text(inside, [span("Nothing needs you.", faint)]),
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        // Until the next drawing, the page is not that of the selected row.
        if let Some(page) = self.page.as_mut().filter(|page| page.is_long() && !self.has_moved) {
            let rows = match event {
                Event::Action(Action::PageDown) => Some(page.rows_in_view()),
                Event::Action(Action::PageUp) => Some(-page.rows_in_view()),
                Event::Action(Action::Last) if page.has_shown_request() => Some(isize::MAX),
                // A jump would let the person approve rows that were never drawn.
                Event::Action(Action::Last) => Some(page.rows_in_view()),
                Event::Mouse(Pointer::Wheel(lines), _) => Some(lines as isize),
                _ => None,
            };
            if let Some(rows) = rows {
                page.scroll_by(rows);
                return Next::Stay;
            }
        }
        if let Event::Action(action) = event
            && self.work(workbench).is_some()
            && self.reader.scroll(action)
        {
            return Next::Stay;
        }
        let is_click = matches!(event, Event::Click(_));
        let selected = self.list.selected;
        let event = self.list.navigate(event);
        self.has_moved |= self.list.selected != selected;
        match event {
            Some(Event::Action(Action::Cancel)) => Next::Close,
            Some(Event::Action(action)) if !is_click && !self.has_moved => {
                self.act(action, workbench)
            }
            _ => Next::Stay,
        }
    }
}
