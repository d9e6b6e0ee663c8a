//! A fixed list from which the person chooses one row.

use ratatui::style::Style;

use super::list::{Fuzzy, SelectList, ranked};
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, span};
use crate::commands::{Action, KeyContext};
use crate::state::Workbench;

const MAX_SHOWN_ROWS: usize = 16;

type Callback = Box<dyn FnOnce(&mut Workbench, usize)>;

struct Choose {
    title: String,
    /// Each row's text, and a note for its end.
    rows: Vec<(String, String)>,
    list: SelectList,
    callback: Option<Callback>,
}

/// Opens the list, or says `if_empty`. `callback` gets the position of the chosen row.
pub fn open(
    workbench: &mut Workbench,
    title: &str,
    rows: Vec<(String, String)>,
    if_empty: &str,
    callback: impl FnOnce(&mut Workbench, usize) + 'static,
) {
    if rows.is_empty() {
        return workbench.show_notice(if_empty);
    }
    let callback: Option<Callback> = Some(Box::new(callback));
    workbench.open(Choose { title: title.to_owned(), rows, list: SelectList::default(), callback });
}

impl Choose {
    fn found(&self) -> Vec<usize> {
        let mut fuzzy = Fuzzy::new(self.list.query.text().split_whitespace());
        ranked(0..self.rows.len(), |index| {
            let (text, note) = &self.rows[*index];
            // A match in the text counts for more than one in the note.
            Some(fuzzy.score(&[text, note])? + fuzzy.score(&[text]).unwrap_or(0))
        })
    }
}

impl Overlay for Choose {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![(Action::Accept, "choose"), (Action::Cancel, "close")]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let found = self.found();
        let theme = &workbench.settings.theme;
        let height = self.rows.len().min(MAX_SHOWN_ROWS) as u16 + 4;
        let area = canvas.popup(90, height, &self.title, &workbench.settings);
        let area = self.list.draw_query(canvas, area, "type to narrow the list", theme);
        self.list.draw_rows(canvas, area, found.len(), theme, |canvas, area, index| {
            let (text, note) = &self.rows[found[index]];
            canvas.text_and(area, [span(text, Style::new())], vec![span(note, theme.faint)]);
        });
        self.list.draw_no_match(canvas, area, theme);
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match (self.list.take(event), self.found().get(self.list.selected)) {
            (Some(Action::Accept), Some(index)) => {
                self.callback.take().into_iter().for_each(|callback| callback(workbench, *index));
            }
            (Some(Action::Cancel), _) => {}
            _ => return Next::Stay,
        }
        Next::Close
    }
}
