//! The prompts that wait to be typed into one terminal.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::PromptId;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::{
    CancelPrompts, ContinueQueue, InboxLine, LineRole, QueuedPrompt, ReadQueue, Tile,
};

use super::list::SelectList;
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, below, row, span, wrapped};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

pub struct PromptQueue {
    target: String,
    name: String,
    /// A prompt keeps its row after it has left the queue, so that a key never cancels the next.
    rows: Vec<QueuedPrompt>,
    /// The ids of the prompts that are still in the queue.
    waiting: Vec<PromptId>,
    /// The pool's revision when the queue was last requested.
    asked_at: Option<u64>,
    /// Whether the reply to that request is still to come.
    is_reading: bool,
    list: SelectList,
}

impl PromptQueue {
    pub fn of(tile: &Tile) -> Self {
        Self {
            target: tile.lasting_target(),
            name: tile.item.name.clone(),
            rows: Vec::new(),
            waiting: Vec::new(),
            asked_at: None,
            is_reading: false,
            list: SelectList::default(),
        }
    }

    fn read_if_outdated(&mut self, workbench: &Workbench) {
        if self.is_reading || self.asked_at == Some(workbench.pool.revision) {
            return;
        }
        self.asked_at = Some(workbench.pool.revision);
        self.is_reading = true;
        let target = self.target.clone();
        workbench.calls.call(ReadQueue { target: target.clone() }, move |workbench, queue| {
            let items =
                workbench.ok_or_show_error(queue).map(|queue| queue.items).unwrap_or_default();
            workbench.with_overlay(|queue: &mut Self, _| {
                if queue.target == target {
                    queue.take_items(items);
                }
                Next::Stay
            });
        });
    }

    fn take_items(&mut self, items: Vec<QueuedPrompt>) {
        self.is_reading = false;
        self.waiting = items.iter().map(|prompt| prompt.id.clone()).collect();
        for prompt in items {
            match self.rows.iter_mut().find(|known| known.id == prompt.id) {
                Some(known) => *known = prompt,
                None => self.rows.push(prompt),
            }
        }
    }

    fn waits(&self, prompt: &QueuedPrompt) -> bool {
        self.waiting.contains(&prompt.id)
    }

    fn selected(&self) -> Option<&QueuedPrompt> {
        self.rows.get(self.list.selected)
    }
}

fn draw_text(canvas: &mut Canvas, area: Rect, text: &str, faint: Style) {
    let lines = InboxLine::split(LineRole::Plain, &text.replace('\t', "    "));
    let mut rows = Vec::new();
    for line in &lines {
        rows.extend(wrapped(&line.text, area.width).into_iter().map(|bytes| &line.text[bytes]));
    }
    let room = usize::from(area.height);
    let shown = if rows.len() > room { room.saturating_sub(1) } else { rows.len() };
    for (place, text) in rows[..shown].iter().enumerate() {
        canvas.text(row(area, place), [span(text, Style::new())]);
    }
    if shown < rows.len() {
        let rest =
            format!("{} more rows are in `ttypool session queue --json`", rows.len() - shown);
        canvas.text(row(area, shown), [span(&rest, faint)]);
    }
}

impl Overlay for PromptQueue {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Queue, KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        let mut hints = Vec::new();
        if self.selected().is_some_and(|prompt| self.waits(prompt)) {
            hints.push((Action::Remove, "cancel it"));
        }
        if self.rows.iter().any(|prompt| prompt.held && self.waits(prompt)) {
            hints.push((Action::Resume, "let them go on"));
        }
        hints.extend([(Action::Go(Side::Down), "next"), (Action::Cancel, "close")]);
        hints
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        self.read_if_outdated(workbench);
        let theme = &workbench.settings.theme;
        let title = format!("Queue of {} · {}", self.name, self.waiting.len());
        let inside = canvas.popup(100, 24, &title, &workbench.settings);
        if self.rows.is_empty() {
            canvas.text(inside, [span("No prompt is waiting.", theme.faint)]);
            return;
        }
        let height = (inside.height / 3).max(1).min(inside.height);
        let Self { rows, waiting, list, .. } = self;
        list.draw_rows(
            canvas,
            Rect { height, ..inside },
            rows.len(),
            theme,
            |canvas, area, index| {
                let prompt = &rows[index];
                let state = match (waiting.contains(&prompt.id), prompt.held) {
                    (false, _) => span("sent or cancelled", theme.faint),
                    (true, true) => span("held", theme.waiting),
                    (true, false) => span("queued", Style::new()),
                };
                let start = span(prompt.text.lines().next().unwrap_or_default(), Style::new());
                canvas.text_and(
                    area,
                    [span(&format!("{}: ", prompt.sender), theme.faint), start],
                    vec![state],
                );
            },
        );
        if let Some(prompt) = self.selected() {
            draw_text(canvas, below(inside, usize::from(height) + 1), &prompt.text, theme.faint);
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let target = self.target.clone();
        match self.list.navigate(event) {
            Some(Event::Action(Action::Cancel)) => return Next::Close,
            Some(Event::Action(Action::Resume)) => workbench.request(ContinueQueue { target }),
            Some(Event::Action(Action::Remove)) => {
                if let Some(prompt) = self.selected() {
                    workbench.request(CancelPrompts {
                        target,
                        ids: vec![prompt.id.clone()],
                        all: false,
                    });
                }
            }
            _ => {}
        }
        Next::Stay
    }
}
