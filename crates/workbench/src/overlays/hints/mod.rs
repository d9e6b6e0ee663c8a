//! Puts a letter on each URL, path and hash in a pane. The letter copies it, and its capital opens it.

mod find;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use ratatui::layout::{Position, Rect};
use ttypool_config::typed;
use ttypool_protocol::screen::Row;

use self::find::{Kind, find};
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, ClickTarget, columns, row, span};
use crate::commands::{Action, KeyContext};
use crate::settings::Place;
use crate::state::Workbench;

/// The keys that are easiest to reach come first.
const LETTERS: &str = "asdfjklghwerioputyqzxcvbnm";

struct Hints {
    target: String,
    /// The pane's rows when the hints were made. New output must not move them.
    rows: Vec<Row>,
    hints: Vec<Hint>,
    typed: String,
}

struct Hint {
    label: String,
    kind: Kind,
    text: String,
    /// Its cells, counted from the pane's top left.
    cells: Vec<Position>,
}

/// Returns what can be picked in `rows`, from the last, with no labels yet.
fn hints_in(rows: &[Row]) -> Vec<Hint> {
    let mut hints = Vec::new();
    let numbered: Vec<_> = (0..).zip(rows).collect();
    for parts in numbered.split_inclusive(|(_, row)| !row.wrapped) {
        let mut line = String::new();
        let mut cells = Vec::new();
        let mut found = Vec::new();
        for (y, row) in parts {
            let start = line.len();
            let cell = |(bytes, x, _): (std::ops::Range<usize>, usize, _)| {
                (start + bytes.start, Position::new(x as u16, *y))
            };
            cells.extend(columns(&row.content.text).map(cell));
            found.extend(row.links.iter().map(|link| {
                (Kind::Url, start + link.bytes.start..start + link.bytes.end, link.uri.clone())
            }));
            line += &row.content.text;
        }
        for (kind, bytes) in find(&line) {
            if found.iter().all(|(_, link, _)| link.end <= bytes.start || bytes.end <= link.start) {
                // This is how Python names a line.
                found.push((kind, bytes.clone(), line[bytes].replace("\", line ", ":")));
            }
        }
        hints.extend(found.into_iter().map(|(kind, bytes, text)| {
            let own = cells.iter().filter(|(byte, _)| bytes.contains(byte));
            Hint { label: String::new(), kind, text, cells: own.map(|(_, at)| *at).collect() }
        }));
    }
    hints.reverse();
    hints
}

/// Gives equal texts the same label. No label is the start of another.
fn label(hints: &mut Vec<Hint>) {
    let mut texts: Vec<String> = Vec::new();
    for hint in &*hints {
        texts.extend((!texts.contains(&hint.text)).then(|| hint.text.clone()));
    }
    let singles = LETTERS.chars().map(String::from);
    let pairs =
        singles.clone().flat_map(|first| LETTERS.chars().map(move |next| format!("{first}{next}")));
    let labels: Vec<_> =
        if texts.len() <= LETTERS.len() { singles.collect() } else { pairs.collect() };
    hints.retain_mut(|hint| {
        let label = texts.iter().position(|text| *text == hint.text).and_then(|at| labels.get(at));
        label.map(|label| hint.label.clone_from(label)).is_some()
    });
}

pub fn open(workbench: &mut Workbench, target: &str) {
    let Some(pane) = workbench.canvas.pane(target) else { return };
    let Some(screen) = workbench.screens.get(target) else { return };
    let shown = screen.rows.iter().skip(pane.top.into()).take(pane.area.height.into());
    let rows: Vec<_> = shown.cloned().collect();
    let mut hints = hints_in(&rows);
    label(&mut hints);
    if hints.is_empty() {
        return workbench.show_notice("this pane shows no URL, path or hash");
    }
    workbench.open(Hints { target: target.to_owned(), rows, hints, typed: String::new() });
}

fn open_url(workbench: &mut Workbench, url: String) {
    // Another scheme could start any program that has registered for it.
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return workbench
            .show_error("only an http or https URL is opened; its small letter copies it");
    }
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = Command::new(std::env::var_os("BROWSER").unwrap_or(opener.into()));
    command
        .arg(&url)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    workbench.calls.work(
        move |_| command.status(),
        |workbench, status| {
            if !status.is_ok_and(|status| status.success()) {
                workbench.show_error("no browser opens here; its small letter copies the URL");
            }
        },
    );
}

impl Hint {
    fn open(&self, workbench: &mut Workbench) {
        match self.kind {
            Kind::Url => open_url(workbench, self.text.clone()),
            Kind::Hash => {
                let command = ["git", "show", &self.text].map(str::to_owned);
                workbench.run_here("show", command.into(), Place::Popup);
            }
            Kind::Path => {
                let mut parts = self.text.split(':');
                let path = typed::expand_home(parts.next().unwrap_or_default());
                workbench.edit_file(&path, parts.next().and_then(|line| line.parse().ok()), None);
            }
        }
    }
}

impl Overlay for Hints {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![(Action::Cancel, "close · a letter copies, and its capital opens")]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let Some(area) = canvas.pane(&self.target).map(|pane| pane.area) else { return };
        let theme = &workbench.settings.theme;
        canvas.cover(area, ClickTarget::Overlay);
        for (index, Row { content, .. }) in self.rows.iter().enumerate() {
            canvas.output(row(area, index), content, 0..content.text.len(), &[]);
        }
        let place = |at: &Position, width| {
            Rect::new(area.x + at.x, area.y + at.y, width, 1).intersection(area)
        };
        for hint in &self.hints {
            let Some(rest) = hint.label.strip_prefix(&self.typed) else { continue };
            hint.cells.iter().for_each(|at| canvas.highlight(place(at, 1), theme.accent));
            if let Some(label) = hint.cells.first().map(|first| place(first, rest.len() as u16)) {
                canvas.clear(label);
                canvas.text(label, [span(rest, theme.waiting)]);
            }
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let letter = match event {
            Event::Action(Action::Cancel) => return Next::Close,
            Event::Key(key) => key.text(),
            _ => None,
        };
        let Some(letter) = letter else { return Next::Stay };
        self.typed.push(letter.to_ascii_lowercase());
        match self.hints.iter().find(|hint| hint.label.starts_with(&self.typed)) {
            Some(hint) if hint.label != self.typed => return Next::Stay,
            Some(hint) if letter.is_ascii_uppercase() => hint.open(workbench),
            Some(hint) => workbench.copy(hint.text.clone()),
            None => {
                self.typed.clear();
                return Next::Stay;
            }
        }
        Next::Close
    }
}
