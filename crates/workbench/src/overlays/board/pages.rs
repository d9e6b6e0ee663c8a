//! Draws the board's pages other than the epics.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Text};
use ratatui::widgets::{Paragraph, Wrap};
use ttypool_protocol::agent::Status;
use ttypool_protocol::ops::ProjectView;
use ttypool_protocol::plan::{Card, Guide, TodoState, TreeState, Worktree, ports_in_words};

use crate::canvas::{Canvas, after, below, row, span};
use crate::draw::describe;
use crate::overlays::list::SelectList;
use crate::settings::{Settings, Theme};

const TODO_COLUMNS: [(TodoState, &str); 3] = [
    (TodoState::Pending, "Pending"),
    (TodoState::InProgress, "In progress"),
    (TodoState::Completed, "Completed"),
];

/// Draws a rule, and returns the room above it and the room for details below it.
pub fn split(canvas: &mut Canvas, area: Rect, settings: &Settings) -> (Rect, Rect) {
    let height = area.height - (area.height * 2 / 5).min(12);
    canvas.fill(
        row(area, height.into()),
        settings.glyphs.border.horizontal_top,
        settings.theme.border,
    );
    (Rect { height, ..area }, below(area, usize::from(height) + 1))
}

pub fn paragraph(canvas: &mut Canvas, area: Rect, text: &str, style: Style) {
    let lines = text
        .lines()
        .take(area.height.into())
        .map(|line| Line::from(span(&line.replace('\t', "    "), style)));
    canvas.widget(area, Paragraph::new(Text::from_iter(lines)).wrap(Wrap { trim: false }));
}

fn say_if_empty<T>(canvas: &mut Canvas, area: Rect, items: &[T], words: &str, theme: &Theme) {
    if items.is_empty() {
        canvas.text(area, [span(words, theme.faint)]);
    }
}

pub fn sessions(
    canvas: &mut Canvas,
    area: Rect,
    cards: &[Card],
    list: &mut SelectList,
    settings: &Settings,
) {
    let (upper, lower) = split(canvas, area, settings);
    let Settings { theme, glyphs, .. } = settings;
    say_if_empty(canvas, upper, cards, "No agent has worked in this project yet.", theme);
    list.draw_rows(canvas, upper, cards.len(), theme, |canvas, line, index| {
        let card = &cards[index];
        let (mark, style) = match card.status {
            Some(Status::NeedsInput) => (glyphs.waiting, theme.waiting),
            Some(Status::Idle) => (glyphs.idle, Style::new()),
            Some(_) => (glyphs.running, theme.running),
            None => (" ", Style::new()),
        };
        let auto = if card.auto_resume { "  auto-resume" } else { "" };
        let mut left = vec![
            span(mark, style),
            " ".into(),
            span(&card.title, Style::new()),
            span(auto, theme.ai),
        ];
        left.extend(
            card.pull_request
                .iter()
                .flat_map(|own| ["  ".into(), describe::pull_request(own, theme)]),
        );
        let facts = format!(
            "{:>5}  {:11} {:>4}",
            card.progress(),
            card.engine,
            describe::time_since(card.updated_at, canvas)
        );
        canvas.text_and(line, left, vec![span(&facts, theme.faint)]);
    });
    let Some(card) = cards.get(list.selected) else { return };
    let place = [
        describe::path(&card.directory),
        card.branch.clone().unwrap_or_default(),
        card.target.clone().unwrap_or_default(),
    ];
    canvas.text(lower, [span(&place.join("  "), theme.faint)]);
    canvas.text(row(lower, 1), [span(&card.summary, Style::new())]);
    if card.todos.is_empty() {
        return;
    }
    let width = lower.width / 3;
    for (index, (state, heading)) in TODO_COLUMNS.into_iter().enumerate() {
        let column = below(
            Rect { x: lower.x + width * index as u16, width: width.saturating_sub(1), ..lower },
            2 + usize::from(lower.height > 6),
        );
        canvas.text(column, [span(heading, Style::new().bold())]);
        for (at, todo) in card
            .todos
            .iter()
            .filter(|todo| todo.status == state)
            .take(column.height.into())
            .enumerate()
        {
            canvas.text(row(column, at + 1), [span(&todo.text, Style::new())]);
        }
    }
}

pub fn worktrees(
    canvas: &mut Canvas,
    area: Rect,
    trees: &[Worktree],
    list: &mut SelectList,
    theme: &Theme,
) {
    say_if_empty(canvas, area, trees, "This project has no worktrees.", theme);
    list.draw_rows(canvas, area, trees.len(), theme, |canvas, line, index| {
        let Worktree {
            name,
            branch,
            base,
            state,
            changed_check_files,
            conflicts_with,
            listening,
            pull_request,
            ..
        } = &trees[index];
        let has_work = matches!(state, TreeState::Uncommitted | TreeState::Unmerged);
        let onto = base.as_ref().map(|base| format!(" → {base}")).unwrap_or_default();
        let mut left =
            vec![span(branch.as_ref().unwrap_or(name), Style::new()), span(&onto, theme.faint)];
        left.extend(
            pull_request.iter().flat_map(|own| ["  ".into(), describe::pull_request(own, theme)]),
        );
        left.extend(
            (!listening.is_empty())
                .then(|| span(&format!("  {}", ports_in_words(listening)), theme.ai)),
        );
        if !conflicts_with.is_empty() {
            left.push(span(
                &format!("  conflicts with {}", conflicts_with.join(", ")),
                theme.failed,
            ));
        }
        canvas.text_and(
            line,
            left,
            vec![
                span(
                    if changed_check_files.is_empty() { "" } else { "changed its check · " },
                    theme.accent,
                ),
                span(state.name(), if has_work { theme.accent } else { theme.faint }),
            ],
        );
    });
}

pub fn files(
    canvas: &mut Canvas,
    area: Rect,
    view: &ProjectView,
    list: &mut SelectList,
    theme: &Theme,
) {
    let tree = Rect { width: area.width * 2 / 5, ..area };
    list.draw_rows(canvas, tree, view.files.len(), theme, |canvas, line, index| {
        let path = &view.files[index];
        let (folders, name) =
            path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1));
        let style = if name.ends_with('/') { Style::new().bold() } else { Style::new() };
        canvas.text(line, ["  ".repeat(folders.matches('/').count()).into(), span(name, style)]);
    });
    let git = after(area, tree.width + 2);
    let Some(branch) = &view.branch else {
        return paragraph(canvas, git, "It is not in a git repository.", theme.faint);
    };
    let checkout =
        if view.worktree.is_some() { "  in a worktree" } else { "  in the main checkout" };
    canvas.text(git, [span(branch, theme.accent), span(checkout, theme.faint)]);
    let changes = &view.changes[..view.changes.len().min(usize::from(git.height) / 3)];
    for (at, change) in changes.iter().enumerate() {
        canvas.text(row(git, at + 1), [span(change, Style::new())]);
    }
    for (at, commit) in view.commits.iter().enumerate() {
        let age = describe::time_since(commit.at, canvas);
        let left = [span(&commit.id, theme.faint), " ".into(), span(&commit.subject, Style::new())];
        canvas.text_and(row(git, changes.len() + 2 + at), left, vec![span(&age, theme.faint)]);
    }
}

pub fn guides(
    canvas: &mut Canvas,
    area: Rect,
    guides: &[Guide],
    list: &mut SelectList,
    theme: &Theme,
) {
    say_if_empty(
        canvas,
        area,
        guides,
        "This project has no skills, agents or instructions.",
        theme,
    );
    list.draw_rows(canvas, area, guides.len(), theme, |canvas, line, index| {
        let Guide { kind, name, description, .. } = &guides[index];
        canvas.text(
            line,
            [
                span(&format!("{:14}", kind.name()), theme.faint),
                span(name, Style::new()),
                "  ".into(),
                span(description, theme.faint),
            ],
        );
    });
}
