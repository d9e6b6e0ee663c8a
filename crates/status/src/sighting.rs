//! What one look at an agent's screen shows.

use std::hash::{DefaultHasher, Hash, Hasher};

use ttypool_protocol::screen::Row;
use ttypool_protocol::text::Style;

use crate::definition::Definition;
use crate::menu;
use crate::report::{Asked, bounded};
use crate::speech::letters;

/// An input box, a spinner or a dialog's keys are this near the end, whatever status bar follows.
/// Further up, the same words are the conversation.
const FOOT_LINES: usize = 16;
/// For a menu that no rule knows. With more after it, it has been answered.
const MAX_LINES_AFTER_MENU: usize = 3;
/// Stands between a dialog's question and the command that the screen shows with it.
pub(crate) const BEFORE_COMMAND: &str = " $ ";

#[derive(Debug, Clone, PartialEq)]
pub struct Sighting {
    pub(crate) shows: Shows,
    /// Each error on the screen that says that the agent is not signed in.
    pub(crate) sign_in_errors: Vec<String>,
    /// What has been typed into the input box. `None` if that cannot be read.
    pub draft: Option<String>,
    pub selection: Selection,
    /// Its dialog only asks to confirm a refusal.
    pub asks_to_confirm: bool,
    /// It is loading the conversation that it resumes.
    pub(crate) is_loading: bool,
    /// Differs when the text near the end does.
    pub(crate) fingerprint: u64,
    /// The same, but no clock or animation changes it.
    pub(crate) words_fingerprint: u64,
}

/// How an option of the dialog on the screen is chosen. Indexes start at 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// By Up and Down, from the option that is pointed at.
    Pointer {
        at: usize,
        is_numbered: bool,
    },
    /// By Left and Right, from the option that is highlighted.
    Row {
        at: usize,
    },
    Number,
    /// By `y` or `n`.
    Initial,
    Unknown,
}

impl Sighting {
    pub fn shows_box(&self) -> bool {
        self.shows == Shows::InputBox
    }

    /// The labels of the dialog's options, if there is a dialog.
    pub fn dialog(&self) -> Option<Vec<&str>> {
        let Shows::Dialog(asked) = &self.shows else { return None };
        Some(asked.options.iter().map(|option| option.label.as_str()).collect())
    }
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

/// Among options side by side, the one whose background differs from all the others'.
fn highlighted(rows: &[Row], labels: &[String]) -> Option<usize> {
    let backgrounds = |row: &Row| {
        let background = |label: &String| {
            let start = row.text().find(label.as_str())?;
            Some(row.content.spans(start..start + label.len()).next()?.1.bg)
        };
        labels.iter().map(background).collect::<Option<Vec<_>>>()
    };
    let colors = rows.iter().rev().find_map(backgrounds).filter(|colors| colors.len() > 2)?;
    colors.iter().position(|color| colors.iter().filter(|other| *other == color).count() == 1)
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shows {
    Dialog(Asked),
    Work,
    InputBox,
    Nothing,
}

impl Definition {
    pub fn look(&self, rows: &[Row]) -> Sighting {
        let without_frame = |row: &Row| {
            self.decoration.blank_out(row.text()).replace(['│', '┃'], " ").trim_end().to_owned()
        };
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
                let is_asked_for = || lines.last().is_some_and(|last| menu::asks_for_number(last));
                (menu.pointer.is_some() || is_asked_for())
                    && is_open(&menu.last_line)
                    && menu.last_line + MAX_LINES_AFTER_MENU >= lines.len() - 1
            });

        let draft = self.draft_in(rows);
        let has_draft = draft.as_ref().is_some_and(|text| !text.is_empty());
        // An agent that prints line by line leaves its old input boxes above a question.
        let is_last_line_in_box =
            input_box.is_some_and(|line| has_draft || line + 1 == lines.len());
        let typed = match lines.last() {
            Some(last) if !is_last_line_in_box => menu::typed_prompt(last),
            _ => None,
        };
        // A tall draft pushes the top of its box out of the foot.
        let has_box = input_box.is_some() || has_draft;

        let mut selection = Selection::Unknown;
        let shows = if let Some(asked) = typed {
            selection = Selection::Initial;
            Shows::Dialog(asked)
        } else if let Some(keys) = self.yes_or_no.matches(&foot).last().map(line_of).filter(is_open)
        {
            selection = Selection::Initial;
            let menu = menu::Menu::yes_or_no(keys);
            Shows::Dialog(self.with_command(menu::question(&lines, Some(menu)), &lines))
        } else if is_dialog {
            let near_end = |menu: &menu::Menu| menu.last_line >= foot_start;
            let in_a_row = menu::in_a_row(&lines, &self.options_in_a_row).filter(near_end);
            let (is_row, numbered) = (in_a_row.is_some(), numbered.filter(near_end));
            let is_numbered = numbered.is_some();
            let menu = in_a_row.or(numbered).or_else(|| menu::unnumbered(&lines).filter(near_end));
            selection = match &menu {
                Some(menu) if is_row => highlighted(rows, &menu.labels)
                    .map_or(Selection::Unknown, |at| Selection::Row { at }),
                Some(menu) => menu
                    .pointer
                    .map_or(Selection::Number, |at| Selection::Pointer { at, is_numbered }),
                None => Selection::Unknown,
            };
            Shows::Dialog(self.with_command(menu::question(&lines, menu), &lines))
        } else if self.running.holds(&foot) {
            Shows::Work
        } else if has_box {
            Shows::InputBox
        } else {
            Shows::Nothing
        };
        let all = lines.join("\n");
        let first_line = |found: regex::Match<'_>| {
            found.as_str().lines().next().unwrap_or_default().trim().to_owned()
        };
        let sign_in_errors = self.signed_out.matches(&all).map(first_line).collect();
        let words = foot.replace(|c: char| !c.is_alphabetic() && !",.".contains(c), "");
        let is_loading = self.resume.loading.holds(&foot);
        Sighting {
            asks_to_confirm: is_dialog && self.typing.confirm.holds(&foot),
            shows,
            sign_in_errors,
            draft,
            selection,
            is_loading,
            fingerprint: hash(&foot),
            words_fingerprint: hash(&words),
        }
    }

    /// "Do you want to proceed?" says too little in a list or a notification.
    fn with_command(&self, mut asked: Asked, lines: &[String]) -> Asked {
        let screen = lines.join("\n");
        let found = self.dialog_command.last_match(&screen).and_then(|found| found.get(1));
        if let (Some(text), Some(found)) = (&asked.text, found) {
            let command = found.as_str().lines().map(str::trim).collect::<Vec<_>>().join(" ↵ ");
            // A dialog that asks nothing in words has only the command to be taken for its question.
            let is_of_command = letters(&command).contains(&letters(text));
            let text = if is_of_command { "Run this command?" } else { text };
            asked.text = bounded(Some(format!("{text}{BEFORE_COMMAND}{command}")));
        }
        asked
    }

    fn draft_in(&self, rows: &[Row]) -> Option<String> {
        let lines: Vec<_> = rows.iter().map(|row| self.without_dim_words(row)).collect();
        let screen = lines.join("\n");
        let group = self.draft.last_match(&screen)?.iter().skip(1).flatten().next();
        let text = group.map_or("", |text| text.as_str());
        let words = text.split(|c: char| c.is_whitespace() || "│┃".contains(c));
        let draft = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        Some(if self.placeholder.holds(&draft) { String::new() } else { draft })
    }

    /// A dim hint or suggestion is not the person's text. Dim frames are kept.
    fn without_dim_words(&self, row: &Row) -> String {
        let spans: Vec<_> = row.content.spans(0..row.content.text.len()).collect();
        let has =
            |index: usize, attr| spans.get(index).is_some_and(|span| span.1.attrs & attr != 0);
        let shown = |(index, (text, _)): (usize, &(&str, Style))| {
            // A drawn cursor on a hint's first letter is not dim.
            let is_cursor = has(index, Style::INVERSE) && text.chars().count() == 1;
            let is_hint = has(index + usize::from(is_cursor), Style::DIM);
            let is_kept = |c: char| !is_hint || ('─'..='▟').contains(&c);
            text.chars().map(|c| if is_kept(c) { c } else { ' ' }).collect::<String>()
        };
        let line: String = spans.iter().enumerate().map(shown).collect();
        self.decoration.blank_out(&line).trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use ttypool_protocol::text::StyledText;

    use super::*;
    use crate::Agents;

    fn look_as(agent: &str, screen: &str) -> Sighting {
        let row = |line: &str| Row {
            content: StyledText { text: line.to_owned(), runs: Vec::new() },
            ..Row::default()
        };
        Agents::bundled().named(agent).unwrap().look(&Vec::from_iter(screen.lines().map(row)))
    }

    #[test]
    fn a_radio_button_is_a_pointer() {
        let seen = look_as("grok", "Go on?\n1 (○) Yes\n2 (●) No\n1/2:select");
        assert_eq!(seen.dialog(), Some(vec!["Yes", "No"]));
        assert_eq!(seen.selection, Selection::Pointer { at: 1, is_numbered: true });
    }

    #[test]
    fn keys_for_yes_and_no_are_a_dialog_unless_the_input_box_is_below_them() {
        let dialog = " Approve tool call?\n  [y] Approve   [n] Deny\n status";
        assert_eq!(look_as("cline", dialog).selection, Selection::Initial);
        assert!(look_as("cline", &format!("{dialog}\n────────\n❯\n────────")).shows_box());
    }

    #[test]
    fn a_question_below_an_old_input_box_is_a_dialog() {
        let mut agents = Agents::bundled();
        agents.add("mine", "ready = '^ask>'", "agent.toml".as_ref()).unwrap();
        let look = |screen: &str| {
            let row = |line: &str| Row {
                content: StyledText { text: line.to_owned(), runs: Vec::new() },
                ..Row::default()
            };
            agents.named("mine").unwrap().look(&screen.lines().map(row).collect::<Vec<_>>())
        };
        assert!(look("ask> clean up\nProceed? [y/N]").dialog().is_some());
        assert!(look("Proceed? [y/N] y\nask>").shows_box());
        assert!(look("ask> explain Proceed? [y/N]").shows_box());
    }
}
