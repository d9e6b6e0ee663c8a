//! The review of a session: what its turns have changed, with the person's comments.

mod compare;
mod draw;
mod highlights;
mod requests;
mod rows;

use jiff::Timestamp;
use ttypool_protocol::EndpointId;
use ttypool_protocol::layout::Side;
use ttypool_protocol::patch::Kind;
use ttypool_protocol::plan::Worktree;

pub use self::compare::compare;
use self::highlights::Syntaxes;
pub use self::requests::{open, open_worktree};
use self::rows::{Changes, Row, Shown, rows_of_comment};
use super::board::Tree;
use super::copy::SearchPattern;
use super::field::Field;
use super::{Event, Next, Overlay, Pointer};
use crate::canvas::Canvas;
use crate::commands::{Action, KeyContext, Plan, Reviewing, Way};
use crate::state::Workbench;

const SIDEWAYS_COLUMNS: usize = 16;

/// Which turns' changes are shown.
#[derive(Clone, Copy, Default, PartialEq)]
enum Turns {
    #[default]
    All,
    New,
    One(u64),
    /// All that its worktree has beyond its base, whoever wrote it.
    Worktree,
}

#[derive(Default)]
struct Review {
    /// It names the session even if another takes its name. It is empty for a worktree that has none.
    target: String,
    /// The session's target among the panes.
    pane: String,
    name: String,
    endpoint: EndpointId,
    /// The worktree that it was opened for.
    tree: Option<Tree>,
    root: String,
    turns: Turns,
    changes: Changes,
    warnings: Vec<String>,
    /// The latest turn that has been shown together with all that was new.
    looked_up_to: Option<u64>,
    /// When its session's status had begun, as the changes were asked for.
    read_in_status_since: Option<Timestamp>,
    is_side_by_side: bool,
    rows: Vec<Row>,
    cursor: usize,
    /// The row at which a selection began.
    anchor: Option<usize>,
    top: usize,
    /// How many columns are scrolled out of sight.
    left: usize,
    /// The number of rows in sight at the last drawing.
    page: usize,
    /// The search that is being typed.
    search: Option<Field>,
    pattern: Option<SearchPattern>,
    syntaxes: Syntaxes,
}

impl Review {
    /// Makes the rows anew. The cursor stays on its own, if that is still there.
    fn lay_out(&mut self) {
        let own = self.rows.get(self.cursor).copied();
        self.rows = self.changes.rows(self.is_side_by_side);
        self.anchor = None;
        self.go_to(self.rows.iter().position(|row| Some(*row) == own).unwrap_or(self.cursor));
    }

    fn status_since(&self, workbench: &Workbench) -> Option<Timestamp> {
        workbench.pool.tiles.get(&self.pane).map(|tile| tile.since)
    }

    /// Whether its agent has worked since the changes were read. They are not read again unasked,
    /// since the person may be about to comment on a line.
    fn is_out_of_date(&self, workbench: &Workbench) -> bool {
        self.status_since(workbench) != self.read_in_status_since
    }

    fn go_to(&mut self, row: usize) {
        self.cursor = row.min(self.rows.len().saturating_sub(1));
    }

    fn scroll(&mut self, down: isize) {
        self.top = self
            .top
            .saturating_add_signed(down)
            .min(self.rows.len().saturating_sub(self.page).max(self.top));
        self.go_to(self.cursor.saturating_add_signed(down));
    }

    /// Goes to the next row that fits, round the end, and returns whether there is one.
    fn go_to_next(&mut self, way: Way, fits: impl Fn(&Self, Row) -> bool) -> bool {
        let mut others = way
            .around(self.cursor, self.rows.len())
            .chain(self.rows.get(self.cursor).map(|_| self.cursor));
        let Some(found) = others.find(|row| fits(self, self.rows[*row])) else { return false };
        self.cursor = found;
        if !(self.top..self.top + self.page * 2 / 3).contains(&found) {
            self.top =
                found.saturating_sub(self.page / 4).min(self.rows.len().saturating_sub(self.page));
        }
        true
    }

    fn is_match(&self, Row { file, shows }: Row) -> bool {
        let has = |text: &str| {
            self.pattern.as_ref().is_some_and(|own| own.matches(text).next().is_some())
        };
        let patch = &self.changes.patch;
        match shows {
            Shown::Heading => has(&self.changes.files[file].path),
            Shown::Line(line) => {
                let partner = patch.lines[line].partner.filter(|_| self.is_side_by_side);
                partner.into_iter().chain([line]).any(|line| has(patch.text(line)))
            }
            Shown::Comment { index, line } => {
                rows_of_comment(&self.changes.comments[index]).nth(line).is_some_and(has)
            }
        }
    }

    fn act(&mut self, command: Reviewing, workbench: &mut Workbench) -> Next {
        match command {
            Reviewing::Turns | Reviewing::New | Reviewing::Comment | Reviewing::Send
                if self.target.is_empty() =>
            {
                workbench.show_notice("no agent of the pool has worked in this worktree");
            }
            Reviewing::First => self.go_to(0),
            Reviewing::File(way) => _ = self.go_to_next(way, |_, row| row.shows == Shown::Heading),
            Reviewing::Hunk(way) => {
                self.go_to_next(way, |review, row| {
                    matches!(row.shows, Shown::Line(line) if review.changes.patch.lines[line].kind == Kind::Hunk)
                });
            }
            Reviewing::Match(way) => {
                if !self.go_to_next(way, Self::is_match) {
                    workbench.show_notice("no line matches");
                }
            }
            Reviewing::SideBySide => {
                self.is_side_by_side = !self.is_side_by_side;
                self.lay_out();
            }
            Reviewing::Turns => self.choose_turns(workbench),
            Reviewing::New => {
                self.load(if self.turns == Turns::New { Turns::All } else { Turns::New }, workbench)
            }
            Reviewing::Refresh => self.load(self.turns, workbench),
            Reviewing::Select => self.anchor = self.anchor.xor(Some(self.cursor)),
            Reviewing::Comment => self.comment(workbench),
            Reviewing::Send => self.send_comments(workbench),
            Reviewing::Undo => self.undo(workbench),
        }
        Next::Stay
    }

    fn take_search(&mut self, mut search: Field, event: &Event, workbench: &mut Workbench) -> Next {
        match event {
            Event::Action(Action::Cancel) => {}
            Event::Action(Action::Accept) => {
                self.pattern = SearchPattern::new(&search.text()).or(self.pattern.take());
                return self.act(Reviewing::Match(Way::Forward), workbench);
            }
            _ => {
                search.take(event);
                self.search = Some(search);
            }
        }
        Next::Stay
    }
}

/// Closes a review of work that has landed, and a comparison of its tries.
pub fn close_after_landing(workbench: &mut Workbench, tree: &Worktree) {
    workbench.with_overlay(|review: &mut Review, workbench| match review.root == tree.path {
        true => review.finish(workbench),
        false => Next::Stay,
    });
    compare::close_if_it_has(workbench, tree);
}

impl Overlay for Review {
    fn contexts(&self) -> &'static [KeyContext] {
        if self.search.is_some() { &[KeyContext::Form] } else { &[KeyContext::Review] }
    }

    fn hints(&self, workbench: &Workbench) -> Vec<(Action, &'static str)> {
        if self.search.is_some() {
            return vec![(Action::Accept, "search"), (Action::Cancel, "cancel")];
        }
        let own = |command, label| (Action::Reviewing(command), label);
        let mut hints = Vec::from_iter(
            self.is_out_of_date(workbench).then_some(own(Reviewing::Refresh, "read again")),
        );
        hints.push(own(Reviewing::Comment, "comment"));
        hints.extend((!self.changes.comments.is_empty()).then_some(own(Reviewing::Send, "send")));
        hints.extend(matches!(self.turns, Turns::One(_)).then_some(own(Reviewing::Undo, "undo")));
        hints.extend([
            (Action::Plan(Plan::Land), "land"),
            own(Reviewing::Turns, "turns"),
            own(Reviewing::Hunk(Way::Forward), "hunk"),
            (Action::Dismiss, "seen"),
            own(Reviewing::New, "new"),
            own(Reviewing::SideBySide, "side by side"),
            (Action::Search, "search"),
            (Action::Edit, "edit"),
            (Action::Plan(Plan::PullRequest), "pull request"),
            (Action::Retire, "retire"),
            (Action::Cancel, "close"),
        ]);
        hints
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        self.draw_all(canvas, self.is_out_of_date(workbench), &workbench.settings);
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        if let Some(search) = self.search.take() {
            return self.take_search(search, &event, workbench);
        }
        match event {
            Event::Click(row) => self.go_to(row),
            Event::Mouse(Pointer::Wheel(lines), _) => self.scroll(lines as isize),
            Event::Action(action) => match action {
                Action::Reviewing(command) => return self.act(command, workbench),
                Action::Go(Side::Up) => self.go_to(self.cursor.saturating_sub(1)),
                Action::Go(Side::Down) => self.go_to(self.cursor + 1),
                Action::Go(Side::Left) => self.left = self.left.saturating_sub(SIDEWAYS_COLUMNS),
                Action::Go(Side::Right) => self.left += SIDEWAYS_COLUMNS,
                Action::PageUp => self.scroll(-self.page.cast_signed()),
                Action::PageDown => self.scroll(self.page.cast_signed()),
                Action::Last => self.go_to(usize::MAX),
                Action::Search => self.search = Some(Field::default()),
                Action::Dismiss => self.toggle_seen(workbench),
                Action::Remove => self.remove_comment(workbench),
                Action::Cancel if self.anchor.take().is_none() => return self.finish(workbench),
                // What these open must get the keys, so an inbox or a board below closes too.
                Action::Edit if !self.rows.is_empty() => {
                    workbench.close_overlays();
                    self.edit(workbench);
                    return Next::Close;
                }
                Action::Plan(_) | Action::Retire if self.is_out_of_date(workbench) => {
                    workbench.show_notice("the agent has worked since; look at this first");
                    self.load(self.turns, workbench);
                }
                Action::Plan(_) => self.act_on_worktree(action, workbench),
                Action::Retire if self.target.is_empty() => {
                    self.act_on_worktree(action, workbench);
                    return Next::Close;
                }
                Action::Retire => {
                    workbench.close_overlays();
                    workbench.perform_on(action, &self.pane);
                    return self.finish(workbench);
                }
                _ => {}
            },
            _ => {}
        }
        Next::Stay
    }
}
