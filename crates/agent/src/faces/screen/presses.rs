//! What each key does.

use std::time::{Duration, Instant};

use super::app::App;
use super::keys::Press;
use crate::event::Entry;
use crate::{prompt, slash_commands};

/// A dialog that opens while the user is typing gets no key until they have paused this long.
const TYPING_PAUSE: Duration = Duration::from_millis(800);
const SHORTCUTS: &str = "\
Enter           send; during a turn, queue
Shift-Enter     new line; also Alt-Enter and Ctrl-J
Up, Down        earlier prompts
Ctrl-R          the last prompt that holds what is typed
Tab             complete a /command
Ctrl-U          clear the input; Ctrl-W a word
Esc, Ctrl-C     stop the turn
Ctrl-O          fold or unfold tools' output
PgUp, PgDn      scroll the full screen; also the wheel
Ctrl-L          draw again
Ctrl-C, Ctrl-D  leave, from an empty prompt";

impl App {
    pub fn press(&mut self, press: Press) {
        let may_quit = std::mem::take(&mut self.may_quit);
        let is_empty = self.editor.text().is_empty();
        let is_typing = !is_empty && self.typed_at.is_some_and(|at| at.elapsed() < TYPING_PAUSE);
        match press {
            Press::Page(pages) => {
                self.scroll(pages * self.page_height.saturating_sub(1).max(1) as isize)
            }
            Press::Wheel(rows) => self.scroll(rows),
            Press::Control('o') => self.render_options.is_folded = !self.render_options.is_folded,
            Press::Control('l') => self.needs_repaint = true,
            Press::Control('c') if self.is_busy => self.cancel(),
            _ if self.dialog.is_some() && !is_typing => {
                let answer = self.dialog.as_mut().and_then(|dialog| dialog.press(&press));
                if let Some(answer) = answer
                    && let Some(dialog) = self.dialog.take()
                {
                    // The turn may have been cancelled meanwhile.
                    let _ = dialog.reply.send(answer);
                }
            }
            Press::Escape if self.is_busy => self.cancel(),
            Press::Control('c') if !is_empty => drop(self.editor.take()),
            Press::Control('c') if self.options.confirms_quit && !may_quit => self.may_quit = true,
            Press::Control('c' | 'd') if is_empty && !self.is_busy => self.has_ended = true,
            Press::Char('?') if is_empty && !self.is_busy => {
                self.transcript.push(Entry::Report(SHORTCUTS.to_owned()))
            }
            _ => self.edit(&press),
        }
    }

    fn scroll(&mut self, rows: isize) {
        if self.options.is_full_screen {
            self.transcript.scroll(rows, self.page_height, self.render_options);
        }
    }

    /// Stops the turn, and moves the lines that were queued behind it back to the input.
    fn cancel(&mut self) {
        self.engine.cancel();
        if !self.queue.is_empty() {
            let lines: Vec<_> = self.queue.drain(..).chain([self.editor.take()]).collect();
            self.editor.set(lines.join("\n").trim_end().to_owned());
        }
    }

    fn edit(&mut self, press: &Press) {
        let completions = self.completions();
        let chosen = self.chosen.take();
        let count = completions.len();
        let at = chosen.unwrap_or(0);
        let is_whole =
            slash_commands::ALL.iter().any(|(name, ..)| *name == self.editor.text().trim());
        let before_mention =
            super::mentions::split(self.editor.text()).map(|(before, _)| before.to_owned());
        match (press, completions.into_iter().nth(at)) {
            (Press::Up, Some(_)) => self.chosen = Some((at + count - 1) % count),
            (Press::Down, Some(_)) => self.chosen = Some((at + 1) % count),
            // A prompt that only ends like a path is sent as it is, unless the user has chosen one.
            (Press::Tab | Press::Enter, Some((mention, _)))
                if let Some(before) = &before_mention
                    && (*press == Press::Tab || chosen.is_some()) =>
            {
                self.editor.set(format!("{before}{mention} "))
            }
            (Press::Tab, Some((line, _))) => self.editor.set(line + " "),
            (Press::Enter, Some((line, _)))
                if before_mention.is_none() && (chosen.is_some() || !is_whole) =>
            {
                self.editor.set(line);
                self.submit();
            }
            (Press::Enter, _) => self.submit(),
            _ => {
                self.typed_at =
                    matches!(press, Press::Char(_) | Press::Backspace).then(Instant::now);
                self.editor.press(press);
            }
        }
    }

    fn submit(&mut self) {
        if self.editor.text().trim().is_empty() {
            return;
        }
        if let Err(error) = prompt::check_prompt(self.editor.text()) {
            return self.transcript.push(Entry::Failure(error));
        }
        let line = self.editor.take();
        self.editor.remember(&line);
        self.transcript.follow();
        self.queue.push_back(line);
        self.give_next();
    }
}
