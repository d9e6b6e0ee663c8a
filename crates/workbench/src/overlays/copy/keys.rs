//! What each key does in copy mode.

use ttypool_screen::keys::CTRL;

use super::fetch::{Goal, far_end};
use super::motions::{self, Jump};
use super::selection::{Anchor, Extent};
use super::viewport::TextPosition;
use super::{Asking, CopyMode, SearchPattern};
use crate::commands::{Action, Copying, Motion, Way, WordKind};
use crate::overlays::field::Field;
use crate::overlays::{Event, Next};
use crate::state::Workbench;

/// A count may be the number of a line, but a motion is not made more often than this.
const MAX_REPEATS: u32 = 9999;

impl CopyMode {
    pub(super) fn take_key(&mut self, event: &Event, workbench: &mut Workbench) -> Next {
        let count = std::mem::take(&mut self.count);
        let digit = match event {
            Event::Action(Action::Nth(index)) => Some(*index as u32 + 1),
            // Its key is 0, which goes on with a count that has begun.
            Event::Action(Action::Motion(Motion::LineStart)) if count > 0 => Some(0),
            Event::Key(key) if count > 0 => key.text().and_then(|text| text.to_digit(10)),
            _ => None,
        };
        if let Some(digit) = digit {
            self.count = count.saturating_mul(10).saturating_add(digit);
            return Next::Stay;
        }
        match *event {
            Event::Action(Action::Cancel) => return Next::Close,
            Event::Action(Action::Accept) => return self.finish(String::new(), workbench),
            Event::Action(Action::Motion(Motion::End(_))) if count > 0 => {
                self.fetch(Goal::Line(count.into()), workbench);
            }
            Event::Action(Action::Motion(motion)) => self.repeat(motion, count, workbench),
            Event::Action(Action::Copying(command)) => return self.act(command, count, workbench),
            _ => {}
        }
        Next::Stay
    }

    fn act(&mut self, command: Copying, count: u32, workbench: &mut Workbench) -> Next {
        let extent = self.anchor.map(|anchor| anchor.extent);
        let here = |extent| Some(Anchor::at_cursor(&self.viewport, extent));
        match command {
            Copying::Select if extent == Some(Extent::Rectangle) => {
                self.anchor = here(Extent::Rectangle)
            }
            Copying::Select => self.anchor = here(Extent::Characters),
            Copying::SelectLines => self.anchor = here(Extent::Lines),
            Copying::Rectangle => {
                let was_one = extent == Some(Extent::Rectangle);
                self.anchor = self.anchor.or(here(Extent::Rectangle));
                let extent = if was_one { Extent::Characters } else { Extent::Rectangle };
                self.anchor.iter_mut().for_each(|anchor| anchor.extent = extent);
            }
            Copying::OtherEnd => {
                if let Some(other) = self.anchor {
                    self.anchor = here(other.extent);
                    self.fetch(Goal::Position(other.position), workbench);
                }
            }
            Copying::Clear if self.anchor.take().is_none() && count == 0 => return Next::Close,
            Copying::Clear => {}
            Copying::Append => {
                let earlier = workbench.copies.first().map(|text| format!("{text}\n"));
                return self.finish(earlier.unwrap_or_default(), workbench);
            }
            Copying::CopyRest => {
                self.anchor = here(Extent::Characters);
                self.viewport.go(Motion::LineEnd);
                return self.finish(String::new(), workbench);
            }
            Copying::SetMark => self.mark = Some(self.viewport.cursor),
            Copying::GoToMark => {
                if let Some(mark) = self.mark.replace(self.viewport.cursor) {
                    self.fetch(Goal::Position(mark), workbench);
                }
            }
            Copying::Refresh => self.fetch(Goal::Position(self.viewport.cursor), workbench),
            Copying::GoToLine => self.asking = Some(Asking::Line(Box::default())),
            Copying::Jump(way, stop) => {
                self.asking = Some(Asking::Character(way, stop));
                self.count = count;
            }
            Copying::Search(way) => {
                self.begin_search(way, Field::default());
                self.count = count;
            }
            Copying::SearchWord(way) => self.search_for_word(way, count, workbench),
        }
        Next::Stay
    }

    fn search_for_word(&mut self, way: Way, count: u32, workbench: &mut Workbench) {
        let TextPosition { line, byte } = self.viewport.cursor;
        let text = self.viewport.text(line);
        let mut words = motions::words(text, WordKind::Word).into_iter();
        let Some(word) = words.find(|word| word.end > byte) else { return };
        let escaped = regex::escape(&text[word.clone()]);
        self.pattern = SearchPattern::new(&format!(r"\b{{start-half}}{escaped}\b{{end-half}}"));
        self.search_way = way;
        self.viewport.put(TextPosition { line, byte: word.start });
        self.repeat(Motion::Match(Way::Forward), count, workbench);
    }

    /// Takes a key as a part of what was asked for.
    pub(super) fn answer(&mut self, asking: Asking, event: &Event, workbench: &mut Workbench) {
        match (asking, event) {
            (Asking::Search(search), Event::Action(Action::Accept)) => {
                self.accept_search(*search, workbench);
            }
            (Asking::Search(search), Event::Action(Action::Cancel)) => self.cancel_search(*search),
            (Asking::Search(mut search), _) => {
                // As in emacs, the key that began the search goes on to the next match.
                let bound = match event {
                    Event::Key(key) if key.modifiers == CTRL => {
                        workbench.settings.keymap.action(self.contexts, *key)
                    }
                    _ => None,
                };
                if let Some(Action::Copying(Copying::Search(way))) = bound {
                    self.begin_search(way, search.field);
                    return self.preview_search(workbench);
                }
                let has_changed = search.field.take(event);
                self.asking = Some(Asking::Search(search));
                if has_changed {
                    self.preview_search(workbench);
                }
            }
            (Asking::Character(way, stop), Event::Key(key)) => {
                let count = std::mem::take(&mut self.count);
                self.last_jump = key.text().map(|character| Jump { character, way, stop });
                self.repeat(Motion::JumpAgain(Way::Forward), count, workbench);
            }
            (Asking::Line(field), Event::Action(Action::Accept)) => {
                match field.text().trim().parse() {
                    Ok(line) => self.fetch(Goal::Line(line), workbench),
                    Err(_) => workbench.show_error("a line's number is a whole number"),
                }
            }
            (Asking::Character(..), _) | (_, Event::Action(Action::Cancel)) => self.count = 0,
            (Asking::Line(mut field), _) => {
                field.take(event);
                self.asking = Some(Asking::Line(field));
            }
        }
    }

    pub(super) fn has_room_to_move(&self) -> bool {
        self.viewport.has_lines_around(self.viewport.cursor.line)
    }

    pub(super) fn repeat(&mut self, motion: Motion, count: u32, workbench: &mut Workbench) {
        self.pending = Some((motion, count.clamp(1, MAX_REPEATS)));
        self.go_on(workbench);
    }

    /// Makes the pending motion until its count is used up, or it has to wait for lines.
    pub(super) fn go_on(&mut self, workbench: &mut Workbench) {
        while let Some((motion, count)) = self.pending {
            self.pending = (count > 1).then_some((motion, count - 1));
            let goal = self.make(motion, workbench);
            let refill =
                || (!self.has_room_to_move()).then_some(Goal::Position(self.viewport.cursor));
            if let Some(goal) = goal.or_else(refill) {
                return self.fetch(goal, workbench);
            }
        }
    }

    /// Makes a motion once, or returns the goal that has to be fetched for it.
    fn make(&mut self, motion: Motion, workbench: &Workbench) -> Option<Goal> {
        let from = self.viewport.cursor.line;
        match motion {
            Motion::End(way) => return Some(Goal::Line(far_end(way))),
            Motion::Paragraph(way) => return Some(Goal::Paragraph(from, way)),
            Motion::Prompt(way) => {
                let has_marks = workbench.pool.tiles.get(&self.target)?.item.agent.is_none();
                return Some(Goal::Prompt { from, way, has_marks });
            }
            Motion::Match(turn) => return self.go_to_match(self.search_way.turned(turn)),
            Motion::JumpAgain(turn) => {
                let jump = self.last_jump?;
                self.viewport.jump(Jump { way: jump.way.turned(turn), ..jump });
            }
            near => self.viewport.go(near),
        }
        None
    }
}
