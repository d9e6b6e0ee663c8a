//! What one look at an agent's screen and title shows.

use ttypool_protocol::screen::Row;

use crate::definition::Definition;
use crate::menu;
use crate::report::Asked;

/// An input box, a spinner or a dialog's keys are this near the end, whatever status bar follows.
/// Further up, the same words are the conversation.
const FOOT_LINES: usize = 16;
/// For a menu that no rule knows. With more after it, it has been answered.
const MAX_LINES_AFTER_MENU: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Sighting {
    pub(crate) shows: Shows,
    /// Each error on the screen that says that the agent is not signed in.
    pub(crate) sign_in_errors: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shows {
    Dialog(Asked),
    Work,
    InputBox,
    /// `may_be_starting` if an input box would have been known.
    Nothing {
        may_be_starting: bool,
    },
}

impl Definition {
    pub fn look(&self, rows: &[Row], title: &str) -> Sighting {
        let without_frame = |row: &Row| row.text().replace(['│', '┃'], " ").trim_end().to_owned();
        let lines: Vec<String> =
            rows.iter().map(without_frame).filter(|line| !line.is_empty()).collect();
        let foot_start = lines.len().saturating_sub(FOOT_LINES);
        let foot = lines[foot_start..].join("\n");
        let line_of =
            |found: regex::Match<'_>| foot_start + foot[..found.end()].matches('\n').count();
        let input_box = self.ready.matches(&foot).last().map(line_of);
        // Whatever has the input box below it has been answered, or is only being talked about.
        let is_open =
            |line: &usize| *line >= foot_start && input_box.is_none_or(|below| below < *line);
        let keys = self.dialog.matches(&foot).last().map(line_of);
        let numbered =
            menu::numbered(&lines).filter(|menu| is_open(&menu.last_line) || keys.is_some());
        let is_dialog = keys.as_ref().is_some_and(is_open)
            || numbered.as_ref().is_some_and(|menu| {
                menu.has_pointer
                    && is_open(&menu.last_line)
                    && menu.last_line + MAX_LINES_AFTER_MENU >= lines.len() - 1
            });
        let typed =
            lines.last().filter(|_| input_box.is_none()).and_then(|l| menu::typed_prompt(l));

        let shows = if let Some(asked) = typed {
            Shows::Dialog(asked)
        } else if is_dialog || self.title_needs_input.holds(title) {
            let near_end = |menu: &menu::Menu| menu.last_line >= foot_start;
            let menu =
                numbered.filter(near_end).or_else(|| menu::unnumbered(&lines).filter(near_end));
            Shows::Dialog(menu::question(&lines, menu))
        } else if self.running.holds(&foot) || self.title_running.holds(title) {
            Shows::Work
        } else if input_box.is_some() {
            Shows::InputBox
        } else {
            Shows::Nothing { may_be_starting: self.ready.is_set() }
        };
        let all = lines.join("\n");
        let first_line = |found: regex::Match<'_>| {
            found.as_str().lines().next().unwrap_or_default().trim().to_owned()
        };
        Sighting { shows, sign_in_errors: self.signed_out.matches(&all).map(first_line).collect() }
    }
}
