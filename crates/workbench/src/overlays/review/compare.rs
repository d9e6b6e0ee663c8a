//! The tries at one epic, side by side: their checks, and one file of their diffs at a time.

use std::collections::BTreeSet;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_client::Client;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::ShowEpic;
use ttypool_protocol::plan::{TryItem, Worktree};
use ttypool_protocol::review::changes_in_words;
use ttypool_protocol::{Code, Result};

use super::requests::fetch_worktree;
use super::{Review, Turns};
use crate::canvas::{Canvas, ClickTarget, after, below, row, span, wrapped_at_words};
use crate::commands::{Action, KeyContext, Plan, Reviewing};
use crate::overlays::board::Tree;
use crate::overlays::{Event, Next, Overlay, Pointer};
use crate::project::Project;
use crate::settings::Theme;
use crate::state::Workbench;

/// A window that is too narrow for all tries shows those around the chosen one.
const MIN_COLUMNS: u16 = 36;
const SUMMARY_ROWS: usize = 2;

struct Comparison {
    project: Project,
    epic: String,
    title: String,
    tries: Vec<(TryItem, Review)>,
    /// The files that any try has changed.
    paths: Vec<String>,
    chosen: usize,
    file: usize,
    top: usize,
    /// The number of rows of a diff in sight at the last drawing.
    page: usize,
}

/// Opens the comparison of an epic's tries, or reads them again if it is open.
pub fn compare(workbench: &mut Workbench, project: Project, epic: String) {
    let (own, id) = (project.clone(), epic.clone());
    let fetch = move |client: &Client| -> Result<_> {
        let item = client.call(ShowEpic { scope: own.scope(), id })?.item;
        let with_diff = |item: TryItem| {
            match fetch_worktree(client, Tree { project: own.clone(), name: item.worktree.clone() })
            {
                // A try that is queued has no worktree yet.
                Err(error) if error.code == Code::NotFound => Ok((item, Default::default())),
                fetched => fetched.map(|fetched| (item, fetched)),
            }
        };
        Ok((item.epic.title, item.tries.into_iter().map(with_diff).collect::<Result<Vec<_>>>()?))
    };
    workbench.work_before_keys(fetch, |workbench, fetched| {
        let (title, fetched) = match fetched {
            Ok((_, tries)) if tries.is_empty() => return workbench.show_notice("it has no tries"),
            Ok(fetched) => fetched,
            Err(error) => return workbench.show_error(&error.with_next_step()),
        };
        let with_review = |(item, fetched)| {
            let mut review = Review::default();
            review.take_changes(Turns::Worktree, fetched);
            (item, review)
        };
        let tries: Vec<(TryItem, Review)> = fetched.into_iter().map(with_review).collect();
        let files = tries.iter().flat_map(|(_, review)| &review.changes.files);
        let paths = Vec::from_iter(files.map(|file| file.path.clone()).collect::<BTreeSet<_>>());
        let mut new =
            Comparison { project, epic, title, tries, paths, chosen: 0, file: 0, top: 0, page: 0 };
        workbench.with_overlay(|old: &mut Comparison, _| {
            // A key that follows must mean the same try, though another has gone.
            let name = &old.tries[old.chosen].0.name;
            new.chosen = new.tries.iter().position(|(item, _)| item.name == *name).unwrap_or(0);
            new.file = new
                .paths
                .iter()
                .position(|path| Some(path) == old.paths.get(old.file))
                .unwrap_or(0);
            Next::Close
        });
        workbench.open(new);
    });
}

pub fn close_if_it_has(workbench: &mut Workbench, tree: &Worktree) {
    workbench.with_overlay(|own: &mut Comparison, _| {
        if own.tries.iter().any(|(_, review)| review.root == tree.path) {
            Next::Close
        } else {
            Next::Stay
        }
    });
}

/// Draws how a try has gone, and returns the room below that.
fn draw_heading(
    canvas: &mut Canvas,
    area: Rect,
    (item, review): &(TryItem, Review),
    theme: &Theme,
) -> Rect {
    let changes = span(&changes_in_words(&review.changes.files), theme.faint);
    canvas.text_and(area, [span(&item.name, Style::new().bold())], vec![changes]);
    let style =
        item.has_passed_check.map_or(Style::new(), |has| if has { theme.ai } else { theme.failed });
    canvas.text(row(area, 1), [span(&item.in_words(), style)]);
    let summary = item.summary.as_deref().unwrap_or_default();
    for (index, bytes) in
        wrapped_at_words(summary, area.width).into_iter().take(SUMMARY_ROWS).enumerate()
    {
        canvas.text(row(area, 2 + index), [span(&summary[bytes], theme.faint)]);
    }
    below(area, 2 + SUMMARY_ROWS)
}

impl Comparison {
    /// Returns the rows that a try has for the file that is shown.
    fn rows_of(&self, review: &Review) -> std::ops::Range<usize> {
        let path = self.paths.get(self.file);
        let file = review.changes.files.iter().position(|file| Some(&file.path) == path);
        let start = |file: usize| review.rows.partition_point(|row| row.file < file);
        file.map_or(0..0, |file| start(file)..start(file + 1))
    }
}

impl Overlay for Comparison {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Compare]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Go(Side::Right), "next try"),
            (Action::Reviewing(Reviewing::File(Default::default())), "file"),
            (Action::Review, "review"),
            (Action::Plan(Plan::Land), "land it, discard the rest"),
            (Action::Cancel, "close"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let settings = &workbench.settings;
        let (theme, count) = (&settings.theme, self.tries.len());
        let file = (self.file + 1).min(self.paths.len());
        let title = format!(
            "Try {} of {count} · file {file} of {} · {}",
            self.chosen + 1,
            self.paths.len(),
            self.title
        );
        let area = canvas.popup(u16::MAX, u16::MAX, &title, settings);
        let fitting = usize::from(area.width / MIN_COLUMNS).clamp(1, count);
        let (first, width) =
            ((self.chosen + 1).saturating_sub(fitting), area.width / fitting as u16);
        self.page = usize::from(area.height).saturating_sub(3 + SUMMARY_ROWS);
        let longest = self.tries.iter().map(|(_, review)| self.rows_of(review).len()).max();
        self.top = self.top.min(longest.unwrap_or(0).saturating_sub(self.page));
        for index in first..first + fitting {
            let column = Rect {
                width: width.saturating_sub(2),
                ..after(area, width * (index - first) as u16)
            };
            canvas.click_targets.push((column, ClickTarget::Row(index)));
            let rest = draw_heading(canvas, column, &self.tries[index], theme);
            canvas.fill(row(rest, 0), settings.glyphs.border.horizontal_top, theme.border);
            if index == self.chosen {
                canvas.highlight(row(column, 0), theme.selected);
            }
            let rows = self.rows_of(&self.tries[index].1);
            if let Some(path) = self.paths.get(self.file).filter(|_| rows.is_empty()) {
                canvas.text(
                    row(rest, 1),
                    [span(&format!("It has not changed {path}."), theme.faint)],
                );
            }
            let review = &mut self.tries[index].1;
            for (place, at) in rows.skip(self.top).take(self.page).enumerate() {
                review.draw_row(canvas, row(rest, place + 1), review.rows[at], theme);
            }
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match event {
            Event::Click(index) => self.chosen = index.min(self.tries.len() - 1),
            Event::Mouse(Pointer::Wheel(lines), _) => {
                self.top = self.top.saturating_add_signed(lines as isize)
            }
            Event::Action(action) => match action {
                Action::Cancel => return Next::Close,
                Action::Go(Side::Left) => self.chosen = self.chosen.saturating_sub(1),
                Action::Go(Side::Right) => {
                    self.chosen = (self.chosen + 1).min(self.tries.len() - 1)
                }
                Action::Go(Side::Up) => self.top = self.top.saturating_sub(1),
                Action::Go(Side::Down) => self.top += 1,
                Action::PageUp => self.top = self.top.saturating_sub(self.page),
                Action::PageDown => self.top += self.page,
                Action::Reviewing(Reviewing::File(way)) => {
                    (self.file, self.top) =
                        (way.around(self.file, self.paths.len()).next().unwrap_or(0), 0);
                }
                Action::Reviewing(_) => compare(workbench, self.project.clone(), self.epic.clone()),
                _ => {
                    let name = self.tries[self.chosen].0.worktree.clone();
                    Tree { project: self.project.clone(), name }.act(action, workbench);
                }
            },
            _ => {}
        }
        Next::Stay
    }
}
