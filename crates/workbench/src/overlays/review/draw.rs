//! Draws a review: the list of files, and the rows that are in sight.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;
use ttypool_protocol::patch::Kind;
use ttypool_protocol::review::ChangedFile;
use ttypool_protocol::text::visible;

use super::highlights::changed_words;
use super::rows::{Row, Shown, between, rows_of_comment};
use super::{Review, Turns};
use crate::canvas::{Canvas, ClickTarget, after, below, columns, row, span, wrapped_at_words};
use crate::settings::{Settings, Theme};

/// A narrower view has no list of files.
const MIN_COLUMNS_FOR_LIST: u16 = 100;
const MAX_LINE_BYTES: usize = 2000;
const MAX_WARNING_ROWS: usize = 3;

fn counts(file: &ChangedFile, theme: &Theme) -> Vec<Span<'static>> {
    vec![
        span(&format!("+{}", file.added), theme.ai),
        span(&format!(" -{}", file.removed), theme.failed),
    ]
}

impl Review {
    fn title(&self) -> String {
        let turns = match self.turns {
            Turns::All => "all turns".to_owned(),
            Turns::New => "new since your last look".to_owned(),
            Turns::Worktree => "against its base".to_owned(),
            Turns::One(number) => format!("turn {number}"),
        };
        let mut title = format!("Review {} · {turns}", self.name);
        title.extend(
            (!self.changes.comments.is_empty())
                .then(|| format!(" · {} to send", self.changes.comments.len())),
        );
        if let Some(Row { file, .. }) = self.rows.get(self.cursor) {
            let files = &self.changes.files;
            title += &format!(" · file {} of {}: {}", file + 1, files.len(), files[*file].path);
        }
        title
    }

    pub(super) fn draw_all(
        &mut self,
        canvas: &mut Canvas,
        is_out_of_date: bool,
        settings: &Settings,
    ) {
        let theme = &settings.theme;
        let mut area = canvas.popup(u16::MAX, u16::MAX, &self.title(), settings);
        let age = is_out_of_date.then(|| "the agent has worked since this was read".to_owned());
        let warnings = Vec::from_iter(age.into_iter().chain(self.warnings.clone())).join("; ");
        for bytes in wrapped_at_words(&warnings, area.width)
            .into_iter()
            .take(MAX_WARNING_ROWS)
            .filter(|own| !own.is_empty())
        {
            canvas.text(area, [span(&warnings[bytes], theme.waiting)]);
            area = below(area, 1);
        }
        if let Some(search) = &mut self.search {
            area.height = area.height.saturating_sub(1);
            let rest = canvas.text(
                Rect { y: area.bottom(), height: 1, ..area },
                [span("Search: ", theme.accent)],
            );
            search.draw_focused(canvas, rest, "text or a regex", theme.faint);
        }
        let Some(Row { file, .. }) = self.rows.get(self.cursor).copied() else {
            canvas.text(area, [span("No file has changed.", theme.faint)]);
            return;
        };
        if area.width >= MIN_COLUMNS_FOR_LIST {
            let width = (area.width / 4).min(40);
            self.draw_files(canvas, Rect { width, ..area }, file, theme);
            let edge = Rect { width: 1, ..after(area, width + 1) };
            canvas.fill(edge, settings.glyphs.border.vertical_left, theme.border);
            area = after(area, width + 3);
        }
        self.page = usize::from(area.height).max(1);
        self.top = self.top.max((self.cursor + 1).saturating_sub(self.page)).min(self.cursor);
        let selected = between(self.anchor.unwrap_or(self.cursor), self.cursor);
        for index in (self.top..self.rows.len()).take(self.page) {
            let line = row(area, index - self.top);
            canvas.click_targets.push((line, ClickTarget::Row(index)));
            self.draw_row(canvas, after(line, 1), self.rows[index], theme);
            if selected.contains(&index) {
                canvas.text(line, [span("▌", theme.accent)]);
            }
        }
    }

    fn draw_files(&self, canvas: &mut Canvas, area: Rect, current: usize, theme: &Theme) {
        let (files, height) = (&self.changes.files, usize::from(area.height));
        let first = current.saturating_sub(height / 2).min(files.len().saturating_sub(height));
        for (index, file) in files.iter().enumerate().skip(first).take(height) {
            let line = row(area, index - first);
            let style =
                if self.changes.seen.contains(&file.path) { theme.faint } else { Style::new() };
            // The name comes first, since a narrow list cuts the end.
            let (directory, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
            canvas.text_and(
                line,
                [span(name, style), span(&format!(" {directory}"), theme.faint)],
                counts(file, theme),
            );
            canvas
                .click_targets
                .push((line, ClickTarget::Row(self.rows.partition_point(|row| row.file < index))));
            if index == current {
                canvas.highlight(line, theme.selected);
            }
        }
    }

    pub(super) fn draw_row(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        Row { file, shows }: Row,
        theme: &Theme,
    ) {
        match shows {
            Shown::Heading => {
                let file = &self.changes.files[file];
                let seen = if self.changes.seen.contains(&file.path) { " (seen)" } else { "" };
                let words = [
                    span(&file.path, theme.accent),
                    span(&format!("{seen} {}", file.remarks()), theme.faint),
                ];
                canvas.text_and(area, words, counts(file, theme));
            }
            Shown::Comment { index, line } => {
                let text =
                    rows_of_comment(&self.changes.comments[index]).nth(line).unwrap_or_default();
                canvas.text(after(area, 6), [span(&format!(" {text} "), theme.waiting)]);
            }
            Shown::Line(line) => {
                let own = &self.changes.patch.lines[line];
                let (old, new) = match own.kind {
                    Kind::Hunk | Kind::Remark => {
                        canvas.text(area, [span(self.changes.patch.text(line), theme.faint)]);
                        return;
                    }
                    Kind::Same => (Some((line, own.old)), Some((line, own.new))),
                    Kind::Added => (None, Some((line, own.new))),
                    Kind::Removed => {
                        let partner = own.partner.filter(|_| self.is_side_by_side);
                        (
                            Some((line, own.old)),
                            partner.map(|other| (other, self.changes.patch.lines[other].new)),
                        )
                    }
                };
                let half = area.width / 2;
                let sides = match self.is_side_by_side {
                    true => [
                        (old, Rect { width: half.saturating_sub(1), ..area }),
                        (new, after(area, half)),
                    ],
                    false => [(None, area), (new.or(old), area)],
                };
                for (side, area) in sides {
                    let Some((line, number)) = side else { continue };
                    self.draw_line(canvas, area, (file, line), number, theme);
                }
            }
        }
    }

    /// Returns a line as it is shown. Its carriage return shows if its partner has none.
    fn shown_text(&self, line: usize) -> String {
        let patch = &self.changes.patch;
        let has_other_end =
            patch.lines[line].partner.is_some_and(|other| !patch.exact_text(other).ends_with('\r'));
        let text = if has_other_end { patch.exact_text(line) } else { patch.text(line) };
        let kept = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
        visible(&kept.replace('\t', "    ")).into_owned()
            + if kept.len() < text.len() { "… (cut)" } else { "" }
    }

    fn draw_line(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        (file, line): (usize, usize),
        number: usize,
        theme: &Theme,
    ) {
        let own = &self.changes.patch.lines[line];
        let (sign, tint) = match own.kind {
            Kind::Added => ('+', theme.ai),
            Kind::Removed => ('-', Style { add_modifier: Default::default(), ..theme.failed }),
            _ => (' ', Style::new()),
        };
        let gutter = span(
            &format!("{number:>4} {sign}"),
            if own.kind == Kind::Same { theme.faint } else { tint },
        );
        let area = canvas.text(area, [gutter]);
        let text = self.shown_text(line);
        let mut styles = vec![tint; text.len()];
        let mut paint = |bytes: Range<usize>, style: Style| {
            styles.get_mut(bytes).into_iter().flatten().for_each(|own| *own = style)
        };
        // With NO_COLOR the theme has no colours either.
        if own.kind != Kind::Removed && theme.ai.fg.is_some() {
            let syntax = self.syntaxes.styles(&self.changes.files[file].path, &text);
            syntax.into_iter().for_each(|(bytes, style)| paint(bytes, style));
        }
        for bytes in own
            .partner
            .map(|other| changed_words(&text, &self.shown_text(other)))
            .unwrap_or_default()
        {
            paint(bytes, tint.reversed());
        }
        self.pattern
            .iter()
            .flat_map(|pattern| pattern.matches(&text))
            .for_each(|bytes| paint(bytes, theme.waiting));
        let cells = columns(&text)
            .skip_while(|(_, column, _)| *column < self.left)
            .take(usize::from(area.width) + 1);
        canvas.text(
            area,
            cells.map(|(bytes, ..)| Span::styled(&text[bytes.clone()], styles[bytes.start])),
        );
    }
}
