//! One question as a page that scrolls: all of what is asked, and then its options.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_protocol::Result;
use ttypool_protocol::agent::Question;
use ttypool_protocol::form::{FormQuestion, takes_several_choices};
use ttypool_protocol::ops::{InboxLine, InboxText, LineRole};
use ttypool_protocol::text::visible;

use crate::canvas::{Canvas, ClickTarget, row, span, wrapped};
use crate::commands::{Action, KeyContext};
use crate::settings::Settings;

/// The columns that an option's key takes before its label.
const KEY_WIDTH: u16 = 4;

pub struct QuestionPage {
    pub question: Question,
    /// This is `None` until the daemon has given it.
    text: Option<Result<InboxText>>,
    /// The text and the options, wrapped to `width`.
    rows: Vec<PageRow>,
    width: u16,
    /// How many rows come before the options. The person must be shown the last of them.
    request_rows: usize,
    top: usize,
    /// How many rows were in view at the last drawing.
    height: usize,
    has_shown_request: bool,
}

enum PageRow {
    Text(LineRole, String),
    /// A label may take several rows, of which the first has the key.
    Option {
        index: usize,
        is_first: bool,
        label: String,
    },
}

pub fn wrap(text: &str, width: u16) -> Vec<String> {
    let text = text.replace('\t', "    ");
    wrapped(&text, width.max(1)).into_iter().map(|bytes| text[bytes].to_owned()).collect()
}

fn text_rows(lines: &[InboxLine], width: u16) -> impl Iterator<Item = PageRow> {
    lines.iter().flat_map(move |line| {
        wrap(&line.text, width).into_iter().map(|text| PageRow::Text(line.role, text))
    })
}

impl QuestionPage {
    pub fn new(question: Question) -> Self {
        Self {
            question,
            text: None,
            rows: Vec::new(),
            width: 0,
            request_rows: 0,
            top: 0,
            height: 0,
            has_shown_request: false,
        }
    }

    pub fn take_text(&mut self, text: Result<InboxText>) {
        self.text = Some(text);
        self.rows.clear();
    }

    pub fn is_for_rule(&self) -> bool {
        matches!(self.text, Some(Ok(InboxText { is_for_rule: true, .. })))
    }

    /// The questions of a form that takes more than one choice.
    pub fn form(&self) -> Option<&[FormQuestion]> {
        let form = &self.text.as_ref()?.as_ref().ok()?.form[..];
        takes_several_choices(form).then_some(form)
    }

    /// Whether the end of what is asked has been on the screen.
    pub fn has_shown_request(&self) -> bool {
        self.has_shown_request
    }

    pub fn is_long(&self) -> bool {
        self.rows.len() > self.height
    }

    pub fn has_more(&self) -> bool {
        self.top + self.height < self.rows.len()
    }

    pub fn rows_in_view(&self) -> isize {
        self.height.cast_signed()
    }

    pub fn scroll_by(&mut self, rows: isize) {
        self.top =
            self.top.saturating_add_signed(rows).min(self.rows.len().saturating_sub(self.height));
    }

    fn lay_out(&mut self, width: u16) {
        let Some(Ok(text)) = &self.text else { return };
        self.width = width;
        self.rows = text_rows(&text.lines, width).collect();
        self.request_rows = self.rows.len();
        if let Some(form) = self.form().map(InboxLine::of_form) {
            return self.rows.extend(text_rows(&form, width));
        }
        self.rows.push(PageRow::Text(LineRole::Plain, String::new()));
        for (index, option) in self.question.options.iter().enumerate() {
            let parts = wrap(&visible(&option.label), width.saturating_sub(KEY_WIDTH));
            for (part, label) in parts.into_iter().enumerate() {
                self.rows.push(PageRow::Option { index, is_first: part == 0, label });
            }
        }
        self.rows.extend(text_rows(&text.context, width));
    }

    /// Fits the page to `area`, where it is about to be drawn.
    pub fn fit(&mut self, area: Rect) {
        if self.rows.is_empty() || self.width != area.width {
            self.lay_out(area.width);
        }
        let room = usize::from(area.height);
        // The last row then says how much is out of view.
        self.height = if self.rows.len() > room { room.saturating_sub(1) } else { room };
        self.scroll_by(0);
        self.has_shown_request |= matches!(self.text, Some(Ok(_)))
            && self.height > 0
            && self.top + self.height >= self.request_rows;
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, accepts_answer: bool, settings: &Settings) {
        let theme = &settings.theme;
        if let Some(Err(error)) = &self.text {
            let problem = format!("Cannot show the request: {}", error.message);
            canvas.text(area, [span(&problem, theme.failed)]);
        }
        let keys = settings.keymap.keys(KeyContext::Inbox, Action::Nth(0));
        for (place, page_row) in self.rows.iter().skip(self.top).take(self.height).enumerate() {
            let line = row(area, place);
            match page_row {
                PageRow::Text(role, text) => {
                    let style = match role {
                        LineRole::Question => Style::new().bold(),
                        LineRole::Note => theme.accent,
                        LineRole::Plain => Style::new(),
                        LineRole::Added => theme.ai,
                        LineRole::Removed | LineRole::Failure => theme.failed,
                    };
                    canvas.text(line, [span(text, style)]);
                }
                PageRow::Option { index, is_first, label } => {
                    let key = match keys.get(*index) {
                        Some(key) if *is_first && accepts_answer => {
                            span(&format!(" {key} "), theme.selected)
                        }
                        Some(key) if *is_first => span(&format!(" {key} "), theme.faint),
                        _ => "   ".into(),
                    };
                    let style = if accepts_answer { Style::new() } else { theme.faint };
                    canvas.text(line, [key, " ".into(), span(label, style)]);
                    canvas
                        .click_targets
                        .push((line, ClickTarget::OverlayAction(Action::Nth(*index))));
                }
            }
        }
        if self.is_long() {
            self.draw_what_is_out_of_view(canvas, row(area, self.height), settings);
        }
    }

    fn draw_what_is_out_of_view(&self, canvas: &mut Canvas, line: Rect, settings: &Settings) {
        let below = self.rows.len().saturating_sub(self.top + self.height);
        let mark = if self.has_shown_request {
            span(&format!("{} rows above, {below} more below", self.top), settings.theme.faint)
        } else {
            let unread = self.request_rows.saturating_sub(self.top + self.height);
            span(&format!("{unread} more rows: read to the end to answer"), settings.theme.waiting)
        };
        canvas.text(line, [mark]);
        canvas.click_targets.push((line, ClickTarget::OverlayAction(Action::PageDown)));
    }
}
